import argparse
import contextlib
import io
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from operator_app.sandbox import Sandbox
from tests.chaos.sabotage import SABOTAGES
from tests.chaos.stage import Stage, schedule
from tests.support.rig import Rig, install_widgets, migrated_database
from tests.support.sentinel import SentinelCluster


def main():
    parser = argparse.ArgumentParser(
        prog="make chaos", description="Inject faults at random, then check the guarantees."
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=42)
    parser.add_argument("--without", choices=SABOTAGES, help="take a mechanism out, to see the checker fail")
    parser.add_argument("--sentinel", action="store_true", help="use a Redis with Sentinels, and fail it over")
    options = parser.parse_args()
    directory = Path(tempfile.mkdtemp(prefix="chaos-"))
    print(f"Logs and the runs' journal are in {directory}, and stay there if a check fails.", flush=True)
    with Sandbox(audit=True, mark_ready=False) as sandbox, contextlib.redirect_stdout(io.StringIO()):
        install_widgets(sandbox)
        with (
            SentinelCluster() if options.sentinel else contextlib.nullcontext() as sentinels,
            Rig(sandbox, migrated_database(directory), directory) as rig,
        ):
            say = partial(print, file=sys.__stdout__, flush=True)
            stage = Stage(rig, options.seed, options.without, say, sentinels)
            stage.inject(schedule(options.seed, options.faults, options.sentinel))
            stage.wind_down()
            verdict = stage.judge()
    print(f"Seed {options.seed}: {verdict.faults.total()} faults of {len(verdict.faults)} kinds, ", end="")
    print(f"{verdict.actions} changes by users, {verdict.runs} runs, {len(verdict.violations)} violations.")
    for violation in verdict.violations[:50]:
        print(f"  {violation}")
    if not verdict.violations:
        shutil.rmtree(directory)
    return bool(verdict.violations)


sys.exit(main())
