"""Colour, folding, bars and `devlog top`, through a pseudo-terminal."""

import re
import resource
import signal
import termios
import unittest

from harness import DEVLOG, Case, Terminal, parse_lines

ENTER, LEAVE, HOME = "\x1b[?1049h", "\x1b[?7h\x1b[?25h\x1b[?1049l", "\x1b[H"


class Lines(Case):
    def shown(self, *words, **settings):
        process, terminal = self.on_terminal(DEVLOG, *words, **settings)
        text = terminal.all()
        self.assertEqual(process.status(), 0)
        return text.replace("\r\n", "\n")

    def test_colour_follows_the_terminal_the_environment_and_the_option(self):
        pid = self.dead("levels")
        self.assertIn("\x1b[", self.shown("dump", pid))
        self.assertIn("\x1b[", self.shown("dump", pid, "--color=always", NO_COLOR=1))
        self.assertIn("\x1b[", self.devlog("dump", "--color", "always", pid))
        self.assertIn("\x1b[", self.devlog("dump", "--color", pid))
        self.assertNotIn("\x1b", self.shown("dump", pid, NO_COLOR=1))
        self.assertNotIn("\x1b", self.shown("dump", pid, TERM="dumb"))
        self.assertNotIn("\x1b", self.shown("dump", pid, "--color", "never"))
        self.assertNotIn("\x1b", self.devlog("dump", pid))

    def test_a_warps_identical_lines_fold_only_as_text_on_a_terminal(self):
        archive = self.gpu_archive(1)
        lines = self.shown("dump", archive, NO_COLOR=1).splitlines()
        self.assertEqual(len(lines), 33)
        self.assertIn("block 0 threads 0-31: tile 1", lines[0])
        self.assertIn("threads 4-9: tile 1", self.shown("dump", archive, "--thread=4-9", NO_COLOR=1))
        self.assertEqual(len(parse_lines(self.shown("dump", archive, "-o", "json"))), 64)
        self.assertEqual(len(self.devlog("dump", archive).splitlines()), 64)

    def test_a_message_sends_the_terminal_no_code(self):
        text = self.shown("dump", self.dead("awkward"))
        self.assertNotRegex(re.sub(r"\x1b\[[\d;]*m", "", text), r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")

    def test_tail_draws_a_bar_that_rises(self):
        subject = self.live("rows=25 pause rows=75 pause")
        tail, terminal = self.on_terminal(DEVLOG, "tail", subject.pid)
        terminal.expect("25% [#")
        subject.resume()
        terminal.expect("100%")
        terminal.type("\x03")
        self.assertEqual(tail.status(), -signal.SIGINT)


class Top(Case):
    def setUp(self):
        super().setUp()
        self.subject = self.live("count=7 rows=40 stuck=3 rows=20 pause")

    def start(self, *words):
        terminal = Terminal()
        self.usual = terminal.modes()
        top, _ = self.on_terminal(*(words or (DEVLOG, "top")), terminal=terminal, PS1="prompt>")
        return top, terminal

    def taken(self, terminal):
        terminal.expect(ENTER)
        terminal.expect("wait full[3]")
        self.assertFalse(terminal.modes()[3] & termios.ECHO)

    def test_a_pipe_gets_one_plain_snapshot(self):
        text = self.devlog("top", self.subject.pid)
        for part in f"pid {self.subject.pid}", "records/s", "0 lost", "40%", "wait full[3]":
            self.assertIn(part, text)
        self.assertNotIn("\x1b", text)

    def test_it_shows_launches_in_flight(self):
        self.assertRegex(self.devlog("top", self.gpu_archive(20)), r"19 finished\n.*20 +scatter\(int\*, int\)")

    def test_it_follows_the_program_until_q(self):
        top, terminal = self.start()
        self.taken(terminal)
        self.subject.resume()
        terminal.expect("60%")
        terminal.type("q")
        self.assertTrue(terminal.all().endswith(LEAVE))
        self.assertEqual((top.status(), terminal.modes()), (0, self.usual))

    def test_any_signal_leaves_the_terminal_as_it_was(self):
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT:
            top, terminal = self.start()
            self.taken(terminal)
            resource.prlimit(top.pid, resource.RLIMIT_CORE, (0, 0))
            top.send_signal(number)
            self.assertTrue(terminal.all().endswith(LEAVE))
            self.assertEqual((top.status(), terminal.modes()), (-number, self.usual))

    def test_it_gives_the_terminal_back_while_suspended(self):
        _, terminal = self.start("sh", "-i")
        terminal.expect("prompt>")
        terminal.type(f"{DEVLOG} top\n")
        self.taken(terminal)
        terminal.type("\x1a")
        terminal.expect(LEAVE)
        terminal.expect("prompt>")
        terminal.type("fg\n")
        self.taken(terminal)
        terminal.type("q")
        terminal.expect(LEAVE)

    def test_it_fits_a_window_that_shrinks(self):
        _, terminal = self.start()
        self.taken(terminal)
        terminal.resize(3, 30)

        def fits():
            terminal.expect(HOME)
            start = terminal.passed
            terminal.expect(HOME)
            frame = terminal.bytes[start : terminal.passed].decode()
            lines = re.sub(r"\x1b\[[HKJ]", "", frame).split("\n")
            return len(lines) <= 3 and 0 < max(len(line.rstrip("\r")) for line in lines) <= 30

        self.assertTrue(any(fits() for _ in range(20)))

    def test_a_death_leaves_the_report_on_the_usual_screen(self):
        top, terminal = self.start()
        self.taken(terminal)
        self.subject.kill()
        self.assertEqual(terminal.all().split(LEAVE)[1].replace("\r\n", "\n"), self.devlog("report"))
        self.assertEqual(top.status(), 0)


if __name__ == "__main__":
    unittest.main()
