"""Inspection names the line and thread of a fault, and where a hung kernel is. It hides no fault from the program."""

import json
import signal
import sys

from harness import PROGRAMS, RUN, GpuTest, gpu_ring, line_of, main, needs_module, own_lines

SOURCE = PROGRAMS / "behind.cu"
KINDS = {"bad_load": 700, "bad_store": 700, "misaligned": 716, "failed_assert": 710, "trap": 719}


def arguments(kind, place="stream", behind=""):
    return "fault", list(KINDS).index(kind), place, behind


def nothing_escapes(kind):
    return f"error {KINDS[kind]}, then {KINDS[kind]}; kernel 0, copy 0, host function 0, other stream 0\n"


class Inspected(GpuTest):
    def ring_of(self):
        return gpu_ring(self.process_report())

    def assert_names(self, ring, kind, **launch):
        self.assertEqual(ring["error"]["code"], KINDS[kind])
        self.assert_suspect(ring, "fail(", **launch)
        fault = ring["fault"]
        self.assertEqual((fault["line"], fault["launch"]), (line_of(SOURCE, f"// {kind}"), launch["launch"]))
        self.assertIn(fault.get("thread"), ([41, 0, 0], None))
        if kind != "bad_store":
            self.assertEqual((fault["block"], fault["warp"]), ([1, 0, 0], 1))

    def check(self, kind, place="stream", behind="", **launch):
        program = self.execute(*RUN, "gpu_behind", *arguments(kind, place, behind))
        self.assertEqual(program.stdout, nothing_escapes(kind))
        self.assert_names(self.ring_of(), kind, launch=2, **launch)
        self.assertEqual(program.stderr.count("FAILED"), 1)
        return program


class Kinds(Inspected):
    def check_both(self, kind):
        self.assertEqual(self.execute("gpu_behind", *arguments(kind, "stream", "ekch")).stdout, nothing_escapes(kind))
        self.check(kind, "graph", "kch", node=1)
        return self.check(kind, "stream", "ekch")

    def test_a_load_from_a_bad_address(self):
        self.check_both("bad_load")
        self.assertEqual(self.ring_of()["fault"]["thread"], [41, 0, 0])

    def test_a_store_to_a_bad_address_by_a_warp_that_then_exits(self):
        self.check_both("bad_store")

    def test_a_misaligned_address(self):
        self.check_both("misaligned")

    def test_a_failed_assert(self):
        self.assertEqual(self.check_both("failed_assert").stderr.count("Assertion `kind != failed_assert"), 1)

    def test_a_trap(self):
        self.check_both("trap")

    def test_a_trap_shows_the_barrier_that_held_the_rest_of_its_block(self):
        self.assertIn("3 other warps were held at the barrier", self.execute(*RUN, "gpu_behind", "gives_up").stderr)
        barrier = self.ring_of()["fault"]["barrier"]
        self.assertEqual((barrier["line"], barrier["warp_indices"]), (line_of(SOURCE, "// never passed"), [1, 2, 3]))


class Behind(Inspected):
    """The store's kernel counts as finished long before the dump begins, so it is the hardest to hold work for."""

    def test_a_copy_has_no_effect(self):
        self.check("bad_store", behind="c")

    def test_a_host_function_is_not_called(self):
        self.check("bad_store", behind="h")

    def test_a_kernel_behind_a_copy_to_the_gpu_has_no_effect(self):
        self.check("bad_store", behind="ik")

    def test_a_copy_in_a_graph_has_no_effect(self):
        self.check("bad_store", "graph", "c")

    def test_a_kernel_in_a_graph_has_no_effect(self):
        self.check("bad_store", "graph", "k")

    def test_a_host_function_in_a_graph_is_not_called(self):
        self.check("bad_store", "graph", "h")


class Waits(Inspected):
    def test_synchronising_the_device_or_the_stream_gives_the_error(self):
        self.check("bad_store", "stream")
        self.check("bad_store", "stream_wait")

    def test_synchronising_an_event_or_a_copy_gives_the_error(self):
        self.check("bad_store", "event_wait")
        self.check("bad_store", "copy_wait")

    def test_queries_give_the_error(self):
        self.check("bad_store", "stream_query")
        self.check("failed_assert", "event_query")

    def test_a_program_that_never_waits_gets_its_report(self):
        self.execute(*RUN, "gpu_behind", *arguments("bad_store", "no_wait"))
        self.assert_names(self.ring_of(), "bad_store", launch=2)

    def test_a_program_that_resets_and_never_waits_gets_its_report(self):
        alone = self.execute("gpu_behind", *arguments("bad_load", "reset"))
        self.assertEqual(self.execute(*RUN, "gpu_behind", *arguments("bad_load", "reset")).stdout, alone.stdout)
        self.assert_names(self.ring_of(), "bad_load", launch=2)

    def test_a_reset_after_a_fault_works_as_it_does_alone(self):
        alone = self.execute("gpu_behind", "twice", 0, status=None)
        program = self.execute(*RUN, "gpu_behind", "twice", 0, status=alone.status)
        self.assertEqual(program.stdout, alone.stdout)
        lines = [ring["fault"]["line"] for ring in self.process_report()["rings"] if "fault" in ring]
        # Some drivers give no new context after a fault.
        kinds = ["bad_load", "misaligned"][: alone.stdout.count("\n")]
        self.assertEqual(lines, [line_of(SOURCE, f"// {kind}") for kind in kinds])


class Settings(Inspected):
    def test_it_can_be_turned_off(self):
        program = self.execute("devlog", "run", "--no-inspect", "gpu_behind", *arguments("bad_load", behind="k"))
        self.assertEqual(program.stdout, nothing_escapes("bad_load"))
        self.assertNotIn("fault", self.ring_of())
        self.assert_suspect(self.ring_of(), "fail(", launch=2)

    def test_the_result_is_in_the_archive(self):
        self.execute(*RUN, "gpu_behind", *arguments("bad_load"), DEVLOG_FILE=self.archive)
        self.devlog("clean")
        self.assert_names(gpu_ring(self.process_report(self.archive)), "bad_load", launch=2)

    def test_a_linked_program_can_ask_for_it(self):
        program = self.execute("gpu_behind_linked", *arguments("bad_load", behind="ckh"))
        self.assertEqual(program.stdout, nothing_escapes("bad_load"))
        self.assert_names(self.ring_of(), "bad_load", launch=2)
        self.assertIn(f"behind.cu:{line_of(SOURCE, '// bad_load')}", program.stderr)

    def test_a_program_that_asks_too_late_is_told_and_still_gets_its_launch(self):
        program = self.execute("gpu_behind_linked", *arguments("bad_load", behind="k"), START_LATE=1)
        self.assertEqual(program.stdout, nothing_escapes("bad_load"))
        self.assertRegex(own_lines(program)[0], "won't be inspected.*start devlog first")
        self.assert_suspect(self.ring_of(), "fail(", launch=2)

    def test_the_users_own_dump_is_written_and_the_report_stays_right(self):
        flags = "skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_memory,skip_abort"
        settings = {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": 1, "CUDA_COREDUMP_GENERATION_FLAGS": flags}
        file = self.scratch / "own.%p"
        self.execute(*RUN, "gpu_behind", *arguments("bad_load", behind="kk"), CUDA_COREDUMP_FILE=file, **settings)
        self.assert_names(self.ring_of(), "bad_load", launch=2)
        (dump,) = self.scratch.glob("own.*")
        self.assertIn(f"behind.cu:{line_of(SOURCE, '// bad_load')}", self.devlog("report", dump))

    def check_light(self, kind):
        command = "devlog", "run", "--light", "gpu_behind", *arguments(kind, behind="k")
        archive = self.scratch / f"{kind}.dlog"
        program = self.execute(*command, status=None, DEVLOG_FILE=archive)
        self.assertEqual((program.status, program.stdout), (-signal.SIGABRT, ""))
        self.assert_names(self.ring_of(), kind, launch=2)
        self.assert_names(gpu_ring(self.process_report(archive)), kind, launch=2)
        self.assertIn(f"behind.cu:{line_of(SOURCE, '// ' + kind)}", program.stderr)

    def test_in_light_mode_a_fault_ends_the_process_after_its_report(self):
        self.check_light("bad_load")
        self.check_light("bad_store")

    @needs_module("triton")
    def test_a_triton_kernel_gives_its_python_line(self):
        script = PROGRAMS / "missing_mask.py"
        self.execute(*RUN, sys.executable, script, status=1, timeout=90)
        fault = self.ring_of()["fault"]
        self.assertEqual((fault["line"], fault["block"]), (line_of(script, "# no mask"), [1, 0, 0]))
        self.assertTrue(fault["file"].endswith(script.name))


class Hangs(GpuTest):
    def assert_positions(self, process):
        self.assertEqual(process["state"], "hung")
        ring = gpu_ring(process)
        self.assertNotIn("error", ring)
        self.assert_suspect(ring, "hang(", launch=1)
        self.assertEqual([position["warps"] for position in ring["positions"]], [1, 3])
        self.assertEqual(ring["positions"][1]["line"], line_of(SOURCE, "// barrier"))

    def test_inspect_asks_first_and_then_says_where_the_warps_are(self):
        program = self.start(*RUN, "gpu_behind", "hangs")
        self.wait_for_report(lambda processes: any(ring["suspects"] for ring in processes[0]["rings"]))
        self.assertIn("--yes", self.execute("devlog", "inspect", status=2).stderr)
        (process,) = json.loads(self.devlog("inspect", "--yes", "-o", "json"))["processes"]
        self.assert_positions(process)
        self.assertIn("cudaErrorLaunchFailure", program.release().wait().stdout)

    def test_a_timeout_inspects_reports_and_ends_the_command(self):
        program = self.execute("devlog", "run", "--timeout", "1s", "gpu_behind", "hangs", status=124)
        self.assertIn(f"behind.cu:{line_of(SOURCE, '// barrier')}", program.stderr)
        self.assert_positions(self.process_report())

    def test_in_light_mode_a_timeout_counts_from_the_programs_wait(self):
        self.execute("devlog", "run", "--light", "--timeout", "1s", "gpu_behind", "hangs", status=124)
        self.assert_positions(self.process_report())

    def test_a_timeout_leaves_an_idle_program_alone(self):
        program = self.start("devlog", "run", "--timeout", "200ms", "sh", "-c", "sleep 1 | gpu_unlinked greeting")
        self.assertEqual(own_lines(program.release().wait()), [])


if __name__ == "__main__":
    main()
