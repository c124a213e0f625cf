"""Runs the benchmark, and prints each figure beside its baseline and its target.

The exit status is 1 if a section could not be measured. A missed target is a result, and is no error.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from programs import BenchError, Programs
from sections import SECTIONS, SLOW

LINE = "  {:<28} {:>17} {:>20} {:>13} {:>14}  {}"


def section_names(text: str) -> list[str]:
    names = list(SECTIONS) if text == "all" else text.split(",")
    for name in names:
        if name not in SECTIONS:
            raise argparse.ArgumentTypeError(f"there is no section '{name}'; choose from {', '.join(SECTIONS)}")
    return names


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    build = os.environ.get("DEVLOG_BUILD", "build")
    parser.add_argument("--build", type=Path, default=build, help="the build folder (DEVLOG_BUILD, or else build)")
    parser.add_argument(
        "--only",
        type=section_names,
        default=[name for name in SECTIONS if name not in SLOW],
        metavar="SECTION,...",
        help=f"all, or some of: {', '.join(SECTIONS)}. The default leaves out {', '.join(sorted(SLOW))}",
    )
    parser.add_argument("--out", type=Path, metavar="FILE.json", help="also keep the figures here, for plot.py")
    return parser.parse_args()


def card() -> str:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        answer = subprocess.run(query, capture_output=True, text=True, check=True, timeout=30).stdout
    except (OSError, subprocess.SubprocessError):
        return "no GPU"
    return answer.splitlines()[0].replace(", ", ", driver ")


def run_section(name: str, build: Path) -> dict[str, Any]:
    print(name, flush=True)
    section: dict[str, Any] = {"rows": []}
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory(dir="/dev/shm") as rings:
        try:
            for row in SECTIONS[name](Programs(build, Path(scratch), Path(rings))):
                section["rows"].append(row.as_json())
                print(LINE.format(*row.cells()).rstrip(), flush=True)
        except (BenchError, OSError, KeyError, ZeroDivisionError) as error:
            section["error"] = f"no figure {error}" if isinstance(error, KeyError) else str(error)
            print(f"  FAILED: {section['error']}", flush=True)
    section["seconds"] = round(time.monotonic() - start, 1)
    return section


def main() -> int:
    arguments = parse_arguments()
    # Some programs abort on purpose.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sections: dict[str, Any] = {}
    results = {"card": card(), "sections": sections}
    print(f"{results['card']}; {os.cpu_count()} CPUs")
    print(LINE.format("", "figure", "baseline", "result", "target", "").rstrip())
    for name in arguments.only:
        sections[name] = run_section(name, arguments.build.resolve())
        if arguments.out:
            arguments.out.write_text(json.dumps(results, indent=1) + "\n")

    verdicts = [row["met"] for section in sections.values() for row in section["rows"]]
    failures = sum("error" in section for section in sections.values())
    print(f"{verdicts.count(True)} targets met, {verdicts.count(False)} missed; {failures} sections failed")
    print("seconds:", ", ".join(f"{name} {section['seconds']:.0f}" for name, section in sections.items()))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
