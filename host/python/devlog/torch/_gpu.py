"""Launches the kernel of nan_check.cu, and reads what it found."""

import ctypes
import functools
import struct
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int, c_uint64, c_void_p
from typing import NamedTuple

import torch

from devlog._errors import Error
from devlog._paths import PRIVATE

MAX_DIMENSIONS, MAX_TENSORS, TENSOR_BYTES = 6, 8, 128
HEADER = struct.Struct("<QQII")
ADDRESS = struct.Struct("<Q")
CHECK_BYTES = HEADER.size + MAX_TENSORS * TENSOR_BYTES
THREADS, BLOCKS_PER_SM, BYTES_PER_BLOCK = 512, 4, 32768

# For each type that is checked, the bits above which an element is a NaN.
INFINITIES = {
    torch.float8_e4m3fn: 0x7E,
    torch.float8_e5m2: 0x7C,
    torch.float16: 0x7C00,
    torch.bfloat16: 0x7F80,
    torch.float32: 0x7F800000,
    torch.float64: 0x7FF << 52,
}


class Layout(NamedTuple):
    """All that a check needs to know of a tensor, but for its address."""

    device: int  # -1 for the CPU.
    shape: torch.Size
    elements: int
    blocks: int  # How many blocks could usefully read it.
    packed: bytes  # The rest of its `struct tensor`.


Operand = tuple[torch.Tensor, int, Layout]  # A tensor, its address and its layout.
Operands = Sequence[Operand]


class Found(NamedTuple):
    maker: int  # The number of the first operator that made a NaN, or 0.
    element: int  # Where it made one, counting through all its outputs.
    carrier: int  # The number of the first operator that passed a NaN on, or 0.


@functools.lru_cache(maxsize=4096)
def layout_of(shape: torch.Size, strides: tuple[int, ...], dtype: torch.dtype, device: int) -> Layout | None:
    """Returns None for a tensor with too many dimensions that can't be merged."""
    axes: list[tuple[int, int]] = []
    for size, stride in zip(shape, strides, strict=True):
        if axes and axes[-1][1] == size * stride:
            axes[-1] = axes[-1][0] * size, stride
        elif size != 1:
            axes.append((size, stride))
    if len(axes) > MAX_DIMENSIONS:
        return None
    count, dense = 1, True
    for size, stride in sorted(axes, key=lambda axis: axis[1]):
        dense &= stride == count
        count *= size
    sizes, steps = zip(*[(1, 0)] * (MAX_DIMENSIONS - len(axes)), *axes, strict=True)
    packed = struct.pack("<QQII12Q", count, INFINITIES[dtype], dtype.itemsize, dense, *sizes, *steps)
    return Layout(device, shape, count, count * dtype.itemsize // BYTES_PER_BLOCK + 1, packed)


class Checker:
    """The kernel and its findings, on one GPU."""

    def __init__(self, device: int) -> None:
        self.device = device
        self.most_blocks = torch.cuda.get_device_properties(device).multi_processor_count * BLOCKS_PER_SM
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.context, self.kernel, self.state = c_void_p(), c_void_p(), c_uint64()
        module = c_void_p()
        self.require(self.driver.cuDevicePrimaryCtxRetain(byref(self.context), device))
        self.call("cuModuleLoadData", byref(module), (PRIVATE / "nan_check.fatbin").read_bytes())
        self.call("cuModuleGetFunction", byref(self.kernel), module, b"devlog_check_nan")
        self.call("cuModuleGetGlobal_v2", byref(self.state), None, module, b"devlog_nan_state")

    def require(self, result: int) -> None:
        if result != 0:
            name = c_char_p()
            self.driver.cuGetErrorName(result, byref(name))
            raise Error(f"find_nan can't use GPU {self.device}: {(name.value or b'error').decode()} ({result})")

    def call(self, name: str, *arguments: object) -> None:
        """Calls the driver in this GPU's context. A thread of the backward pass may have no current context."""
        self.require(self.driver.cuCtxPushCurrent_v2(self.context))
        result = getattr(self.driver, name)(*arguments)
        self.driver.cuCtxPopCurrent_v2(None)
        self.require(result)

    def launch(self, stream: c_void_p, number: int, outputs: Operands, inputs: Operands, first: int = 0) -> None:
        """Queues one kernel. The outputs' elements are numbered from `first`."""
        parts = [HEADER.pack(number, first, len(outputs), len(inputs))]
        for _, address, layout in (*outputs, *inputs):
            parts += ADDRESS.pack(address), layout.packed
        blocks = min(max([layout.blocks for _, _, layout in outputs or inputs]), self.most_blocks)
        parameter = c_char_p(b"".join(parts).ljust(CHECK_BYTES, b"\0"))
        self.call("cuLaunchKernel", self.kernel, blocks, 1, 1, THREADS, 1, 1, 0, stream, byref(parameter), None)

    def check(self, number: int, outputs: Operands, inputs: Operands) -> bool:
        """Queues an operator's check on the current stream. Returns False if that stream is being captured.

        With no outputs, the GPU only notes whether these inputs have a NaN, for a later check of the same number.
        """
        stream = c_void_p(torch._C._cuda_getCurrentRawStream(self.device))
        if stream.value is not None:  # The default stream is never captured.
            capturing = c_int()
            self.call("cuStreamIsCapturing", stream, byref(capturing))
            if capturing.value != 0:
                return False
        if len(outputs) + len(inputs) <= MAX_TENSORS:
            self.launch(stream, number, outputs, inputs)
            return True
        for at in range(0, len(inputs), MAX_TENSORS):
            self.launch(stream, number, (), inputs[at : at + MAX_TENSORS])
        first = 0
        for at in range(0, len(outputs), MAX_TENSORS):
            some = outputs[at : at + MAX_TENSORS]
            self.launch(stream, number, some, (), first)
            first += sum(layout.elements for _, _, layout in some)
        return True

    def take(self) -> Found:
        """Waits for the GPU, and returns and clears the findings."""
        words = (c_uint64 * 3)()
        size = ctypes.c_size_t(ctypes.sizeof(words))
        torch.cuda.synchronize(self.device)
        self.call("cuMemcpyDtoH_v2", words, self.state, size)
        if any(words):
            self.call("cuMemsetD8_v2", self.state, 0, size)
            torch.cuda.synchronize(self.device)
        return Found(words[0], ~words[1] & (1 << 64) - 1, words[2])


checker_for = functools.cache(Checker)
