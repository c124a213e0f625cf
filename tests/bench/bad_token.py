"""Makes a PyTorch kernel fail, and prints when it was launched and how far the peak of memory grew afterwards."""

import os
import resource
import time

import torch


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    words, layer = torch.nn.Embedding(1000, 512).cuda(), torch.nn.Linear(512, 512).cuda()
    tokens = torch.arange(512, device="cuda")
    layer(words(tokens)).sum().item()
    tokens += 500
    torch.cuda.synchronize()
    before = peak_mib()
    print("figure launched_s", time.monotonic())
    try:
        words(tokens)
        for _ in range(10000):
            torch.cuda.synchronize()
            time.sleep(0.001)
    except RuntimeError:
        print("figure grown_mib", peak_mib() - before, flush=True)
    os._exit(1)  # Python would take longer to end than the report does.


if __name__ == "__main__":
    main()
