"""The library against a fake driver: one that fails, a context that faults, and modules that load at bad moments."""

import resource
import signal
import unittest

from harness import BUILD, DEVLOG, SUBJECT, Case

FAKES = BUILD / "tests/unit/cuda"
FAULTING = {"LD_LIBRARY_PATH": FAKES / "current", "FAKE_DRIVER_FAULT": "fault"}


class BrokenDriver(Case):
    """It gets one message, with cause and remedy, and host code logs on."""

    def check(self, pattern, age="current", fails=""):
        fake = {"LD_LIBRARY_PATH": FAKES / age, "FAKE_DRIVER_FAILS": fails}
        subject = self.live("start count=1 flush pause", output="text", **fake)
        self.assertEqual([file.name for file in self.folder_of(subject.pid).iterdir()], ["host.ring"])
        message, record = subject.resume().err.all().splitlines()
        self.assertRegex(message, f"^devlog: .*{pattern}")
        self.assertRegex(record, "record 0$")
        self.assertEqual((subject.status(), self.pids()), (0, set()))

    def test_one_that_cannot_start(self):
        self.check("CUDA_ERROR_OPERATING_SYSTEM.*nvidia-smi.*Only host code", fails="cuInit")

    def test_one_that_is_too_old(self):
        self.check("has no cuFuncGetName; upgrade.*Only host code", age="old")

    def test_one_that_gives_no_context(self):
        self.check("CUDA_ERROR_OPERATING_SYSTEM.*cudaSetDevice.*Only host code", fails="cuDevicePrimaryCtxRetain")

    def test_one_that_gives_no_memory(self):
        self.check("GPU 0 .CUDA_ERROR_OPERATING_SYSTEM.*memory runs out.*won't log", fails="cuMemAlloc_v2")

    def test_one_that_pins_neither_a_file_nor_plain_memory(self):
        self.check("can't pin.*CUDA_ERROR_OPERATING_SYSTEM.*ulimit -l.*won't log", fails="cuMemHostRegister_v2")


class Fault(Case):
    def test_a_host_assertion_after_its_report_is_still_printed(self):
        subject = self.live("pause assert=11", output="text", **FAULTING)
        (self.folder / "fault").touch()
        subject.err.expect("FAILED  illegal memory access")
        self.assertIn("i=11", subject.resume().err.all())
        self.assertEqual(subject.status(), -signal.SIGABRT)

    def test_it_is_reported_under_run_when_the_gpus_ring_did_not_fit_the_folder(self):
        limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))}
        run = self.spawn(DEVLOG, "run", SUBJECT, "start", "pause", popen=limit, **FAULTING).paused()
        (self.folder / "fault").touch()
        self.assertRegex(run.resume().err.all(), "(?s)gpu0.ring.*plain memory.*FAILED  illegal memory access")


class Loading(Case):
    def messages(self, case, *under, **variables):
        words = *under, BUILD / "bin/driver_loading", case, BUILD / "lib/libdriver_plugin.so"
        return self.finish(*words, LD_LIBRARY_PATH=FAKES / "current", **variables)[1].splitlines()

    def check(self, case):
        self.assertEqual(self.messages(case), [])

    def test_a_constructor_does_not_deadlock_with_a_start_that_is_inside_the_driver(self):
        start, level = self.messages("start_during_a_start")
        self.assertRegex(start, "devlog_start didn't wait.*constructor")
        self.assertIn("devlog_set_level did nothing", level)

    def test_nor_does_one_that_launches(self):
        (message,) = self.messages("launch_during_a_start", DEVLOG, "run", "--no-inspect", FAKE_DRIVER_CURRENT=1)
        self.assertIn("a launch isn't journalled", message)

    def test_a_library_may_be_unloaded_while_its_module_is_being_bound(self):
        self.check("unload_during_a_retry")

    def test_a_constructor_may_start_while_another_thread_does(self):
        self.check("two_starts")

    def test_a_module_of_many_files_is_bound_with_no_warning(self):
        self.check("many_files")

    def test_a_new_module_does_not_wait_for_anothers_binding(self):
        self.check("during_a_retry")


if __name__ == "__main__":
    unittest.main()
