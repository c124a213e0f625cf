"""Programs and files of a release work with this build."""

import ctypes
import json
import platform
import shutil
import struct
import subprocess
import unittest

from fixtures import BUILD, HERE, FixtureTest, json_lines


def exports(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "lib" / library], text=True)
    return {line.split()[-1] for line in listing.splitlines() if " A " not in line and "@DEVLOG_PRIVATE" not in line}


class Interface(FixtureTest):
    def test_every_released_symbol_is_exported_and_nothing_else(self):
        released = set((HERE / "symbols.txt").read_text().split())
        self.assertEqual(exports("libdevlog.so"), released)
        preloaded = exports("devlog/libdevlog-preload.so")
        self.assertLessEqual(released, preloaded)
        wrappers = {name.split("@")[0] for name in preloaded - released if not name.startswith("cu")}
        self.assertLessEqual({"dlsym", "_exit", "_Exit"}, wrappers)
        libc = ctypes.CDLL("libc.so.6")
        self.assertEqual({name for name in wrappers if not hasattr(libc, name)}, {"__asan_default_options"})

    def assert_has_released_fields(self, records, name):
        released = json_lines((self.folder / name).read_text())
        self.assertGreater(len(released), 5)
        self.assertEqual(len(records), len(released))
        for record, old in zip(records, released, strict=True):
            self.assertEqual({field: record.get(field) for field in old}, old)

    def test_a_released_ring_and_archive_give_the_same_records(self):
        for name in ("types", "graph"):
            for source in (name, f"{name}.dlog"):
                with self.subTest(source):
                    self.assert_has_released_fields(
                        json_lines(self.devlog("dump", "-o", "json", source)), f"{name}.jsonl"
                    )

    def test_a_released_ring_and_archive_give_the_same_report(self):
        self.assertEqual(self.devlog("report", "graph.dlog"), self.devlog("report", "graph"))

    def test_what_a_released_file_holds_survives_save(self):
        folders = [path.name for path in self.folder.iterdir() if (path / "host.ring").exists()]
        self.assertGreater(len(folders), 15)
        for source in (*folders, "types.dlog", "graph.dlog"):
            self.devlog("save", source, "saved.dlog")
            for words in "dump -o json", "report":
                with self.subTest(source=source, words=words):
                    self.assertEqual(self.devlog(*words.split(), "saved.dlog"), self.devlog(*words.split(), source))
            with self.subTest(source=source, words="dump -o trace"):
                self.assertEqual(self.trace_events("saved.dlog"), self.trace_events(source))

    def trace_events(self, source):
        """An archive gives its launches before its records, and a ring after, so order and track numbers differ."""
        events = json.loads(self.devlog("dump", "-o", "trace", source))["traceEvents"]
        return sorted(json.dumps(event | {"tid": 0}) for event in events)

    def test_launches_that_a_released_ring_has_dropped_are_counted(self):
        """The ring's 30 launches are renumbered as if 8,192 had come before them."""
        journal_offset_at, launch_count_at, dropped = 152, 1472, 8192
        path = shutil.copytree(self.folder / "bad_address", self.folder / "wrapped", dirs_exist_ok=True) / "gpu0.ring"
        self.addCleanup(shutil.rmtree, path.parent)
        ring = bytearray(path.read_bytes())
        (journal_offset,) = struct.unpack_from("<Q", ring, journal_offset_at)
        for at in launch_count_at, *(journal_offset + number * 96 for number in range(1, 31)):
            struct.pack_into("<Q", ring, at, struct.unpack_from("<Q", ring, at)[0] + dropped)
        path.write_bytes(ring)
        for words in "save wrapped saved.dlog", "dump -o trace wrapped", "dump -o trace saved.dlog":
            self.assertIn("8192 of 8222 launches are missing", self.run_devlog(*words.split()).stderr)

    @unittest.skipUnless(platform.machine() == "x86_64", "the released binary is for x86-64")
    def test_a_released_binary_still_logs(self):
        environment = self.environment | {"LD_LIBRARY_PATH": str(BUILD / "lib"), "DEVLOG_OUTPUT": "json"}
        result = subprocess.run([self.folder / "program"], env=environment, capture_output=True, text=True)
        self.assertEqual(result.stdout, "callback saw 5, took 1\n")
        records = json_lines(result.stderr)
        self.assertEqual([record["kind"] for record in records], ["log", "log", "log", "progress", "failure"])
        self.assertEqual([record["message"] for record in records[:3]], ["7 -8 1.5 text", "careful", "a note"])
        self.assertEqual(records[4]["args"], {"count": 7})
        self.assertIn('inside program.cpp:15 "leaving with 7"', self.devlog("report"))


if __name__ == "__main__":
    unittest.main()
