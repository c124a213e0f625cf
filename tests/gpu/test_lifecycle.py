"""Starting, stopping and binding, in programs of every build."""

import signal

from harness import BUILD, GpuTest, lost, main, messages, own_lines


class Lifecycle(GpuTest):
    def test_a_program_that_never_starts_gets_a_hint(self):
        program = self.execute("gpu_lifecycle", "never_started")
        self.assertRegex(program.stderr, r"\Adevlog: .*devlog_start.*\n\Z")

    def test_logging_starts_again_after_a_stop_with_any_ring_size(self):
        records = self.stream("gpu_lifecycle", "restart")
        expected = [text for step in (1, 3, 4, 5) for text in [f"step {step}"] * 64 * 256 + ["step 0"]]
        self.assert_same_list(messages(records), expected)
        self.assertEqual(lost(records), 0)

    def test_logging_starts_again_after_a_device_reset(self):
        self.assertEqual(messages(self.stream("gpu_lifecycle", "reset")), ["step 1", "step 2", "step 3"])
        self.assertEqual(self.ring_folders(), [], "a reset is no failure")

    def test_a_forked_child_neither_removes_the_rings_nor_keeps_them_alive(self):
        program = self.start("gpu_lifecycle", "forks").wait(-signal.SIGKILL)
        self.assertEqual([program.stderr.count(f"step {step}") for step in (1, 2)], [1, 1])
        self.wait_for_report(lambda processes: processes[0]["state"] == "killed")
        self.assertEqual(messages(self.dump()), ["step 1", "step 2"])

    def test_starting_during_a_capture_leaves_it_whole(self):
        self.assertEqual(messages(self.stream("gpu_lifecycle", "start_in_capture")), ["step 1", "step 2"])

    def test_the_programs_pending_error_is_left_alone(self):
        before, after = self.execute("gpu_lifecycle", "pending_error").stdout.split()
        self.assertRegex(before, "^cudaError")
        self.assertEqual(after, before)

    def test_a_kill_leaves_another_process_on_the_gpu_logging(self):
        programs = [self.start("gpu_logging", "held", number) for number in range(2)]
        for number, program in enumerate(programs):
            program.wait_for(f"holding {number}")
        programs[0].kill()
        self.assertIn("released 1", programs[1].release().wait().stderr)
        self.assertEqual(messages(self.dump(programs[0].pid)), ["holding 0"])


class Binding(GpuTest):
    def test_two_shared_libraries_log_into_the_applications_logger(self):
        program = self.execute("gpu_application")
        at_info = ["[20] alpha step 0", "[20] beta step 0"]
        at_debug = ["[10] alpha detail 1", "[20] alpha step 1", "[10] beta detail 1", "[20] beta step 1"]
        self.assertEqual(program.stdout.splitlines(), at_info + at_debug)
        self.assertEqual(program.stderr, "")

    def test_plugins_log_when_loaded_privately_unloaded_and_loaded_again(self):
        records = self.stream("gpu_loader", BUILD / "lib/libgpu_alpha.so", BUILD / "lib/libgpu_beta.so")
        self.assertEqual(messages(records), ["beta step 1", "alpha step 1", "beta step 2", "alpha step 2"])

    def test_relocatable_device_code_logs_from_both_files(self):
        self.assertEqual(messages(self.stream("gpu_separate")), ["kernel 1", "function 2"])

    def test_an_nvrtc_module_logs_once_it_is_bound(self):
        records = self.stream("gpu_nvrtc", "bound")
        self.assertEqual([(record["message"], record["file"]) for record in records], [("step 2", "generated.cu")])

    def test_a_module_with_a_newer_layout_is_refused_by_name(self):
        (line,) = own_lines(self.execute("gpu_nvrtc", "too_new"))
        self.assert_says(line, "999", "(?i)upgrade")


if __name__ == "__main__":
    main()
