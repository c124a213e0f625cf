"""`devlog dump` and `devlog report`: choosing sources, filters and formats."""

import os
import re
import shutil
import subprocess
import unittest
from datetime import datetime, timedelta, timezone

from harness import DEVLOG, Case, lost, numbers, parse_json


class Sources(Case):
    def test_the_default_is_the_newest_and_stderr_says_so(self):
        self.dead("count=1")
        newest = self.dead("count=2")
        out, err = self.finish(DEVLOG, "dump")
        self.assertEqual(out.count("\n"), 2)
        self.assertRegex(err, rf"\Adevlog: reading pid {newest} \(.*cli_subject.*\), started .* ago\n\Z")

    def test_a_pid_a_folder_a_ring_and_all_three_give_the_same(self):
        pid = self.dead("count=5")
        folder = self.folder_of(pid)
        for names in [pid], [folder], [folder / "host.ring"], [self.rings], [folder / "host.ring", pid, folder]:
            self.assertEqual(numbers(self.records(*names)), [0, 1, 2, 3, 4])

    def test_a_live_process_can_be_read(self):
        subject = self.live("count=3 stuck=5")
        self.assertEqual(numbers(self.records(subject.pid)), [0, 1, 2])
        (process,) = self.report(subject.pid)["processes"]
        self.assertEqual(process["state"], "running")
        self.assertEqual([mark["message"] for mark in process["rings"][0]["marks"]], ["wait full[5]"])

    def test_processes_merge_by_time_with_labels(self):
        first = self.live("count=1 pause count=1 pause", RANK=0)
        second = self.live("count=1 pause", RANK=1)
        first.resume().paused()
        text = self.devlog("dump", second.pid, first.pid)
        found = re.findall(r"(\S+) rank (\d) .*record (\d)", text)
        self.assertEqual(found, [(os.uname().nodename, *pair) for pair in ("00", "10", "01")])

    def test_a_cut_ring_gives_what_it_has_and_exits_3(self):
        ring = shutil.copy(self.folder_of(self.dead("count=10")) / "host.ring", self.folder)
        os.truncate(ring, os.path.getsize(ring) - 8192)
        out, err = self.finish(DEVLOG, "dump", ring, status=3)
        self.assertIn("record 9", out)
        self.assertIn("host.ring is damaged or cut short", err)

    def test_after_a_death_a_loss_is_a_lower_bound(self):
        records = self.records(self.dead("count=20000", ring_size="64K", on_full="overwrite"))
        self.assertEqual((records[0]["kind"], records[0]["exact"]), ("loss", False))
        self.assertEqual(numbers(records), list(range(lost(records), 20000)))


class Filters(Case):
    def messages(self, *words, **settings):
        return [record["message"] for record in self.records(*words, **settings)]

    def test_level_and_text(self):
        self.dead("levels expect=11", level="debug")
        self.assertEqual(self.messages("--level", "Warning"), ["a doubt", "a fault", "i=11"])
        self.assertEqual(self.messages("--level=off"), ["i=11"])
        self.assertEqual(self.messages("--grep", "a f"), ["a fact", "a fault"])
        self.assertEqual(self.messages("-g", "a f", "-l", "error"), ["a fault"])

    def test_file_and_line(self):
        self.dead("levels")
        line = self.records()[1]["line"]
        self.assertEqual(self.messages("--file", f"subject.cpp:{line}"), ["a doubt"])
        self.assertEqual(self.messages("--file", f"./cli/subject.cpp:{line}-"), ["a doubt", "a fault"])
        self.assertEqual(self.messages("--file", "ject.cpp"), [])

    def test_launch_block_and_thread(self):
        archive = self.gpu_archive(5)

        def places(*words):
            return [(each["launch"], each["block"], each["thread"][0]) for each in self.records(archive, *words)]

        self.assertEqual(places("--launch", "4-", "--thread", "3"), [(4, [0, 0, 0], 3), (5, [0, 0, 0], 3)])
        self.assertEqual(places("--launch=2", "--block=[1, 2, 0]", "--thread=31..32"), [(2, [1, 2, 0], 32)])
        self.assertEqual(places("--block", "1,0"), [])
        self.assertEqual(places("--launch=1", "--grep=tile 31"), [(1, [1, 2, 0], 63)])
        self.assertEqual(places("-n", "2"), [(5, [1, 2, 0], 62), (5, [1, 2, 0], 63)])

    def test_times_in_ordinary_spellings(self):
        archive = self.gpu_archive(3)
        exact = self.records(archive, "--launch", "2")[0]["time"]
        instant = datetime.strptime(exact[:26], "%Y-%m-%dT%H:%M:%S.%f").replace(tzinfo=timezone.utc)
        east = instant.astimezone(timezone(timedelta(hours=9)))
        for typed in [
            exact,
            east.isoformat(timespec="microseconds"),
            east.strftime("%Y-%m-%d %H:%M:%S.%f"),
            east.strftime(" %H:%M:%S.%f "),
            instant.strftime("%H:%M:%S,%f UTC"),
            f"@{int(instant.replace(microsecond=0).timestamp())}.{instant.microsecond:06}",
        ]:
            for option, launches in ("--since", {2, 3}), ("--until", {1, 2}):
                found = self.records(archive, option, typed, TZ="JST-9")
                self.assertEqual({record["launch"] for record in found}, launches, (option, typed))
        for age in "1h", "-1h", "60 min ago", "0h60m":
            self.assertEqual(len(self.records(archive, "--since", age)), 192)
            self.assertEqual(self.records(archive, "--until", age), [])

    def test_the_last_records_are_those_that_match(self):
        self.dead("count=100")
        for wanted, expected in (0, []), (1, [97]), (3, [79, 87, 97]), (1000, None):
            sevens = [n for n in range(100) if "7" in str(n)]
            self.assertEqual(numbers(self.records("-n", wanted, "-g", "7")), sevens if expected is None else expected)

    def test_more_last_records_than_memory_holds(self):
        found = numbers(self.records("--last", 70000, self.archive("count=200000")))
        self.assertEqual(found, list(range(130000, 200000)))

    def test_a_filter_leaves_losses_in_view(self):
        self.dead("count=20000", ring_size="64K", on_full="overwrite")
        self.assertEqual([record["kind"] for record in self.records("-g", "record 19999")], ["loss", "log"])
        self.assertEqual([record["kind"] for record in self.records("-n", 1)], ["log"])


class Formats(Case):
    def test_json_carries_awkward_values(self):
        pid = self.dead("awkward")
        *texts, last = self.records()
        self.assertEqual(texts[0]["args"], {"text": 'a "quote" and a \\'})
        self.assertEqual(texts[2]["message"], "text \x1b[2J\x1b[1A\a\b\x7f")
        self.assertRegex(texts[3]["message"], r"text bad .+ bytes")
        self.assertEqual(texts[5]["message"], "text café")
        expected = {"nan": "NaN", "infinity": "Infinity", "large": str(2**64 - 1), "small": str(-(2**63))}
        self.assertEqual(last["args"], expected)
        self.assertEqual((last["seq"], last["pid"], last["level"], last["function"]), (6, pid, "info", "awkward"))
        self.assertRegex(last["time"], r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z$")
        self.assertEqual(self.report()["processes"][0]["rings"][0]["last_records"][-1]["args"], expected)

    def test_no_message_moves_the_cursor_or_forges_a_line(self):
        self.dead("awkward")
        self.assertEqual(len(self.devlog("dump").splitlines()), 7)
        for command in "dump", "report", "top":
            text = self.devlog(command)
            self.assertIn("café", text)
            self.assertNotRegex(text, r"[\x00-\x09\x0b-\x1f\x7f-\x9f]|(?m:^12:00:00.000000 forged)")

    def test_the_trace_has_records_and_counters(self):
        self.dead("awkward rows=50 rows=50")
        events = parse_json(self.devlog("dump", "-o", "trace"))["traceEvents"]
        self.assertEqual(sum(event["ph"] == "i" for event in events), 7)
        counters = [list(event["args"].values()) for event in events if event["ph"] == "C"]
        self.assertEqual(counters[-1], [100])

    def test_the_trace_has_every_launch_though_the_journal_wrapped(self):
        archive = self.gpu_archive(100)
        self.devlog("save", archive, "again.dlog")
        for words, launches in (
            ([archive], range(1, 101)),
            (["again.dlog"], range(1, 101)),
            ([archive, "--launch=9"], [9]),
        ):
            events = parse_json(self.devlog("dump", "-o", "trace", *words))["traceEvents"]
            slices = [event for event in events if event["ph"] == "X"]
            self.assertEqual(sorted(event["args"]["launch"] for event in slices), list(launches))
            self.assertEqual({(event["name"], event["dur"]) for event in slices}, {("scatter(int*, int)", 1000)})


class Output(Case):
    def test_a_closed_pipe_ends_it_quietly(self):
        archive = self.archive("count=100000")
        for output in "text", "json", "trace":
            dump = self.spawn(DEVLOG, "dump", "-o", output, archive)
            dump.out.expect("record 0")
            dump.stdout.close()
            self.assertEqual((dump.err.all(), dump.status()), ("", 0))

    def test_a_full_output_is_a_failure(self):
        pid = self.dead("count=1")
        for command in "dump", "report", "tail":
            with open("/dev/full", "wb") as full:
                _, err = self.finish(DEVLOG, command, pid, status=1, popen={"stdout": full})
            self.assertIn("No space left", err)

    def peak_kib(self, *words):
        """A child of this interpreter would start with the interpreter's peak, so the command is watched in /proc."""
        dump = self.spawn(DEVLOG, "dump", *words)
        self.assertTrue(dump.out.read())
        peak = 0
        while os.read(dump.out.fd, 1 << 20):
            with open(f"/proc/{dump.pid}/status") as status:
                peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status.read()))])
        self.assertEqual(dump.status(), 0)
        return peak

    def test_memory_is_flat(self):
        if b"san.so" in subprocess.check_output(["ldd", DEVLOG]) or b"san_init" in DEVLOG.read_bytes():
            self.skipTest("a sanitizer's memory would be counted")
        small, large = self.archive("count=200000", "small.dlog"), self.archive("count=2000000", "large.dlog")
        for words in [], ["-o", "trace"], ["-n", "1000000"]:
            peaks = self.peak_kib(small, *words), self.peak_kib(large, *words)
            self.assertTrue(0 < peaks[1] < min(peaks[0] + 8 * 1024, 64 * 1024), (words, peaks))


if __name__ == "__main__":
    unittest.main()
