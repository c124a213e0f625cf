"""Marks and progress: where a kernel is, seen from its own stderr and from a second shell."""

import os
import re
import signal

from harness import EXAMPLES, GpuTest, gpu_ring, inside, line_of, main, of_kind

TASKS = {f"task {40 + block} waits for input": [[block, 0, 0]] for block in range(4)}


class Marks(GpuTest):
    def start_workers(self, **variables):
        program = self.start("gpu_journal", "workers", **variables)
        self.wait_for_report(lambda processes: inside(processes[0]).keys() == TASKS.keys())
        return program

    def test_a_deadlock_is_explained_after_sigkill(self):
        waits = ("empty", "loaded", "multiplied", "reduced")
        expected = {
            f"wait {wait}, tile 6": ([warp], line_of(EXAMPLES / "missing_arrival.cu", f'"wait {wait}'))
            for warp, wait in enumerate(waits)
        }
        program = self.start("missing_arrival", DEVLOG_RING_SIZE="64K")
        self.wait_for_report(lambda processes: inside(processes[0]).keys() == expected.keys())
        program.kill()
        self.keep("deadlock_killed")

        self.environment["CUDA_VISIBLE_DEVICES"] = ""
        process = self.process_report()
        self.assertEqual(process["state"], "killed")
        self.assertEqual(
            {text: (mark["warp_indices"], mark["line"]) for text, mark in inside(process).items()}, expected
        )
        self.assert_suspect(gpu_ring(process), "pipeline")
        self.assert_says(self.devlog("report"), *expected)

    def test_a_live_report_shows_each_workers_task_and_the_silence(self):
        program = self.start_workers(DEVLOG_RING_SIZE="64K")
        (process,) = self.wait_for_report(lambda processes: processes[0]["quiet_seconds"] >= 1)
        self.keep("persistent_workers")
        self.assertEqual(process["state"], "running")
        self.assertEqual({text: mark["blocks"] for text, mark in inside(process).items()}, TASKS)
        self.assert_suspect(gpu_ring(process), "persistent", grid=[4, 1, 1])
        self.assert_says(self.devlog("report"), *TASKS)
        program.release().wait()

    def test_a_warp_is_in_the_innermost_mark_that_some_lane_has_not_left(self):
        def settled(processes):
            marks = inside(processes[0])
            passed = [mark for mark in gpu_ring(processes[0])["marks"] if not mark["inside"]] if marks else []
            warps = {text: mark["warp_indices"] for text, mark in marks.items()}
            return warps == {"inner": [0], "outer": [1]} and [mark["warp_indices"] for mark in passed] == [[2]]

        program = self.start("gpu_journal", "nested")
        self.wait_for_report(settled)
        program.release().wait()

    def test_a_mark_shows_the_values_of_its_first_lane(self):
        program = self.start("gpu_journal", "differing")
        self.wait_for_report(lambda processes: set(inside(processes[0])) == {"short 10", "long 32 33 34"})
        program.release().wait()

    def test_a_stall_is_announced_with_where_the_warps_are(self):
        program = self.start("gpu_journal", "workers", DEVLOG_STALL="1s")
        for task in TASKS:
            program.wait_for(task)
        self.assertIn("persistent", program.release().wait().stderr)

    def test_tail_follows_a_running_kernel_and_ends_with_the_report(self):
        tail = self.start("devlog", "tail", terminal=True)
        program = self.start_workers()
        for task in range(40, 44):
            tail.wait_for(f"took task {task}")
        program.kill()
        self.assert_says(tail.wait(None).stdout, "(?i)killed", *TASKS)

    def test_top_shows_a_running_kernel(self):
        program = self.start_workers()
        top = self.start("devlog", "top", program.pid, terminal=True)
        for text in ("persistent", "tasks", r"50(\.0)?%", *TASKS):
            top.wait_for(text)
        os.kill(top.pid, signal.SIGINT)
        self.assertIn("\x1b[?1049l", top.wait(None).stdout, "it leaves the alternate screen")
        program.release().wait()


class Progress(GpuTest):
    def test_a_bar_rises_on_a_terminal_and_ends_full(self):
        program = self.execute("progress_bar", terminal=True, DEVLOG_FILE=self.archive)
        shown = [float(percent) for percent in re.findall(r"([\d.]+)%", program.stdout)]
        self.assertEqual(shown, sorted(shown))
        self.assertLess(shown[0], 100)
        self.assertEqual(shown[-1], 100)

        history = [record["args"]["done"] for record in of_kind("progress", self.dump(self.archive))]
        self.assert_same_list(history, sorted(history))
        self.assertGreater(len(history), 100)
        self.assertEqual(history[-1], 5000)

    def test_a_full_bar_starts_a_new_round(self):
        program = self.execute("gpu_journal", "rounds", DEVLOG_FILE=self.archive)
        self.assertIn("rows", program.stderr)
        self.assertNotRegex(program.stderr, "[\x1b\r]", "a pipe gets plain lines")
        history = [record["args"] for record in of_kind("progress", self.dump(self.archive))]
        rounds = sorted({step["round"] for step in history})
        self.assertEqual(
            [max(step["done"] for step in history if step["round"] == each) for each in rounds], [1000] * 3 + [500]
        )


if __name__ == "__main__":
    main()
