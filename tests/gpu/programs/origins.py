"""Bugs in PyTorch programs whose cause is a line of Python. The argument chooses one."""

import sys

import torch


def bad_token():
    words, places = (torch.nn.Embedding(rows, 64, device="cuda") for rows in (500, 16))
    ids = torch.zeros(4, 16, dtype=torch.long)
    ids[2, 3] = 500
    ids = ids.cuda()
    hidden = places(torch.zeros_like(ids))
    hidden = hidden + words(ids)  # TOKEN
    return hidden.sum()


def stale_graph():
    x = torch.ones(1024, device="cuda")
    cache = torch.empty(32 << 20, device="cuda")
    graph = torch.cuda.CUDAGraph()
    torch.mul(x + 1, 3, out=cache[:1024])
    with torch.cuda.graph(graph):
        torch.mul(x + 1, 3, out=cache[:1024])  # CAPTURE
    graph.replay()
    torch.cuda.synchronize()
    del cache
    torch.cuda.empty_cache()  # RELEASE
    graph.replay()
    torch.cuda.synchronize()


def backward():
    x = torch.ones(8, 8, device="cuda", requires_grad=True)
    picks = torch.zeros(8, 1, dtype=torch.long, device="cuda")
    picked = x.exp().gather(1, picks)  # FORWARD
    loss = picked.sin().sum()
    picks.data.fill_(99)  # Autograd doesn't notice a change that is made through `data`.
    loss.backward()
    return x.grad.sum()


def compiled():
    pick = torch.compile(lambda values, ids: values[ids] * 2)
    return pick(torch.ones(8, device="cuda"), torch.full((4,), 99, device="cuda")).sum()  # COMPILED


if __name__ == "__main__":
    print(globals()[sys.argv[1]]())
