"""Loads libdevlog, and declares its functions. ctypes releases the interpreter's lock during each call."""

import ctypes
import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint, c_uint32, c_void_p
from typing import ClassVar

from devlog._errors import Error
from devlog._paths import LIBRARY

BRIDGE_VERSION = 1
TAP_RECORDS, TAP_STDERR = range(2)


class Buffer(ctypes.Structure):
    """struct buffer, of base/buffer.h."""

    _fields_: ClassVar = [("bytes", c_void_p), ("size", c_size_t), ("capacity", c_size_t), ("failed", c_bool)]

    def copy(self) -> bytes:
        if self.failed:
            raise MemoryError("devlog ran out of memory for records; write them to a file, and use devlog.read")
        return bytes((ctypes.c_char * self.size).from_address(self.bytes)) if self.size else b""


class Options(ctypes.Structure):
    """devlog_options, of devlog.h."""

    _fields_: ClassVar = [
        ("size", c_size_t),
        ("output", c_int),
        ("level", c_int),
        ("on_full", c_int),
        ("stall_ms", c_uint32),
        ("ring_bytes", c_size_t),
        ("file", c_char_p),
        ("filter", c_char_p),
        ("dir", c_char_p),
        ("callback", c_void_p),
        ("user", c_void_p),
        ("inspect", c_int),
        ("journal", c_int),
    ]


class Bridge(ctypes.Structure):
    """devlog_private_bridge, of session/bridge.c."""

    _fields_: ClassVar = [
        ("version", c_size_t),
        ("is_running", CFUNCTYPE(c_bool)),
        ("set_tap_open", CFUNCTYPE(None, c_int, c_bool)),
        ("take", CFUNCTYPE(None, c_int, POINTER(Buffer))),
        ("free_buffer", CFUNCTYPE(None, POINTER(Buffer))),
        ("await_gpus", CFUNCTYPE(c_bool, c_bool)),
        ("take_failures", CFUNCTYPE(c_size_t, POINTER(Buffer))),
        ("count_faults", CFUNCTYPE(c_uint)),
        ("defer_reports", CFUNCTYPE(None, c_bool)),
        ("take_report", CFUNCTYPE(None, POINTER(Buffer), c_bool)),
    ]


@functools.cache
def library() -> ctypes.CDLL:
    """Returns the copy of the library that the process already has, as under `devlog run`, or else the package's."""
    try:
        loaded = ctypes.CDLL(LIBRARY.name, os.RTLD_NOLOAD)
    except OSError:
        loaded = ctypes.CDLL(str(LIBRARY))
    loaded.devlog_strerror.restype = c_char_p
    return loaded


@functools.cache
def bridge() -> Bridge:
    if hasattr(library(), "devlog_private_bridge"):
        table = Bridge.in_dll(library(), "devlog_private_bridge")
        if table.version == BRIDGE_VERSION:
            return table
    raise Error(
        "this process has already loaded a libdevlog of another version than the Python package's; "
        "use `python -m devlog run`, or call devlog.start() before importing what links libdevlog"
    )


@contextmanager
def new_buffer() -> Iterator[Buffer]:
    """Gives an empty buffer for the library to fill, and frees it afterwards."""
    buffer = Buffer()
    try:
        yield buffer
    finally:
        bridge().free_buffer(buffer)


def take(tap: int) -> bytes:
    with new_buffer() as buffer:
        bridge().take(tap, buffer)
        return buffer.copy()


def take_report(*, again: bool) -> str:
    """Returns the report on a fault. Without `again`, it is empty if it has been printed, or `devlog run` will."""
    with new_buffer() as buffer:
        bridge().take_report(buffer, again)
        return buffer.copy().decode(errors="replace")
