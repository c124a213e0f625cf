"""`devlog report` on a GPU core dump that the user already has."""

import tarfile
import unittest
from pathlib import Path

from harness import Case

DUMPS = Path(__file__).parent.parent / "unit/inspect/dumps/dumps.tar.xz"


class CoreDumps(Case):
    def dump(self, case, size=None):
        path = self.folder / f"{case}.core"
        with tarfile.open(DUMPS) as archive:
            path.write_bytes(archive.extractfile(path.name).read()[:size])
        return path

    def test_a_fault_gives_its_line_and_thread(self):
        path = self.dump("misaligned")
        first, second, *_ = self.devlog("report", path).splitlines()
        self.assertRegex(first, "^FAILED  misaligned address on GPU 0, in the core dump ")
        self.assertRegex(second, r"^A misaligned load at faults.cu:\d+ in misaligned, by block 1 thread 77$")
        fault = self.report(path)["processes"][0]["rings"][0]["fault"]
        self.assertEqual(
            (fault["kind"], fault["block"], fault["thread"]), ("misaligned_address", [1, 0, 0], [77, 0, 0])
        )

    def test_without_allocations_an_illegal_address_gives_candidates(self):
        fault = self.report(self.dump("load"))["processes"][0]["rings"][0]["fault"]
        self.assertNotIn("thread", fault)
        self.assertEqual([one["thread"][0] for one in fault["candidates"]], list(range(64, 96)))

    def test_a_requested_dump_gives_positions(self):
        ring = self.report(self.dump("barrier"))["processes"][0]["rings"][0]
        self.assertEqual([(one["warps"], one["at_barrier"]) for one in ring["positions"]], [(1, False), (3, True)])

    def test_a_cut_dump_is_refused(self):
        self.assertIn("load.core: the GPU core dump is cut short", self.refusal("report", self.dump("load", 68000)))


if __name__ == "__main__":
    unittest.main()
