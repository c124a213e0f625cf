"""Programs and files of a release work with this build."""

import ctypes
import platform
import subprocess
import unittest

from fixtures import BUILD, HERE, FixtureTest, json_lines


def exports(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "lib" / library], text=True)
    return {line.split()[-1] for line in listing.splitlines() if " A " not in line}


class Interface(FixtureTest):
    def test_every_released_symbol_is_exported_and_nothing_else(self):
        released = set((HERE / "symbols.txt").read_text().split())
        self.assertEqual(exports("libdevlog.so"), released)
        preloaded = exports("devlog/libdevlog-preload.so")
        self.assertLessEqual(released, preloaded)
        wrappers = {name.split("@")[0] for name in preloaded - released if not name.startswith("cu")}
        self.assertLessEqual({"dlsym", "_exit", "_Exit"}, wrappers)
        libc = ctypes.CDLL("libc.so.6")
        self.assertEqual({name for name in wrappers if not hasattr(libc, name)}, set())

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
