"""Floods of self-checking records: each arrives once and intact, or is counted as lost."""

import os
import random
import time

from harness import GpuTest, lost, main, of_kind
from process import json_lines

THREADS = 10_000  # Of the mixed kernel, each of which logs once a round.
MILLION = 1_000_000


def mixed_message(number):
    product = number * 2654435761 % 2**32
    seal = product ^ product >> 15
    rest = ("", f" {-4096 * seal} {number}.5", " " + "abcdefghijklmnopqrstuvwxyz"[seal % 27 :])[seal % 3]
    return f"{number} {seal}{rest}"


class Accounting(GpuTest):
    def check_accounts(self, program, logged):
        (accounts,) = json_lines(program.stdout)
        self.assertEqual((accounts["logged"], accounts["wrong"], accounts["repeated"]), (logged, 0, 0))
        self.assertEqual(accounts["shown"] + accounts["lost"], logged)
        self.assertGreater(accounts["shown"], 0)
        return accounts

    def check_intact(self, records):
        """Gives the numbers of the mixed kernel's records."""
        logs = of_kind("log", records)
        numbers = [record["args"]["id"] for record in logs]
        self.assert_same_list([record["message"] for record in logs], [mixed_message(each) for each in numbers])
        self.assertEqual(len(set(numbers)), len(numbers))
        return numbers

    def test_a_billion_records_from_streams_graphs_and_host_threads_all_arrive(self):
        program = self.execute("gpu_torture", "many_streams", 1000 * MILLION, DEVLOG_RING_SIZE="32M", timeout=180)
        self.assertEqual(self.check_accounts(program, 1000 * MILLION)["lost"], 0)

    def test_ten_million_records_all_pass_through_the_smallest_ring(self):
        program = self.execute("gpu_torture", "mixed", 1000, DEVLOG_RING_SIZE="64K", timeout=90)
        self.assertEqual(self.check_accounts(program, 1000 * THREADS)["lost"], 0)

    def test_a_writer_that_is_held_up_for_seconds_loses_nothing(self):
        self.assertEqual(self.check_accounts(self.execute("gpu_torture", "slow_writer", 3), 3)["lost"], 0)

    def test_a_writer_that_never_comes_in_time_is_stepped_over(self):
        self.assertEqual(self.check_accounts(self.execute("gpu_torture", "slow_writer", 14, timeout=60), 3)["lost"], 1)

    def test_overwriting_counts_every_record_that_it_loses(self):
        program = self.execute("gpu_torture", "mixed", 1000, DEVLOG_RING_SIZE="64K", DEVLOG_ON_FULL="overwrite")
        self.assertGreater(self.check_accounts(program, 1000 * THREADS)["lost"], 0)

    def test_a_blocked_output_never_stops_the_kernel(self):
        program = self.start(
            "gpu_torture", "mixed", 1000, blocked_stderr=True, DEVLOG_RING_SIZE="64K", DEVLOG_OUTPUT="json"
        )
        try:
            program.wait_for("kernels finished")
        finally:
            program.unblock_stderr()
        accounts = self.check_accounts(program.wait(), 1000 * THREADS)
        records = json_lines(program.stderr)
        self.assertEqual((len(self.check_intact(records)), lost(records)), (accounts["shown"], accounts["lost"]))
        self.assertTrue(all(loss["exact"] for loss in of_kind("loss", records)))

    def test_a_gap_is_marked_and_names_its_cure(self):
        program = self.execute(
            "gpu_torture", "mixed", 100, DEVLOG_RING_SIZE="64K", DEVLOG_ON_FULL="overwrite", DEVLOG_OUTPUT="text"
        )
        gaps = [line for line in program.stderr.splitlines() if "torture.cu" not in line]
        self.assertGreater(self.check_accounts(program, MILLION)["lost"], 0)
        self.assert_says("\n".join(gaps), r"(?i)lost.*DEVLOG_(RING_SIZE|ON_FULL)", r"\d+ records")

    def test_two_processes_share_a_gpu(self):
        programs = [self.start("gpu_torture", "mixed", 300, DEVLOG_RING_SIZE="1M") for _ in range(2)]
        for program in programs:
            self.assertEqual(self.check_accounts(program.wait(), 300 * THREADS)["lost"], 0)

    def test_a_kill_at_a_random_moment_leaves_only_intact_records(self):
        seed = int(os.environ.get("DEVLOG_TEST_SEED", random.randrange(MILLION)))
        print(f"DEVLOG_TEST_SEED={seed}")
        chance = random.Random(seed)
        for on_full in ("wait", "overwrite") * 3:
            program = self.start(
                "gpu_torture", "until_killed", DEVLOG_RING_SIZE="512K", DEVLOG_ON_FULL=on_full, DEVLOG_OUTPUT="none"
            )
            program.wait_for("flooding")
            time.sleep(chance.uniform(0, 0.2))
            records = self.dump(program.kill().pid)
            numbers = self.check_intact(records)
            self.assertTrue(numbers)
            # A launch logs a million records, so the newest one shown says roughly how many there were.
            finished = max(numbers) // MILLION
            self.assertGreaterEqual(len(numbers) + lost(records), finished * MILLION)
            self.assertLessEqual(len(numbers) + lost(records), (finished + 2) * MILLION)


if __name__ == "__main__":
    main()
