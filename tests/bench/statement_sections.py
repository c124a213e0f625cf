"""The benchmark's sections for the worst costs of statements: for each element, wait and tile, and to compile."""

import os
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from programs import Programs
from rows import Row

HERE = Path(__file__).resolve().parent
TARGETS = {"sm_90": "-arch=sm_90", "sm_90a": "-gencode=arch=compute_90a,code=sm_90a"}
WITHIN_NOISE = "<= 1"


def elements(programs: Programs, name: str) -> Iterator[Row]:
    command = [programs.path(name)]
    got = programs.run(command).figures()
    filtered = programs.run(command, DEVLOG_LEVEL="debug", DEVLOG_FILTER="block=1000000").figures()
    for shape in "single", "strided", "lasting", "unrolled", "packed":
        for row, figures, figure, baseline, target in (
            ("printf, flag off", got, "printf", "plain", ""),
            ("off by level", got, "off", "printf", WITHIN_NOISE),
            ("off by filter", filtered, "off", "printf", WITHIN_NOISE),
            ("assert", got, "assert", "plain", ""),
            ("expectation", got, "expectation", "assert", WITHIN_NOISE),
            ("assertion", got, "assertion", "assert", WITHIN_NOISE),
        ):
            value, base = figures[f"{shape}.{figure}"], figures[f"{shape}.{baseline}"]
            yield Row(f"{shape}: {row}", value, "us", baseline, base, "percent", target)


def waits(programs: Programs) -> Iterator[Row]:
    command = [programs.path("bench_kernels"), "waits"]
    got = programs.run(command).figures()
    yield Row("DEVLOG_WAIT at each wait", got["watched_wait"], "us", "bare spin", got["bare_wait"], "percent", "<= 2")
    yield Row("a mark at each wait", got["marked_wait"], "us", "bare spin", got["bare_wait"], "percent")
    got = programs.run(command, DEVLOG_MARKS="off").figures()
    yield Row("the same, marks off", got["marked_wait"], "us", "bare spin", got["bare_wait"], "percent", "<= 2")


def tiles(programs: Programs) -> Iterator[Row]:
    got = programs.figures("bench_tiles")
    for row, figure, target in (
        ("an accumulator, off", "accumulator_off", "<= 2"),
        ("its printf loop, off", "printf_loop_off", ""),
        ("DEVLOG_EXPECT_FINITE of it", "finite_sums", ""),
        ("a span for each tile", "span_each_tile", "<= 3"),
    ):
        yield Row(row, got[figure], "us", "plain", got["plain"], "percent", target)
    spans, kernel = got["spans_of_the_busiest_warp"], got["kernel_with_spans"]
    yield Row("one warp's spans, added up", spans, "us", "kernel", kernel, "times", ">= 0.9")


def compile_accumulator(programs: Programs, *flags: str) -> tuple[float, float]:
    """Returns the seconds that the matrix product takes to compile, at best of three, and its bytes of stack."""
    command = ["nvcc", "-std=c++17", "-O3", f"-I{HERE.parents[1]}", TARGETS["sm_90a"], "-Xptxas=-v", *flags, "-c"]
    times = []
    for _ in range(3):
        start = time.perf_counter()
        log = programs.run([*command, str(HERE / "tiles.cu"), "-o", str(programs.scratch / "tiles.o")]).stderr
        times.append(time.perf_counter() - start)
    return min(times), max(map(float, re.findall(rb"(\d+) bytes stack frame", log)))


def accumulator(programs: Programs) -> Iterator[Row]:
    """This needs no GPU."""
    devlog = compile_accumulator(programs, "-DONLY=accumulator_off")
    printf = compile_accumulator(programs, "-DONLY=printf_loop_off", "-DWITHOUT_DEVLOG")
    yield Row("compiling 128 registers", devlog[0], "s", "printf loop", printf[0], "times", "<= 3")
    yield Row("their stack", devlog[1], "bytes", "printf loop", printf[1], "itself", "<= 0")


def compile_once(programs: Programs, target: str, count: int, way: str) -> tuple[float, float]:
    """Returns the seconds that an object file takes, and the KiB of its cubin."""
    folder = programs.scratch / f"{target}-{count}-{way}"
    folder.mkdir(exist_ok=True)
    flags = [TARGETS[target], f"-DSTATEMENTS={count}", f"-DWITH_{way.upper()}", "--keep", f"--keep-dir={folder}"]
    command = ["nvcc", "-std=c++17", "-O3", f"-I{HERE.parents[1]}", *flags, "-c", str(HERE / "statements.cu")]
    start = time.perf_counter()
    Programs(programs.build, folder, programs.rings).run([*command, "-o", str(folder / "statements.o")], timeout_s=120)
    return time.perf_counter() - start, max(path.stat().st_size for path in folder.glob("*.cubin")) / 1024


def compile_time(programs: Programs) -> Iterator[Row]:
    """Each case has cores to itself. 400 inline statements for sm_90a would take minutes, so they are left out."""
    cases = [("sm_90", 400, ""), ("sm_90a", 40, ""), ("sm_90", 40, "<= 3"), ("sm_90", 10, ""), ("sm_90a", 10, "")]
    with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) // 4)) as pool:
        results = pool.map(
            lambda case: [compile_once(programs, case[0], case[1], way) for way in ("devlog", "printf")], cases
        )
        for (target, count, goal), (devlog, printf) in sorted(zip(cases, results, strict=True)):
            yield Row(f"{count} statements, {target}", devlog[0], "s", "printf", printf[0], "times", goal)
            yield Row("their cubin", devlog[1], "KiB", "printf", printf[1], "times")
