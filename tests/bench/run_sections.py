"""The benchmark's sections for programs that have no devlog code, alone and under `devlog run`."""

import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from programs import BenchError, Programs
from rows import Row

HERE = Path(__file__).resolve().parent
MODES = {"light": ["--light"], "full": [], "no inspection": ["--no-inspect"]}
DUMP_FLAGS = (
    "skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_memory"
)


def under(programs: Programs, mode: str) -> list[str]:
    return [programs.path("devlog"), "run", *MODES[mode], "--"]


def compare_modes(
    programs: Programs, command: list[str], works: dict[str, dict[str, str]], unit: str, comparison: str
) -> Iterator[Row]:
    """The command times each of the works in turn, and `works` has their targets by mode.

    Processes differ in speed for their whole lives, so there are three of each kind. The last row is for
    CUDA_LAUNCH_BLOCKING=1, the usual way to find the launch that failed.
    """
    ways = [command, *(under(programs, mode) + command for mode in MODES)]
    timings = programs.take_turns(
        [*((way, {}) for way in ways * 3), (command, {"CUDA_LAUNCH_BLOCKING": "1"})], 6 * len(works) - 1
    )
    for index, (work, targets) in enumerate(works.items()):
        # The first round of each work is a warm-up, and take_turns has left out that of the first.
        *medians, blocking = [statistics.median(timing[len(works) - 1 + index :: len(works)]) for timing in timings]
        plain, *others = (statistics.median(medians[way :: len(ways)]) for way in range(len(ways)))
        for mode, figure in zip(MODES, others, strict=True):
            yield Row(f"{work}, {mode}", figure, unit, "plain", plain, comparison, targets.get(mode, ""))
        yield Row(f"{work}, blocking", blocking, unit, "plain", plain, comparison)


def steps(programs: Programs) -> Iterator[Row]:
    works = {
        "eager step": {"light": "<= 2", "full": "<= 10"},
        "graphed step": {"light": "<= 1", "full": "<= 10"},
        "decoding": {},
    }
    return compare_modes(programs, [sys.executable, str(HERE / "steps.py")], works, "ms", "percent")


def streams(programs: Programs) -> Iterator[Row]:
    for name, what in ("100 streams", "streams"), ("50,000 nodes", "instantiate"):
        command = [programs.path("bench_unmodified"), what]
        plain = programs.run(command).figures()["ms"]
        for mode in "light", "full":
            figure = programs.run(under(programs, mode) + command).figures()["ms"]
            yield Row(f"{name}, {mode}", figure, "ms", "plain", plain, "percent")


def faults(programs: Programs) -> Iterator[Row]:
    """The baseline has the driver write the same dump to a file in memory. Each is timed until its command ends."""
    dump = programs.rings / "dump"
    settings = {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": "1", "CUDA_COREDUMP_GENERATION_FLAGS": DUMP_FLAGS + ",skip_abort"}
    for name, command in (
        ("small", [programs.path("bench_unmodified"), "fault"]),
        ("full GPU", [programs.path("bench_unmodified"), "crowded_fault"]),
        ("PyTorch", [sys.executable, str(HERE / "bad_token.py")]),
    ):
        alone = programs.run(command, 1, 60, CUDA_COREDUMP_FILE=str(dump), **settings).figures()
        alone_s = time.monotonic() - alone["launched_s"]
        alone_mib = alone["grown_mib"] + dump.stat().st_size / 2**20
        dump.unlink()
        outcome = programs.run(under(programs, "full") + command, 1, 60)
        seconds = time.monotonic() - outcome.figures()["launched_s"]
        if b", by block " not in outcome.stderr:
            raise BenchError(f"the report on the fault ({name}) names no block")
        yield Row(f"report, {name}", seconds, "s", "driver's dump", alone_s, "added", "<= 1")
        yield Row(
            f"memory, {name}", outcome.figures()["grown_mib"], "MiB", "driver's dump", alone_mib, "added", "<= 32"
        )
