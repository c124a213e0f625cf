"""Runs the compilers on the sources in this folder, and reads what ptxas says of each kernel."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from collections import namedtuple
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCES = HERE / "sources"
COMMON = ["-std=c++17", f"-I{HERE.parents[1]}"]
NVCC = os.environ.get("CUDACXX", "nvcc")
HOPPER = "-gencode=arch=compute_90a,code=sm_90a"

Usage = namedtuple("Usage", "registers stack_bytes")


def run(*command, stdin=""):
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=300, check=False)


def usage_by_kernel(log):
    found = re.findall(r"Function properties for (\S+)\s+(\d+) bytes stack frame.*\n.*Used (\d+) registers", log)
    return {name: Usage(int(registers), int(stack)) for name, stack, registers in found}


class CompilerTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.output = self.folder / "output"

    def succeed(self, *command, stdin=""):
        result = run(*command, stdin=stdin)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def nvcc(self, source, *flags):
        """Compiles into self.output, and returns all that was printed."""
        result = self.succeed(NVCC, *COMMON, *flags, SOURCES / source, "-o", self.output)
        return result.stdout + result.stderr

    def nvrtc(self, source, *flags):
        program = Path(os.environ["DEVLOG_BUILD"]) / "bin" / "compile_with_nvrtc"
        return self.succeed(program, *COMMON, *flags, stdin=(SOURCES / source).read_text())

    def host_compiler(self, name):
        if shutil.which(name) is None:
            self.skipTest(f"{name} is not installed")
        return [name, *COMMON, "-x", "c++"]
