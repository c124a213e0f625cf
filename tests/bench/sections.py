"""The benchmark's sections: what each runs, and the targets that its figures are held to."""

import signal
import statistics
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import long_log_sections
import python_sections
import run_sections
from launch_path import origins
from programs import BenchError, Programs
from rows import Row
from statement_sections import accumulator, compile_time, elements, tiles, waits

HERE = Path(__file__).resolve().parent
Rows = Iterator[Row]


def count_work(text: bytes) -> int:
    """How many records of the standard work the text shows."""
    return text.count(b" value ")


def require_all(output: str, shown: float, logged: float) -> None:
    if shown != logged:
        raise BenchError(f"{output} has {shown:.0f} of {logged:.0f} records")


def write(programs: Programs) -> Rows:
    got = programs.figures("bench_write")
    for name, figure, unit, comparison, targets in (
        ("all lanes", "all", "M/s", "times", {"printf": ">= 600", "bare": ">= 1", "plain": ""}),
        ("one lane a warp", "one", "M/s", "times", {"printf": ">= 500", "bare": ">= 0.5", "plain": ""}),
        ("a call holds its thread", "held", "cycles", "fraction", {"printf": ">= 55", "bare": ""}),
    ):
        for way, target in targets.items():
            baseline = {"printf": "printf", "bare": "bare queue", "plain": "plain stores"}[way]
            yield Row(name, got[f"devlog.{figure}"], unit, baseline, got[f"{way}.{figure}"], comparison, target)
    yield Row(
        "a call holds a whole warp", got["devlog_warp.held"], "cycles", "printf", got["printf_warp.held"], "fraction"
    )
    for name, figure in (("a mark, entered", "mark_entry.held"), ("a mark, entered and left", "mark.held")):
        yield Row(name, got[figure], "cycles", "plain stores", got["plain.held"], "itself", "<= 200")


def deliver(programs: Programs) -> Rows:
    program = programs.path("bench_deliver")
    outcome = programs.run([program, "printf"])
    printf = outcome.figures()
    require_all("printf's output", count_work(outcome.stdout), printf["logged"])

    got = programs.figures("bench_deliver", "callback")
    require_all("the callback", got["received"], got["logged"])
    yield Row("into a callback", got["rate"], "M/s", "printf", printf["rate"], "times", ">= 100")

    outcome = programs.run([program, "text"])
    got = outcome.figures()
    require_all("the text", count_work(outcome.stderr), got["logged"])
    for name, figure in (("into text, in a file", "rate"), ("into text, discarded", "discarded_rate")):
        yield Row(name, got[figure], "M/s", "printf", printf[figure], "times", ">= 10")

    archive = programs.scratch / "work.dlog"
    got = programs.figures("bench_deliver", "archive", str(archive))
    yield Row("into an archive", got["rate"], "M/s", "printf", printf["rate"], "times", ">= 25")
    text = programs.run([programs.path("devlog"), "dump", str(archive)]).stdout
    require_all("the archive", count_work(text), got["logged"])
    archive_bytes, text_bytes = archive.stat().st_size / got["logged"], len(text) / got["logged"]
    yield Row("a record in an archive", archive_bytes, "bytes", "as text", text_bytes, "fraction", ">= 10")


def kernel(programs: Programs, which: str, each_tile_target: str) -> Rows:
    got = programs.figures("bench_kernels", which)
    for name, figure, target in (
        ("a statement that never runs", "never_runs", "< 1"),
        ("a statement below the level", "below_level", "< 1"),
        ("a record and a mark a tile", "each_tile", each_tile_target),
        ("a 24-register producer logs", "producer", ""),
        ("a printf that never runs", "printf_never_runs", ""),
        ("a printf a tile", "printf_each_tile", ""),
    ):
        if figure in got:
            yield Row(name, got[figure], "us", "plain", got["plain"], "percent", target)
    yield Row("a passing assertion", got["assertion"], "us", "assert", got["plain_assertion"], "percent", "<= 1")


def launch(programs: Programs) -> Rows:
    got = programs.figures("bench_host", "launch")
    yield Row("DEVLOG_LAUNCH", got["journalled_us"], "us", "plain", got["plain_us"], "added", "<= 2")
    command = [programs.path("bench_unmodified"), "cost"]
    yield from run_sections.compare_modes(programs, command, {"a launch": {"full": "<= 2"}}, "us", "added")


def torch(programs: Programs) -> Rows:
    command = [sys.executable, str(HERE / "layer.py")]
    return run_sections.compare_modes(programs, command, {"one wide layer": {"full": "<= 4"}}, "ms", "percent")


def latency(programs: Programs) -> Rows:
    got = programs.figures("bench_host", "latency")
    yield Row("steady, median", got["steady_us"], "us", "polled store", got["echo_us"], "itself", "< 20")
    yield Row("from idle, 99%", got["idle_us"], "us", "polled store", got["echo_us"], "itself", "< 5000")


def host(programs: Programs) -> Rows:
    starts = [programs.figures("bench_host", "start") for _ in range(3)]
    devlog_ms, cuda_ms = (statistics.median(each[name] for each in starts) for name in ("devlog_ms", "cuda_ms"))
    yield Row("start-up", devlog_ms, "ms", "CUDA's own", cuda_ms, "itself", "< 20")
    got = programs.figures("bench_host", "idle")
    yield Row("idle", got["with"], "% of a core", "without", got["without"], "itself", "< 1")
    archive = str(programs.scratch / "memory.dlog")
    got = programs.run([programs.path("bench_host"), "memory"], DEVLOG_FILE=archive).figures()
    yield Row("memory, 11M records", got["ten_times"], "MiB", "at a tenth", got["once"], "itself", "< 32")


def loss(programs: Programs) -> Rows:
    for name, ending, status in (
        ("lost to a trap", "trap", 0),
        ("lost to a bad address", "address", 0),
        ("lost to abort()", "abort", -signal.SIGABRT),
        ("lost to SIGKILL", "kill", -signal.SIGKILL),
        ("lost to a flood", "flood", 0),
    ):
        printf, devlog = (
            programs.run([programs.path("bench_loss"), way, ending], status) for way in ("printf", "devlog")
        )
        if ending == "flood":
            kept = devlog.stderr
        else:
            kept = programs.run([programs.path("devlog"), "dump", str(devlog.pid)]).stdout
        devlog_lost = 100 * (1 - count_work(kept) / devlog.figures()["logged"])
        printf_lost = 100 * (1 - count_work(printf.stdout) / printf.figures()["logged"])
        yield Row(name, devlog_lost, "%", "printf", printf_lost, "itself", "<= 0")


def endurance(programs: Programs) -> Rows:
    command = [programs.path("devlog"), "run", "--", programs.path("bench_unmodified"), "memory"]
    got = programs.run(command, timeout_s=90).figures()
    yield Row(
        "memory, 10M launches", got["after_ten_million"], "MiB", "at 1M", got["after_one_million"], "added", "< 1"
    )


SECTIONS: dict[str, Callable[[Programs], Rows]] = {
    "write": write,
    "deliver": deliver,
    "stream": lambda programs: kernel(programs, "stream", ""),
    "matmul": lambda programs: kernel(programs, "matmul", "< 2"),
    "elements": lambda programs: elements(programs, "bench_elements"),
    "elements_90a": lambda programs: elements(programs, "bench_elements_90a"),
    "waits": waits,
    "tiles": tiles,
    "accumulator": accumulator,
    "launch": launch,
    "origins": origins,
    "torch": torch,
    "steps": run_sections.steps,
    "streams": run_sections.streams,
    "faults": run_sections.faults,
    "triton": python_sections.triton,
    "nans": python_sections.nans,
    "latency": latency,
    "host": host,
    "loss": loss,
    "compile": compile_time,
    "endurance": endurance,
    "diff": long_log_sections.ten_million,
    "diff_long": long_log_sections.hundred_million,
}

# These start PyTorch many times, or make millions of launches or records. They run only when they are named, or with
# `--only all`.
SLOW = {"torch", "steps", "faults", "endurance", "triton", "nans", "diff", "diff_long"}
