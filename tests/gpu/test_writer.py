"""The writer at its edges: one lane's last words, an assertion that nothing records, and very many statements."""

from collections import Counter

from harness import PROGRAMS, GpuTest, gpu_ring, line_of, lost, main, messages, of_kind


class LastWords(GpuTest):
    def test_lanes_that_skip_a_statement_do_not_fault_ahead_of_it(self):
        for kind, count in enumerate((1, 1, 1, 16)):
            with self.subTest(kind=kind):
                program = self.execute("gpu_writer", "fault_after_last_words", kind, DEVLOG_OUTPUT="none")
                self.assertIn("cudaErrorIllegalAddress", program.stdout)
                records = self.dump(program.pid)
                self.assertEqual(sum("last words" in record["message"] for record in records), count)


class UnrecordedAssertions(GpuTest):
    def test_one_stops_its_kernel_before_the_start(self):
        self.assertIn("cudaErrorLaunchFailure", self.execute("gpu_writer", "assert_unstarted").stdout)

    def test_one_after_the_stop_is_reported_at_exit(self):
        line = line_of(PROGRAMS / "writer.cu", "DEVLOG_ASSERT(")
        program = self.execute("gpu_writer", "assert_stopped")
        self.assertIn("cudaErrorLaunchFailure", program.stdout)
        self.assert_says(program.stderr, rf"writer\.cu:{line}", "index < 4")


class ManyStatements(GpuTest):
    def test_forty_thousand_statements_all_log(self):
        count = 40000
        self.execute("gpu_writer", "many_statements", count, DEVLOG_OUTPUT="none", DEVLOG_FILE=self.archive)
        records = self.dump(self.archive)
        self.assertEqual(lost(records), 0)
        expected = {f"statement {line}": 2 * (1 + line % 2) for line in range(count)}
        self.assertTrue(Counter(messages(records)) == expected)
        # Lanes that wait for room let the others go on, so the warp may add to the bar in several parts.
        self.assertEqual(max(bar["done"] for bar in of_kind("progress", records)), 32)
        ring = gpu_ring(self.process_report(self.archive))
        self.assertEqual([failure["count"] for failure in ring["failures"]], [10])


if __name__ == "__main__":
    main()
