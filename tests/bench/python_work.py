"""Measures the Python package. The first argument names the measurement, which prints its figures."""

import contextlib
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


@triton.jit
def logs(pointer, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    dl.log("idx (%d) value: %f", at, tl.load(pointer + at))


@triton.jit
def prints(pointer, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.device_print("value", tl.load(pointer + at))


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """Returns the median time of the work on the host and the GPU, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def figure(name: str, value: float) -> None:
    print(f"\nfigure {name} {value}", flush=True)


def rate(kernel, count: int) -> None:
    """Runs the kernel six times. The time includes the delivery of every record."""
    values = torch.randn(count, device="cuda")

    def work() -> None:
        kernel[(count // BLOCK,)](values, BLOCK)
        devlog.flush()

    figure("rate", count / seconds(work) / 1e6)
    figure("logged", 6 * count)


def log() -> None:
    devlog.start()
    rate(logs, 1 << 21)


def device_print() -> None:
    torch.cuda.init()
    triton.runtime.driver.active.utils.set_printf_fifo_size(1 << 28)
    rate(prints, 1 << 16)


def table(path: str) -> None:
    for name, messages in ("with", True), ("without", False):
        read = functools.partial(devlog.read(path).to_pandas, messages=messages)
        figure(name, len(read()) / seconds(read, 1) / 1e6)


def nans(width: str, sequences: str) -> None:
    """Times a training step of a transformer layer, as layer.py does."""
    where = {"device": "cuda", "dtype": torch.bfloat16}
    layer = torch.nn.TransformerEncoderLayer(int(width), int(width) // 64, 4 * int(width), batch_first=True, **where)
    optimiser = torch.optim.SGD(layer.parameters(), lr=1e-4)
    tokens = torch.randn(int(sequences), 1024, int(width), **where)

    def steps(watch) -> None:
        with watch():
            for _ in range(10):
                optimiser.zero_grad()
                layer(tokens).square().mean().backward()
                optimiser.step()

    ways = {"plain": contextlib.nullcontext, "find_nan": find_nan, "anomaly": torch.autograd.detect_anomaly}
    for name, watch in ways.items():
        figure(name, seconds(functools.partial(steps, watch)) * 100)


if __name__ == "__main__":
    {"log": log, "device_print": device_print, "table": table, "nans": nans}[sys.argv[1]](*sys.argv[2:])
