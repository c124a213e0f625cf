"""A loss turns to NaN with no error. find_nan names the operator that made the first one, on a GPU or on the CPU.

python3 pytorch_nan.py
"""

import devlog.torch
import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
batches = torch.ones(4, 8, 16, device=device)
batches[2, 5] = 0  # The bug: a row of zeros has no direction.

with devlog.torch.find_nan():
    for batch in batches:
        directions = batch / batch.norm(dim=1, keepdim=True)
        loss = (directions @ directions.T).mean()
