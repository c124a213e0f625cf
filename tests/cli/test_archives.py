"""Archives: DEVLOG_FILE and `devlog save`, whole, cut, damaged, and together with rings."""

import os
import random
import resource
import shutil
import struct
import unittest
import zlib

from harness import DEVLOG, SUBJECT, Case, lost, numbers, parse_lines, wait_until

ENTRIES_CHUNK = 3
END_CHUNK = 4


def chunks(data):
    """Each chunk's kind, start and end."""
    start = 16
    while start < len(data):
        kind, stored_bytes = struct.unpack_from("<4xI8xI", data, start)
        yield kind, start, start + 32 + stored_bytes
        start += 32 + stored_bytes


def payloads(data):
    """Each chunk's kind and payload."""
    return [(kind, zlib.decompress(data[start + 32 : end], -15)) for kind, start, end in chunks(data)]


def pack(header, parts):
    """An archive with this header, and a chunk for each kind and payload."""
    for number, (kind, payload) in enumerate(parts):
        stored = zlib.compress(payload)[2:-4]
        start = b"\xd1chk" + struct.pack("<IQIII", kind, number, len(stored), len(payload), zlib.crc32(stored))
        header += start + struct.pack("<I", zlib.crc32(start)) + stored
    return header


class Whole(Case):
    def test_it_holds_more_than_the_ring_in_a_tenth_of_the_text(self):
        archive = self.archive("count=100000", ring_size="64K")
        self.assertEqual(numbers(self.records(archive)), list(range(100000)))
        self.assertLess(archive.stat().st_size * 10, len(self.devlog("dump", archive)))
        self.assertEqual(self.pids(), set())

    def test_its_name_takes_the_pid_and_the_rank(self):
        subject = self.spawn(SUBJECT, "start", "count=1", file="%r-%p.dlog", RANK=3)
        self.assertEqual(subject.status(), 0)
        self.assertEqual(self.records(f"3-{subject.pid}.dlog")[0]["rank"], 3)

    def test_a_saved_process_reads_like_its_rings(self):
        subject = self.live("awkward rows=40 expect=12 stuck=2")
        subject.kill()
        subject.status()
        self.assertEqual(self.finish(DEVLOG, "save", subject.pid, "saved.dlog"), ("", ""))
        for words in "dump", "dump -o json", "dump -o trace", "report", "report -o json", "top", "tail":
            self.assertEqual(self.devlog(*words.split(), "saved.dlog"), self.devlog(*words.split(), subject.pid))

    def test_one_saved_from_a_live_process_stays_as_it_was(self):
        subject = self.live("count=2 stuck=1 count=2 pause")
        self.devlog("save", subject.pid, "saved.dlog")
        before = self.report("saved.dlog")
        subject.resume().paused()
        self.assertEqual(before["processes"][0]["state"], "running")
        self.assertEqual(self.report("saved.dlog"), before)
        self.assertEqual(numbers(self.records("saved.dlog")), [0, 1])
        self.assertEqual(numbers(self.records("saved.dlog", subject.pid)), [0, 1, 2, 3])

    def test_one_that_is_being_written_is_not_called_cut(self):
        self.live("count=3 flush pause", file="run.dlog")
        self.assertEqual(numbers(self.records("run.dlog")), [0, 1, 2])
        self.assertEqual(numbers(self.records("run.dlog", dir="elsewhere")), [0, 1, 2])

    def test_save_never_replaces_its_source_or_a_ring(self):
        pid = self.dead("count=3 flush", file="run.dlog")
        for source, target in ("run.dlog", "./run.dlog"), (pid, "run.dlog"), (pid, self.folder_of(pid) / "host.ring"):
            self.assertIn("another file", self.refusal("save", source, target))
        self.assertEqual(numbers(self.records(pid)), [0, 1, 2])

    def test_save_does_not_take_a_dash_for_a_files_name(self):
        self.assertIn("standard output", self.refusal("save", self.dead("count=1"), "-"))

    def test_two_archives_of_one_process_are_refused(self):
        archive = self.archive("count=1")
        self.assertEqual(numbers(self.records(archive, "run.dlog")), [0])
        self.assertIn("one process", self.refusal("dump", archive, shutil.copy(archive, self.folder / "copy.dlog")))


class Later(Case):
    """Files of a later release, which has added to the format without changing its number."""

    def test_unknown_chunks_are_skipped_and_save_keeps_them_in_order(self):
        data = self.archive("count=3").read_bytes()
        first, *middle, end = payloads(data)
        unknown = [(90, b"before any ring"), (91, b""), (92, bytes(range(256)) * 999)]
        parts = [unknown[0], first, unknown[1], *middle, unknown[2], end]
        (self.folder / "later.dlog").write_bytes(pack(data[:16], parts))
        self.assertEqual(numbers(self.records("later.dlog")), [0, 1, 2])
        self.devlog("save", "later.dlog", "saved.dlog")
        saved = payloads((self.folder / "saved.dlog").read_bytes())
        self.assertEqual([part for part in saved if part[0] >= 90], unknown)
        self.assertEqual([kind for kind, _ in saved if kind in (ENTRIES_CHUNK, 92, END_CHUNK)][-2:], [92, END_CHUNK])
        self.assertEqual(numbers(self.records("saved.dlog")), [0, 1, 2])

    def test_an_unknown_section_is_skipped_and_save_keeps_it(self):
        """The section takes the place of the last warp, and a page for the directory is put in after the header."""
        warps_offset_at, warp_slots_at, sites_offset_at, directory_at = 160, 216, 128, 8192
        pid = self.dead("count=3")
        path = self.folder_of(pid) / "host.ring"
        ring = bytearray(path.read_bytes())
        (warps_offset,) = struct.unpack_from("<Q", ring, warps_offset_at)
        (warp_slots,) = struct.unpack_from("<I", ring, warp_slots_at)
        struct.pack_into("<II", ring, warp_slots_at, warp_slots - 1, 1)
        contents = b"what a later release knows"
        offset = warps_offset + (warp_slots - 1) * 272
        ring[offset : offset + len(contents)] = contents
        entry = struct.pack("<IIQQ", 9999, 77, offset, len(contents))
        ring[directory_at:directory_at] = entry.ljust(4096, b"\0")
        for at in [*range(sites_offset_at, sites_offset_at + 48, 8), 184, 224, 240, directory_at + 8]:
            struct.pack_into("<Q", ring, at, struct.unpack_from("<Q", ring, at)[0] + 4096)
        path.write_bytes(ring)

        self.devlog("save", pid, "saved.dlog")
        self.devlog("save", "saved.dlog", "again.dlog")
        for source in pid, "saved.dlog", "again.dlog":
            self.assertEqual(numbers(self.records(source)), [0, 1, 2])
        patches = b"".join(payload for _, payload in payloads((self.folder / "again.dlog").read_bytes()))
        self.assertIn(ring[directory_at : directory_at + 32], patches)
        self.assertIn(contents, patches)


class Spoiled(Case):
    def three_chunks(self):
        data = self.archive("count=10 flush count=10 flush count=10 flush").read_bytes()
        return data, [(start, end) for kind, start, end in chunks(data) if kind == ENTRIES_CHUNK]

    def test_a_cut_gives_every_whole_chunk_and_exits_3(self):
        data, spans = self.three_chunks()
        edges = {end + step for _, _, end in chunks(data) for step in (-1, 0, 1)}
        cuts = edges | set(range(1, 20)) | set(random.Random(4).sample(range(1, len(data)), 100))
        by_whole_chunks = {}
        for cut in sorted(cut for cut in cuts if cut < len(data)):
            (self.folder / "cut.dlog").write_bytes(data[:cut])
            out, err = self.finish(DEVLOG, "dump", "-o", "json", "cut.dlog", status=3)
            self.assertRegex(err, r"\Adevlog: cut.dlog is cut short .* missing\n\Z")
            found = numbers(parse_lines(out))
            self.assertEqual(found, list(range(len(found))))
            by_whole_chunks.setdefault(sum(end <= cut for _, end in spans), set()).add(len(found))
        counts = [count for (count,) in by_whole_chunks.values()]
        self.assertEqual(counts, sorted({0, 10, 20, 30, *counts}))

    def test_every_reading_command_says_that_it_is_cut(self):
        data, _ = self.three_chunks()
        for cut in 5, 30, len(data) - 1:
            (self.folder / "cut.dlog").write_bytes(data[:cut])
            for words in "report", "report -o json", "tail", "top", "dump -o trace":
                self.assertIn("cut short", self.finish(DEVLOG, *words.split(), "cut.dlog", status=3)[1])

    def test_the_report_of_a_cut_one_claims_no_kill_and_no_exact_count(self):
        data, spans = self.three_chunks()
        (self.folder / "cut.dlog").write_bytes(data[: spans[1][1]])
        out, _ = self.finish(DEVLOG, "report", "cut.dlog", status=3)
        self.assertIn("unless the damage hides its exit", out)
        self.assertNotIn("Nothing was lost", out)

    def test_a_damaged_chunk_is_a_counted_loss(self):
        data, spans = self.three_chunks()
        spoiled = bytearray(data)
        spoiled[spans[1][1] - 3] ^= 0x40
        (self.folder / "run.dlog").write_bytes(spoiled)
        records = self.records("run.dlog", status=3)
        self.assertGreater(lost(records), 0)
        self.assertEqual(len(numbers(records)) + lost(records), 30)

    def test_damage_to_the_first_chunk_of_a_small_one_loses_no_record(self):
        self.dead("count=30 flush", file="killed.dlog")
        for path in self.archive("count=30"), self.folder / "killed.dlog":
            data = bytearray(path.read_bytes())
            _, start, end = next(chunks(data))
            data[start:end] = bytes(end - start)
            (self.folder / "spoiled.dlog").write_bytes(data)
            self.assertEqual(numbers(self.records("spoiled.dlog", status=3)), list(range(30)))

    def test_a_wrong_empty_or_newer_file_is_refused_by_name(self):
        data = self.archive("count=1").read_bytes()
        ring = (self.folder_of(self.dead("")) / "host.ring").read_bytes()
        for content, cause in [
            (b"", "empty"),
            (b"some text, and enough of it\n", "not a devlog"),
            (data[:8] + b"\x09" + data[9:], "upgrade devlog"),
            (ring[:8] + b"\x09" + ring[9:], "upgrade devlog"),
        ]:
            (self.folder / "odd.dlog").write_bytes(content)
            for command in "dump", "report", "tail", "top":
                self.assertRegex(self.refusal(command, "odd.dlog"), f"odd.dlog .*{cause}")
        os.mkfifo(self.folder / "pipe")
        self.assertIn("pipe isn't a regular file", self.refusal("dump", "pipe"))

    def test_a_full_disk_is_reported_and_the_program_and_its_log_go_on(self):
        limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3 << 20, 3 << 20))}
        _, err = self.finish(SUBJECT, "start", "crowd=250000", "tile=7", file="run.dlog", output="text", popen=limit)
        (cause,) = [line for line in err.split("\n") if line.startswith("devlog: ")]
        self.assertIn("run.dlog", cause)
        self.assertEqual(err.count(" noise "), 1000000)
        self.assertIn("tile 7\n", err[-500:])
        self.assertIn("noise", self.devlog("dump", "-n", 1, "run.dlog", status=3, dir="elsewhere"))

    def test_a_save_that_fails_says_so_and_leaves_the_old_file(self):
        pid = self.dead("count=9")
        old = self.archive("count=2", name="saved.dlog").read_bytes()
        files = set(self.folder.iterdir())
        limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))}
        for target in "saved.dlog", "new.dlog":
            self.assertIn(target, self.refusal("save", pid, target, popen=limit))
        self.assertEqual((self.folder / "saved.dlog").read_bytes(), old)
        self.assertEqual(set(self.folder.iterdir()), files)

    def test_save_refuses_a_link_and_an_archive_that_is_being_written(self):
        pid = self.dead("count=1")
        self.live("count=3 flush pause", file="live.dlog")
        (self.folder / "link.dlog").symlink_to(self.archive("count=2"))
        self.assertIn("a live process is writing it", self.refusal("save", pid, "live.dlog"))
        self.assertIn("it is a link", self.refusal("save", pid, "link.dlog"))
        self.assertEqual(numbers(self.records("live.dlog")), [0, 1, 2])
        self.assertEqual(numbers(self.records("link.dlog")), [0, 1])


class Killed(Case):
    def killed_while_archiving(self):
        subject = self.live("count=20000 flush flood", file="run.dlog", ring_size="64K")
        size = (self.folder / "run.dlog").stat().st_size
        wait_until(lambda: (self.folder / "run.dlog").stat().st_size > size + 2000)
        subject.kill()
        subject.status()
        return subject.pid

    def test_archive_and_rings_give_every_record_once(self):
        for _ in range(3):
            pid = self.killed_while_archiving()
            newest = numbers(self.records(self.folder_of(pid) / "host.ring"))[-1]
            moved = shutil.copy(self.folder / "run.dlog", self.folder / "moved.dlog")
            self.devlog("save", pid, "saved.dlog")
            for names, status in (
                ([pid], 0),
                ([moved, pid], 0),
                ([pid, moved], 0),
                (["run.dlog"], 3),
                (["saved.dlog"], 0),
            ):
                records = self.records(*names, status=status)
                self.assertEqual((numbers(records), lost(records)), (list(range(newest + 1)), 0))

    def test_a_copy_stands_alone(self):
        pid = self.dead("count=5 flush", file="run.dlog")
        data = (self.folder / "run.dlog").read_bytes()
        first = next(start for kind, start, _ in chunks(data) if kind == ENTRIES_CHUNK)
        (self.folder / "copy.dlog").write_bytes(data[:first])
        self.assertEqual(self.records("copy.dlog", status=3), [])
        self.assertEqual(numbers(self.records("copy.dlog", pid)), [0, 1, 2, 3, 4])

    def test_rings_ignore_an_archive_that_a_later_run_replaced(self):
        pid = self.dead("count=2 flush", file="run.dlog")
        self.archive("count=9")
        self.assertEqual(numbers(self.records(pid)), [0, 1])


if __name__ == "__main__":
    unittest.main()
