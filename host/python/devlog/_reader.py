"""Reads rings and archives: as records, as a table, and as a report."""

import ctypes
import errno
import functools
import json
import os
import subprocess
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_char_p, c_int32, c_void_p
from typing import TYPE_CHECKING, Any

from devlog._errors import DamagedWarning, Error
from devlog._library import Buffer
from devlog._paths import COMMAND, PRIVATE
from devlog._record import Record, parse_lines

if TYPE_CHECKING:
    import pandas

Source = int | str | os.PathLike[str]
STATUS_DAMAGED = 3


@functools.cache
def reader_library() -> ctypes.CDLL:
    """Loads the functions of dataset.h and table.h."""
    loaded = ctypes.CDLL(str(PRIVATE / "libdevlog-reader.so"))
    for name, result, *parameters in (
        ("dataset_open", c_void_p),
        ("dataset_close", None, c_void_p),
        ("dataset_add_path", c_char_p, c_void_p, c_char_p),
        ("dataset_add_pid", c_char_p, c_void_p, c_int32),
        ("dataset_next_lines", POINTER(Buffer), c_void_p),
        ("dataset_damage", c_char_p, c_void_p),
    ):
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, parameters
    return loaded


def resolve(source: Source) -> int | str:
    """Returns a pid as it is, and a path as an absolute one."""
    if isinstance(source, int):
        if isinstance(source, bool) or not 0 < source < 1 << 31:
            raise ValueError(f"{source} is not a pid")
        return source
    path = os.fsdecode(source)
    if not os.path.exists(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    return os.path.abspath(path)


def processes_in(source: int | str) -> list[int | str]:
    """A folder of processes' folders, such as a copy of the ring folder, stands for them all."""
    if isinstance(source, int) or not os.path.isdir(source):
        return [source]
    folders = [os.path.join(source, name) for name in sorted(os.listdir(source))]
    return [folder for folder in folders if os.path.exists(os.path.join(folder, "host.ring"))] or [source]


class Records:
    """The stored records of some processes, merged by time. Each use reads them afresh, a part at a time."""

    def __init__(self, *sources: Source) -> None:
        self._sources = [process for source in sources for process in processes_in(resolve(source))]
        with self._open():
            pass

    @contextmanager
    def _open(self) -> Iterator[int]:
        native = reader_library()
        reader = native.dataset_open()
        if reader is None:
            raise MemoryError
        try:
            for source in self._sources:
                if isinstance(source, int):
                    problem = native.dataset_add_pid(reader, source)
                else:
                    problem = native.dataset_add_path(reader, os.fsencode(source))
                if problem is not None:
                    raise Error(problem.decode(errors="replace"))
            yield reader
        finally:
            native.dataset_close(reader)

    @staticmethod
    def _warn_of_damage(reader: int) -> None:
        if (damage := reader_library().dataset_damage(reader)) is not None:
            warnings.warn(damage.decode(errors="replace"), DamagedWarning, stacklevel=3)

    def __iter__(self) -> Iterator[Record]:
        with self._open() as reader:
            while lines := reader_library().dataset_next_lines(reader).contents.copy():
                yield from map(Record, parse_lines(lines))
            self._warn_of_damage(reader)

    def to_pandas(self, *, messages: bool = True) -> "pandas.DataFrame":
        """Returns a row for each record, with a column for each field and each argument.

        Without `messages` there is no column of formatted text, which saves time and memory.
        """
        from devlog._frame import read_frame

        with self._open() as reader:
            frame = read_frame(reader_library(), reader, messages=messages)
            self._warn_of_damage(reader)
        return frame


def read(source: Source, *more: Source) -> Records:
    """Opens archives, processes' folders or pids, as `devlog dump` does."""
    return Records(source, *more)


def report(*sources: Source) -> dict[str, Any]:
    """Returns the report on archives, processes' folders, core dumps or pids. With none, it is on this process."""
    command = [str(COMMAND), "report", "-o", "json", "--", *(str(resolve(each)) for each in sources or [os.getpid()])]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    said = done.stderr.decode(errors="replace").strip().removeprefix("devlog: ")
    if done.returncode == STATUS_DAMAGED:
        warnings.warn(said, DamagedWarning, stacklevel=2)
    elif done.returncode != 0:
        raise Error(said or f"`devlog report` ended with status {done.returncode}")
    parsed: dict[str, Any] = json.loads(done.stdout)
    return parsed
