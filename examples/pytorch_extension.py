"""Builds and calls a PyTorch extension that logs. It needs devlog's include path, and no library.

devlog run -- python3 pytorch_extension.py
"""

import shlex
import subprocess
from pathlib import Path

import torch
from torch.utils import cpp_extension

flags = shlex.split(subprocess.check_output(["devlog", "flags", "--cflags"], text=True))
source = Path(__file__).resolve().with_suffix(".cu")
cpp_extension.load("example", [str(source)], extra_cuda_cflags=flags, is_python_module=False)

data = torch.tensor([0.5, 1.5, 2.5], dtype=torch.half, device="cuda")
torch.ops.example.square_(data)
print(data.tolist())
