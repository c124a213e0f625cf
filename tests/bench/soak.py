"""Measures what devlog costs when it is left on: its growth over many launches, and its CPU time while idle.

It exits with status 1 if memory, tmpfs or disk grows in the second half, or the archive lacks a launch.
"""

import argparse
import contextlib
import ctypes
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 10
FAKE_BURST = 25000
MIB = 1 << 20


def status_of(folder):
    return dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())


def allocated_mib(folder):
    total = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_blocks * 512
    return total / MIB


class Subject:
    """The launching program under `devlog run`, or with the library built in if the driver is fake."""

    def __init__(self, options, steps, **settings):
        self.options, self.steps, self.settings = options, steps, settings

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self.rings = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
            self.disk = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self.archive = self.disk / "run.dlog"
            programs = self.options.build / "bin"
            self.devlog = programs / "devlog"
            words = (
                [programs / "drain_launcher"] if self.options.fake else [self.devlog, "run", programs / "bench_soak"]
            )
            self.environment = {**os.environ, "DEVLOG_DIR": str(self.rings), **self.settings}
            if "DEVLOG_FILE_SIZE" in self.settings:
                self.environment["DEVLOG_FILE"] = str(self.archive)
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
            self.process = stack.enter_context(subprocess.Popen([*words, *self.steps], env=self.environment, **pipes))
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *exception):
        self.stack.close()

    def await_pause(self):
        """Returns the program's folder in /proc."""
        if self.process.stdout.readline() != b"paused\n":
            sys.exit("the program ended early")
        (folder,) = self.rings.glob("[0-9]*-*")
        return Path("/proc") / folder.name.split("-")[0]

    def resume(self):
        self.process.stdin.write(b"\n")


def launch_steps(options, count):
    if not options.fake:
        return [f"launch={count}"]
    # The fake driver takes no time over a launch, so it would outrun the archive unless it waited for it now and then.
    bursts = [FAKE_BURST] * (count // FAKE_BURST) + [count % FAKE_BURST]
    return ["skip_work", *(step for burst in bursts for step in (f"launch={burst}", "flush"))]


def measure_growth(options):
    each = options.launches // ROUNDS
    settings = {"DEVLOG_JOURNAL": "light", "DEVLOG_FILE_SIZE": options.size}
    rows = []
    print("| launches | memory, MiB | tmpfs, MiB | disk, MiB | µs a launch |\n|---|---|---|---|---|")
    steps = ["launch=1", "pause", *[*launch_steps(options, each), "pause"] * ROUNDS]
    with Subject(options, steps, **settings) as subject:
        subject.await_pause()
        for done in range(1, ROUNDS + 1):
            began = time.monotonic()
            subject.resume()
            memory = int(status_of(subject.await_pause())["RssAnon"].split()[0]) / 1024
            launch_us = (time.monotonic() - began) / each * 1e6
            rows.append((memory, allocated_mib(subject.rings), allocated_mib(subject.disk)))
            print(f"| {done * each:,} |", *(f"{figure:.1f} |" for figure in (*rows[-1], launch_us)), flush=True)
        subject.resume()
        subject.process.wait()
        words = [subject.devlog, "save", subject.archive, subject.disk / "saved.dlog"]
        saved = subprocess.run(words, env=subject.environment, capture_output=True, text=True, check=False)
    print(saved.stderr, end="")
    # The disk's use goes up and down by one part, which is an eighth of the size.
    half = ROUNDS // 2
    flat = all(max(column[half:]) <= max(column[:half]) * 1.15 + 1 for column in zip(*rows, strict=True))
    return flat and saved.returncode == 0 and "missing" not in saved.stderr


def wake_ups(folder):
    threads = [status_of(task) for task in (folder / "task").iterdir()]
    return sum(int(each["voluntary_ctxt_switches"]) for each in threads if each["Name"].strip().startswith("devlog"))


def cpu_seconds(folder):
    """Reads the process's CPU clock, which is finer than the ticks in /proc."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(int(folder.name), ctypes.byref(clock))
    return time.clock_gettime(clock.value)


def measure_idling(options):
    print("| idle, no statements | of a core, the whole process | devlog's wake-ups a second |\n|---|---|---|")
    cases = {"full": {}, "light, rotating archive": {"DEVLOG_JOURNAL": "light", "DEVLOG_FILE_SIZE": options.size}}
    for name, settings in cases.items():
        with Subject(options, ["launch=100000", "pause"], **settings) as subject:
            folder = subject.await_pause()
            time.sleep(3)
            before = cpu_seconds(folder), wake_ups(folder)
            time.sleep(options.idle)
            share = (cpu_seconds(folder) - before[0]) / options.idle
            print(f"| {name} | {share:.2%} | {(wake_ups(folder) - before[1]) / options.idle:.0f} |", flush=True)
            subject.resume()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda text: Path(text).resolve(), help="the build folder")
    parser.add_argument("--launches", type=int, default=10_000_000, help="0 leaves this measurement out")
    parser.add_argument("--size", default="16M", help="DEVLOG_FILE_SIZE")
    parser.add_argument("--idle", type=float, default=10, help="seconds to idle in each case; 0 leaves them out")
    parser.add_argument(
        "--fake", action="store_true", help="use the tests' fake driver, which shows the host side only"
    )
    options = parser.parse_args()
    flat = options.launches < ROUNDS or measure_growth(options)
    if options.idle > 0:
        measure_idling(options)
    return 0 if flat else 1


if __name__ == "__main__":
    sys.exit(main())
