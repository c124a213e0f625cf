"""`devlog tail`, through a pipe."""

import signal
import unittest

from harness import DEVLOG, SUBJECT, UNLINKED, Case, lost, numbers, parse_lines, wait_until


class Tail(Case):
    def test_several_follow_live_and_note_a_clean_exit(self):
        subject = self.live("count=1 pause count=1 pause count=1")
        tails = [self.spawn(DEVLOG, "tail", "-f", subject.pid) for _ in range(3)]
        for n in 0, 1:
            for tail in tails:
                tail.out.expect(f"record {n}\n")
            subject.resume()
        for tail in tails:
            self.assertEqual(tail.out.all().count("record"), 3)
            self.assertEqual((tail.err.all(), tail.status()), (f"devlog: pid {subject.pid} ended cleanly\n", 0))

    def test_it_can_start_before_the_program_and_passes_over_older_deaths(self):
        self.dead("tile=1")
        tail = self.spawn(DEVLOG, "tail")
        tail.err.expect("waiting")
        subject = self.live("count=2 pause")
        tail.out.expect("record 1\n")
        tail.err.expect(f"pid {subject.pid}")
        self.assertNotIn(b"tile", tail.out.bytes)

    def test_it_catches_a_program_that_exits_at_once(self):
        for words in [[SUBJECT, "start"], [DEVLOG, "run", UNLINKED]] * 5:
            tail = self.spawn(DEVLOG, "tail", "-o", "json")
            tail.err.expect("waiting")
            self.finish(*words, "count=3")
            self.assertEqual(numbers(parse_lines(tail.out.all())), [0, 1, 2])

    def test_it_waits_for_a_pid_to_start_logging(self):
        subject = self.spawn(SUBJECT, "pause", "start", "count=1", "pause").paused()
        tail = self.spawn(DEVLOG, "tail", subject.pid)
        tail.err.expect("waiting")
        subject.resume()
        tail.out.expect("record 0\n")

    def test_it_ends_with_the_report_of_a_death(self):
        subject = self.live("count=1 pause count=1 assert=12")
        text, json = self.spawn(DEVLOG, "tail"), self.spawn(DEVLOG, "tail", "-o", "json")
        text.out.expect("record 0")
        json.out.expect("record 0")
        subject.resume().status()
        self.assertTrue(text.out.all().endswith(self.devlog("report")))
        self.assertEqual([line["kind"] for line in parse_lines(json.out.all())], ["log", "log", "failure", "report"])
        self.assertEqual((text.status(), json.status()), (0, 0))

    def test_a_stopped_reader_holds_nothing_up_and_marks_what_it_missed(self):
        subject = self.live("count=1 pause count=50000 pause", ring_size="64K")
        tail = self.spawn(DEVLOG, "tail", "-o", "json")
        tail.out.expect("record 0")
        tail.send_signal(signal.SIGSTOP)
        subject.resume().paused()
        tail.send_signal(signal.SIGCONT)
        tail.out.expect("record 49999")
        subject.resume()
        records = parse_lines(tail.out.all())
        self.assertGreater(lost(records), 0)
        self.assertEqual(len(numbers(records)) + lost(records), 50001)

    def test_the_last_few_and_then_all_that_match(self):
        subject = self.live("count=30 pause count=30")
        tail = self.spawn(DEVLOG, "tail", "-n", 2, "-g", "7", "-o", "json")
        tail.out.expect("record 27")
        subject.resume()
        self.assertEqual(numbers(parse_lines(tail.out.all())), [17, 27, 37, 47, 57])

    def test_it_follows_an_archive_that_is_being_written(self):
        subject = self.live("count=1 flush pause count=1", file="run.dlog")
        tail = self.spawn(DEVLOG, "tail", "run.dlog", "-o", "json")
        tail.out.expect("record 0")
        subject.resume()
        self.assertEqual((numbers(parse_lines(tail.out.all())), tail.status()), ([0, 1], 0))

    def test_it_follows_a_job_from_one_process_to_the_next(self):
        script = f"{UNLINKED} tile=1 pause; echo paused; read word; {UNLINKED} tile=2 pause"
        run = self.spawn(DEVLOG, "run", "sh", "-c", script).paused()
        tail = self.spawn(DEVLOG, "tail")
        tail.out.expect("tile 1")
        run.resume().paused().resume().paused()
        tail.out.expect("tile 2")
        run.resume()
        self.assertIn("all 2 processes ended cleanly", tail.err.all())

    def test_its_report_has_the_signal_that_devlog_run_saw_later(self):
        run = self.spawn(DEVLOG, "run", UNLINKED, "count=1", "pause", "count=1", "raise=9").paused()
        tail = self.spawn(DEVLOG, "tail", "-o", "json")
        tail.out.expect("record 0")
        run.send_signal(signal.SIGSTOP)
        run.resume()
        tail.out.expect("record 1")
        wait_until(lambda: "killed" in self.devlog("ls"))
        run.send_signal(signal.SIGCONT)
        self.assertEqual(parse_lines(tail.out.all())[-1]["processes"][0]["signal"], 9)

    def test_a_closed_pipe_ends_it_though_nothing_is_logged(self):
        subject = self.live("count=1 pause")
        tail = self.spawn(DEVLOG, "tail", subject.pid)
        tail.out.expect("record 0")
        tail.stdout.close()
        self.assertEqual((tail.err.all(), tail.status()), ("", 0))


if __name__ == "__main__":
    unittest.main()
