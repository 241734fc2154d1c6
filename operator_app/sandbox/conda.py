"""Installing packages from conda-forge, with no conda on the machine."""

import asyncio
import sys
from collections.abc import Sequence
from pathlib import Path

from operator_app.sandbox.cache import cache_directory
from operator_app.sandbox.errors import SandboxError


def install(program: str, specs: Sequence[str], prefix: Path) -> None:
    """Install `specs` under `prefix`. Messages name `program`, the one that was asked for."""
    try:
        import rattler
    except ImportError:
        raise SandboxError(
            f"No usable {program} is on PATH, and fetching one needs the sandbox extra: "
            "pip install 'django-kube-operator[sandbox]'."
        ) from None

    async def solve_and_install() -> None:
        progress = sys.stderr.isatty()
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=cache_directory() / "index", show_progress=progress),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        megabytes = sum(record.size or 0 for record in records) // 1_000_000
        print(f"  {len(records)} packages, up to {megabytes} MB to download", file=sys.stderr, flush=True)
        await rattler.install(
            records,
            prefix,
            cache_dir=cache_directory() / "packages",
            execute_link_scripts=False,
            show_progress=progress,
        )

    print(f"Fetching {', '.join(specs)} from conda-forge into {prefix}", file=sys.stderr, flush=True)
    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's errors share no base class
        raise SandboxError(
            f"Could not fetch {program} from conda-forge, so try again or put it on PATH: {error}"
        ) from error
