"""The `stalewise` command. Heavy imports wait until a command is chosen, so help comes at once."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from ..pipeline.wording import printable
from .arguments import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    parser = build_parser()
    args = parser.parse_args(argv)
    if args.command is None:
        parser.print_help()
        return 0
    # Nothing here multiplies matrices, and a pool of BLAS threads only slows the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Searching them, also at exit, slows a short run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Unwinding removes half-written outputs, which being killed would leave behind.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        from ..pipeline.readings import InputError
        from .compile_notice import announce_compiling

        announce_compiling()
        try:
            status = import_module(f".commands.{args.command}", __package__).run(args)
            sys.stdout.flush()
        except InputError as error:
            return _fail(str(error))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python flushes standard output once more as it exits, and would complain there.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}")
    except MemoryError:
        return _fail("out of memory. Split the input, or lower max_feeds.")
    return status or 0


def _fail(message: str) -> int:
    print(f"stalewise: {printable(message)}", file=sys.stderr)
    return 1
