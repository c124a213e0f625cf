"""The header draws no warning in a user's build, whatever the compiler, the architecture and the switches."""

from compilers import NVCC, SOURCES, CompilerTest

SWITCHES = ["-DDEVLOG_DISABLE", "-DDEVLOG_MIN_LEVEL=DEVLOG_LEVEL_WARN"]
AS_PYTORCH_DOES = [
    "-D__CUDA_NO_HALF_OPERATORS__",
    "-D__CUDA_NO_HALF_CONVERSIONS__",
    "-D__CUDA_NO_HALF2_OPERATORS__",
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "--expt-relaxed-constexpr",
]
STRICT = [
    "-Wall",
    "-Wextra",
    "-Wpedantic",
    "-Wshadow",
    "-Wconversion",
    "-Wsign-conversion",
    "-Wcast-qual",
    "-Wcast-align",
    "-Wold-style-cast",
    "-Wzero-as-null-pointer-constant",
    "-Wdouble-promotion",
    "-Wnull-dereference",
    "-Wformat=2",
    "-Wundef",
]
STRICT_UNDER_NVCC = "-Xcompiler=-Wall,-Wextra,-Wshadow,-Wconversion"


class Nvcc(CompilerTest):
    def test_every_architecture(self):
        known = self.succeed(NVCC, "--list-gpu-code").stdout.split()
        for architecture in ("sm_75", "sm_80", "sm_90a", "sm_100", "sm_120"):
            with self.subTest(architecture):
                if architecture.rstrip("a") not in known:
                    self.skipTest(f"this nvcc doesn't know {architecture}")
                self.assertEqual(self.nvcc("macros.cu", "-cubin", f"-arch={architecture}"), "")

    def test_every_type(self):
        self.assertEqual(self.nvcc("types.cu", "-c", "-O2", "-DWITH_HALVES", STRICT_UNDER_NVCC), "")

    def test_arrays_and_structs(self):
        self.assertEqual(self.nvcc("composites.cu", "-c", "-O2", STRICT_UNDER_NVCC), "")

    def test_every_type_without_half_conversions(self):
        self.assertEqual(self.nvcc("types.cu", "-ptx", "-DWITH_HALVES", *AS_PYTORCH_DOES), "")

    def test_other_ways_to_build(self):
        for flag in ("-rdc=true", "-G", *SWITCHES):
            with self.subTest(flag):
                self.assertEqual(self.nvcc("macros.cu", "-c", "-arch=sm_90", STRICT_UNDER_NVCC, flag), "")


class Nvrtc(CompilerTest):
    def test_needs_no_standard_header(self):
        for source, *flags in (
            ["types.cu"],
            ["macros.cu"],
            ["composites.cu"],
            ["macros.cu", "-default-device", *SWITCHES],
        ):
            with self.subTest(source=source, flags=flags):
                self.assertEqual(self.nvrtc(source, "-arch=compute_90", *flags).stderr, "")

    def test_binding_keeps_its_name_and_is_read_at_run_time(self):
        for flags in ([], ["-rdc=true"]):
            with self.subTest(flags=flags):
                ptx = self.nvrtc("three_arguments.cu", "-arch=compute_90", *flags).stdout
                self.assertRegex(ptx, r"\.const \.align 8 \.b8 devlog_binding\[24\]")
                self.assertRegex(ptx, r"ld\.const\.[bu]64\s+%\w+, \[devlog_binding\]")


class PlainCpp(CompilerTest):
    def check(self, name):
        compiler = self.host_compiler(name)
        for source, *flags in (
            ["types.cu", "-O2"],
            ["macros.cu", "-O2"],
            ["composites.cu", "-O1"],
            ["macros.cu", "-O0", "-std=c++20", "-fno-exceptions", "-fno-rtti"],
            *(["macros.cu", "-O1", switch] for switch in SWITCHES),
        ):
            with self.subTest(source=source, flags=flags):
                result = self.succeed(*compiler, *STRICT, *flags, "-c", SOURCES / source, "-o", self.output)
                self.assertEqual(result.stderr, "")

    def test_gcc(self):
        self.check("g++")

    def test_clang(self):
        self.check("clang++")
