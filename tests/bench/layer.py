"""Times a training step of one PyTorch transformer layer: width 1024, 8 sequences of 1024 tokens, bfloat16."""

import statistics
import time

import torch

STEPS = 20


def main() -> None:
    where = {"device": "cuda", "dtype": torch.bfloat16}
    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True, **where)
    optimiser = torch.optim.SGD(layer.parameters(), lr=1e-4)
    tokens = torch.randn(8, 1024, 1024, **where)

    def step_ms() -> float:
        start = time.perf_counter()
        for _ in range(STEPS):
            optimiser.zero_grad()
            layer(tokens).square().mean().backward()
            optimiser.step()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e3 / STEPS

    step_ms()
    print("figure step_ms", statistics.median(step_ms() for _ in range(11)))


if __name__ == "__main__":
    main()
