"""Measure the running service: its rates beside its peers', its delays, and its stalls."""

from __future__ import annotations

import gc
import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path

from . import delays, notifications, rates, stalls

SECTIONS = {
    "kafka": rates.kafka,
    "formats": rates.formats,
    "mqtt": rates.mqtt,
    "http": rates.http,
    "delay-kafka": delays.kafka,
    "delay-mqtt": delays.mqtt,
    "delay-http": delays.http,
    "notifications": notifications.notifications,
    "stalls": stalls.stalls,
}


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.live", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default, all")
    parser.add_argument("--scale", type=float, default=1.0, help="of readings, seconds and feeds")
    args = parser.parse_args()
    if unknown := set(args.sections) - SECTIONS.keys():
        parser.error(f"no section is named {', '.join(sorted(unknown))}")
    if not 0.1 <= args.scale <= 10:
        parser.error("--scale is from 0.1 to 10")
    gc.disable()  # a pause in this process would count as the service's
    began = time.monotonic()
    for name in args.sections or SECTIONS:
        print(f"\n## {name}: {SECTIONS[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            SECTIONS[name](Path(folder), args.scale)
        gc.collect()
    print(f"\nIt took {(time.monotonic() - began) / 60:.1f} min.")


if __name__ == "__main__":
    main()
