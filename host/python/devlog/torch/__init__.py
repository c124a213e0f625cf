"""Tools for PyTorch. docs/pytorch.md is the manual."""

from devlog.torch._find_nan import NanOrigin, find_nan

__all__ = ["NanOrigin", "find_nan"]
