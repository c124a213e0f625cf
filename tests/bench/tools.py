"""Runs the examples under devlog, compute-sanitizer, cuda-gdb and printf, and prints the table of docs/tools.md.

The exit status is 1 if a tool doesn't work on this machine. Such a tool gets no verdict, and no page is written.
"""

import argparse
import contextlib
import os
import re
import resource
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from programs import BenchError, Programs
from rows import number
from run import card

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ("devlog run", "compute-sanitizer", "cuda-gdb", "printf")
HANG_SECONDS = 5
TIMEOUT_SECONDS = 60
STARTED = "the program is starting"
PROBE = "probe"


@dataclass(frozen=True)
class Case:
    title: str
    source: str
    guilty: str  # Text that only the guilty line has.
    logged: str  # The number that each printf shows.
    lines: dict[str, str]  # The other lines that solve the bug: what each is, and text that only it has.
    thread: str = ""  # A pattern for each tool's way of naming the one guilty thread.
    printed: str = ""  # The value that gives the bug away, as printf shows it.
    printing: str = "true"  # Which threads call printf.
    hangs: bool = False
    checker: str = "memcheck"

    @property
    def path(self) -> Path:
        return ROOT / self.source

    def line_of(self, text: str) -> int:
        found = [i for i, line in enumerate(self.path.read_text().splitlines(), 1) if text in line]
        if len(found) != 1:
            raise BenchError(f"{len(found)} lines of {self.source} hold {text!r}, and just one should")
        return found[0]

    def with_printf(self) -> str:
        lines = self.path.read_text().splitlines(keepends=True)
        call = f'if ({self.printing}) printf("{PROBE} %u\\n", static_cast<unsigned>({self.logged}));\n'
        lines.insert(self.line_of(self.guilty) - 1, call)
        return "".join(lines)


def thread_pattern(block: int, thread: int) -> str:
    return (
        rf"block {block} thread {thread}\b"
        rf"|thread \({thread},0,0\) in block \({block},0,0\)"
        rf"|block \({block},0,0\), thread \({thread},0,0\)"
    )


CASES = (
    Case(
        "a bad index",
        "examples/bad_index.cu",
        "table[ids[token]]",
        "ids[token]",
        {"launch": "embed<<<"},
        thread=thread_pattern(5, 60),
        printed=str((1 << 32) - 1),
    ),
    Case(
        "a use after free",
        "examples/unmodified.cu",
        "image[pixel]",
        "pixel",
        {"launch": "brighten<<<", "free": "cudaFree("},
        printing="threadIdx.x == 0",
    ),
    Case("a hang", "examples/chained_sum.cu", "while (sums", "block", {}, printed="7", hangs=True),
    Case(
        "one element past the end",
        "examples/overrun.cu",
        "data[index] = 0",
        "index",
        {"launch": "clear<<<"},
        thread=thread_pattern(3, 232),
        printed="1000",
    ),
    Case(
        "a race in shared memory",
        "examples/shared_race.cu",
        "out[threadIdx.x] =",
        "threadIdx.x",
        {"other access": "tile[threadIdx.x] ="},
        checker="racecheck",
    ),
)
HEALTHY = Case("no bug", "tests/bench/healthy.cu", "0.5F *", "index", {}, printing="index == 0")


def facts_in(case: Case, tool: str, output: str) -> list[str]:
    """Lists what the output gives of the facts that solve the bug."""
    if tool == "printf":
        values = re.findall(rf"^{PROBE} (\d+)$", output, re.MULTILINE)
        if not values:
            return []
        verdict = (
            "" if not case.printed else ", with the bad value" if case.printed in values else ", not the bad value"
        )
        return [f"{len(values):,} lines{verdict}"]

    def names_line(text: str) -> bool:
        # cuda-gdb's list of threads has the file and the line in two columns.
        return bool(re.search(rf"{re.escape(case.path.name)}(:| +){case.line_of(text)}\b", output))

    facts = ["line"] if names_line(case.guilty) else []
    facts += ["thread"] if case.thread and re.search(case.thread, output) else []
    return facts + [name for name, text in case.lines.items() if names_line(text)]


def under_gdb(*commands: str) -> list[str]:
    return ["cuda-gdb", "-nx", "-batch", *(word for command in commands for word in ("-ex", command)), "--args"]


class Bench:
    def __init__(self, programs: Programs, log: TextIO) -> None:
        self.programs, self.log = programs, log

    def binary(self, case: Case, tool: str = "") -> str:
        return str(self.programs.scratch / (case.path.stem + ("_printf" if tool == "printf" else "")))

    def build(self, case: Case, tool: str, architecture: str) -> None:
        source = case.path
        if tool == "printf":
            source = Path(self.binary(case, tool) + ".cu")
            source.write_text(case.with_printf())
        compiler = [os.environ.get("CUDACXX", "nvcc"), "-O2", "-g", "-lineinfo", f"-arch={architecture}"]
        result = subprocess.run([*compiler, source, "-o", self.binary(case, tool)], capture_output=True, text=True)
        if result.returncode != 0:
            raise BenchError(f"{source} doesn't compile: {result.stderr}")

    def command(self, case: Case, tool: str) -> list[str]:
        devlog = [self.programs.path("devlog"), "run", *(["--timeout", f"{HANG_SECONDS}s"] if case.hangs else [])]
        prefixes = {
            "devlog run": devlog,
            "devlog run --light": [*devlog, "--light"],
            "compute-sanitizer": ["compute-sanitizer", "--tool", case.checker],
            "cuda-gdb": under_gdb(f"echo {STARTED}\\n", "run", "bt", "info cuda threads"),
        }
        return [*prefixes.get(tool, []), self.binary(case, tool)]

    def execute(self, command: Sequence[str], interrupt: bool = False) -> tuple[str, float]:
        """Gives all that the command printed, and the seconds that it took. An interrupt is as from Ctrl-C."""
        path = self.programs.scratch / "output"
        start = time.monotonic()
        with path.open("wb") as output:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=self.programs.environment({}),
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
            )
        try:
            if interrupt:
                # A debugger's own start doesn't count towards the hang.
                while command[0] == "cuda-gdb" and STARTED.encode() not in path.read_bytes():
                    if process.poll() is not None or time.monotonic() - start > TIMEOUT_SECONDS:
                        break
                    time.sleep(0.05)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(HANG_SECONDS)
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGINT)
            process.wait(TIMEOUT_SECONDS)
            seconds = time.monotonic() - start
        except subprocess.TimeoutExpired:
            seconds = float("inf")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        text = path.read_text(errors="replace")
        shown = text if len(text) <= 12000 else f"{text[:8000]}\n[cut]\n{text[-4000:]}"
        print(f"$ {' '.join(command)}\n{shown}[status {process.returncode}, {seconds:.1f} s]\n", file=self.log)
        return text, seconds

    def microseconds(self, tool: str, rounds: int) -> float:
        """Times a launch of the healthy program. That also shows whether the tool works on this machine."""
        figures = []
        for _ in range(rounds):
            output, _ = self.execute(self.command(HEALTHY, tool))
            figure = re.search(r"^figure us (\S+)$", output, re.MULTILINE)
            if not figure or "Device not supported" in output:
                raise BenchError(f"the healthy program doesn't run with {tool}: {output[-400:].strip()}")
            figures.append(float(figure[1]))
        return statistics.median(figures)

    def check_debugger(self) -> None:
        """In some sandboxes cuda-gdb runs a program, but can't stop its kernels."""
        commands = under_gdb("set cuda break_on_launch application", "run", "info cuda kernels")
        if "focus to CUDA kernel" not in self.execute([*commands, self.binary(HEALTHY)])[0]:
            raise BenchError("cuda-gdb can't stop a kernel on this machine")

    def cell(self, case: Case, tool: str) -> str:
        output, seconds = self.execute(self.command(case, tool), interrupt=case.hangs and tool != "devlog run")
        took = f"{seconds:.1f} s" if seconds != float("inf") else f"killed after {TIMEOUT_SECONDS} s"
        return f"{', '.join(facts_in(case, tool, output)) or 'none'} ({took})"


def measure(bench: Bench) -> tuple[str, list[str]]:
    """Gives the table, and the reasons why any tools have no figures in it."""
    alone = bench.microseconds("no tool", 3)
    costs, problems = {}, []
    for tool in TOOLS:
        try:
            if tool == "cuda-gdb":
                bench.check_debugger()
            slow = tool in ("compute-sanitizer", "cuda-gdb")
            costs[tool] = f"{number(bench.microseconds(tool, 1 if slow else 3))} µs"
        except (BenchError, OSError) as error:
            problems.append(str(error))
    if "devlog run" in costs:
        costs["devlog run"] += f", or {number(bench.microseconds('devlog run --light', 3))} with `--light`"

    rows = [["", *TOOLS], ["---"] * (len(TOOLS) + 1)]
    for case in CASES:
        cells = [bench.cell(case, tool) if tool in costs else "not measured" for tool in TOOLS]
        rows.append([f"[{case.title}](../{case.source})", *cells])
    rows.append([f"a healthy launch of {number(alone)} µs", *(costs.get(tool, "not measured") for tool in TOOLS)])
    lines = [f"These figures are from an {card()}.", "", *(f"| {' | '.join(row)} |" for row in rows)]
    return "\n".join(lines) + "\n", problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    build = os.environ.get("DEVLOG_BUILD", "build")
    parser.add_argument("--build", type=Path, default=build, help="the build folder (DEVLOG_BUILD, or else build)")
    parser.add_argument("--arch", default="native", help="the architecture to compile for")
    parser.add_argument("--log", type=Path, default=os.devnull, metavar="FILE", help="keep what each tool printed")
    parser.add_argument("--write", action="store_true", help="also put the table in docs/tools.md")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with (
        tempfile.TemporaryDirectory() as scratch,
        tempfile.TemporaryDirectory(dir="/dev/shm") as rings,
        arguments.log.open("w", buffering=1) as log,
    ):
        bench = Bench(Programs(arguments.build.resolve(), Path(scratch), Path(rings)), log)
        builds = [(case, tool, arguments.arch) for case in (*CASES, HEALTHY) for tool in ("", "printf")]
        try:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                list(pool.map(lambda words: bench.build(*words), builds))
            table, problems = measure(bench)
        except (BenchError, OSError) as error:
            table, problems = "", [str(error)]
    print(table, *(f"FAILED: {problem}" for problem in problems), sep="\n")
    if arguments.write and not problems:
        page = ROOT / "docs/tools.md"
        page.write_text(re.sub(r"(?s)(?<=<!-- measured -->\n).*?(?=<!-- end -->)", lambda _: table, page.read_text()))
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
