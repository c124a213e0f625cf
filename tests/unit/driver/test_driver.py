"""A driver that fails gets one message, with cause and remedy, and host code logs on."""

import unittest

from harness import BUILD, Case


class BrokenDriver(Case):
    def check(self, pattern, age="current", fails=""):
        fake = {"LD_LIBRARY_PATH": BUILD / "tests/unit/driver" / age, "FAKE_DRIVER_FAILS": fails}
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


if __name__ == "__main__":
    unittest.main()
