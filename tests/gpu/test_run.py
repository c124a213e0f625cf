"""`devlog run` on programs that don't link the library."""

import os
import shlex

from harness import COMPILE_SECONDS, PROGRAMS, RUN, GpuTest, gpu_ring, main, messages


class Unmodified(GpuTest):
    def test_the_running_kernel_is_blamed_and_not_the_synchronise(self):
        program, ring = self.post_mortem("run_long_kernels", *RUN, "gpu_unmodified", "long_kernels")
        self.assertEqual((ring["error"]["code"], ring["finished"]), (719, 0))
        self.assertGreater(self.assert_suspect(ring, "first_long()", launch=1)["running_seconds"], 0)
        self.assert_says(program.stderr, "first_long")

    def check_rounds(self, behaviour, binary, case="rounds"):
        program, ring = self.post_mortem(behaviour, *RUN, binary, case)
        self.assertEqual((ring["error"]["code"], ring["finished"]), (700, 19))
        self.assert_suspect(ring, "scatter(int const*, int, int*)", launch=20, grid=[4, 1, 1], block=[64, 1, 1])
        self.assert_says(program.stderr, r"launch 20 +scatter")
        self.assertEqual(program.stderr.count("FAILED"), 1)

    def test_the_launch_that_died_is_named_among_thirty(self):
        self.check_rounds("run_bad_address", "gpu_unmodified")

    def test_launches_after_the_fault_never_push_out_the_one_that_died(self):
        self.check_rounds("run_unchecked", "gpu_unmodified", "unchecked")

    def test_the_launch_that_died_is_named_on_a_per_thread_default_stream(self):
        self.check_rounds("run_per_thread", "gpu_unmodified_per_thread")

    def test_a_refused_launch_names_the_limit_it_broke(self):
        program, ring = self.post_mortem("run_refused_launch", *RUN, "gpu_unmodified", "refused")
        self.assertIn("launch: cudaError", program.stdout)
        (refused,) = ring["refused"]
        self.assertEqual((refused["name"], refused["block"]), ("plain()", [2000, 1, 1]))
        self.assertRegex(refused["reason"], "1,?024")
        self.assertIn(refused["reason"], program.stderr)

    def test_a_graphs_node_and_replay_are_named(self):
        program, ring = self.post_mortem("run_graph_node", *RUN, "gpu_unmodified", "long_graph")
        self.assert_suspect(ring, "scatter", node=31, replay=700)
        self.assert_says(program.stderr, "node 31", "replay 700")

    def test_every_kind_of_launch_is_journalled(self):
        self.execute(*RUN, "gpu_unmodified", "every_kind", DEVLOG_FILE=self.archive)
        ring = gpu_ring(self.process_report(self.archive))
        self.assertEqual((ring["launched"], ring["finished"]), (5, 5))
        trace = self.devlog("dump", "-o", "trace", self.archive)
        self.assert_says(trace, r"plain\(", r"extended\(", r"cooperative\(", r"per_thread\(", "graph")

    def test_it_says_that_no_module_had_statements_only_if_records_were_asked_for(self):
        asked = {"DEVLOG_LEVEL": "debug"}
        self.assertEqual(self.execute(*RUN, "gpu_unmodified", "every_kind").stderr, "")
        self.assertRegex(self.execute(*RUN, "gpu_unmodified", "every_kind", **asked).stderr, "no module.*statements")
        self.assertNotIn("no module", self.execute(*RUN, "gpu_unlinked", "greeting", **asked).stderr)


class Statements(GpuTest):
    def test_a_one_file_program_needs_only_the_include_path(self):
        flags = shlex.split(self.devlog("flags", "--cflags"))
        nvcc, binary = os.environ.get("CUDACXX", "nvcc"), self.scratch / "a.out"
        self.execute(nvcc, *flags, PROGRAMS / "one_file.cu", "-o", binary, timeout=COMPILE_SECONDS)
        self.assertEqual(messages(self.stream(*RUN, binary)), ["hello from thread 0", "hello from thread 1"])

    def test_records_carry_their_node_and_replay(self):
        records = self.stream(*RUN, "gpu_unlinked", "replays")
        places = [(record["args"]["count"], record.get("replay"), record.get("node")) for record in records]
        self.assertEqual(places, [(index + 1, index // 2 + 1, index % 2 + 1) for index in range(40)])

    def test_a_program_that_starts_devlog_itself_gets_each_record_and_launch_once(self):
        records = self.stream(*RUN, "gpu_journal", "one_stream")
        launches = [record.get("launch") for record in records]
        self.assert_same_list(launches, [number for number in range(1, 1001) for _ in range(6)])

    def test_relocatable_device_code_logs(self):
        self.assertEqual(messages(self.stream(*RUN, "gpu_separate")), ["kernel 1", "function 2"])

    def test_an_nvrtc_module_logs_without_being_bound(self):
        self.assertEqual(messages(self.stream(*RUN, "gpu_nvrtc", "bound")), ["step 1", "step 2"])


if __name__ == "__main__":
    main()
