"""Times the steps of a small transformer, whose kernels are so short that launching them is what takes the time.

It has 6 layers of width 512, in bfloat16. Each line of input gets a time in milliseconds, for these in turn:
an AdamW training step on 4 sequences of 128 tokens, that step as a CUDA graph, and a graph that decodes one token.
"""

import itertools
import sys
import time
from collections.abc import Callable

import torch

# A step owns the tensors that its graph uses, so it must be kept.
CAPTURED_STEPS: list[Callable[[], None]] = []


def as_graph(step: Callable[[], None]) -> Callable[[], None]:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    CAPTURED_STEPS.append(step)
    return graph.replay


def new_model() -> torch.nn.Module:
    layer = torch.nn.TransformerEncoderLayer(512, 8, 2048, batch_first=True, device="cuda", dtype=torch.bfloat16)
    return torch.nn.TransformerEncoder(layer, 6)


def training(graphed: bool) -> Callable[[], None]:
    model = new_model()
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-4, capturable=graphed)
    tokens = torch.randn(4, 128, 512, device="cuda", dtype=torch.bfloat16)

    def step() -> None:
        optimiser.zero_grad()
        model(tokens).square().mean().backward()
        optimiser.step()

    return as_graph(step) if graphed else step


def decoding() -> Callable[[], None]:
    model = new_model().eval()
    token = torch.randn(1, 1, 512, device="cuda", dtype=torch.bfloat16)

    def step() -> None:
        with torch.no_grad():
            token.copy_(model(token))

    return as_graph(step)


def step_ms(step: Callable[[], None], steps: int) -> float:
    start = time.perf_counter()
    for _ in range(steps):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e3 / steps


def main() -> None:
    # Any real program reads a result back, which makes PyTorch allocate pinned memory.
    torch.ones(1, device="cuda").item()
    works = [(training(graphed=False), 10), (training(graphed=True), 10), (decoding(), 50)]
    for _, (step, steps) in zip(sys.stdin, itertools.cycle(works)):
        step_ms(step, 2)
        print(step_ms(step, steps), flush=True)


if __name__ == "__main__":
    main()
