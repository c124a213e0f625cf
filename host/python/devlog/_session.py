"""Starts and stops logging in this process, and hands its records and failures to Python."""

import ctypes
import math
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

from devlog import _display
from devlog._errors import Error, Failure, KernelFailure
from devlog._library import TAP_RECORDS, Options, bridge, library, new_buffer, take, take_report
from devlog._record import Record, parse_lines

OUTPUTS = {None: 0, "text": 1, "json": 2, "none": 3}
LEVELS = {None: 0, "debug": 10, "info": 20, "warn": 30, "error": 40, "off": 100}
ON_FULL = {None: 0, "wait": 0, "overwrite": 1}
INSPECT = {True: 1, False: 2}
JOURNALS = {"full": 1, "light": 2}
ERROR_SETTING, ERROR_CUDA = 1, 3

Path = str | os.PathLike[str]


class State:
    """What a forked child must not inherit."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.captures: dict[object, list[bytes]] = {}
        self.faults_raised = 0


state = State()
os.register_at_fork(after_in_child=lambda: State.__init__(state))


def choose(name: str, value: object, choices: Mapping[Any, int]) -> int:
    for choice, number in choices.items():
        if choice == value:
            return number
    raise ValueError(f"{name} is {value!r}; expected one of {', '.join(repr(c) for c in choices if c is not None)}")


def c_string(name: str, text: Path | None) -> bytes | None:
    encoded = None if text is None else os.fsencode(text)
    if encoded is not None and b"\0" in encoded:
        raise ValueError(f"{name} holds a NUL character")
    return encoded


def start(
    *,
    output: Literal["text", "json", "none"] | None = None,
    level: Literal["debug", "info", "warn", "error", "off"] | None = None,
    file: Path | None = None,
    filter: str | None = None,
    on_full: Literal["wait", "overwrite"] | None = None,
    ring_size: int | None = None,
    stall: float | None = None,
    dir: Path | None = None,
    inspect: bool = True,
    journal: Literal["full", "light"] = "full",
) -> None:
    """Does all that `devlog run` does, for this process. Call it before the first CUDA call.

    Each option is overridden by its DEVLOG_ variable. `ring_size` is in bytes, and `stall` in seconds. The first call's
    options hold until stop().
    """
    if ring_size is not None and not 1 << 16 <= ring_size <= 1 << 31:
        raise ValueError(f"ring_size is {ring_size}; expected 64 KiB to 2 GiB, in bytes")
    if stall is not None and not 0 <= stall < 4e6:
        raise ValueError(f"stall is {stall}; expected a number of seconds")
    options = Options(
        size=ctypes.sizeof(Options),
        output=choose("output", output, OUTPUTS),
        level=choose("level", level, LEVELS),
        on_full=choose("on_full", on_full, ON_FULL),
        stall_ms=math.ceil((stall or 0) * 1000),
        ring_bytes=ring_size or 0,
        file=c_string("file", file),
        filter=c_string("filter", filter),
        dir=c_string("dir", dir),
        inspect=choose("inspect", inspect, INSPECT),
        journal=choose("journal", journal, JOURNALS),
    )
    with state.lock:
        with _display.collect_notices() as notices:
            status = library().devlog_start(ctypes.byref(options))
        # The library ignores a bad setting and goes on. That suits a variable, but a wrong argument is an error.
        if status == ERROR_SETTING and (wrong := [line for line in notices if line.startswith("devlog: options.")]):
            library().devlog_stop()
            raise ValueError(wrong[0].removeprefix("devlog: options.").replace(" is ignored:", " is wrong:").strip())
        if status not in (0, ERROR_SETTING, ERROR_CUDA):
            raise Error("".join(notices).strip() or library().devlog_strerror(status).decode())
        _display.write("".join(notices))
        _display.install(light=(os.environ.get("DEVLOG_JOURNAL") or journal) == "light")


def ensure_started() -> None:
    if not bridge().is_running():
        start()


def stop() -> None:
    """Gives running kernels a bounded time to end, delivers their records, closes the archive, and stops logging."""
    library().devlog_stop()
    _display.show()
    _display.show_report()


def flush() -> None:
    """Waits for the GPUs, and then until every record has reached its outputs."""
    settle()
    _display.show()


def settle(seconds: float = math.inf) -> None:
    """Does as flush(), but shows nothing, and waits for the GPUs no longer than `seconds`."""
    deadline = time.monotonic() + seconds
    idle = bridge().await_gpus(True)
    while not idle and time.monotonic() < deadline:
        idle = bridge().await_gpus(False)
    library().devlog_flush()


def note(format: str, *values: object) -> None:
    """Adds a host record with the text `format % values`. It does nothing unless logging has started."""
    if not isinstance(format, str):
        raise TypeError(f"a note's format must be a str, not {type(format).__name__}")
    text = format % values if values else format
    library().devlog_note(b"%s", text.replace("\0", "\\0").encode(errors="backslashreplace"))


def distribute() -> None:
    """Gives the tapped records to every open capture. The caller holds the lock."""
    lines = take(TAP_RECORDS)
    for parts in state.captures.values():
        parts.append(lines)


@contextmanager
def capture() -> Iterator[list[Record]]:
    """Collects the process's records in place of printing them, and starts logging if need be.

    It waits for the GPUs as it is entered and as it is left. The list is filled then, even after an exception.
    """
    ensure_started()
    settle()
    records: list[Record] = []
    key = object()
    with state.lock:
        distribute()
        state.captures[key] = []
        bridge().set_tap_open(TAP_RECORDS, True)
    try:
        yield records
    finally:
        try:
            settle()
        finally:
            with state.lock:
                bridge().set_tap_open(TAP_RECORDS, any(other is not key for other in state.captures))
                distribute()
                lines = b"".join(state.captures.pop(key, ()))
            records.extend(map(Record, parse_lines(lines)))


def take_failures() -> tuple[list[Failure], str]:
    """Clears the failed checks so far. Returns them, and their description, which is empty if there were none."""
    with new_buffer() as buffer:
        total = bridge().take_failures(buffer)
        failures = [Failure(count, list(map(Record, kept))) for count, *kept in parse_lines(buffer.copy())]
    lines = list(map(str, failures))
    if unrecorded := total - sum(failure.count for failure in failures):
        lines.append(f"{unrecorded:,} failed checks left no record")
    return failures, "\n".join(lines)


def take_fault() -> str:
    """Returns the report if a GPU has faulted since the last call, and otherwise an empty string."""
    with state.lock:
        faults = bridge().count_faults()
        is_new, state.faults_raised = faults > state.faults_raised, faults
    return take_report(again=True) if is_new else ""


def check() -> None:
    """Waits for the GPUs. Raises KernelFailure if a check has failed or a kernel has faulted since the last call."""
    __tracebackhide__ = True
    flush()
    fault = take_fault()
    failures, description = take_failures()
    if fault or description:
        raise KernelFailure(fault.rstrip() or description, failures)
    if not bridge().is_running() and not _display.installed():
        raise Error("logging never started, so no failure could have been seen; call devlog.start() first")
