"""DEVLOG_FILE_SIZE: an archive that rotates, and whose parts read as one."""

import contextlib
import itertools
import os
import random
import re
import shutil
import signal
import unittest

from harness import DEVLOG, SUBJECT, Case, lost, numbers, parse_lines, wait_until

LIMIT = 64 << 10
MANY = 100000


def part_number(path):
    return int(path.suffix.removeprefix(".part"))


class Rotating(Case):
    def rotated(self, steps=f"count={MANY}", **settings):
        return self.archive(steps, **{"file_size": "64K", **settings})

    def older_parts(self, name="run.dlog"):
        return sorted((path for path in self.folder.glob(f"{name}.part*") if part_number(path) != 0), key=part_number)

    def files(self):
        return sorted(path.name for path in self.folder.glob("run.dlog*"))

    def size(self):
        return sum({(file := path.stat()).st_ino: file.st_size for path in self.folder.glob("run.dlog*")}.values())

    def read(self, *words, **options):
        """The records' numbers, which must be one unbroken run, and what the command said."""
        out, err = self.finish(DEVLOG, "dump", "-o", "json", *words, **options)
        records = parse_lines(out)
        found = numbers(records)
        self.assertEqual(lost(records), 0, err)
        return self.unbroken(found), err

    def unbroken(self, found):
        """The numbers as a range, which compares quickly."""
        self.assertEqual([pair for pair in itertools.pairwise(found) if pair[1] != pair[0] + 1][:5], [])
        return range(found[0], found[-1] + 1)

    def wait_for_part(self, number):
        wait_until(lambda: any(part_number(path) >= number for path in self.older_parts()))


class Finished(Rotating):
    def test_it_keeps_the_newest_records_within_the_size_and_counts_the_rest(self):
        archive = self.rotated()
        self.assertTrue(LIMIT * 0.6 < self.size() <= LIMIT, self.size())
        found, err = self.read(archive)
        self.assertEqual(found[-1], MANY - 1)
        self.assertRegex(err, rf"\Adevlog: \S+: {found[0]} older records were rotated away[^\n]*\n\Z")
        (process,) = self.report(archive)["processes"]
        self.assertEqual([process[key] for key in ("records", "rotated", "lost")], [MANY, found[0], 0])
        self.assertRegex(self.devlog("report", archive), r"Nothing was lost\. [\d,]+ older records were rotated away")

    def test_a_small_log_is_one_file_and_says_nothing(self):
        self.assertEqual(self.read(self.rotated("count=10")), (range(10), ""))
        self.assertEqual(self.files(), ["run.dlog"])

    def test_every_command_reads_a_glob_or_a_link_or_any_part_as_the_one_archive(self):
        self.rotated()
        (self.folder / "elsewhere").mkdir()
        (self.folder / "elsewhere/link").symlink_to(self.folder / "run.dlog")
        for words in "dump -n 50", "report", "top", "tail -n 50":
            whole = self.devlog(*words.split(), "run.dlog")
            self.assertEqual(self.devlog(*words.split(), *self.files()), whole)
        whole = self.read("run.dlog")[0]
        # The shell may have listed a draft, or a part that has gone since.
        for names in self.files(), ["elsewhere/link"], self.older_parts()[:1], ["run.dlog.part0", "run.dlog.part1"]:
            self.assertEqual(self.read(*names)[0], whole)

    def test_each_part_reads_alone(self):
        archive = self.rotated(f"expect=12 count={MANY}")
        found = []
        for path in *self.older_parts(), archive:
            shutil.copy(path, self.folder / "alone.dlog")
            out, err = self.finish(DEVLOG, "dump", "-o", "json", "alone.dlog")
            found += numbers(parse_lines(out))
            self.assertEqual("goes on in part" in err, path != archive)
        self.assertEqual(self.unbroken(found), self.read(archive)[0])
        self.assertIn("i=12", self.devlog("report", "alone.dlog"))

    def test_a_saved_copy_is_one_file_that_still_says_what_was_rotated_away(self):
        archive = self.rotated()
        self.devlog("save", archive, "once.dlog")
        self.devlog("save", "once.dlog", "twice.dlog")
        self.assertEqual(self.read("twice.dlog")[0], self.read(archive)[0])
        self.assertEqual(self.report("twice.dlog"), self.report(archive))
        err = self.finish(DEVLOG, "save", archive, self.older_parts()[0], status=1)[1]
        self.assertIn("part of the source", err)

    def test_a_part_that_is_missing_or_cut_between_others_is_damage(self):
        archive = self.rotated()
        whole = len(self.read(archive)[0])
        middle = self.older_parts()[2]
        for spoil in lambda: os.truncate(middle, middle.stat().st_size // 2), middle.unlink:
            spoil()
            out, err = self.finish(DEVLOG, "dump", "-o", "json", archive, status=3)
            self.assertIn(f"{middle} is missing or cut short", err)
            self.assertEqual(len(numbers(parse_lines(out))) + lost(parse_lines(out)), whole)

    def test_a_fresh_run_removes_the_old_parts_and_no_other_file(self):
        for size in "64K", "off":
            archive = self.rotated()
            # A kill in the middle of a rotation leaves a second name for the newest part, and a draft.
            os.link(archive, f"{archive}.part{part_number(self.older_parts()[-1]) + 1}")
            (self.folder / "run.dlog.part0").touch()
            self.assertEqual(self.read(*self.files())[0][-1], MANY - 1)
            (self.folder / "run.dlog.part9999").write_text("the user's own")
            self.assertEqual(self.read(self.rotated("count=3", file_size=size)), (range(3), ""))
            self.assertEqual(self.files(), ["run.dlog", "run.dlog.part9999"])
            (self.folder / "run.dlog.part9999").unlink()

    def test_another_runs_parts_are_not_read(self):
        self.rotated(name="other.dlog")
        archive = self.rotated(f"count={MANY + 7}")
        whole = self.read(archive)[0]
        shutil.copy(self.older_parts("other.dlog")[0], self.folder / "run.dlog.part1")
        self.assertEqual(self.read(archive)[0], whole)

    def test_a_file_in_the_way_is_left_alone(self):
        (self.folder / "run.dlog.part1").write_text("the user's own")
        err = self.finish(SUBJECT, "start", f"count={MANY}", file="run.dlog", file_size="64K")[1]
        self.assertIn("run.dlog.part1 is in the way", err)
        self.assertEqual((self.folder / "run.dlog.part1").read_text(), "the user's own")
        self.assertEqual(self.files(), ["run.dlog", "run.dlog.part1"])

    def test_a_later_archive_of_the_run_rotates_under_its_own_name(self):
        self.rotated(f"count={MANY} stop start count={MANY}")
        self.assertEqual(self.read("run.dlog")[0][-1], MANY - 1)
        self.assertEqual(self.read("run.dlog.2")[0][-1], 2 * MANY - 1)
        self.assertTrue(self.older_parts() and self.older_parts("run.dlog.2"))

    def test_sizes_are_spelt_as_usual_and_a_bad_one_loses_nothing(self):
        for size in "65536", " 64 kib ", "0.0625MB":
            self.rotated(file_size=size)
            self.assertTrue(self.older_parts() and self.size() <= LIMIT, size)
        for size, words in ("1K", "too small.*at least 64K"), ("lots", "expected a size"), ("-1", "expected"):
            err = self.finish(SUBJECT, "start", "count=5", file="run.dlog", file_size=size)[1]
            self.assertRegex(err, f"DEVLOG_FILE_SIZE={size} is ignored: .*{words}")
            self.assertEqual(self.read("run.dlog")[0], range(5))
        self.assertIn("name one in DEVLOG_FILE", self.finish(SUBJECT, "start", file_size="1G")[1])


class Live(Rotating):
    def flood(self):
        return self.live("flood", file=self.folder / "run.dlog", file_size="64K")

    def test_it_reads_whole_while_it_rotates_and_keeps_its_name_from_others(self):
        subject = self.flood()
        self.wait_for_part(10)
        for _ in range(2):
            self.read("run.dlog", dir=self.folder / "no-rings")
            self.read(*self.files(), dir=self.folder / "no-rings")
            self.assertEqual(self.report("run.dlog")["processes"][0]["state"], "running")
            self.assertEqual(self.report(subject.pid)["processes"][0]["lost"], 0)
            err = self.finish(SUBJECT, "start", "count=1", file="run.dlog")[1]
            self.assertIn("goes to", err)
            (self.folder / "run.dlog.2").unlink()

    def test_a_kill_at_any_moment_leaves_an_unbroken_archive_within_the_size(self):
        seed = int(os.environ.get("DEVLOG_TEST_SEED", "1"))
        print(f"seed {seed}")
        dice = random.Random(seed)
        for _ in range(3):
            subject = self.flood()
            self.wait_for_part(dice.randrange(10, 16))
            subject.kill()
            subject.status()
            self.assertLessEqual(self.size(), LIMIT)
            alone, err = self.read("run.dlog", dir=self.folder / "no-rings", status=3)
            self.assertRegex(err, r"rotated away.*\n.*run\.dlog is cut short")
            with_rings = self.read(subject.pid)[0]
            self.assertEqual(with_rings[: len(alone)], alone)

    def test_tail_follows_from_part_to_part(self):
        bursts = 30
        subject = self.live("pause " + "count=4000 flush pause " * bursts, file="run.dlog", file_size="64K")
        with (self.folder / "out").open("w") as out:
            tail = self.spawn(DEVLOG, "tail", "-o", "json", "run.dlog", popen={"stdout": out})
        for burst in range(1, bursts + 1):
            subject.resume()
            subject.paused()
            wait_until(lambda n=burst * 4000 - 1: f'"record {n}"' in self.last_text(self.folder / "out"))
        subject.resume()
        self.assertEqual((subject.status(), tail.status()), (0, 0))
        self.assertGreater(len(self.older_parts()), 2)
        self.assertEqual(self.unbroken(numbers(parse_lines((self.folder / "out").read_text()))), range(bursts * 4000))

    def test_a_tail_that_falls_behind_says_how_much_was_rotated_away(self):
        subject = self.live(f"count=1 flush pause count={MANY}", file="run.dlog", file_size="64K")
        tail = self.spawn(DEVLOG, "tail", "-o", "json", "run.dlog")
        first = tail.stdout.readline()
        with self.stopped(tail):
            subject.resume()
            self.assertEqual(subject.status(), 0)
        out, err = tail.communicate(timeout=60)
        records = parse_lines((first + out).decode())
        rotated = int(re.findall(r"(\d+) older records were rotated away", err.decode())[-1])
        self.assertEqual((tail.returncode, lost(records), len(records) + rotated), (0, 0, MANY + 1))

    @staticmethod
    def last_text(path):
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 1000))
            return file.read().decode()

    @staticmethod
    @contextlib.contextmanager
    def stopped(process):
        process.send_signal(signal.SIGSTOP)
        yield
        process.send_signal(signal.SIGCONT)


if __name__ == "__main__":
    unittest.main()
