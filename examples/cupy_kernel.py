"""A CuPy RawKernel logs with one include and one statement.

devlog run -- python3 cupy_kernel.py
"""

import shlex
import subprocess

import cupy

SOURCE = r"""
#include <devlog/devlog.cuh>

extern "C" __global__ void square(float *data) {
    const float value = data[threadIdx.x];
    DEVLOG("squaring %.1f", value);
    data[threadIdx.x] = value * value;
}
"""

flags = shlex.split(subprocess.check_output(["devlog", "flags", "--cflags"], text=True))
square = cupy.RawKernel(SOURCE, "square", options=("-std=c++17", *flags))

data = cupy.asarray([0, 1, 2, 3], dtype=cupy.float32)
square((1,), (4,), (data,))
print(data.tolist())
