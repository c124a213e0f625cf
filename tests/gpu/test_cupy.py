"""CuPy under `devlog run`."""

import sys

from harness import COMPILE_SECONDS, EXAMPLES, RUN, GpuTest, main, messages, needs_module


@needs_module("cupy")
class CuPy(GpuTest):
    def test_a_raw_kernel_logs(self):
        example = (sys.executable, EXAMPLES / "cupy_kernel.py")
        records = self.stream(*RUN, *example, CUPY_CACHE_DIR=self.scratch, timeout=COMPILE_SECONDS)
        self.assertEqual(messages(records), [f"squaring {value}.0" for value in range(4)])
        self.assertEqual(self.processes[-1].stdout, "[0.0, 1.0, 4.0, 9.0]\n")

        alone = self.execute(*example, CUPY_CACHE_DIR=self.scratch)
        self.assertEqual(alone.stdout, "[0.0, 1.0, 4.0, 9.0]\n")
        self.assertNotIn("squaring", alone.stderr)


if __name__ == "__main__":
    main()
