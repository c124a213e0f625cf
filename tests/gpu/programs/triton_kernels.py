"""Triton kernels with statements. The GPU tests run them, and tests/python compiles them."""

import devlog.triton as dl
import triton
import triton.language as tl


@triton.jit
def scalars(pointer, n):
    dl.log("program %d of %d", tl.program_id(0), n)  # SCALARS


@triton.jit
def elements(pointer, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(pointer + at, mask=at < n)
    dl.log("x[%d] = %v", at, value, mask=at < n)  # ELEMENTS
    tl.store(pointer + at, value * 2, mask=at < n)


@triton.jit
def types(pointer, n):
    x = tl.load(pointer)
    wide = n.to(tl.int64) * -(1 << 58) - 1
    dl.log(
        "%v %v %v %v %d %d %u %v %p",
        x.to(tl.float16),
        x.to(tl.bfloat16),
        x.to(tl.float64),
        x * float("nan"),
        wide,
        (-n).to(tl.int8),
        (-n).to(tl.uint8),
        n > 0,
        pointer,
    )


@triton.jit
def product(pointer, n, SIZE: tl.constexpr):
    """Logs tensors in the layouts of a matrix product and of its reductions, which hold many copies."""
    rows = tl.arange(0, SIZE)
    at = rows[:, None] * SIZE + rows[None, :]
    total = tl.zeros((SIZE, SIZE), tl.float32)
    for step in range(n):
        tile = tl.load(pointer + at).to(tl.float16)
        total = tl.dot(tile, tile, total)
        dl.log("step %d", step)
    dl.log("cell %d %v", at, total)
    dl.log("row %d %v", rows, tl.sum(total, 1))
    dl.log("column %d %v", rows[None, :], tl.sum(total, 0, keep_dims=True))
    dl.log("largest %v", tl.max(total))


@triton.jit
def guarded(pointer, n):
    at = tl.arange(0, 16)
    ok = dl.expect(at < n, "at=%d", at)  # EXPECT
    tl.store(pointer + at, 1.0, mask=ok)


@triton.jit
def faults(pointer, n):
    dl.log("about to store %d TiB away", n)
    tl.store(pointer + (n.to(tl.int64) << 38) + tl.arange(0, 256), 1.0)  # FAULT


@triton.jit
def unchanged(pointer, n):
    at = tl.arange(0, 4)
    value = tl.load(pointer + at)
    tl.device_print("value", value)  # PRINT
    print("100% of", n)
    assert n > 0, "n is empty"
    tl.device_assert(at < n, "past the end")  # ASSERT


@triton.jit
def flood(pointer, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    dl.log("%f", tl.load(pointer + at))
