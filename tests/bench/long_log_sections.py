"""`devlog diff` and `devlog stats` on long logs, beside `devlog dump`. These sections need no GPU."""

import contextlib
import json
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from programs import BenchError, Programs
from rows import Row

SHAPES = ("warps", "lanes", "diverged")  # long_log.c describes them.
LOOK_SECONDS = 0.01
TIMEOUT_SECONDS = 900
MIB = 1 << 20


@dataclass
class Cost:
    seconds: float = 0
    cpu_seconds: float = 0
    memory_mib: float = 0
    files_mib: float = 0


def look_at(pid: int, cost: Cost) -> None:
    """Notes the peak of the process's memory so far, and the present size of its unnamed files."""
    with contextlib.suppress(OSError):  # The process, or one of its files, may have just gone.
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                cost.memory_mib = int(line.split()[1]) / 1024
        files = [path.stat() for path in Path(f"/proc/{pid}/fd").iterdir()]
        cost.files_mib = max(cost.files_mib, sum(file.st_size for file in files if file.st_nlink == 0) / MIB)


def measure(programs: Programs, words: list[str], status: int, output: Path) -> Cost:
    cost = Cost()
    start, before = time.monotonic(), os.times()
    command = [programs.path("devlog"), *words]
    with (
        output.open("wb") as stdout,
        subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE, env=programs.environment({})) as process,
    ):
        while process.poll() is None:
            time.sleep(LOOK_SECONDS)
            look_at(process.pid, cost)
            if time.monotonic() - start > TIMEOUT_SECONDS:
                process.kill()
        cost.seconds = time.monotonic() - start
        errors = process.communicate()[1].decode(errors="replace")
    after = os.times()
    cost.cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    if process.returncode != status:
        raise BenchError(f"devlog {words[0]} ended with status {process.returncode}: {errors}")
    return cost


def costs(programs: Programs, shape: str, records: int, rounds: int) -> dict[str, Cost]:
    """Each command's quickest round. Their answers are checked too."""
    a, b = (str(programs.scratch / f"{side}.dlog") for side in "ab")
    for path, side in (a, "a"), (b, "b"):
        programs.run([programs.path("bench_long_log"), path, shape, str(records), side], timeout_s=TIMEOUT_SECONDS)
    stats, diff = programs.scratch / "stats.json", programs.scratch / "diff.json"
    commands = {
        "dump": (["dump", a], 0, Path(os.devnull)),
        "stats": (["stats", "-o", "json", a], 0, stats),
        "diff": (["diff", "-o", "json", a, b], 4, diff),
    }
    measured = [{name: measure(programs, *command) for name, command in commands.items()} for _ in range(rounds)]
    counts = json.loads(diff.read_text())["records"]
    different = records if shape == "diverged" else 1
    if (counts["same"], counts["different"]) != (records - different, different):
        raise BenchError(f"diff counted {counts} in {records} records of shape {shape}")
    if json.loads(stats.read_text())["records"] != records:
        raise BenchError(f"stats didn't count {records} records of shape {shape}")
    return {name: min((each[name] for each in measured), key=lambda cost: cost.seconds) for name in commands}


def cost_rows(shape: str, got: dict[str, Cost], time_target: str) -> Iterator[Row]:
    dump = got["dump"]
    for name in "stats", "diff":
        yield Row(f"{name}, {shape}: time", got[name].seconds, "s", "dump", dump.seconds, "itself", time_target)
        yield Row(f"{name}, {shape}: CPU", got[name].cpu_seconds, "s", "dump", dump.cpu_seconds, "times")
        yield Row(f"{name}, {shape}: memory", got[name].memory_mib, "MiB", "dump", dump.memory_mib, "itself", "<= 256")
    yield Row(f"diff, {shape}: files", got["diff"].files_mib, "MiB", "dump", dump.files_mib, "itself")


def ten_million(programs: Programs) -> Iterator[Row]:
    for shape in SHAPES:
        yield from cost_rows(shape, costs(programs, shape, 10**7, rounds=3), "< 10")


def hundred_million(programs: Programs) -> Iterator[Row]:
    for shape in SHAPES:
        yield from cost_rows(shape, costs(programs, shape, 10**8, rounds=1), "")
