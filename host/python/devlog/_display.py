"""Puts the library's output where a Python user looks: a report after the traceback, and records in their cell."""

import atexit
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any

from devlog._library import TAP_STDERR, bridge, library, take, take_report

CELL_WAIT_TURNS = 100  # A cell's end waits for the GPUs for this many turns of 50 ms.
CELL_BYTES = 1 << 20  # A browser copes badly with more output than this.
SHOW_SECONDS = 0.05

is_installed = False
notebook: "Notebook | None" = None


def write(text: str) -> None:
    if text and sys.stderr is not None and not sys.stderr.closed:
        sys.stderr.write(text)
        sys.stderr.flush()


def take_text() -> str:
    return take(TAP_STDERR).decode(errors="replace")


@contextmanager
def collect_notices() -> Iterator[list[str]]:
    """Gives a list, which afterwards has the lines that the library would have printed meanwhile."""
    lines: list[str] = []
    bridge().set_tap_open(TAP_STDERR, True)
    try:
        yield lines
    finally:
        bridge().set_tap_open(TAP_STDERR, notebook is not None)
        lines.extend(take_text().splitlines(keepends=True))


def show() -> None:
    """In a notebook, moves what the library has printed into the cell."""
    if notebook is not None:
        notebook.show()


def show_report() -> None:
    """Prints the report on a fault, unless it has been printed."""
    if bridge().count_faults():
        report = take_report(again=False)
        show()
        write(report)


class Notebook:
    """Shows the library's output in the running cell of a Jupyter kernel."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.begin_cell()

    def begin_cell(self, *_: object) -> None:
        self.room = CELL_BYTES
        self.hidden = 0
        self.ended = threading.Event()
        # The kernel sends a thread's output to the cell that started it, so each cell has a thread of its own.
        threading.Thread(target=self.follow, args=(self.ended,), name="devlog-cell", daemon=True).start()

    def follow(self, ended: threading.Event) -> None:
        while not ended.wait(SHOW_SECONDS):
            self.show()

    def show(self) -> None:
        with self.lock:
            shown = []
            for line in take_text().splitlines(keepends=True):
                self.room -= len(line)
                # A record's line starts with its time, or with a brace. Notices and reports are always shown.
                if self.room < 0 and (line[0] == "{" or line[2:3] == ":"):
                    self.hidden += 1
                else:
                    shown.append(line)
            write("".join(shown))

    def end_cell(self, result: Any) -> None:
        try:
            if not isinstance(getattr(result, "error_in_exec", None), KeyboardInterrupt):
                any(bridge().await_gpus(turn == 0) for turn in range(CELL_WAIT_TURNS))
            library().devlog_flush()
        finally:
            self.ended.set()
        self.show()
        if self.hidden:
            write(f"devlog: {self.hidden:,} more records are hidden; devlog.capture() or DEVLOG_FILE keeps them all\n")
        show_report()


def at_exit() -> None:
    """Hands the output back to the library, whose own exit comes after Python's."""
    bridge().defer_reports(False)
    show_report()
    bridge().set_tap_open(TAP_STDERR, False)
    show()


def leave_notebook() -> None:
    global notebook
    notebook = None


def installed() -> bool:
    return is_installed


def install(*, light: bool) -> None:
    """Call this after each start."""
    global is_installed, notebook
    # Neither a fault under the light journal nor a forked worker's exit would give Python the chance to print.
    multiprocessing = sys.modules.get("multiprocessing")
    bridge().defer_reports(not light and (multiprocessing is None or multiprocessing.parent_process() is None))
    if is_installed:
        return
    is_installed = True
    atexit.register(at_exit)
    os.register_at_fork(after_in_child=leave_notebook)

    previous_hook = sys.excepthook

    def report_after_traceback(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        previous_hook(kind, error, trace)
        show_report()

    sys.excepthook = report_after_traceback

    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel") and shell is not None:
        bridge().set_tap_open(TAP_STDERR, True)
        notebook = Notebook()
        shell.events.register("pre_run_cell", notebook.begin_cell)
        shell.events.register("post_run_cell", notebook.end_cell)
    elif shell is not None:
        shell.events.register("post_run_cell", lambda _: show_report())
