"""compute-sanitizer finds nothing in the examples but their deliberate faults, and works under `devlog run`."""

import re

from harness import RUN, GpuTest, main, needs_program

MEMCHECK = ("compute-sanitizer", "--print-limit", 10)


@needs_program("compute-sanitizer")
class Sanitizer(GpuTest):
    def check_clean(self, *command):
        program = self.execute(*command, timeout=90)
        self.assertIn("ERROR SUMMARY: 0 errors", program.stdout)
        return program

    def bad_accesses(self, *command):
        """Runs a program that faults on purpose. Gives it, and the functions that made a bad access."""
        program = self.execute(*command, status=None, timeout=90)
        self.assertIn("ERROR SUMMARY", program.stdout)
        return program, set(re.findall(r"Invalid __.*\n=+ +at (?:void )?([\w:]+)", program.stdout))

    def test_records_and_expectations_are_clean(self):
        self.assertIn("wrote slot 3", self.check_clean(*MEMCHECK, "threadfence").stderr)

    def test_progress_is_clean(self):
        self.assertRegex(self.check_clean(*MEMCHECK, "progress_bar").stderr, r"100(\.0)?%")

    def test_refused_launches_are_clean(self):
        self.assertIn("blur", self.check_clean(*MEMCHECK, "--report-api-errors", "no", "refused_launch").stderr)

    def test_examples_that_stop_their_kernels_make_no_bad_access(self):
        words = {"counting": "count 600", "long_kernels": "steps", "bounds": "index < size", "demo": "diverged"}
        for example, word in words.items():
            program, functions = self.bad_accesses(*MEMCHECK, example)
            self.assertEqual(functions, set(), example)
            self.assertIn(word, program.stderr)

    def test_only_the_deliberate_bad_access_is_found(self):
        self.assertEqual(self.bad_accesses(*MEMCHECK, "which_kernel")[1], {"scatter"})

    def test_devlog_run_adds_no_error(self):
        self.assertIn("greeting 40", self.check_clean(*RUN, *MEMCHECK, "gpu_unlinked", "replays").stderr)

    def test_devlog_run_hides_no_error(self):
        self.assertEqual(self.bad_accesses(*RUN, *MEMCHECK, "gpu_unmodified", "rounds")[1], {"scatter"})


if __name__ == "__main__":
    main()
