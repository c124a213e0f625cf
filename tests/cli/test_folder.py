"""The ring folder: `devlog ls`, `devlog clean`, and what keeps rings and archives private."""

import os
import signal
import stat
import unittest

from harness import DEVLOG, SUBJECT, Case, numbers


class Listing(Case):
    def test_ls_tells_the_states_apart(self):
        expected = {self.dead("", RANK=2): ["2", "killed"], self.live("pause").pid: ["-", "running"]}
        for step, state in ("exit=5", ["exited", "5"]), ("assert=10", ["failed"]), ("expect=10", ["failed"]):
            subject = self.spawn(SUBJECT, "start", step)
            subject.status()
            expected[subject.pid] = ["-", *state]
        heading, *rows = (line.split() for line in self.devlog("ls").splitlines())
        self.assertEqual(heading, ["PID", "RANK", "STATE", "AGE", "SIZE", "COMMAND"])
        self.assertEqual([int(row[0]) for row in rows], list(expected))
        for row, columns in zip(rows, expected.values(), strict=True):
            self.assertEqual(row[1 : 1 + len(columns)], columns)

    def test_a_missing_folder_is_empty_and_stays_missing(self):
        self.assertIn("no process", self.refusal("ls", status=0))
        self.assertIn("Removed 0", self.devlog("clean"))
        self.assertFalse(self.rings.exists())

    def test_clean_takes_only_the_rings_of_the_dead(self):
        running, stopped = self.live("count=1 pause"), self.live("pause")
        stopped.send_signal(signal.SIGSTOP)
        self.dead("count=1")
        # A dead process's pid may be a live one's by now.
        reused = self.folder_of(self.dead("count=1"))
        reused.rename(self.rings / f"{os.getpid()}-{reused.name.split('-')[1]}")
        self.assertRegex(self.devlog("clean"), "Removed 2 dead processes .* Kept 2 live")
        self.assertEqual(self.pids(), {running.pid, stopped.pid})
        self.assertEqual(numbers(self.records(running.pid)), [0])

    def test_clean_follows_no_link_and_leaves_other_files(self):
        kept = self.folder / "kept"
        self.folder_of(self.dead("")).rename(kept)
        (self.rings / "12-34").symlink_to(kept)
        (self.rings / "notes.txt").write_text("mine")
        self.devlog("clean")
        self.assertTrue((kept / "host.ring").exists() and (self.rings / "notes.txt").exists())


class Privacy(Case):
    def test_rings_and_archives_are_private_whatever_the_umask(self):
        self.addCleanup(os.umask, os.umask(0))
        self.devlog("save", self.dead("count=1 flush", file="run.dlog"), "saved.dlog")
        paths = list(self.folder.rglob("*"))
        self.assertEqual(len(paths), 5)
        for path in paths:
            self.assertEqual(stat.S_IMODE(path.stat().st_mode) & 0o077, 0, path)

    def check_refused(self, real_folder, cause):
        for command in "ls", "clean", "dump", "report", "tail", "top":
            self.assertRegex(self.refusal(command), f"rings.*{cause}")
        _, err = self.finish(SUBJECT, "start", "count=1", "exit=4", status=4)
        self.assertRegex(err, f"devlog: .*{cause}.*DEVLOG_DIR")
        self.assertEqual(self.finish(DEVLOG, "run", "echo", "ran"), ("ran\n", ""))
        self.assertEqual(list(real_folder.iterdir()), [])

    def test_a_planted_link_is_refused_as_the_folder(self):
        (self.folder / "target").mkdir()
        self.rings.symlink_to("target")
        self.check_refused(self.folder / "target", "link")

    def test_a_folder_that_anyone_may_change_is_refused(self):
        self.rings.mkdir()
        self.rings.chmod(0o777)
        self.check_refused(self.rings, "chmod")

    @unittest.skipUnless(os.geteuid() == 0, "only root can make a folder for another user")
    def test_another_users_folder_is_refused(self):
        self.rings.mkdir(0o700)
        os.chown(self.rings, 12345, 12345)
        self.check_refused(self.rings, "another user")

    def test_a_planted_link_is_refused_as_an_archive(self):
        target = self.folder / "target"
        target.write_text("precious")
        (self.folder / "run.dlog").symlink_to(target)
        self.assertRegex(self.finish(SUBJECT, "start", "count=1", file="run.dlog")[1], "run.dlog.*link")
        self.assertRegex(self.refusal("save", self.dead(""), "run.dlog"), "run.dlog.*link")
        self.assertEqual(target.read_text(), "precious")

    def test_a_bad_folder_does_not_keep_a_file_from_being_read(self):
        archive = self.archive("count=1")
        self.rings.chmod(0o777)
        self.assertEqual(numbers(self.records(archive)), [0])


if __name__ == "__main__":
    unittest.main()
