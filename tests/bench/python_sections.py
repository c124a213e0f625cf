"""The benchmark's sections for the Python package: the build's, or the wheel that is installed in $DEVLOG_SITE."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from programs import BenchError, Outcome, Programs
from rows import Row

WORK = Path(__file__).resolve().with_name("python_work.py")


def measure(programs: Programs, *arguments: str, **variables: str) -> Outcome:
    site = os.environ.get("DEVLOG_SITE", str(programs.build / "python"))
    return programs.run([sys.executable, str(WORK), *arguments], timeout_s=90, PYTHONPATH=site, **variables)


def rate_of_all(outcome: Outcome, text: bytes) -> float:
    got, shown = outcome.figures(), text.count(b" value: ")
    if shown != got["logged"]:
        raise BenchError(f"the text has {shown} of {got['logged']:.0f} records")
    return got["rate"]


def triton(programs: Programs) -> Iterator[Row]:
    outcome = measure(programs, "device_print")
    printed = rate_of_all(outcome, outcome.stdout)
    rate = measure(programs, "log", DEVLOG_OUTPUT="none").figures()["rate"]
    yield Row("dl.log, into the ring", rate, "M/s", "device_print", printed, "times", ">= 100")
    outcome = measure(programs, "log")
    yield Row("dl.log, into text", rate_of_all(outcome, outcome.stderr), "M/s", "device_print", printed, "times")
    archive = str(programs.scratch / "triton.dlog")
    rate = measure(programs, "log", DEVLOG_OUTPUT="none", DEVLOG_FILE=archive).figures()["rate"]
    yield Row("dl.log, into an archive", rate, "M/s", "device_print", printed, "times")
    got = measure(programs, "table", archive).figures()
    yield Row("to_pandas", got["with"], "M/s", "no messages", got["without"], "itself", ">= 5")


def nans(programs: Programs) -> Iterator[Row]:
    for width, sequences in ("1024", "8"), ("4096", "8"):
        got = measure(programs, "nans", width, sequences).figures()
        yield Row(f"find_nan, width {width}", got["find_nan"], "ms", "plain", got["plain"], "times", "<= 1.5")
        yield Row(f"detect_anomaly, width {width}", got["anomaly"], "ms", "plain", got["plain"], "times")
