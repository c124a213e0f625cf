"""Checks of find_nan on the device that the first argument names. The GPU tests run them, and so does tests/python."""

import linecache
import sys
import unittest
import warnings

import torch
from devlog.torch import find_nan
from torch import nn

import devlog

DEVICE = sys.argv.pop(1)
INFINITY, NAN = float("inf"), float("nan")


class Root(nn.Module):
    def forward(self, x):
        return x.sqrt()  # ROOT


class Nans(unittest.TestCase):
    def origin(self, block):
        with self.assertRaises(devlog.KernelFailure) as raised, find_nan():
            block()
        return raised.exception.nan

    def assert_line(self, origin, marker):
        self.assertIn(f"# {marker}", linecache.getline(origin.file, origin.line))

    def test_the_first_maker_is_named_and_an_infinity_is_not(self):
        def block():
            for hidden in 0, 3, 4, 4:
                scores = torch.ones(2, 4, device=DEVICE)
                scores[1, :hidden] = -INFINITY
                shifted = scores - scores.amax(1, keepdim=True)  # SHIFT
                (shifted.exp() * 0 / 0).sum() if hidden == 4 else None

        origin = self.origin(block)
        self.assert_line(origin, "SHIFT")
        self.assertEqual((origin.operator, origin.index, origin.occurrence), ("aten.sub.Tensor", (1, 0), 3))

    def test_the_batch_is_told_although_the_block_exits(self):
        def block():
            for batch in range(5):
                x = torch.full((2,), 2.5 - batch, device=DEVICE)  # BATCH
                for _ in range(3):
                    x = x.sqrt()
            sys.exit("the loss is NaN")

        origin = self.origin(block)
        self.assertEqual(origin.occurrence, 10)
        self.assertRegex(str(origin), "after run 4 of nans.py:.*# BATCH$")

    def test_the_index_is_the_lowest_in_any_type_and_layout(self):
        for dtype in torch.float16, torch.bfloat16, torch.float32, torch.float64:
            for name, view in {
                "dense": lambda x: x,
                "transposed": lambda x: x.T,
                "strided": lambda x: x[1::2, ::3],
                "misaligned": lambda x: x.flatten()[1:-2],
            }.items():
                x = view(torch.ones(701, 903, dtype=dtype, device=DEVICE))
                last = tuple(size - 1 for size in x.shape)
                for index in last, tuple(size // 2 for size in x.shape), (0,) * x.dim():
                    with self.subTest(dtype=dtype, layout=name, index=index):
                        x.fill_(1)
                        x[index] = x[last] = -1
                        self.assertEqual(self.origin(x.sqrt).index, index)
                        self.assertEqual(self.origin(x.sqrt_).index, index)

    def test_the_module_is_named_forward_and_backward(self):
        model = nn.Sequential(nn.Identity(), nn.Sequential(Root())).to(DEVICE)
        x = torch.tensor([1.0, 0, -1], device=DEVICE, requires_grad=True)
        forward = self.origin(lambda: model(x))
        backward = self.origin(lambda: (model(x[:2]) * 0).sum().backward())
        self.assertEqual((forward.backward, forward.index), (None, (2,)))
        self.assertEqual((backward.backward, backward.index), ("SqrtBackward0", (1,)))
        for origin in forward, backward:
            self.assert_line(origin, "ROOT")
            self.assertEqual(origin.module, "Sequential.1.0 (Root)")

    def test_a_nan_that_is_only_passed_on_is_a_warning(self):
        x = torch.ones(100_000, device=DEVICE)
        x[-1] = NAN
        with self.assertWarnsRegex(RuntimeWarning, "aten.add.Tensor at .*nans.py"), find_nan():
            (x + 1).mul_(2).sum()
            torch.cat([x[:5]] * 20 + [x])
            torch.full((3,), NAN, device=DEVICE)
            x[:5] * torch.tensor(NAN)

    def test_one_of_many_outputs_is_named(self):
        tensors = [torch.ones(5, device=DEVICE) for _ in range(20)]
        tensors[17][3] = -1
        origin = self.origin(lambda: torch._foreach_sqrt_(tensors))
        self.assertEqual((origin.output, origin.index), (17, (3,)))

    def test_many_dimensions_complex_numbers_and_empty_tensors_are_checked(self):
        x = torch.ones((3,) * 8, device=DEVICE)[(slice(2),) * 8]
        x[(1,) * 8] = -1
        self.assertEqual(self.origin(x.sqrt_).index, (1,) * 8)
        z = torch.tensor([1, INFINITY], dtype=torch.complex64, device=DEVICE)
        self.assertEqual(self.origin(lambda: (z[:0] * 2, x[:0] * 2, z - z)).index, (1, 0))

    def test_healthy_training_is_unchanged(self):
        def train():
            torch.manual_seed(0)
            model = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True, device=DEVICE)
            optimizer = torch.optim.AdamW(model.parameters())
            for _ in range(2):
                loss = model(torch.randn(4, 19, 64, device=DEVICE)).square().mean()
                loss.backward()
                optimizer.step()
            return loss

        torch.full((1 << 17,), NAN, device=DEVICE)  # The allocator hands this memory out again.
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            with find_nan():
                watched = train()
        self.assertAlmostEqual(watched.item(), train().item(), 5)

    def test_the_cause_of_an_exception_is_named_and_nesting_is_refused(self):
        def block():
            assert not torch.zeros(1, device=DEVICE).div(0).isnan()

        self.assertEqual(self.origin(block).operator, "aten.div.Tensor")
        with self.assertRaisesRegex(devlog.Error, "already running"), find_nan(), find_nan():
            pass

    @unittest.skipIf(DEVICE == "cpu", "it needs streams")
    def test_nothing_waits_inside_the_block_on_any_stream(self):
        x = torch.zeros(1000, device=DEVICE)
        x / (x + 1)
        stream = torch.cuda.Stream()
        torch.cuda._sleep(1)
        torch.cuda.synchronize()

        def block():
            with torch.cuda.stream(stream):
                x + 1
                torch.cuda._sleep(1_000_000_000)
                x / x
                self.waited = stream.query()

        self.assertEqual(self.origin(block).operator, "aten.div.Tensor")
        self.assertFalse(self.waited)


unittest.main()
