import argparse
import json
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import django
from django.conf import settings

from benchmarks import measures, results
from benchmarks.contenders import Bare, Kopf, Ours, OursAsInChart
from benchmarks.planning import planning
from benchmarks.rows import rows
from benchmarks.shapes import shapes
from benchmarks.tenants import tenants
from benchmarks.webhooks import webhooks

PARTS = ("converge", "ours", "kopf", "scaling", "idle", "plan", "shapes", "tenants", "redis", "webhooks", "rows")


def main() -> None:
    # A worker's Reader imports the app's models, though nothing in this process opens a database.
    settings.configure(INSTALLED_APPS=["operator_app"])
    django.setup()
    from benchmarks.redis_costs import redis_costs

    parser = argparse.ArgumentParser(prog="make bench", description="Measure this framework, kopf and a bare client.")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--large", action="store_true", help="go on to 100,000 primaries")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--output", type=Path, default=Path("build/bench"), help="where the samples and the chart go")
    options = parser.parse_args()

    samples: measures.Samples = defaultdict(list)
    sizes = [1000, 3000, 10_000, *([100_000] if options.large else [])]
    contenders = (Bare, Kopf, Ours, OursAsInChart)
    steps = {
        # In turns, so that a slow spell of the machine falls on all, and twice as often, since it varies most.
        "converge": [partial(measures.converging_and_editing, samples, kind) for kind in contenders]
        * (2 * options.repeats),
        "ours": [partial(measures.ours_at_size, samples, options.repeats, sizes)],
        "kopf": [partial(measures.kopf_at_size, samples, options.repeats)],
        "scaling": [partial(measures.scaling, samples)] * options.repeats,
        "idle": [partial(measures.idle_runs, samples, options.repeats)],
        "shapes": [partial(shapes, samples)] * options.repeats,
        "tenants": [partial(tenants, samples)] * options.repeats,
        "redis": [partial(redis_costs, samples)] * options.repeats,
        "webhooks": [partial(webhooks, samples)] * options.repeats,
        "rows": [partial(rows, samples, options.repeats)],
        "plan": [partial(planning, samples, options.repeats)],
    }
    options.output.mkdir(parents=True, exist_ok=True)
    for part in options.only:
        started = time.monotonic()
        for step in steps[part]:
            step()
            (options.output / "samples.json").write_text(json.dumps(samples, indent=1))
        print(f"Measured {part} in {time.monotonic() - started:.0f} s.", file=sys.stderr, flush=True)
    print(*results.table(samples), sep="\n")
    results.draw(samples, options.output / "chart.png")
    print(f"The samples and the chart are in {options.output}.")


main()
