"""Trains a small model in each mode that is named, and prints the results as JSON."""

import json
import sys

import torch

STEPS = 10


def activation(values):
    # It has no reduction, so its results don't depend on which kernel the compiler's tuning picks.
    return torch.tanh(values) * 0.5 + torch.relu(values)


def new_step(activate=activation):
    torch.manual_seed(0)
    inputs, targets = torch.randn(256, 64).cuda(), torch.randn(256, 8).cuda()
    hidden, output = torch.nn.Linear(64, 128).cuda(), torch.nn.Linear(128, 8).cuda()
    weights = [*hidden.parameters(), *output.parameters()]

    def step():
        loss = torch.nn.functional.mse_loss(output(activate(hidden(inputs))), targets)
        gradients = torch.autograd.grad(loss, weights)
        with torch.no_grad():
            for weight, gradient in zip(weights, gradients, strict=True):
                weight -= 0.05 * gradient
        return loss.detach()

    return step


def losses(step):
    return [step().item() for _ in range(STEPS)]


def graphed():
    step = new_step()
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        losses(step)  # Libraries must have set themselves up before a capture.
    with torch.cuda.graph(graph, stream=stream):
        loss = step()

    def replay():
        graph.replay()
        return loss

    return losses(replay)


def profiled():
    step = new_step()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        losses(step)
    on_gpu = [event.name for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    return sorted({name[:80] for name in on_gpu if "kernel" in name})


MODES = {
    "eager": lambda: losses(new_step()),
    "compiled": lambda: losses(new_step(torch.compile(activation))),
    "graphed": graphed,
    "profiled": profiled,
}
print(json.dumps({mode: MODES[mode]() for mode in sys.argv[1:]}))
