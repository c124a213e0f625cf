"""Assertions and expectations in kernels."""

from harness import EXAMPLES, GpuTest, compute_capability, line_of, main, messages

FLOOD = {"DEVLOG_ON_FULL": "overwrite", "DEVLOG_OUTPUT": "none"}


class Assertions(GpuTest):
    def test_a_million_failures_fold_into_a_few_lines(self):
        program, ring = self.post_mortem("million_failures", "bounds")
        (failure,) = ring["failures"]
        self.assertEqual((failure["expression"], failure["fatal"], failure["exact"]), ("index < size", True, False))
        self.assertEqual(failure["line"], line_of(EXAMPLES / "bounds.cu", "DEVLOG_ASSERT"))
        self.assertTrue(4 <= failure["count"] <= 2**20, failure["count"])
        warps = [(record["block"][0], record["thread"][0] // 32) for record in failure["records"]]
        self.assertEqual(len(set(warps)), len(warps))
        self.assertGreater(len(warps), 1)
        for record in failure["records"]:
            index = 2**20 + record["block"][0] * 256 + record["thread"][0]
            self.assertEqual(record["args"], {"index": index, "size": 2**20})
        for text in (program.stderr, self.devlog("report")):
            self.assert_says(text, "index < size", r"bounds\.cu:\d+", r"index=\d+ size=1048576")
            self.assertLessEqual(len([line for line in text.splitlines() if "index" in line]), 10)

    def check_release_build(self, behaviour, binary):
        program, ring = self.post_mortem(behaviour, binary, "release_build")
        self.assertIn("synchronise: cudaError", program.stdout)
        self.assertIn("error", ring)
        self.assert_suspect(ring, "solve", launch=1)
        self.assertEqual([(each["expression"], each["count"]) for each in ring["failures"]], [("pivot != 0", 1)])
        self.assertIn("pivot 0 in row 0", program.stderr)
        self.assertEqual(messages(self.dump()), [], "the kernel went no further")

    def test_an_assertion_fires_in_a_release_build(self):
        self.check_release_build("assertion", "gpu_assertions")

    def test_an_assertion_stops_a_kernel_built_for_sm_90a(self):
        if compute_capability() != (9, 0):
            self.skipTest("sm_90a needs a Hopper GPU")
        self.check_release_build("assertion_sm_90a", "gpu_assertions_90a")

    def test_an_assertion_stops_the_kernel_before_logging_has_started(self):
        self.assertIn("synchronise: cudaError", self.execute("gpu_assertions", "before_start").stdout)

    def test_failed_expectations_are_taken_and_the_context_lives_on(self):
        program = self.execute("gpu_assertions", "taken")
        first = ["value=30 of 2", "value=31 of 2", "30 passed, 2 failed"]
        third = ["value=31 of 1", "31 passed, 1 failed"]
        self.assertEqual(program.stdout.splitlines(), [*first, "32 passed, 0 failed", *third])
        self.assertEqual(self.ring_folders(), [], "with every failure taken, the exit is clean")

    def test_the_assertion_is_the_origin_and_not_the_next_launch(self):
        program, ring = self.post_mortem("assertion_then_launch", "gpu_assertions", "blamed_on_the_next")
        self.assertIn("next library: cudaError", program.stdout)
        self.assert_suspect(ring, "receive", launch=1)
        self.assert_says(self.process_report()["conclusion"], "(?i)assertion")
        self.assert_says(self.devlog("report"), "tries < patience", "timed out on peer 3")

    def check_flood(self, behaviour, fatal):
        _, ring = self.post_mortem(behaviour, "gpu_assertions", "under_a_flood", int(fatal), **FLOOD)
        (failure,) = ring["failures"]
        self.assertEqual((failure["fatal"], failure["count"], "error" in ring), (fatal, 1, fatal))
        self.assertEqual([record["args"] for record in failure["records"]], [{"round": 3}])

    def test_a_flood_never_pushes_out_an_assertion(self):
        self.check_flood("assertion_in_flood", fatal=True)

    def test_a_flood_never_pushes_out_an_expectation(self):
        self.check_flood("expectation_in_flood", fatal=False)


if __name__ == "__main__":
    main()
