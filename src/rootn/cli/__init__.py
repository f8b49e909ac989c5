"""The command line: arguments, then a table, a call and a report. No statistics."""

import atexit
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Sequence
from typing import NoReturn

from rootn import progress
from rootn.cli import commands
from rootn.errors import InputError

BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141
SECONDS_TO_STOP = 1.0


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input exits with 2 and a message, never a traceback."""
    if arguments is None:
        arguments = sys.argv[1:]
        _own_the_process()
    try:
        with progress.shown():
            commands.run(list(arguments))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(PIPE_CLOSED)
    except (InputError, ImportError, OSError) as error:
        _refuse(str(error))
    except MemoryError as error:
        _refuse(f"This does not fit in memory. {error}")
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr, flush=True)
        sys.exit(INTERRUPTED)


def _own_the_process() -> None:
    # Imports make many objects and little garbage; collecting them took a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _interrupt(*_: object) -> NoReturn:
    """Unwind as usual, but do not wait long for a thread that is compiling or computing."""
    deadline = threading.Timer(SECONDS_TO_STOP, os._exit, [INTERRUPTED])
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt


def _refuse(message: str) -> NoReturn:
    from rootn.report.text import harmless

    print(f"Error: {harmless(message.strip())}", file=sys.stderr)
    sys.exit(BAD_INPUT)
