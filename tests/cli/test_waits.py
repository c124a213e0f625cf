"""DEVLOG_WAIT and DEVLOG_MARKS=off, in host code."""

import unittest

from harness import SUBJECT, Case


class Waits(Case):
    def marks_of(self, steps, **settings):
        (process,) = self.report(str(self.live(steps, **settings).pid))["processes"]
        return [mark["message"] for ring in process["rings"] for mark in ring.get("marks", [])]

    def output(self, **settings):
        return self.finish(SUBJECT, "start", "waits", DEVLOG_OUTPUT="text", **settings)[1]

    def test_only_a_long_wait_becomes_a_mark(self):
        self.assertEqual(self.marks_of("waits pause"), ["a long wait 1"])
        self.assertIn("looks 3, evaluated 1", self.output())

    def test_with_marks_off_nothing_is_evaluated_or_stored(self):
        self.assertEqual(self.marks_of("waits stuck=1", DEVLOG_MARKS="off"), [])
        self.assertIn("looks 3, evaluated 0", self.output(DEVLOG_MARKS="off"))

    def test_a_bad_setting_is_named_and_marks_stay_on(self):
        err = self.output(DEVLOG_MARKS="seldom")
        self.assertIn("DEVLOG_MARKS=seldom is ignored", err)
        self.assertIn("evaluated 1", err)


if __name__ == "__main__":
    unittest.main()
