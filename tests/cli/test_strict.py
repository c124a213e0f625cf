"""DEVLOG_STRICT and `devlog run --strict`."""

import unittest

from harness import DEVLOG, SUBJECT, UNLINKED, Case

STRICT_RUN = (DEVLOG, "run", "--strict", "--")


class Strict(Case):
    def test_only_status_0_with_an_untaken_failure_changes(self):
        for steps, status in ("expect=11", 1), ("expect=11 stop", 1), ("expect=11 exit=7", 7), ("expect=1", 0):
            with self.subTest(steps):
                self.finish(SUBJECT, "start", *steps.split(), DEVLOG_STRICT="1", status=status)
                self.finish(*STRICT_RUN, SUBJECT, *steps.split(), status=status)

    def test_it_is_off_unless_asked_for(self):
        self.finish(SUBJECT, "start", "expect=11", DEVLOG_STRICT="0")
        self.finish(DEVLOG, "run", UNLINKED, "expect=11")

    def test_the_report_and_the_reason_are_printed(self):
        _, said = self.finish(SUBJECT, "start", "expect=11", DEVLOG_STRICT="1", status=1)
        self.assertRegex(said, "(?s)i=11.*DEVLOG_STRICT")

    def test_run_sees_what_the_status_of_its_command_hides(self):
        self.finish(*STRICT_RUN, UNLINKED, "expect=11", "_exit=0", status=1)
        self.finish(*STRICT_RUN, "sh", "-c", f"'{UNLINKED}' expect=11; true", status=1)


if __name__ == "__main__":
    unittest.main()
