"""A Triton kernel that reads far past its tensor, for want of a mask."""

import torch
import triton
import triton.language as tl


@triton.jit
def pick_rows(source, target, stride, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * stride + tl.arange(0, BLOCK)
    values = tl.load(source + at)  # no mask
    tl.store(target + tl.arange(0, BLOCK), values)


rows = torch.ones(128, device="cuda")
pick_rows[(2,)](rows, torch.empty_like(rows), 1 << 34, BLOCK=128)
torch.cuda.synchronize()
