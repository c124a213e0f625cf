"""Stock PyTorch under `devlog run`."""

import json
import socket
import sys

from harness import COMPILE_SECONDS, EXAMPLES, PROGRAMS, RUN, GpuTest, main, needs_module


@needs_module("torch")
class PyTorch(GpuTest):
    def train_both_ways(self, *modes):
        """Gives the results with devlog and without it, and the trace of its launches."""
        command = (sys.executable, PROGRAMS / "training.py", *modes)
        self.environment["TORCHINDUCTOR_COMPILE_THREADS"] = 1
        archive = self.scratch / "%p.dlog"
        programs = (
            self.start(*RUN, *command, DEVLOG_FILE=archive, TORCHINDUCTOR_CACHE_DIR=self.scratch / "with"),
            self.start(*command, TORCHINDUCTOR_CACHE_DIR=self.scratch / "without"),
        )
        logged, plain = (json.loads(each.wait(timeout=COMPILE_SECONDS).stdout.splitlines()[-1]) for each in programs)
        self.assertEqual(logged, plain)
        self.assertEqual(self.ring_folders(), [], "a healthy run leaves no rings")
        return logged, self.devlog("dump", "-o", "trace", *self.scratch.glob("*.dlog"))

    @needs_module("triton")
    def test_compiled_training_is_unchanged_and_its_kernels_are_named(self):
        results, trace = self.train_both_ways("compiled")
        self.assertLess(results["compiled"][-1], results["compiled"][0])
        self.assertTrue("triton_poi_fused" in trace)

    def test_eager_graphed_and_profiled_training_is_unchanged(self):
        results, trace = self.train_both_ways("eager", "graphed", "profiled")
        for mode in ("eager", "graphed"):
            self.assertLess(results[mode][-1], results[mode][0])
        self.assertTrue(results["profiled"], "the profiler saw kernels")
        self.assertTrue("elementwise_kernel" in trace)

    def test_the_guilty_kernel_is_named(self):
        example = (sys.executable, EXAMPLES / "pytorch_assert.py")
        program, ring = self.post_mortem("pytorch_assert", *RUN, *example, status=None, timeout=COMPILE_SECONDS)
        self.assertNotEqual(program.status, 0)
        self.assertEqual(program.stdout, "576.0\n")
        self.assertEqual(ring["error"]["code"], 710)
        self.assertRegex(self.assert_suspect(ring, "at::native")["name"], "index|gather")
        self.assert_says(program.stderr, r"FAILED.*\(710\)")

    def test_ranks_come_from_torchrun(self):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            port = unused.getsockname()[1]
        torchrun = (sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python")
        meeting = ("--master-addr=127.0.0.1", f"--master-port={port}")
        archive = self.scratch / "rank%r.dlog"
        self.execute(
            *RUN, *torchrun, *meeting, "gpu_unlinked", "greeting", DEVLOG_FILE=archive, timeout=COMPILE_SECONDS
        )
        for rank in range(2):
            process = self.process_report(self.scratch / f"rank{rank}.dlog")
            self.assertEqual((process["rank"], process["records"]), (rank, 1))


if __name__ == "__main__":
    main()
