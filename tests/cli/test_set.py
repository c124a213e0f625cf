"""`devlog set` on a live process, and the filter in host code."""

import os
import shutil
import signal
import struct
import unittest

from harness import DEVLOG, ROOT, UNLINKED, Case, parse_lines

NOBODY = 65534
SOURCE = (ROOT / "tests/cli/subject.cpp").read_text().split("\n")
DETAIL_LINE = next(number for number, line in enumerate(SOURCE, 1) if '"a detail"' in line)
USUAL = ["a fact", "a doubt", "a fault"]


class Live(Case):
    def waiting(self, steps="levels", **settings):
        return self.live(f"pause {steps}", output="json", **settings)

    def messages(self, process):
        """Lets the process take its other steps, and gives what it then logged."""
        lines = [line for line in process.resume().err.all().split("\n") if line.startswith("{")]
        return [record["message"] for record in parse_lines("\n".join(lines))]


class Changes(Live):
    def test_a_level_and_a_file_take_effect_and_are_printed(self):
        process = self.waiting("levels count=1")
        lines = f"{DETAIL_LINE}-{DETAIL_LINE + 1}"
        out = self.devlog("set", process.pid, "level=debug", f"filter=file=cli/subject.cpp:{lines}")
        self.assertEqual(out, f"pid {process.pid}: level=debug filter=file=cli/subject.cpp:{lines}\n")
        self.assertEqual(self.messages(process), ["a detail", "a fact"])

    def test_each_key_leaves_the_other_as_it_was_and_all_clears_the_filter(self):
        process = self.waiting(level="error", filter="file=other.cpp")
        for words, settings in [
            ([], "level=error filter=file=other.cpp"),
            (["level=warn"], "level=warn filter=file=other.cpp"),
            (["filter=all"], "level=warn filter=all"),
        ]:
            self.assertEqual(self.devlog("set", process.pid, *words), f"pid {process.pid}: {settings}\n")
        self.assertEqual(self.messages(process), ["a doubt", "a fault"])

    def test_ordinary_spellings_work(self):
        process = self.waiting()
        for words in (
            ["LEVEL", "=", "Warning", "Filter=Lane=0,", "warp=4..7"],
            [" level=warn;  filter = lane = 0, warps=4-7 "],
            ["warp=4-7", "level=warn", "lane=0"],
        ):
            self.devlog("set", process.pid, "level=info", "filter=")
            self.assertIn(": level=warn filter=warp=4-7,lane=0\n", self.devlog("set", process.pid, *words))

    def test_a_key_with_a_dot_and_a_number_of_its_own_are_not_taken_for_processes(self):
        words = "block.y", "=", "3", "lane=0", "-", "7", "kernel=gemm<128,", "64", ">"
        self.assertIn("=block.y=3,lane=0-7,kernel=gemm<128, 64 >\n", self.devlog("set", self.waiting().pid, *words))

    def test_host_code_has_no_blocks_lanes_or_launches_and_no_filter_hides_a_failure(self):
        process = self.waiting("levels")
        _, err = self.finish(DEVLOG, "set", process.pid, "filter=block=7,thread=7,lane=7,warp=7,kernel=k,launch=7")
        self.assertIn("only the launches of DEVLOG_LAUNCH", err)
        self.assertEqual(self.messages(process), USUAL)
        self.assertEqual(self.messages(self.waiting("levels expect=11", filter="file=other.cpp")), ["i=11"])

    def test_the_pid_of_a_run_stands_for_its_processes(self):
        for flags in [], ["--light"]:
            run = self.spawn(DEVLOG, "run", *flags, "--", UNLINKED, "pause", "levels", output="json").paused()
            self.devlog("set", run.pid, "level=error", "filter=file=subject.cpp")
            self.assertEqual(self.messages(run), ["a fault"])

    def test_commands_at_once_take_turns_while_the_process_logs(self):
        process = self.live("flood")
        commands = [self.spawn(DEVLOG, "set", process.pid, f"filter=file=subject.cpp:1-{n}") for n in range(2, 8)]
        for n, command in enumerate(commands, 2):
            self.assertEqual(command.out.all(), f"pid {process.pid}: level=info filter=file=subject.cpp:1-{n}\n")
        self.assertEqual(process.resume().status(), 0)

    def test_a_process_that_has_started_again_listens_again(self):
        for restart in "stop start", "stop resize=1048576":
            process = self.live(f"{restart} pause levels", output="json")
            self.devlog("set", process.pid, "level=error")
            self.assertEqual(self.messages(process), ["a fault"])

    def test_a_name_stays_text(self):
        process = self.waiting()
        self.assertIn("file=a\\x1b[2J\\nb.cu\n", self.devlog("set", process.pid, "file=a\x1b[2J\nb.cu"))


class Refusals(Live):
    def test_a_bad_value_changes_nothing_even_beside_a_good_one(self):
        process = self.waiting()
        for words, cause in [
            (["filter=file=other.cpp", "level=loud"], 'no level "loud"; expected debug, info'),
            (["level=debug", "filter=lane=32"], "highest number for lane= is 31"),
            (["level=debug", "filter=subject.cpp"], '"subject.cpp" is not a filter'),
            (["level=debug", "output=json"], '"output" can\'t be set'),
            (["level=debug", "level=off"], "twice"),
            (["kernel=*gemm*", "4121"], "a pid goes before the settings"),
            (["lane", "0"], "expected KEY=VALUE"),
            (["debug"], "expected KEY=VALUE"),
            (["level=debug", "kernel=" + "k" * 2000], "too long"),
        ]:
            self.assertRegex(self.refusal("set", process.pid, *words, status=2), f"{cause}.*Nothing was changed")
        self.assertEqual(self.messages(process), USUAL)

    def test_a_light_journal_refuses_the_keys_that_it_cannot_serve(self):
        words = DEVLOG, "run", "--light", "--", UNLINKED, "pause", "levels"
        run = self.spawn(*words, output="json", filter="launch=3").paused()
        run.err.expect("DEVLOG_FILTER=launch=3 is ignored: under a light journal")
        self.assertRegex(self.refusal("set", run.pid, "level=debug", "kernel=gemm"), "unchanged: under a light journal")
        self.assertEqual(self.messages(run), USUAL)

    def test_a_process_that_is_dead_stopped_or_unknown_is_named(self):
        self.assertIn("has ended", self.refusal("set", self.dead("tile"), "level=debug"))
        self.assertIn("stopped logging", self.refusal("set", self.live("stop pause").pid, "level=debug"))
        self.assertIn("has no rings", self.refusal("set", os.getpid(), "level=debug"))
        self.assertIn("by its pid", self.refusal("set", self.archive("tile"), "level=debug"))

    def test_a_suspended_process_does_not_take_the_change_when_it_goes_on(self):
        process = self.waiting()
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        self.assertIn("is unchanged, because it didn't answer", self.refusal("set", process.pid, "level=debug"))
        process.send_signal(signal.SIGCONT)
        self.assertIn("level=info", self.devlog("set", process.pid))

    def test_rubbish_in_the_mailbox_changes_nothing(self):
        process = self.waiting()
        self.devlog("set", process.pid, "level=warn")
        with open(self.folder_of(process.pid) / "host.ring", "r+b") as ring:
            kind, _, offset, size = struct.unpack_from("<IIQQ", ring.read(8224), 8192)
            self.assertEqual(kind, 2)
            ring.seek(offset)
            ring.write(b"level=debug " * (size // 12))
        self.assertIn("level=warn", self.devlog("set", process.pid))

    @unittest.skipUnless(os.geteuid() == 0, "only root can act as two users")
    def test_another_user_is_refused_and_so_is_root(self):
        self.folder.chmod(0o777)
        command = shutil.copy(DEVLOG, self.folder)
        process = self.waiting()
        for name in process.pid, self.folder_of(process.pid):
            _, err = self.finish(command, "set", name, "level=debug", status=1, popen={"user": NOBODY})
            self.assertRegex(err, "another user|Permission denied")
        os.chown(self.folder_of(process.pid) / "host.ring", NOBODY, NOBODY)
        self.assertIn("belongs to another user", self.refusal("set", process.pid, "level=debug"))
        self.assertEqual(self.messages(process), USUAL)


if __name__ == "__main__":
    unittest.main()
