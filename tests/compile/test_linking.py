"""A program needs only the header: its statements do nothing without the library, and log under `devlog run`."""

import json
import os
import re
import signal
from pathlib import Path

from compilers import COMMON, NVCC, SOURCES, CompilerTest, run


class WithoutTheLibrary(CompilerTest):
    def check(self, *compiler):
        # With two source files, anything that the header defines twice fails to link.
        self.succeed(*compiler, SOURCES / "unlinked.cu", SOURCES / "unlinked_part.cu", "-o", self.output)
        result = self.succeed(self.output)
        self.assertEqual((result.stdout, result.stderr), ("evaluated 0, expectation 0\n", ""))
        failed = run("sh", "-c", 'ulimit -c 0; exec "$0" fail', self.output)
        self.assertEqual(failed.returncode, -signal.SIGABRT)
        self.assertRegex(failed.stderr, r"devlog: .*unlinked\w*\.cu:\d+: \w+: DEVLOG_ASSERT\(.+\) failed")

    def test_gcc(self):
        self.check(*self.host_compiler("g++"))

    def test_clang(self):
        self.check(*self.host_compiler("clang++"), "-O2", "-DNDEBUG")

    def test_nvcc(self):
        self.check(NVCC, *COMMON)

    def test_nvcc_with_relocatable_device_code(self):
        self.check(NVCC, *COMMON, "-rdc=true")


class UnderTheCommand(CompilerTest):
    def test_host_code_logs_from_functions_that_nvcc_names_in_its_own_way(self):
        self.nvcc("function_names.cu")
        devlog = Path(os.environ["DEVLOG_BUILD"]) / "bin" / "devlog"
        result = self.succeed("env", f"DEVLOG_DIR={self.folder / 'rings'}", devlog, "run", "--", self.output)
        self.assertRegex(result.stderr, r"\A.*in a specialisation\n.*in a conversion\n\Z")

    def test_twenty_thousand_statements_all_reach_the_archive(self):
        self.succeed(*self.host_compiler("g++"), SOURCES / "many_statements.cu", "-o", self.output)
        devlog = Path(os.environ["DEVLOG_BUILD"]) / "bin" / "devlog"
        archive = self.folder / "run.dlog"
        settings = f"DEVLOG_DIR={self.folder / 'rings'}", f"DEVLOG_FILE={archive}", "DEVLOG_OUTPUT=none"
        self.succeed("env", *settings, devlog, "run", "--", self.output)
        logged = re.findall(r"statements\.cu:(\d+).* statement (\d+)", self.succeed(devlog, "dump", archive).stdout)
        self.assertTrue(logged == [(str(line), str(line)) for line in range(20000)])
        (process,) = json.loads(run(devlog, "report", "-o", "json", archive).stdout)["processes"]
        self.assertEqual([failure["count"] for failure in process["rings"][0]["failures"]], [7])
