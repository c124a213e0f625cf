"""A black box for CUDA kernels. docs/python.md is the manual.

Importing this package loads no library and starts nothing.
"""

from devlog._errors import DamagedWarning, Error, Failure, KernelFailure
from devlog._flags import cupy_options, extension_options, include_dir
from devlog._reader import Records, read, report
from devlog._record import Record
from devlog._session import capture, check, flush, note, start, stop

__all__ = [
    "DamagedWarning",
    "Error",
    "Failure",
    "KernelFailure",
    "Record",
    "Records",
    "capture",
    "check",
    "cupy_options",
    "extension_options",
    "flush",
    "include_dir",
    "note",
    "read",
    "report",
    "start",
    "stop",
]
