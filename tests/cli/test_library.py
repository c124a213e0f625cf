"""The library's promises, as far as CPU threads can show them: liveness, survival, accounting and bad settings."""

import resource
import signal
import unittest

from harness import SUBJECT, Case, lost, numbers, parse_lines


def expected_check(worker, n):
    mixed = (n + worker + 1) * 0x9E3779B97F4A7C15 % 2**64
    return (mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9 % 2**64 >> 32


class Delivery(Case):
    def check_crowd(self, text, each):
        """Every record is intact, each worker's are in order, and the rest are counted. Returns how many were lost."""
        records = parse_lines(text)
        newest = [-1] * 4
        shown = [record["args"] for record in records if record["kind"] == "log"]
        for args in shown:
            self.assertEqual(args["check"], expected_check(args["worker"], args["n"]))
            self.assertGreater(args["n"], newest[args["worker"]])
            newest[args["worker"]] = args["n"]
        self.assertEqual(len(shown) + lost(records), 4 * each)
        return lost(records)

    def test_lines_come_through_a_pipe_while_the_program_runs(self):
        subject = self.live("count=1 pause count=1 pause", output="text")
        subject.err.expect("record 0\n")
        subject.resume()
        subject.err.expect("record 1\n")

    def test_by_default_a_small_ring_loses_nothing(self):
        _, err = self.finish(SUBJECT, "start", "crowd=25000", output="json", ring_size="64K")
        self.assertEqual(self.check_crowd(err, 25000), 0)

    def test_overwriting_counts_what_it_loses(self):
        _, err = self.finish(SUBJECT, "start", "crowd=100000", output="json", ring_size="64K", on_full="overwrite")
        self.assertGreater(self.check_crowd(err, 100000), 0)

    def test_a_blocked_output_lets_the_writers_finish_and_counts_the_loss(self):
        subject = self.live("crowd=25000 pause", output="json", ring_size="64K")
        self.assertGreater(self.check_crowd(subject.resume().err.all(), 25000), 0)
        self.assertEqual(subject.status(), 0)

    def test_an_output_that_stays_blocked_does_not_hold_the_exit(self):
        self.assertEqual(self.spawn(SUBJECT, "start", "count=5000", output="json", ring_size="1M").status(), 0)

    def test_a_closed_output_does_not_kill_the_program(self):
        subject = self.live("pause count=50000", output="text")
        subject.stderr.close()
        self.assertEqual(subject.resume().status(), 0)


class Survival(Case):
    def test_the_last_record_outlives_every_death(self):
        for step, status, state in [
            ("abort", -signal.SIGABRT, "killed"),
            ("raise=9", -signal.SIGKILL, "killed"),
            ("raise=15", -signal.SIGTERM, "killed"),
            ("assert=10", -signal.SIGABRT, "failed"),
            ("exit=3", 3, "exited"),
        ]:
            with self.subTest(step):
                self.finish(SUBJECT, "start", "count=1000", step, status=status)
                self.assertEqual(numbers(self.records()), list(range(1000)))
                self.assertEqual(self.report()["processes"][0]["state"], state)

    def test_a_clean_exit_leaves_nothing(self):
        self.assertEqual(self.finish(SUBJECT, "start", "count=1000"), ("", ""))
        self.assertEqual(self.pids(), set())

    def test_a_flood_never_pushes_out_a_failure(self):
        self.dead("expect=77 count=50000", ring_size="64K", on_full="overwrite")
        (failure,) = self.report()["processes"][0]["rings"][0]["failures"]
        self.assertEqual((failure["expression"], failure["records"][0]["args"]), ("i < 10", {"i": 77}))


class Lifecycle(Case):
    def conclusion(self, *source, **settings):
        return self.report(*source, **settings)["processes"][0]["conclusion"]

    def test_a_hang_and_a_kill_after_a_stop_are_told_as_such(self):
        subject = self.live("count=1 stop pause", file="run.dlog")
        self.assertRegex(self.conclusion(subject.pid), "^RUNNING .*stopped logging")
        subject.kill()
        subject.status()
        self.assertRegex(self.conclusion(subject.pid), "^KILLED ")

    def test_a_kill_while_the_exit_waits_is_a_kill(self):
        self.finish(SUBJECT, "start_and_die_in_the_exit", "count=1", status=-signal.SIGKILL)
        self.assertRegex(self.conclusion(), "^KILLED ")

    def test_an_archive_that_a_stop_closed_claims_no_more_than_that(self):
        self.finish(SUBJECT, "start", "count=1", "stop", "exit=3", file="run.dlog", status=3)
        self.assertRegex(self.conclusion(), "^EXITED  with status 3")
        self.assertRegex(self.conclusion("run.dlog", dir="elsewhere"), "^EXITED  or stopped logging, with no status")

    def test_rings_that_a_new_size_replaces_tell_their_failures_and_invent_no_exit(self):
        _, err = self.finish(SUBJECT, "start", "expect=77", "stop", "resize=65536")
        self.assertIn("FAILED  expectation `i < 10`", err)
        self.assertNotIn("exit_status", self.report()["processes"][0])

    def test_a_new_start_replaces_only_an_empty_archive(self):
        self.archive("stop start count=1 stop start count=1")
        self.assertEqual([numbers(self.records(name)) for name in ("run.dlog", "run.dlog.2")], [[0], [1]])

    def test_the_taker_of_failures_may_exit(self):
        self.finish(SUBJECT, "start", "expect=77", "take_and_exit", "exit=3")
        self.assertEqual(self.pids(), set())

    def test_failures_count_though_the_table_of_statements_is_full(self):
        for step, status, kind in ("expect=77", 0, "expectation"), ("assert=77", -signal.SIGABRT, "assertion"):
            _, err = self.finish(SUBJECT, "start", "fill_sites", step, status=status)
            self.assertIn(f"FAILED  {kind} `(no room for its text)`", err)
            self.assertIn("table of statements is full", err)
        before = self.pids()
        self.finish(SUBJECT, "start", "fill_sites", "expect=77", "take_and_exit")
        self.assertEqual(self.pids(), before)

    def test_no_ring_stands_in_for_a_closed_stderr(self):
        closed = ["close=0", "close=1", "close=2", "start", "count=100", "flush"]
        self.finish(SUBJECT, *closed, output="text")
        self.assertEqual(self.pids(), set())
        self.finish(SUBJECT, *closed, "exit=3", output="text", status=3)
        self.assertEqual(numbers(self.records()), list(range(100)))


class BadInput(Case):
    def only_message(self, *steps, **settings):
        _, err = self.finish(SUBJECT, *steps, **settings)
        (message,) = [line for line in err.splitlines() if line.startswith("devlog: ")]
        return message

    def test_a_bad_setting_gives_one_message_and_the_program_runs_on(self):
        for name, value, remedy in [
            ("output", "xml", "json"),
            ("level", "loud", "warn"),
            ("filter", "wrap=3", "block="),
            ("ring_size", "big", "64K"),
            ("ring_size", "1T", "2G"),
            ("on_full", "drop", "overwrite"),
            ("stall", "soon", "10s"),
        ]:
            with self.subTest(name):
                message = self.only_message("start", "start", "count=1", **{name: value})
                self.assertRegex(message, f"DEVLOG_{name.upper()}.*{value}.*{remedy}")

    def test_ordinary_spellings_work(self):
        _, err = self.finish(SUBJECT, "start", "levels", output=" JSON", level="Warning", ring_size="1.5 MiB")
        self.assertEqual([record["level"] for record in parse_lines(err)], ["warn", "error"])
        for stall in "1m30s", "1 hr 5 mins", "10 secs":
            self.assertEqual(self.finish(SUBJECT, "start", "levels", output="Off", stall=stall), ("", ""))

    def test_without_a_ring_folder_the_live_log_goes_on(self):
        settings = {"dir": self.folder / "absent/rings", "output": "text"}
        self.assertRegex(self.only_message("start", "count=1", **settings), "absent/rings.*DEVLOG_DIR")
        self.assertIn("record 0", self.finish(SUBJECT, "start", "count=1", **settings)[1])

    def test_a_full_ring_folder_gives_a_warning_and_no_signal(self):
        limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))}
        self.assertIn("DEVLOG_DIR", self.only_message("start", "count=20000", popen=limit))

    def test_an_archive_that_cannot_be_made_is_named_and_the_rings_are_kept(self):
        self.assertIn("absent/run.dlog", self.only_message("start", "count=1", file="absent/run.dlog"))
        self.assertEqual(numbers(self.records()), [0])

    def test_a_program_that_never_starts_gets_a_hint(self):
        self.assertIn("devlog_start", self.only_message("count=1"))


if __name__ == "__main__":
    unittest.main()
