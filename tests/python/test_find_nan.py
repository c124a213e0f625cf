"""find_nan on the CPU. tests/gpu runs the same checks on a GPU."""

import unittest

from scripts import GPU_PROGRAMS, PYTHON, ScriptTest, needs


@needs("torch")
class FindNan(ScriptTest):
    def test_on_the_cpu(self):
        self.execute(PYTHON, GPU_PROGRAMS / "nans.py", "cpu")


if __name__ == "__main__":
    unittest.main()
