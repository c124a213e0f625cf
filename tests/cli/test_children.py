"""`devlog run` over a command with many children: how each ended, and which the ring folder keeps."""

import re
import signal
import sys
import textwrap
import unittest

from harness import BUILD, DEVLOG, UNLINKED, Case

RUN = DEVLOG, "run", "--"
KEPT = 32  # The folder keeps this many dead processes.

PRELUDE = f"""
import os, signal, subprocess, sys

def start(*steps, **options):
    child = subprocess.Popen(["{UNLINKED}", *steps], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
    child.stdout.readline()
    return child
"""


class Endings(Case):
    def run_python(self, script, **options):
        """Runs a script under `devlog run`, and returns its stderr. Its start() gives a child that has paused."""
        (self.folder / "parent.py").write_text(PRELUDE + textwrap.dedent(script))
        return self.finish(*RUN, sys.executable, "parent.py", **options)[1]

    def test_a_healthy_pool_is_silent_and_tidied_away(self):
        script = f"""
            import ctypes, multiprocessing, time

            def work(ready):
                ctypes.CDLL("{BUILD}/lib/libdevlog.so").devlog_start(None)
                ready.put(0)
                time.sleep(1000)

            if __name__ == "__main__":
                for method in "fork", "forkserver":
                    context = multiprocessing.get_context(method)
                    ready = context.SimpleQueue()
                    with context.Pool(2, work, (ready,)):
                        ready.get(), ready.get()
            """
        self.assertEqual(self.run_python(script), "")
        self.assertEqual(self.pids(), set())

    def test_a_program_that_calls_exec_is_silent_unless_the_next_one_fails(self):
        script = f"""
            import ctypes
            ctypes.CDLL("{BUILD}/lib/libdevlog.so").devlog_start(None)
            os.execv("{UNLINKED}", ["next", os.environ["STEP"]])
            """
        self.assertEqual(self.run_python(script, STEP="tile"), "")
        self.assertEqual(self.pids(), set())
        self.assertRegex(self.run_python(script, STEP="raise=9", status=-9), "(?s)KILLED  1 of 2 .*by calling exec")

    def test_a_parent_may_end_its_children_in_any_way(self):
        script = """
            unwaited, leader, waited = start("pause"), start("pause", start_new_session=True), start("pause")
            waited.terminate()
            os.waitid(os.P_PID, waited.pid, os.WEXITED)
            os.killpg(leader.pid, signal.SIGHUP)
            unwaited.kill()
            """
        self.assertEqual(self.run_python(script), "")
        self.assertEqual(self.pids(), set())

    def test_the_last_records_of_a_child_that_was_ended_are_printed(self):
        script = """
            child = start("count=3000", "pause")
            child.kill()
            child.wait()
            """
        # A kill between the write and its count can repeat a few, and leave a line cut short.
        err = self.run_python(script, output="json")
        self.assertEqual({int(n) for n in re.findall(r'"message":"record (\d+)"', err)}, set(range(3000)))
        self.assertEqual(self.pids(), set())

    def test_a_child_that_crashed_is_reported_with_its_signal(self):
        for number in signal.SIGABRT, signal.SIGTERM, signal.SIGKILL:
            _, err = self.finish(*RUN, "sh", "-c", f"{UNLINKED} raise={number:d}; true")
            self.assertIn(f"KILLED  by {number.name} (signal {number:d}), pid", err)

    def test_a_child_that_was_already_dead_or_died_of_something_else_is_reported(self):
        dead_first = """
            child = start("pause", "abort")
            child.stdin.write(b"\\n"), child.stdin.flush(), child.stdout.read()
            os.kill(child.pid, signal.SIGTERM)
            """
        survives = """
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            child = start("pause", "abort")
            child.terminate()
            child.communicate(b"\\n")
            """
        self.assertIn("KILLED", self.run_python(dead_first + "child.wait()"))
        self.assertIn("KILLED  by SIGABRT", self.run_python(survives))

    def test_a_child_that_a_stranger_ended_is_reported(self):
        script = """
            child = start("pause")
            subprocess.run(["sh", "-c", f"kill {child.pid}"])
            child.wait()
            """
        self.assertIn("KILLED  by SIGTERM (signal 15), pid", self.run_python(script))

    def test_a_child_with_something_to_show_is_reported_though_its_parent_ended_it(self):
        for steps, words in (["expect=11", "pause"], "Expectation `i < 10`"), (["stuck=1"], "wait full[1]"):
            err = self.run_python(f"child = start(*{steps}); child.terminate(); child.wait()")
            self.assertIn("KILLED  by SIGTERM (signal 15) from its parent", err)
            self.assertIn(words, err)

    def test_an_ended_child_is_reported_if_the_command_failed(self):
        err = self.run_python(
            'child = start("tile=5", "pause"); child.terminate(); child.wait(); sys.exit(124)', status=124
        )
        self.assertRegex(err, r"(?s)^EXITED  when its parent ended it with SIGTERM.*tile 5")

    def test_a_report_that_a_process_printed_is_not_repeated(self):
        """The subject has no GPU to fault, so the script stores the word that says that the report was printed."""
        script = """
            import glob
            child = start("expect=11", "pause")
            with open(glob.glob(f"rings/{child.pid}-*/host.ring")[0], "r+b") as ring:
                ring.seek(1516)  # This is state.reported.
                ring.write(b"\\1")
            child.communicate(b"\\n")
            """
        self.assertEqual(self.run_python(script), "")
        self.assertEqual(len(self.pids()), 1)
        err = self.run_python(script + 'start("assert=12").wait()')
        self.assertIn("FAILED  2 of 2 processes", err)
        self.assertIn("i=12", err)
        self.assertNotIn("i=11", err)


class Pruning(Case):
    def loop(self, *parts):
        """Runs each (count, steps) in a shell under `devlog run`. Returns the folder's size at the end, and stderr."""
        loops = (f"for i in $(seq {count}); do {UNLINKED} {steps}; done; " for count, steps in parts)
        out, err = self.finish(*RUN, "sh", "-c", "".join(loops) + "ls rings", ring_size="64K")
        return len(out.split()), err

    def test_a_failure_outlasts_any_number_of_clean_children(self):
        size, err = self.loop((1, "expect=11"), (45, "tile"))
        self.assertIn("Expectation `i < 10` failed", err)
        self.assertNotIn("removed", err)
        self.assertEqual(size, KEPT + 1)

    def test_a_job_that_loses_evidence_says_so_and_keeps_its_first_and_last(self):
        size, err = self.loop((1, "expect=11"), (40, "exit=3"), (1, "exit=4"), (2, "tile"))
        self.assertIn("the rings of 10 processes that didn't end cleanly were removed", err)
        self.assertRegex(err, r"(?s)expectation `i < 10`.*exited with status 4")
        self.assertEqual((size, len(self.pids())), (KEPT + 1, KEPT + 1))

    def test_what_was_reported_goes_before_what_was_not(self):
        unreported = self.dead("", ring_size="64K")
        self.loop((20, "exit=3"))
        self.assertNotIn("removed", self.loop((20, "exit=3"))[1])
        self.assertEqual(len(self.pids()), KEPT + 1)
        self.assertIn(unreported, self.pids())

    def test_children_that_their_parent_ended_count_as_clean_only_if_they_were_idle(self):
        script = f"""{PRELUDE}
for steps in [["expect=11", "pause"]] + 40 * [["pause"]]:
    child = start(*steps)
    child.terminate()
    child.wait()
"""
        _, err = self.finish(*RUN, sys.executable, "-c", script, ring_size="64K")
        self.assertIn("Expectation `i < 10` failed", err)
        self.assertNotIn("removed", err)


if __name__ == "__main__":
    unittest.main()
