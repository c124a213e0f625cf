"""`devlog inspect`, and the options of `devlog run` for hangs. A launch that never ends comes from the fake driver."""

import os
import signal
import subprocess
import sys
import unittest

from harness import BUILD, DEVLOG, Case

FAKE_DRIVER = BUILD / "tests/unit/journal/driver/libcuda.so.1"
IS_SANITIZED = "-fsanitize" in (BUILD / "CMakeCache.txt").read_text()

# Its arguments are the driver and then what to do, once its kernel is running.
HUNG = """\
import ctypes as c, os, signal, sys
driver = c.CDLL(sys.argv[1])
kernel = (c.c_uint64 * 10000)()  # A struct fake_kernel: its symbol, and whether it holds.
symbol = c.c_char_p(b"spin")
kernel[:2] = c.cast(symbol, c.c_void_p).value, 256
assert driver.cuLaunchKernelEx((c.c_uint * 14)(1, 1, 1, 32, 1, 1), kernel, None, None) == 0
print(os.getpid(), "paused", flush=True)
exec(sys.argv[2])
sys.stdin.readline()
"""


class Usage(Case):
    def test_inspect_with_no_process(self):
        self.assertIn(str(self.rings), self.refusal("inspect", "--yes"))
        self.assertIn("4121", self.refusal("inspect", "--yes", "4121"))

    def test_inspect_with_nothing_in_flight(self):
        for pid in (self.dead("tile"), self.live("pause").pid):
            self.assertIn("nothing to inspect", self.refusal("inspect", "--yes", pid))

    def test_switches_reach_the_command(self):
        show = ("--", "sh", "-c", "echo $DEVLOG_JOURNAL,$DEVLOG_INSPECT")
        self.assertEqual(self.devlog("run", *show), ",\n")
        self.assertEqual(self.devlog("run", "--light", *show), "light,\n")
        self.assertEqual(self.devlog("run", "--no-inspect", *show, inspect="on"), ",off\n")

    def test_a_time_may_be_spelled_in_many_ways(self):
        for time in ("30", "30s", "30 s", " 30S ", "1.5min", ".5h", "1h30m", "30 seconds", "0", "off"):
            with self.subTest(time):
                self.finish(DEVLOG, "run", "--timeout", time, "sh", "-c", "exit 3", status=3)

    def test_a_bad_time_runs_nothing(self):
        for time in ("", "soon", "-5s", "5 parsecs", "1:30", "nan", "9" * 30, "--"):
            with self.subTest(time):
                self.assertIn("--timeout", self.refusal("run", f"--timeout={time}", "echo", "ran", status=2))

    def test_a_timeout_leaves_a_command_with_no_launch_alone(self):
        self.assertEqual(self.devlog("run", "--timeout", "1ms", "sh", "-c", "sleep 0.2; echo done"), "done\n")


@unittest.skipIf(IS_SANITIZED, "a Python that wasn't built with a sanitizer can't load a library that was")
@unittest.skipUnless(FAKE_DRIVER.exists(), "the fake driver wasn't built")
class Hung(Case):
    def hang(self, *options, then="pass", **settings):
        """Returns `devlog run` and the pid of its command."""
        command = sys.executable, "-c", HUNG, FAKE_DRIVER, then
        run = self.spawn(DEVLOG, "run", "--no-inspect", *options, *command, **settings)
        return run, int(run.paused().out.bytes.split()[0])

    def test_inspect_asks_first_and_says_when_inspection_is_off(self):
        run, pid = self.hang()
        self.assertIn("--yes", self.refusal("inspect", pid, status=2, popen={"stdin": subprocess.DEVNULL}))
        question, terminal = self.on_terminal(DEVLOG, "inspect", pid)
        terminal.expect("[y/N]")
        terminal.type("\n")
        terminal.expect("nothing was inspected")
        self.assertEqual(question.status(), 1)
        out, err = self.finish(DEVLOG, "inspect", "--yes", status=1)
        self.assertIn(f"pid {pid} can't be inspected, since inspection is off", err)
        self.assertIn("spin", out)
        self.assertIsNone(run.poll())

    def test_a_timeout_ends_the_command_and_names_the_launch(self):
        run, pid = self.hang("--timeout", "100ms")
        self.assertEqual(run.status(), 124)
        self.assertRegex(run.err.all(), rf"(?s)pid {pid} has shown no movement for 0.1 s.*spin")

    def test_a_timeout_waits_for_a_process_that_is_stopped(self):
        run, pid = self.hang("--timeout", "500ms", then="os.kill(os.getpid(), signal.SIGSTOP)")
        self.assertRaises(subprocess.TimeoutExpired, run.wait, 1)
        os.kill(pid, signal.SIGCONT)
        self.assertEqual(run.status(), 124)

    def test_time_in_which_the_whole_job_was_stopped_does_not_count(self):
        run, _ = self.hang("--timeout", "2s")
        self.assertRaises(subprocess.TimeoutExpired, run.wait, 0.4)
        os.killpg(run.pid, signal.SIGSTOP)
        self.assertRaises(subprocess.TimeoutExpired, run.wait, 2)
        os.killpg(run.pid, signal.SIGCONT)
        self.assertRaises(subprocess.TimeoutExpired, run.wait, 0.2)

    def test_a_stall_does_not_count_time_in_which_the_process_was_stopped(self):
        continued = "import time; time.sleep(0.6); os.kill(os.getpid(), signal.SIGSTOP); time.sleep(0.2); os._exit(0)"
        run, pid = self.hang(then=continued, stall="2s")
        self.assertRaises(subprocess.TimeoutExpired, run.wait, 3.5)
        os.kill(pid, signal.SIGCONT)
        self.assertNotIn("nothing has moved", run.err.all())

    def test_a_stall_names_the_launch(self):
        run, _ = self.hang(stall="200ms")
        run.err.expect("nothing has moved")
        run.err.expect("spin")


if __name__ == "__main__":
    unittest.main()
