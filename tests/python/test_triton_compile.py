"""Triton statements compile to a cubin with no GPU. tests/gpu runs the same kernels."""

import unittest

from scripts import ScriptTest, needs

COMPILE = """
    import re, triton, triton.language as tl, triton_kernels as kernels, devlog.triton as dl
    from triton.backends.compiler import GPUTarget

    def build(kernel, architecture=90, debug=False, **constants):
        signature = {"pointer": "*fp32", "n": "i32", **dict.fromkeys(constants, "constexpr")}
        source = triton.compiler.ASTSource(kernel, signature, constants)
        return triton.compile(source, GPUTarget("cuda", architecture, 32), {"debug": debug}).asm
"""


@needs("triton")
class Triton(ScriptTest):
    def test_every_statement_compiles_to_a_cubin_that_can_be_bound(self):
        self.python(
            COMPILE,
            """
            for built in build(kernels.scalars, 80), build(kernels.types), build(kernels.guarded, 100):
                assert b"devlog_binding" in built["cubin"] and b"triton_kernels.py" in built["cubin"]
            assert b'at < n, "", at' in built["cubin"]
            """,
        )

    def test_only_one_copy_of_each_element_writes(self):
        self.python(
            COMPILE,
            """
            def writers(ptx):
                calls = re.findall(r"setp.ne.b32 fires.*?@fires call", ptx, re.DOTALL)
                spare = [int(re.search(r"and.b32 place, place, (\\d+)|$", call)[1] or 0) for call in calls]
                return sum(thread & mask == 0 for mask in spare for thread in range(128))

            for block in 2, 16, 1024:
                test.assertEqual(writers(build(kernels.elements, BLOCK=block)["ptx"]), block)
            test.assertEqual(writers(build(kernels.product, SIZE=64)["ptx"]), 1 + 64 * 64 + 64 + 64 + 1)
            """,
        )

    def test_redirect_changes_only_later_compilations_and_misses_the_cache(self):
        self.python(
            COMPILE,
            """
            before = build(kernels.unchanged, debug=True)["ptx"]
            assert "vprintf" in before and "devlog_binding" not in before
            dl.redirect()
            after = build(kernels.unchanged, debug=True)["ptx"]
            assert "vprintf" not in after and after.count("call devlog_assert_0") == 2 and "__assertfail" in after
            assert "devlog_assert" not in build(kernels.unchanged)["ptx"]
            """,
        )

    def test_one_text_in_two_files_gives_two_places(self):
        self.python(
            COMPILE,
            """
            import shutil
            shutil.copy(kernels.__file__, "copied.py")
            import copied
            build(kernels.scalars)
            assert b"copied.py\\0" + b'"", tl.program_id(0), n' in build(copied.scalars)["cubin"]
            """,
        )

    def test_the_filter_knows_a_file_by_the_same_key_as_in_cuda_cpp(self):
        paths = ["k.py", "./k.py", "/home/me/caf\u00e9/.//k.py", "a/../k.py", "<stdin>"]
        self.python(
            f"""
            import os, subprocess, devlog
            from devlog.triton._statement import file_key
            checks = [f'static_assert(devlog_file_key("{{path}}") == {{file_key(path)}}U);' for path in {paths!a}]
            source = "\\n".join(["#include <devlog/detail/filter_layout.h>", *checks])
            compiler = [os.environ.get("CXX", "c++"), "-std=c++17", "-fsyntax-only", f"-I{{devlog.include_dir()}}"]
            subprocess.run([*compiler, "-x", "c++", "-"], input=source.encode(), check=True)
            """
        )

    def test_misuse_is_explained(self):
        wrong = {
            'dl.log("%d %d", n)': "asks for 2 arguments",
            'dl.log("%f", n)': "`n` is the wrong kind for %f",
            'dl.log("%n", n)': "not a conversion",
            "dl.log(n)": "a format must be a string",
            'dl.log("%v", "text")': "can't be logged",
            'dl.log("x", level="loud")': "level is 'loud'",
            f'dl.log("{"%p" * 9}"{", pointer" * 9})': "16 values at most",
        }
        kernels = "".join(f"@triton.jit\ndef wrong_{at}(pointer, n):\n    {line}\n" for at, line in enumerate(wrong))
        self.python(
            COMPILE,
            kernels,
            f"""
            for at, words in enumerate({list(wrong.values())}):
                test.assertRaisesRegex(triton.CompilationError, words, build, globals()[f"wrong_{{at}}"])
            test.assertRaisesRegex(triton.CompilationError, "sm_80 or later", build, kernels.scalars, 75)
            """,
        )

    def test_an_unsupported_triton_is_named(self):
        done = self.python("import triton; triton.__version__ = '2.1.0'; import devlog.triton", status=1)
        self.assertRegex(done.stderr, r"ImportError: devlog.triton works with Triton 3.* this is Triton 2.1.0")


if __name__ == "__main__":
    unittest.main()
