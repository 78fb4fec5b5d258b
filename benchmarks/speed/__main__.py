"""Time every interface, and print each target beside what was measured."""

from __future__ import annotations

import os
import platform
import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path

from . import commands, features, library, service, sizes
from .bench import Bench, Target, print_table

SECTIONS = {
    "start": commands.start,
    "peers": commands.peers,
    "formats": commands.formats,
    "outputs": commands.outputs,
    "features": features.features,
    "fleets": sizes.fleets,
    "growth": sizes.growth,
    "flood": sizes.flood,
    "frames": library.frames,
    "single": library.single,
    "pages": service.pages,
}
LONG_SECTIONS = {"state": service.state, "spark": service.spark}  # run only if named


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.speed", description=__doc__)
    known = SECTIONS | LONG_SECTIONS
    sections = f"of {', '.join(known)}; by default, all but {' and '.join(LONG_SECTIONS)}"
    parser.add_argument("sections", nargs="*", help=sections)
    parser.add_argument("--baseline", type=Path, help="another version's `stalewise` program")
    parser.add_argument("--scale", type=float, default=1.0, help="such as 0.1, for a short trial")
    args = parser.parse_args()
    if unknown := set(args.sections) - known.keys():
        parser.error(f"no section is named {', '.join(sorted(unknown))}")
    if not 0.001 <= args.scale <= 10:
        parser.error("--scale is from 0.001 to 10")

    print(f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}")
    began, targets = time.monotonic(), []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), args.scale, args.baseline and args.baseline.resolve())
        for name in args.sections or SECTIONS:
            print(f"\n## {name}\n\n{known[name].__doc__}", flush=True)
            targets += known[name](bench)
    if targets:
        print("\n## targets")
        print_table(["measure", "measured", "target", ""], map(Target.row, targets))
    if args.scale != 1:
        print(f"\nThis was a trial at {args.scale:g} of the sizes for which the targets are set.")
    print(f"\nIt took {(time.monotonic() - began) / 60:.1f} min.")


if __name__ == "__main__":
    main()
