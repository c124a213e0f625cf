"""devlog.start(), find_nan, notebooks, pytest and the compilers' options, on a GPU."""

import json
import sys

from harness import COMPILE_SECONDS, PROGRAMS, RUN, compute_capability, gpu_ring, line_of, main, needs_module
from python_harness import PythonTest

BAD_INDEX = """
    table = torch.nn.Embedding(10, 8, device="cuda")
    table(torch.tensor([1, 2], device="cuda"))
    rows = table(torch.tensor([3, 10], device="cuda"))  # GUILTY
    print((rows + 1).sum().item())
"""


@needs_module("torch")
class Python(PythonTest):
    def assert_explained(self, program):
        """Checks that one report follows the traceback, and names the guilty line."""
        before, traceback, after = program.stderr.partition("Traceback")
        self.assertTrue(traceback)
        self.assertEqual((before.count("FAILED"), after.count("FAILED")), (0, 1))
        self.assertIn(f"script.py:{line_of(self.script, '# GUILTY')}", after.partition("FAILED")[2])
        ring = gpu_ring(self.process_report())
        self.assertIn("fault", ring)
        (suspect,) = ring["suspects"]
        return suspect["name"], suspect["grid"], ring["fault"]["kind"], ring["fault"]["kernel"]

    def test_start_gives_the_report_of_devlog_run(self):
        started = self.assert_explained(self.python("import devlog; devlog.start(); import torch", BAD_INDEX, status=1))
        self.assertEqual(started, self.assert_explained(self.python("import torch", BAD_INDEX, under=RUN, status=1)))

    def test_start_may_follow_the_import_of_torch(self):
        self.assert_explained(self.python("import torch, devlog; devlog.start()", BAD_INDEX, status=1))

    def test_start_joins_devlog_run(self):
        self.assert_explained(self.python("import torch, devlog; devlog.start()", BAD_INDEX, under=RUN, status=1))

    def test_a_late_start_says_so_and_the_rest_works(self):
        script = "import torch, devlog; torch.ones(1, device='cuda'); devlog.start(); devlog.note('step %d', 1)"
        self.assert_says(self.python(script).stderr, r"devlog: .*(late|already|before)", "step 1")

    def test_find_nan(self):
        self.execute(sys.executable, PROGRAMS / "nans.py", "cuda", timeout=COMPILE_SECONDS)

    def test_find_nan_under_devlog_run(self):
        self.execute(*RUN, sys.executable, PROGRAMS / "nans.py", "cuda", "-k", "named", timeout=COMPILE_SECONDS)

    @needs_module("ipykernel")
    @needs_module("triton")
    def test_a_notebook_shows_records_and_the_report_in_their_cells(self):
        cells = [
            "import devlog, torch, triton_kernels as kernels; devlog.start(); x = torch.ones(256, device='cuda')",
            "kernels.scalars[(1,)](x, 5)",
            "torch.cuda._sleep(500_000_000); kernels.scalars[(1,)](x, 6)",
            "kernels.faults[(1,)](x, 64); torch.cuda.synchronize()",
            "import time; time.sleep(2)",
        ]
        shown = self.execute(sys.executable, PROGRAMS / "cells.py", *cells, timeout=COMPILE_SECONDS).stdout
        _, first, second, fault, after = json.loads(shown)
        self.assertEqual((first.count("program 0 of 5"), second.count("program 0 of 6")), (1, 1))
        self.assertRegex(fault, r"(?s)<error \w+>.*FAILED.*about to store 64")
        self.assertEqual((fault.count("FAILED"), after), (1, ""))

    @needs_module("pytest")
    @needs_module("triton")
    def test_pytest_blames_the_test_that_launched(self):
        (self.scratch / "test_kernels.py").write_text(
            "import torch, triton_kernels as kernels\n"
            "def x(): return torch.ones(256, device='cuda')\n"
            "def test_expects(): kernels.guarded[(1,)](x(), 15)\n"
            "def test_fine(): kernels.guarded[(1,)](x(), 16)\n"
            "def test_faults(): kernels.faults[(1,)](x(), 64)\n"
            "def test_later(): x()\n"
        )
        command = sys.executable, "-m", "pytest", "-v", "-p", "devlog.pytest_plugin", "--devlog", self.scratch
        output = self.execute(*command, status=1, timeout=COMPILE_SECONDS, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1).stdout
        self.assert_says(output, "test_expects FAILED", "test_fine PASSED", "test_faults FAILED", "at=15")
        self.assert_says(
            output, r"(?s)_ test_faults _.*illegal memory access.*_ test_later _.*faulted in .*test_faults"
        )

    @needs_module("cupy")
    def test_cupy_needs_one_call_for_its_options(self):
        program = self.python(
            """
            import cupy, devlog
            devlog.start()
            source = '''#include <devlog/devlog.cuh>
            extern "C" __global__ void kernel() { DEVLOG("thread %d", threadIdx.x); }'''
            cupy.RawKernel(source, "kernel", options=devlog.cupy_options())((1,), (2,), ())
            """,
            CUPY_CACHE_DIR=self.scratch,
        )
        self.assert_says(program.stderr, ": thread 0", ": thread 1")

    def test_an_extension_needs_one_call_for_its_options(self):
        major, minor = compute_capability()
        program = self.python(
            """
            import ctypes, devlog, torch
            from torch.utils.cpp_extension import load_inline
            devlog.start()
            source = '''#include <devlog/devlog.cuh>
            __global__ void kernel() { DEVLOG("thread %d", threadIdx.x); }
            extern "C" void launch() { kernel<<<1, 2>>>(); }'''
            options = devlog.extension_options(is_python_module=False, no_implicit_headers=True)
            ctypes.CDLL(load_inline("logs", "", source, **options)).launch()
            """,
            TORCH_EXTENSIONS_DIR=self.scratch,
            TORCH_CUDA_ARCH_LIST=f"{major}.{minor}",
        )
        self.assert_says(program.stderr, ": thread 0", ": thread 1")


if __name__ == "__main__":
    main()
