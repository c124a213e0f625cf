"""Statements for Triton kernels. docs/triton.md is the manual.

import devlog.triton as dl

@triton.jit
def kernel(pointer, n):
    dl.log("program %d of %d", tl.program_id(0), n)
"""

import triton

SUPPORTED = ("3.6",)

# The statements reach into the compiler, which changes from one version to the next.
if ".".join(triton.__version__.split(".")[:2]) not in SUPPORTED:
    raise ImportError(
        f"devlog.triton works with Triton {' and '.join(SUPPORTED)}, and this is Triton {triton.__version__}; "
        "install a matching Triton or a newer devlog-cuda. devlog.start() works with any Triton"
    )

from devlog.triton import _compiler, _inductor  # noqa: E402
from devlog.triton._language import expect, log, redirect  # noqa: E402

__all__ = ["expect", "log", "redirect"]

_compiler.install()
_inductor.install()
