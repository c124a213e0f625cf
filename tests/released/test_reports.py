"""The reports on rings that real failures left on a GPU."""

import shutil
import struct
import unittest

from fixtures import FixtureTest

SAYS = {
    "bad_address": [
        r"^FAILED  illegal memory access \(700\) on GPU 0",
        r"Died in launch 20  scatter\(int\*, unsigned int\)  <<<1, 256>>>",
        r"Launch 19 fill\(int\*\) finished",
        "The 10 launches queued behind it never ran",
        "round 7: storing at 4294967295",
    ],
    "trap": [
        r"^FAILED  unspecified launch failure \(719\)",
        "count 600, sum of cubes 32508090000",
        "use DEVLOG_LAUNCH",
    ],
    "long_kernels": [
        r"Died in launch 1  integrate.*\n  It had been running",
        "Launch 2 smooth.* never ran",
        "300 of 500",
    ],
    "failed_expectation": [r"^FAILED  expectation `value == 100 \+ index`", "failed 3 times", "slot 1 holds 0"],
    "refused_launch": ["<<<1, 2000>>>", "2000 threads is over this GPU's limit of 1024", "a block has 65536"],
    "million_failures": [r"^FAILED  assertion `index < size`", r"at least \d{2,} times", r"index=\d+ size=1048576"],
    "assertion_then_launch": ["The assertion is the origin", "Died in launch 1  receive", "timed out on peer 3"],
    "assertion_in_flood": [r"^FAILED  assertion", r"block \d+ thread \d+"],
    "two_suspects": ["Died in one of 2 suspects", "launch 1  bystander", "launch 2  culprit"],
    "settled_suspect": ["Died in launch 2  culprit", "rules out 1 launch"],
    "captured_launch": ["Died in launch 2  fail_on_replay.* in a graph's replay"],
    "deadlock_killed": [
        "^KILLED",
        r'"wait empty, tile 6"  block 0  warp 0',
        r'"wait reduced, tile 6"  block 0  warp 3',
    ],
    "persistent_workers": ['"task 43 waits for input"  block 3', r"tasks  4 of 8 \(50%\)"],
    "run_graph_node": [r"graph 1, replay 700, node 31 of 50  scatter\("],
}


class Reports(FixtureTest):
    def test_each_failure_is_explained_on_one_screen(self):
        for name, patterns in SAYS.items():
            with self.subTest(name):
                report = self.devlog("report", name)
                self.assertLessEqual(len(report.splitlines()), 24, report)
                for pattern in patterns:
                    self.assertRegex(report, pattern)

    def test_ranks_that_agree_are_grouped(self):
        report = self.devlog("report", *sorted(path.name for path in self.folder.glob("stalled_rank_*")))
        self.assertRegex(report, r"(?s)rank 2 differs.*rank 2: .*load_batch.*ranks 0, 1, 3: .*all_reduce")

    def test_a_timeout_says_whether_the_gpu_has_a_watchdog(self):
        """Data-centre GPUs have none, so a real ring gets the error that it would have given."""
        has_watchdog_offset, error_offset = 412, 1408
        reports = []
        for has_watchdog in (0, 1):
            ring = shutil.copytree(self.folder / "long_kernels", self.folder / f"timeout_{has_watchdog}") / "gpu0.ring"
            with ring.open("r+b") as file:
                for offset, value in ((has_watchdog_offset, has_watchdog), (error_offset, 702)):
                    file.seek(offset)
                    file.write(struct.pack("<I", value))
            reports.append(self.devlog("report", ring.parent))
            self.assertRegex(reports[-1], r"(?s)^FAILED .*\(702\).*watchdog.*Died in launch 1  integrate")
        self.assertIn("This GPU has none", reports[0])
        self.assertIn("This GPU has one", reports[1])


if __name__ == "__main__":
    unittest.main()
