"""DEVLOG_WAIT, DEVLOG_MARKS=off, and a level that each thread reads once."""

from harness import PROGRAMS, GpuTest, gpu_ring, inside, line_of, main, messages


class Waits(GpuTest):
    def test_only_a_long_wait_becomes_a_mark(self):
        program = self.start("gpu_waits", "until_released")
        (process,) = self.wait_for_report(lambda processes: "flag 7" in inside(processes[0]))
        mark = inside(process)["flag 7"]
        self.assertEqual((mark["warp_indices"], mark["line"]), ([1], line_of(PROGRAMS / "waits.cu", '"flag %d"')))
        self.assertLessEqual({mark["message"] for mark in gpu_ring(process)["marks"]}, {"flag 7", "outer"})
        program.release().wait()
        self.assertIn("evaluated 16\n", program.stdout)

    def test_with_marks_off_a_wait_still_waits_and_no_mark_is_evaluated(self):
        for marks, evaluated in ("on", 2), ("off", 0):
            with self.subTest(marks):
                program = self.execute("gpu_waits", "for_a_while", DEVLOG_MARKS=marks)
                self.assertIn(f"evaluated {evaluated}\n", program.stdout)
                self.assertIn("waited 1", program.stderr)


class Levels(GpuTest):
    def test_each_replay_of_a_graph_takes_the_level_of_its_time(self):
        self.execute("gpu_waits", "levels_in_a_graph", DEVLOG_OUTPUT="none", DEVLOG_FILE=self.archive)
        self.assertEqual(messages(self.dump(self.archive)), ["fact", "detail 0", "detail 1", "fact", "fact"])


if __name__ == "__main__":
    main()
