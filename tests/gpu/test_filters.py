"""The filter's keys, and `devlog set` on a running kernel."""

import time
from datetime import datetime
from itertools import product

from harness import PROGRAMS, RUN, GpuTest, line_of, main, messages, needs_module, of_kind, own_lines
from process import json_lines
from python_harness import PythonTest

BOTH_WRITERS = "gpu_filters", "gpu_filters_inline"
FIRST, SECOND = (line_of(PROGRAMS / "filters.cu", mark) for mark in ("// FIRST", "// SECOND"))
SGEMM, SOFTMAX = 1, 2
CLOCK_ERROR_SECONDS = 0.01


class Keys(GpuTest):
    def logged(self, *command, filter):
        """Runs the case `keys`, and checks that only the recorded statements evaluated their arguments."""
        records = of_kind("log", self.stream(*command, "keys", DEVLOG_FILTER=filter))
        self.assertEqual(self.processes[-1].stdout, f"evaluated {len(records)}\n")
        return records

    def launches(self, *command, filter):
        """Gives each launch and kernel that logged, from one thread and one line."""
        records = self.logged(*command, filter=f"block=0,thread=0,file=filters.cu:{FIRST},{filter}")
        return [(record["launch"], record["args"]["kernel"]) for record in records]

    def test_lanes_warps_and_lines_need_no_journal(self):
        for program, under in product(BOTH_WRITERS, [(), ("devlog", "run", "--light", "--")]):
            with self.subTest(program, under=under):
                filter = f"lane=3,warp=1-2,block=1,file=programs/filters.cu:{SECOND}"
                places = [
                    (r["line"], r["block"][0], r["thread"][0]) for r in self.logged(*under, program, filter=filter)
                ]
                self.assertEqual(sorted(places), [(SECOND, 1, 35)] * 7 + [(SECOND, 1, 67)] * 7)

    def test_a_kernel_and_a_launch_are_chosen_in_streams_and_in_graphs(self):
        for program in BOTH_WRITERS:
            with self.subTest(program):
                found = self.launches(*RUN, program, filter="kernel=*gemm*")
                self.assertEqual(found, [(1, SGEMM), (3, SGEMM), (4, SGEMM), (5, SGEMM)])
                found = self.launches(*RUN, program, filter="launch=2-4")
                self.assertEqual(found, [(2, SOFTMAX), (3, SGEMM), (4, SGEMM), (4, SOFTMAX)])

    def test_a_linked_program_knows_only_its_journalled_launches_and_says_so(self):
        self.assertEqual(self.launches("gpu_filters", filter="kernel=sgemm"), [(1, SGEMM)])
        (line,) = own_lines(self.processes[-1])
        self.assertIn("DEVLOG_LAUNCH", line)

    def test_a_module_from_nvrtc_knows_its_file_and_its_kernel(self):
        filter = "file=generated.cu:2,kernel=generated,launch=2,lane=0"
        self.assertEqual(messages(self.stream(*RUN, "gpu_nvrtc", "bound", DEVLOG_FILTER=filter)), ["step 2"])
        self.assertEqual(messages(self.stream("gpu_nvrtc", "bound", DEVLOG_FILTER="file=generated.cu:3")), [])


class RunningKernels(GpuTest):
    def set(self, program, *words):
        """Returns the time from which the change must hold, and lets the kernel run on past it."""
        command = self.execute("devlog", "set", program.pid, *words)
        returned = time.time()
        if command.stderr:
            print(command.stderr, end="")
        time.sleep(0.1)
        return returned + CLOCK_ERROR_SECONDS

    def steer(self, *command, narrower="filter=lane=1,warp=1", **variables):
        program = self.start(*command, DEVLOG_OUTPUT="json", **variables)
        program.wait_for("launched")
        time.sleep(0.1)
        on = self.set(program, "level=debug", "filter=lane=0")
        narrowed = self.set(program, narrower)
        off = self.set(program, "level=info")
        records = of_kind("log", json_lines(program.release().wait().stderr))
        times = [datetime.fromisoformat(record["time"]).timestamp() for record in records]
        self.assertTrue(records)
        self.assertGreater(records[0]["args"].popitem()[1], 0, "the kernel was running before the change")
        self.assertLess(times[0], on)
        self.assertEqual(records[0]["thread"][0] % 32, 0)
        later = {record["thread"][0] for record, at in zip(records, times, strict=True) if at > narrowed}
        self.assertEqual(later, {33})
        self.assertLess(max(times), off)

    def test_threads_that_outlive_a_change_see_it(self):
        for program in BOTH_WRITERS:
            with self.subTest(program):
                self.steer(program, "one_kernel")

    def test_the_later_blocks_of_a_grid_see_a_change(self):
        for program in BOTH_WRITERS:
            with self.subTest(program):
                self.steer(program, "many_blocks")

    def test_a_change_arrives_while_its_copy_is_held_up(self):
        """It prints that the GPU is too busy, if the copy was indeed held up."""
        for program in BOTH_WRITERS:
            with self.subTest(program):
                self.steer(program, "queued_behind", CUDA_DEVICE_MAX_CONNECTIONS=1)

    def test_under_devlog_run_a_launch_is_chosen_while_it_runs(self):
        self.steer(*RUN, "gpu_filters", "one_kernel", narrower="filter=kernel=persistent,launch=1,thread=33")

    def test_under_a_light_journal(self):
        self.steer("devlog", "run", "--light", "--", "gpu_filters", "one_kernel")


@needs_module("triton")
@needs_module("torch")
class Triton(PythonTest):
    def test_a_file_its_lines_and_a_kernel_are_chosen_in_a_live_script(self):
        line = line_of(PROGRAMS / "triton_kernels.py", "# SCALARS")
        self.python(
            f"""
            import devlog, os, subprocess, torch, triton_kernels as kernels
            devlog.start(filter="file=programs/triton_kernels.py:{line}")
            x = torch.ones(16, device="cuda")

            def logged():
                with devlog.capture() as records:
                    kernels.scalars[(1,)](x, 1)
                    kernels.elements[(1,)](x, 16, 16)
                return [record.function for record in records]

            assert logged() == ["scalars"]
            subprocess.run(["devlog", "set", str(os.getpid()), "kernel=elements"], check=True)
            assert logged() == ["elements"] * 16
            """
        )


if __name__ == "__main__":
    main()
