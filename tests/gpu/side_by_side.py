"""Runs the GPU tests side by side, each in a process of its own. It is for a GPU that is rented by the minute.

A failure's output is printed as soon as it comes, so a run that is cut short still tells what it has found.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

HERE = Path(__file__).resolve().parent
# These start PyTorch or a compiler. They go first, so that the run doesn't end with one of them running alone.
SLOW = ("test_manual", "test_extension", "test_python", "test_pytorch", "test_triton", "test_origins", "test_ranks")


def names_in(suite):
    for each in suite:
        yield from names_in(each) if isinstance(each, unittest.TestSuite) else [each.id()]


def run_one(name, deadline):
    """Returns the test's outcome, its seconds and its output."""
    start = time.monotonic()
    if start >= deadline:
        return "not run", 0, ""
    command = [sys.executable, "-B", "-m", "unittest", name]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=HERE, text=True, errors="replace", **pipes) as process:
        try:
            output = process.communicate(timeout=deadline - start)[0]
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGINT)  # The traceback says where the test was waiting.
            return "timed out", time.monotonic() - start, process.communicate()[0]
    outcome = "failed" if process.returncode not in (0, 5) else "skipped" if "skipped=" in output else "passed"
    return outcome, time.monotonic() - start, output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="run only the tests whose names hold one of these")
    parser.add_argument("--jobs", type=int, default=min(10, os.cpu_count()), help="how many run at a time")
    parser.add_argument("--seconds", type=float, default=300, help="when to interrupt those that are left")
    arguments = parser.parse_args()

    os.environ["DEVLOG_BUILD"] = str(Path(os.environ.get("DEVLOG_BUILD", HERE.parents[1] / "build")).resolve())
    names = names_in(unittest.defaultTestLoader.discover(str(HERE)))
    names = [name for name in names if any(part in name for part in arguments.parts or [""])]
    if not names:
        parser.error("no test's name holds any of those parts")
    names.sort(key=lambda name: not name.startswith(SLOW))

    deadline = time.monotonic() + arguments.seconds
    outcomes = {}
    with ThreadPoolExecutor(arguments.jobs) as pool:
        runs = {pool.submit(run_one, name, deadline): name for name in names}
        for run in as_completed(runs):
            outcome, seconds, output = run.result()
            outcomes[runs[run]] = outcome
            print(f"{outcome:<9} {seconds:5.1f} s  {runs[run]}", flush=True)
            if outcome in ("failed", "timed out"):
                print(output, flush=True)

    wrong = {name: outcome for name, outcome in outcomes.items() if outcome not in ("passed", "skipped")}
    print(*(f"{outcome}: {name}" for name, outcome in sorted(wrong.items())), sep="\n")
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(Counter(outcomes.values()).items())))
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
