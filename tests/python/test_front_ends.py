"""The pytest plugin, and notebooks. tests/gpu covers what they do after a fault."""

import json
import unittest

from scripts import GPU_PROGRAMS, PYTHON, ScriptTest, needs, started, statements

TESTS = """
import pytest

@pytest.fixture
def untidy():
    yield
    code.expect(13)

def test_untaken(): code.expect(11)
def test_next(): code.expect(1)
def test_both(): code.expect(12); assert 1 == 2
def test_teardown(untidy): pass
def test_skips(): code.expect(14); pytest.skip()
def test_taken():
    code.expect(15)
    with pytest.raises(devlog.Error):
        devlog.check()
"""


@needs("pytest")
class Pytest(ScriptTest):
    def pytest(self, *flags):
        (self.folder / "conftest.py").write_text(f"import ctypes\ncode = ctypes.CDLL({statements()[1]!r})\n")
        (self.folder / "test_kernels.py").write_text("import devlog\nfrom conftest import code\n" + TESTS)
        command = PYTHON, "-m", "pytest", "-v", "-p", "devlog.pytest_plugin", *flags
        return self.execute(*command, status=1, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1").stdout

    def test_an_untaken_failure_fails_its_own_test(self):
        output = self.pytest("--devlog")
        outcomes = "untaken FAILED", "next PASSED", "both FAILED", "teardown ERROR", "skips FAILED", "taken PASSED"
        for outcome in outcomes:
            self.assertIn(f"::test_{outcome}", output)
        self.assertRegex(output, r"(?s)_ test_untaken _.*i=11.*_ test_both _.*1 == 2.*Captured devlog call.*i=12")

    def test_the_plugin_does_nothing_without_its_flag(self):
        self.assertIn("::test_untaken PASSED", self.pytest())


@needs("ipykernel")
class Notebook(ScriptTest):
    def test_records_reach_their_cell_and_a_flood_is_cut(self):
        cells = (
            "import ctypes, devlog\n" + started() + "devlog.note('first')",
            "code.count(2);",
            "code.count(200000);",
            "1;",
        )
        first, second, flood, last = json.loads(self.execute(PYTHON, GPU_PROGRAMS / "cells.py", *cells).stdout)
        self.assertRegex(first, r"^.*: first\n$")
        self.assertRegex(second, r"^.*: record 0\n.*: record 1\n$")
        hidden = [line.split()[1].replace(",", "") for line in flood.splitlines() if line.startswith("devlog: ")]
        self.assertEqual(flood.count(": record ") + sum(map(int, hidden)), 200000)
        self.assertLess(len(flood), 2 << 20)
        self.assertEqual(last, "")


if __name__ == "__main__":
    unittest.main()
