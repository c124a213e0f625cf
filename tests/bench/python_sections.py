"""The benchmark's sections for the Python package: the build's, or the wheel that is installed in $DEVLOG_SITE."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from programs import BenchError, Outcome, Programs
from rows import Row

WORK = Path(__file__).resolve().with_name("python_work.py")


def measure(programs: Programs, *arguments: str) -> Outcome:
    site = os.environ.get("DEVLOG_SITE", str(programs.build / "python"))
    return programs.run([sys.executable, str(WORK), *arguments], timeout_s=90, PYTHONPATH=site)


def triton(programs: Programs) -> Iterator[Row]:
    outcome = measure(programs, "records", str(programs.scratch / "triton.dlog"))
    got = outcome.figures()
    for name, way, target in ("the ring", "ring", ">= 100"), ("text", "text", ""), ("an archive", "archive", ""):
        yield Row(f"dl.log, into {name}", got[way], "M/s", "device_print", got["printed"], "times", target)
    yield Row("to_pandas", got["table"], "M/s", "no messages", got["table_without_messages"], "itself", ">= 5")
    for way, text in ("printed", outcome.stdout), ("text", outcome.stderr):
        if (shown := text.count(b" value: ")) != got[f"{way}.logged"]:
            raise BenchError(f"the output of '{way}' has {shown} of {got[f'{way}.logged']:.0f} records")


def nans(programs: Programs) -> Iterator[Row]:
    widths = "1024", "2048", "4096"
    got = measure(programs, "nans", *widths).figures()
    for width in widths:
        for name, way, target in ("find_nan", "find_nan", "<= 1.5"), ("detect_anomaly", "anomaly", ""):
            yield Row(
                f"{name}, width {width}", got[f"{way}.{width}"], "ms", "plain", got[f"plain.{width}"], "times", target
            )
