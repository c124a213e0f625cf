"""The `devlog` command, which replaces this interpreter with the compiled program in the package."""

import os
import signal
import sys
from pathlib import Path

from devlog._paths import COMMAND


def main() -> None:
    # Python ignores these signals, and may set LC_CTYPE. A program under `devlog run` must inherit neither change.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    original = (entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
    os.execve(COMMAND, ["devlog", *sys.argv[1:]], {name: value for name, _, value in original if name})


if __name__ == "__main__":
    main()
