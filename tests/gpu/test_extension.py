"""A PyTorch extension under `devlog run`."""

import sys

from harness import COMPILE_SECONDS, EXAMPLES, RUN, GpuTest, compute_capability, main, messages, needs_module


@needs_module("torch")
class Extension(GpuTest):
    def test_an_extension_logs_with_only_the_include_path(self):
        major, minor = compute_capability()
        self.environment.update(TORCH_EXTENSIONS_DIR=self.scratch, TORCH_CUDA_ARCH_LIST=f"{major}.{minor}")
        records = self.stream(*RUN, sys.executable, EXAMPLES / "pytorch_extension.py", timeout=COMPILE_SECONDS)
        self.assertEqual(messages(records), ["squaring 0.5", "squaring 1.5", "squaring 2.5"])
        self.assertIn("[0.25, 2.25, 6.25]", self.processes[-1].stdout)


if __name__ == "__main__":
    main()
