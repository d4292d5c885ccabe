"""The `sparsid` command, in a process that behaves as the native program's does."""

import glob
import os
import signal
import sys

from . import _native

_STDERR = 2


def main() -> int:
    """Run the command line, and return its exit code."""
    _let_interrupts_kill()
    _fill_closed_streams()
    arguments = sys.argv[1:]
    if sys.platform == "win32":
        # Its shells leave `*.jpg` to the program.
        arguments = [path for word in arguments for path in glob.glob(word) or [word]]
    return _native.run_command(["sparsid", *arguments])


def _let_interrupts_kill() -> None:
    """Remove Python's handler of Ctrl-C, which would wait for the command to end."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def _fill_closed_streams() -> None:
    """Keep a model's file from getting the number of a closed stream, and so its messages."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= _STDERR:
        pass
    os.close(descriptor)


if __name__ == "__main__":
    sys.exit(main())
