"""The library's threads doze while a program with no statements is idle, and are there when they are needed."""

import time
import unittest
from pathlib import Path

from harness import BUILD, Case, wait_until

LAUNCHER = BUILD / "bin/drain_launcher"
THREADS = "devlog-drain", "devlog-watch"


def sleeps(pid):
    """How many times each of the two threads has gone to sleep."""
    counts = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        fields = dict(line.split(":", 1) for line in (task / "status").read_text().splitlines())
        counts[fields["Name"].strip()] = int(fields["voluntary_ctxt_switches"])
    return [counts[name] for name in THREADS]


class Idle(Case):
    def start(self, steps, **settings):
        return self.spawn(LAUNCHER, *steps.split(), **settings).paused()

    @staticmethod
    def sleeps_in(subject, seconds):
        before = sleeps(subject.pid)
        time.sleep(seconds)
        return [now - then for now, then in zip(sleeps(subject.pid), before, strict=True)]

    def wait_for_doze(self, subject):
        wait_until(lambda: self.sleeps_in(subject, 0.15) == [0, 0])

    def process(self, subject):
        return self.report(subject.pid)["processes"][0]

    def test_a_launch_wakes_both_threads_and_they_doze_again_once_it_has_ended(self):
        subject = self.start("launch=1 pause hold pause finish pause", file="run.dlog")
        self.wait_for_doze(subject)
        subject.resume().paused()
        wait_until(lambda: min(self.sleeps_in(subject, 0.2)) >= 10)
        subject.resume().paused()
        self.wait_for_doze(subject)
        self.assertEqual(self.process(subject)["rings"][1]["suspects"], [])

    def test_a_note_is_printed_and_an_error_is_noticed_while_they_doze(self):
        subject = self.start("launch=1 pause note pause fail pause", output="text")
        self.wait_for_doze(subject)
        subject.resume().err.expect("a note")
        self.wait_for_doze(subject.paused())
        subject.resume().err.expect("illegal memory access")

    def test_the_drain_thread_polls_once_a_module_has_statements(self):
        subject = self.start("launch=1 pause statements pause")
        self.wait_for_doze(subject)
        subject.resume().paused()
        # A thread that had only been woken would doze again after about twenty sleeps.
        before = sleeps(subject.pid)[0]
        wait_until(lambda: sleeps(subject.pid)[0] > before + 50)
        wait_until(lambda: self.sleeps_in(subject, 0.2)[0] >= 10)


if __name__ == "__main__":
    unittest.main()
