"""Where the package keeps its compiled parts."""

from pathlib import Path

PACKAGE = Path(__file__).absolute().parent
COMMAND = PACKAGE / "bin/devlog"
INCLUDE = PACKAGE / "include"
LIBRARY = PACKAGE / "lib/libdevlog.so.1"
PRIVATE = PACKAGE / "lib/devlog"
