"""The header in other people's builds: compiled out under any standard, under clang, and with CUTLASS's types."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from compilers import COMMON, HOPPER, NVCC, SOURCES, CompilerTest, usage_by_kernel

NVCC_12 = os.environ.get("DEVLOG_NVCC_12")
CUTLASS = os.environ.get("DEVLOG_CUTLASS")
WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion"]
needs_cuda_12 = unittest.skipUnless(NVCC_12, "DEVLOG_NVCC_12 doesn't name the nvcc of a CUDA 12 toolkit")


class Disabled(CompilerTest):
    def test_under_every_standard_statements_do_only_what_a_program_relies_on(self):
        for name, standard in ("g++", 98), ("clang++", 98), ("g++", 11), ("clang++", 14), ("g++", 17), ("clang++", 20):
            with self.subTest(name, standard=standard):
                flags = [*WARNINGS, f"-std=c++{standard}", "-DDEVLOG_DISABLE", "-o", self.output]
                self.assertEqual(self.succeed(*self.host_compiler(name), *flags, SOURCES / "disabled.cu").stderr, "")
                self.succeed(self.output)

    @needs_cuda_12
    def test_for_a_gpu_that_is_too_old_to_log(self):
        for standard, architecture in ("03", 50), ("14", 52), ("17", 61):
            with self.subTest(standard=standard, architecture=architecture):
                flags = [COMMON[1], f"-std=c++{standard}", f"-arch=sm_{architecture}", "-G", "-DDEVLOG_DISABLE"]
                result = self.succeed(NVCC_12, *flags, "-c", SOURCES / "disabled.cu", "-o", self.output)
                self.assertEqual(result.stderr, "")


@needs_cuda_12
@unittest.skipUnless(shutil.which("clang++-19"), "clang++-19 is not installed")
class Clang(CompilerTest):
    """clang 19 can't read the headers of CUDA 13, so it gets those of CUDA 12."""

    def setUp(self):
        super().setUp()
        installed, toolkit = Path(NVCC_12).parents[1], self.folder / "toolkit"
        toolkit.mkdir()
        for part in installed / "bin", installed / "nvvm", next(installed.glob("targets/*/include")):
            (toolkit / part.name).symlink_to(part)
        (toolkit / "lib").mkdir()
        # clang includes this header of cuRAND in every file, and a small toolkit lacks it.
        (self.folder / "curand_mtgp32_kernel.h").touch()
        self.clang = ["clang++-19", "-x", "cuda", *COMMON, *WARNINGS, f"--cuda-path={toolkit}", "-O2"]
        self.clang += ["-idirafter", self.folder]

    def test_every_macro_and_type_compiles_with_no_warning_and_no_stack(self):
        for source, architecture in ("macros.cu", "sm_90"), ("composites.cu", "sm_90a"), ("types.cu", "sm_80"):
            with self.subTest(source):
                flags = [f"--cuda-gpu-arch={architecture}", "-Xcuda-ptxas", "-v", "-c", "-o", self.output]
                log = self.succeed(*self.clang, *flags, SOURCES / source).stderr
                self.assertNotIn("warning", log)
                self.assertEqual(set(re.findall(r"(\d+) bytes stack frame", log)), {"0"})

    def test_the_binding_has_a_name_that_the_library_looks_for_and_is_read_at_run_time(self):
        flags = ["--cuda-gpu-arch=sm_90", "--cuda-device-only", "-S", "-o", "-"]
        ptx = self.succeed(*self.clang, *flags, SOURCES / "three_arguments.cu").stdout
        self.assertRegex(ptx, r"ld\.const\.u64\s+%\w+, \[(_ZL14)?devlog_binding\]")


@unittest.skipUnless(CUTLASS, "DEVLOG_CUTLASS doesn't name CUTLASS's include folder")
class Cutlass(CompilerTest):
    def test_a_tensor_in_registers_stays_there(self):
        log = self.nvcc("cutlass_types.cu", "-cubin", HOPPER, "-Xptxas=-v", "-isystem", CUTLASS)
        self.assertEqual([usage.stack_bytes for usage in usage_by_kernel(log).values()], [0, 0], log)

    def test_what_each_type_logs_as(self):
        toolkit, libraries = Path(shutil.which(NVCC)).parents[1], Path(os.environ["DEVLOG_BUILD"]) / "lib"
        folders = [f"-isystem{each}" for each in (CUTLASS, toolkit / "include", toolkit / "include/cccl")]
        library = [f"-L{libraries}", "-ldevlog", f"-Wl,-rpath,{libraries}", "-o", self.output]
        built = self.succeed(*self.host_compiler("g++"), *WARNINGS, *folders, SOURCES / "cutlass_types.cu", *library)
        self.assertEqual(built.stderr, "")
        environment = {"DEVLOG_DIR": str(self.folder / "rings")}
        logged = subprocess.run([self.output], env=environment, capture_output=True, text=True, timeout=60, check=True)
        self.assertEqual(
            re.findall(r" host thread \d+: (.*)", logged.stderr),
            [
                "[1, -3, 1, 1, 1, 1, 1, 1] [0.5, -2.0]",
                "GemmCoord{m=1, n=2, k=3} (1, (2, _))",
                "Layout{shape=(2, 3), stride=(3, 1)}",
                "ComposedLayout{layout_a=Swizzle{bits=1, base=0, shift=1}, offset=0, "
                "layout_b=Layout{shape=4, stride=1}}",
                "(ScaledBasis{value=1, mode=(0)}, ScaledBasis{value=1, mode=(1)})",
                "[[0, 1, 2], [3, 4, 5]] [1, 4] [[0, 1, 2], [3, 4, 5]] [3, 4, 5] [[0, 2, 4], [1, 3, 5]]",
            ],
        )
