"""Times a training step of one PyTorch transformer layer: width 1024, 8 sequences of 1024 tokens, bfloat16.

It answers each line of input with a time in milliseconds.
"""

import sys
import time

import torch


def main() -> None:
    where = {"device": "cuda", "dtype": torch.bfloat16}
    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True, **where)
    optimiser = torch.optim.SGD(layer.parameters(), lr=1e-4)
    tokens = torch.randn(8, 1024, 1024, **where)

    def step_ms(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            optimiser.zero_grad()
            layer(tokens).square().mean().backward()
            optimiser.step()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e3 / steps

    for _ in sys.stdin:
        step_ms(3)
        print(step_ms(20), flush=True)


if __name__ == "__main__":
    main()
