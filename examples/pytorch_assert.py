"""Stock PyTorch blames a later operation for a bad index. The report names the kernel that failed.

devlog run -- python3 pytorch_assert.py
"""

import torch

table = torch.ones(10, 64, device="cuda")
for last in (9, 10):  # The bug: the table has no row 10.
    rows = table[torch.tensor([1, 2, last], device="cuda")]
    activations = torch.relu(rows * 2 + 1)
    print(activations.sum().item())
