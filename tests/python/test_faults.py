"""When and where a fault's report is printed. The driver is a fake, so these test only the package's decisions."""

import json
import unittest

from scripts import BUILD, GPU_PROGRAMS, PYTHON, ScriptTest, needs

FAULT = """
import ctypes, devlog
devlog.start(inspect=False)
driver = ctypes.CDLL("libcuda.so.1")
symbol = ctypes.c_char_p(b"guilty_kernel")
kernel = (ctypes.c_uint64 * 10000)(ctypes.cast(symbol, ctypes.c_void_p).value, 256)  # A fake_kernel that holds.

def launch():
    assert driver.cuLaunchKernelEx((ctypes.c_uint * 14)(1, 1, 1, 32, 1, 1), kernel, None, None) == 0

def fault():
    launch()
    driver.fake_fail(700)
"""
REPORT = r"FAILED  illegal memory access.*guilty_kernel"


class Faults(ScriptTest):
    def setUp(self):
        super().setUp()
        self.environment["LD_LIBRARY_PATH"] = str(BUILD / "tests/unit/journal/driver")

    def assert_one_report(self, text, before=""):
        self.assertRegex(text, f"(?s){before}.*{REPORT}")
        self.assertEqual(text.count("FAILED  "), 1, text)

    def test_the_report_follows_the_traceback(self):
        for under in (), (BUILD / "bin/devlog", "run", "--"):
            said = self.python(FAULT, "fault(); devlog.flush(); raise OSError('seen')", under=under, status=1).stderr
            self.assert_one_report(said, before="OSError: seen")

    def test_a_fault_with_no_traceback_is_reported_however_the_script_goes_on(self):
        for ending in "pass", "devlog.flush()", "devlog.stop()", "devlog.stop(); devlog.start()":
            with self.subTest(ending):
                self.assert_one_report(self.python(FAULT, f"fault(); {ending}").stderr)

    def test_a_process_that_lives_on_prints_the_report_by_itself(self):
        script = """
            import time
            os.dup2(os.open("said", os.O_CREAT | os.O_WRONLY), 2)
            fault()
            while "guilty_kernel" not in open("said").read():
                time.sleep(0.05)
            """
        self.python(FAULT, script)
        self.assert_one_report((self.folder / "said").read_text())

    def test_check_raises_the_report_once(self):
        script = f"fault(); test.assertRaisesRegex(devlog.KernelFailure, '(?s){REPORT}', devlog.check); devlog.check()"
        self.assertNotIn("FAILED", self.python(FAULT, script).stderr)

    def test_strict_fails_a_script_that_ignores_a_fault(self):
        self.python(FAULT, "fault()", DEVLOG_STRICT="1", status=1)

    @needs("ipykernel")
    def test_a_cell_shows_the_report_after_its_exception(self):
        cells = self.execute(PYTHON, GPU_PROGRAMS / "cells.py", FAULT, "fault(); raise OSError", "1;").stdout
        _, faulted, after = json.loads(cells)
        self.assert_one_report(faulted, before="<error OSError>")
        self.assertEqual(after, "")

    @needs("pytest")
    def test_pytest_gives_the_report_to_the_test_that_launched(self):
        tests = "def test_before(): pass\ndef test_launches(): fault()\ndef test_after(): raise OSError\n"
        (self.folder / "test_kernels.py").write_text(FAULT + tests)
        command = PYTHON, "-m", "pytest", "-p", "devlog.pytest_plugin", "--devlog"
        output = self.execute(*command, status=1, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", DEVLOG_INSPECT="off").stdout
        self.assertRegex(output, f"(?s)_ test_launches _.*{REPORT}.*_ test_after _.*faulted in .*test_launches")
        self.assertIn("2 failed, 1 passed", output)


if __name__ == "__main__":
    unittest.main()
