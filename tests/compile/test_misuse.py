"""Misuse fails to compile, with a message that says what is wrong."""

import re

from compilers import COMMON, NVCC, CompilerTest, run

WRONG_KIND = "devlog: an argument is the wrong kind for its conversion; %v takes any kind"
WRONG_COUNT = "devlog: the number of arguments differs from what the format asks for"
UNKNOWN_CONVERSION = "devlog: the format has an unknown conversion; write %% for a percent sign"
UNKNOWN_TYPE = "devlog: an argument has a type that can't be logged"
TOO_WIDE = "devlog: an argument is wider than the integer that would be logged; log its parts, or cast it"
NOT_A_LITERAL = "devlog: a format or a label must be a string literal"

MISUSES = {
    'DEVLOG("%d", 1.5F)': WRONG_KIND,
    'DEVLOG("%d", &n)': WRONG_KIND,
    'DEVLOG("%f", n)': WRONG_KIND,
    'DEVLOG("%s", &n)': WRONG_KIND,
    'DEVLOG("%p", n)': WRONG_KIND,
    'DEVLOG("%*d", 1.5, n)': WRONG_KIND,
    'DEVLOG_ASSERT(n > 0, "%s", n)': WRONG_KIND,
    'DEVLOG_MARK("%f", n)': WRONG_KIND,
    'DEVLOG_WAIT(n > 0, "%f", n)': WRONG_KIND,
    'DEVLOG("%d %d", n)': WRONG_COUNT,
    'DEVLOG("%d", n, n)': WRONG_COUNT,
    'DEVLOG("%.*f", 1.5)': WRONG_COUNT,
    'DEVLOG_EXPECT(n > 0, "%d")': WRONG_COUNT,
    'DEVLOG("%n", &n)': "devlog: %n is not allowed",
    'DEVLOG("100%")': UNKNOWN_CONVERSION,
    'DEVLOG("%y", n)': UNKNOWN_CONVERSION,
    'DEVLOG("%v", pair{})': UNKNOWN_TYPE,
    'DEVLOG("%d", halves<unsigned long long>{})': TOO_WIDE,
    'DEVLOG("%d", halves<int>{})': TOO_WIDE,
    'DEVLOG("%d", limbs{})': TOO_WIDE,
    'DEVLOG("%d", reals)': WRONG_KIND,
    'DEVLOG("%f", &reals[0])': "devlog::span(pointer, count) logs what a pointer points at",
    'DEVLOG("%v", pairs)': "specialise devlog::fields for a struct",
    'DEVLOG("%v", devlog::span(static_cast<void *>(reals), n))': "devlog: a span or a tile starts at a pointer to its",
    'DEVLOG("%v", holder{reals, n})': "devlog: a span can't be a field or an element; make it an argument of its own",
    f'DEVLOG("{"%v" * 9}"{", devlog::span(reals, n)" * 9})': "devlog: a statement's arrays are too large",
    'DEVLOG_MARK("%v", devlog::span(reals, n))': "devlog: a mark's arguments must fit in 24 bytes",
    'DEVLOG_SPAN("%v", devlog::span(reals, n))': "devlog: DEVLOG_SPAN takes no large array",
    'DEVLOG_EVERY(0.5, "step")': "devlog: DEVLOG_EVERY takes an integer first",
    "DEVLOG_EXPECT_FINITE(&reals[0])": "devlog: DEVLOG_EXPECT_FINITE takes floating-point numbers",
    'DEVLOG_EXPECT_FINITE(reals, "a message")': "devlog: DEVLOG_EXPECT_FINITE takes one argument, and no message",
    f'DEVLOG("{"%d" * 33}"{", n" * 33})': "devlog: a statement takes at most 32 arguments",
    'DEVLOG_MARK("%d %d %d %d", n, n, n, n)': "devlog: a mark takes at most three arguments",
    'DEVLOG_MARK("%v", wide{})': "devlog: a mark's arguments must fit in 24 bytes",
    'DEVLOG_PROGRESS_ADD("rows", 0.5, n)': "devlog: a bar's amount and total must be integers",
}


def program(statement, qualifier=""):
    both = "__host__ __device__" if qualifier else ""
    return f"""#include <devlog/devlog.cuh>
        struct pair {{ int first, second; }};
        template <class T> struct halves {{ T low, high; {both} operator T() const {{ return low; }} }};
        class limbs {{
            unsigned long parts[2] = {{}};
          public:
            {both} explicit operator unsigned long() const {{ return parts[0]; }}
            {both} limbs operator>>(int) const;
        }};
        struct wide {{ double x, y, z, w; }};
        struct holder {{ float *first; int n; }};
        template <> struct devlog::fields<holder> {{
            static {both} auto of(const holder &h) {{ return DEVLOG_FIELDS(devlog::span(h.first, h.n)); }}
        }};
        {qualifier} void f(int n) {{ float reals[2] = {{}}; pair pairs[2] = {{}}; {statement}; }}
    """


def failed_assertions(log):
    """Compilers also quote source lines, so only the lines that report an error count."""
    return "\n".join(re.findall(r"error: static.assert.*", log))


class Misuse(CompilerTest):
    def refused(self, result, message):
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(message, failed_assertions(result.stderr))

    def check_host(self, name, *flags):
        compiler = [*self.host_compiler(name), *flags, "-fsyntax-only", "-"]
        self.succeed(*compiler, stdin=program('DEVLOG("%d %v", n, wide{})'))
        for statement, message in MISUSES.items():
            with self.subTest(statement):
                self.refused(run(*compiler, stdin=program(statement)), message)

    def test_gcc(self):
        self.check_host("g++")

    def test_clang_with_statements_compiled_out(self):
        self.check_host("clang++", "-DDEVLOG_DISABLE")

    def test_in_a_kernel(self):
        # nvcc is slow to start, so one kernel has them all, each on its own line.
        source = self.folder / "misuse.cu"
        source.write_text(program(";\n".join(MISUSES), "__global__"))
        result = run(NVCC, *COMMON, "-ptx", source, "-o", self.output)
        for message in set(MISUSES.values()):
            with self.subTest(message):
                self.refused(result, message)

    def test_the_first_error_for_a_format_that_is_no_literal_says_what_to_write(self):
        statements = (
            "DEVLOG(__func__)",
            'DEVLOG_WARN(n ? "a" : "b")',
            "DEVLOG_ASSERT(n > 0, __func__)",
            "DEVLOG_EXPECT(n > 0, __func__, n)",
            "DEVLOG_MARK(__func__)",
            "DEVLOG_TILE(__func__, reals, 1, 2, 2)",
            "DEVLOG_PROGRESS_ADD(__func__, 1, n)",
        )
        source = self.folder / "misuse.cu"
        compilers = [[*self.host_compiler(name), "-fsyntax-only"] for name in ("g++", "clang++")]
        for index, statement in enumerate(statements):
            # nvcc is slow to start, and every macro expands to the same check.
            for compiler in compilers + [[NVCC, *COMMON, "-ptx", "-o", self.output]] * (index == 0):
                with self.subTest(statement=statement, compiler=compiler[0]):
                    source.write_text(program(statement))
                    self.assertIn(NOT_A_LITERAL, re.search(r"error: .*", run(*compiler, source).stderr)[0])

    def test_an_older_standard_is_refused_by_name(self):
        result = run(*self.host_compiler("g++"), "-std=c++14", "-E", "-", stdin=program(""))
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("devlog.cuh needs C++17: add -std=c++17", result.stderr)
