"""DEVLOG_LAUNCH: which launch a record came from, and which launch died."""

from harness import GpuTest, main, messages, of_kind


class Journal(GpuTest):
    def test_on_one_stream_every_record_has_its_launch(self):
        records = self.stream("gpu_journal", "one_stream")
        pairs = [(record["args"]["number"], record.get("launch")) for record in of_kind("log", records)]
        self.assert_same_list(pairs, [(number, number) for number in range(1, 1001) for _ in range(6)])

    def test_on_overlapping_streams_no_record_has_a_wrong_launch(self):
        records = of_kind("log", self.stream("gpu_journal", "overlapping"))
        self.assertEqual(len(records), 666 * 6 + 333 * 2)
        known = [record for record in records if "launch" in record]
        self.assertTrue(known)
        self.assert_same_list([record["launch"] for record in known], [record["args"]["number"] for record in known])

    def test_overlapping_launches_are_both_suspects(self):
        _, ring = self.post_mortem("two_suspects", "gpu_journal", "two_suspects", 0)
        self.assertEqual(sorted(suspect["launch"] for suspect in ring["suspects"]), [1, 2])
        self.assert_says(self.devlog("report"), "bystander", "culprit")

    def test_an_assertion_settles_which_launch_died(self):
        _, ring = self.post_mortem("settled_suspect", "gpu_journal", "two_suspects", 1)
        self.assert_suspect(ring, "culprit", launch=2)

    def test_captured_launches_replay(self):
        records = self.stream("gpu_journal", "captured", 0)
        self.assertEqual(messages(records), [f"count {count}" for count in range(1, 6)])
        self.assertIn("cudaSuccess", self.processes[0].stdout)
        self.assertEqual(self.ring_folders(), [])

    def test_a_captured_launch_that_dies_is_named(self):
        _, ring = self.post_mortem("captured_launch", "gpu_journal", "captured", 3)
        self.assertEqual(ring["error"]["code"], 700)
        self.assert_suspect(ring, "fail_on_replay")
        self.assertEqual(messages(self.dump())[-1], "count 3")


if __name__ == "__main__":
    main()
