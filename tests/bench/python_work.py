"""Measures the Python package. The first argument names the measurement, which prints its figures."""

import contextlib
import ctypes
import functools
import statistics
import sys
import time
from collections.abc import Callable

import devlog.triton as dl
import torch
import triton
import triton.language as tl
from devlog.torch import find_nan

import devlog

BLOCK = 1024
REPEATS = 3


@triton.jit
def logs(pointer, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    dl.log("idx (%d) value: %f", at, tl.load(pointer + at))


@triton.jit
def prints(pointer, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.device_print("value", tl.load(pointer + at))


def seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """Returns the median time of the work on the host and the GPU, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def figure(name: str, value: float) -> None:
    ctypes.CDLL(None).fflush(None)  # The driver prints through C's stdout.
    print(f"figure {name} {value}", flush=True)


def rate(name: str, kernel, count: int) -> None:
    """The time includes the delivery of every record."""
    values = torch.randn(count, device="cuda")

    def work() -> None:
        kernel[(count // BLOCK,)](values, BLOCK)
        devlog.flush()

    figure(name, count / seconds(work) / 1e6)
    figure(f"{name}.logged", (REPEATS + 1) * count)


def records(archive: str) -> None:
    devlog.start(output="none")
    torch.ones(1, device="cuda")
    triton.runtime.driver.active.utils.set_printf_fifo_size(1 << 26)
    rate("printed", prints, 1 << 15)
    rate("ring", logs, 1 << 23)
    devlog.stop()
    devlog.start(output="text")
    rate("text", logs, 1 << 19)
    devlog.stop()
    devlog.start(output="none", file=archive)
    rate("archive", logs, 1 << 20)
    devlog.stop()
    for name, messages in ("table", True), ("table_without_messages", False):
        read = functools.partial(devlog.read(archive).to_pandas, messages=messages)
        figure(name, (REPEATS + 1) * (1 << 20) / seconds(read, 1) / 1e6)


def nans(width: int) -> None:
    """Times a training step of a transformer layer, as layer.py does."""
    where = {"device": "cuda", "dtype": torch.bfloat16}
    layer = torch.nn.TransformerEncoderLayer(width, width // 64, 4 * width, batch_first=True, **where)
    optimiser = torch.optim.SGD(layer.parameters(), lr=1e-4)
    tokens = torch.randn(8, 1024, width, **where)

    def steps(watch) -> None:
        with watch():
            for _ in range(10):
                optimiser.zero_grad()
                layer(tokens).square().mean().backward()
                optimiser.step()

    ways = {"plain": contextlib.nullcontext, "find_nan": find_nan, "anomaly": torch.autograd.detect_anomaly}
    for name, watch in ways.items():
        figure(f"{name}.{width}", seconds(functools.partial(steps, watch)) * 100)


if __name__ == "__main__":
    if sys.argv[1] == "records":
        records(sys.argv[2])
    else:
        for width in sys.argv[2:]:
            nans(int(width))
