"""A program needs only the header: without the library it links and runs, and its statements do nothing."""

import signal

from compilers import COMMON, NVCC, SOURCES, CompilerTest, run


class WithoutTheLibrary(CompilerTest):
    def check(self, *compiler):
        # With two source files, anything that the header defines twice fails to link.
        self.succeed(*compiler, SOURCES / "unlinked.cu", SOURCES / "unlinked_part.cu", "-o", self.output)
        result = self.succeed(self.output)
        self.assertEqual((result.stdout, result.stderr), ("evaluated 0, expectation 0\n", ""))
        failed = run("sh", "-c", 'ulimit -c 0; exec "$0" fail', self.output)
        self.assertEqual(failed.returncode, -signal.SIGABRT)

    def test_gcc(self):
        self.check(*self.host_compiler("g++"))

    def test_clang(self):
        self.check(*self.host_compiler("clang++"), "-O2", "-DNDEBUG")

    def test_nvcc(self):
        self.check(NVCC, *COMMON)

    def test_nvcc_with_relocatable_device_code(self):
        self.check(NVCC, *COMMON, "-rdc=true")
