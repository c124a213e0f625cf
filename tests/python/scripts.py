"""Runs scripts that use the package, each in a process of its own, since a process has one session."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DEVLOG_BUILD", ROOT / "build")).resolve()
GPU_PROGRAMS = ROOT / "tests/gpu/programs"
PYTHON = shutil.which(os.environ.get("DEVLOG_TEST_PYTHON", "")) or sys.executable
TIMEOUT_S = 800  # Only a failing test waits this long.

PRELUDE = """\
import ctypes, math, os, sys, unittest, warnings
import devlog
test = unittest.TestCase()
"""
STATEMENTS = r"""
#include <devlog/devlog.cuh>
extern "C" void expect(int i) { DEVLOG_EXPECT(i < 10, "i=%d", i); }
extern "C" void count(int records) { for (int n = 0; n < records; ++n) DEVLOG("record %d", n); }
struct pair { float x, y; };
extern "C" void awkward(const char *text) {
    const double real = __builtin_nan("");
    const float small = -__builtin_inff();
    const unsigned long long large = ~0ULL;
    const long long n = -(1LL << 62) - 1;
    const bool flag = true;
    const pair both{1, __builtin_nanf("")};
    const int line = 7;
    DEVLOG("%f %f %u %d %v %s %v %d", real, small, large, n, flag, text, both, line);
}
struct coord { int m, n; };
template <> struct devlog::fields<coord> { static auto of(const coord &c) { return DEVLOG_FIELDS(c.m, c.n); } };
extern "C" void composites(int length) {
    static float row[20000] = {1, __builtin_nanf("")};
    const coord at{3, 4};
    const __int128_t wide = -(__int128_t{1} << 100);
    DEVLOG_SPAN("timed");
    DEVLOG("%v %v %v", devlog::span(row, length), at, wide);
}
extern "C" void mixed() { const double n = 0.5; DEVLOG("half %f", n); }
"""


@functools.cache
def has_module(name):
    code = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec('{name}'))"
    return subprocess.run([PYTHON, "-c", code], cwd="/", check=False).returncode == 0


def needs(name):
    return unittest.skipUnless(has_module(name), f"{name} is not installed for {PYTHON}")


@functools.cache
def statements():
    """Compiles host statements with only the include path. Returns their temporary folder, and the library."""
    folder = tempfile.TemporaryDirectory()
    library = f"{folder.name}/statements.so"
    command = ["c++", "-std=c++17", "-shared", "-fPIC", f"-I{ROOT}", "-x", "c++", "-", "-o", library]
    subprocess.run(command, input=STATEMENTS, text=True, check=True)
    return folder, library


def started(options=""):
    """Returns code that starts logging, and loads STATEMENTS as `code`."""
    return f"devlog.start({options})\ncode = ctypes.CDLL({statements()[1]!r})\n"


class ScriptTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="devlog-test-"))
        self.addCleanup(shutil.rmtree, self.folder)
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("DEVLOG_")}
        paths = [BUILD / "python", GPU_PROGRAMS, *filter(None, [os.environ.get("PYTHONPATH")])]
        self.environment |= {
            "DEVLOG_DIR": str(self.folder / "rings"),
            "PYTHONPATH": ":".join(map(str, paths)),
            "TRITON_CACHE_DIR": str(self.folder / "triton"),
        }

    def execute(self, *command, status=0, **variables):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            env=self.environment | variables,
            capture_output=True,
            errors="replace",
            timeout=TIMEOUT_S,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def python(self, *parts, under=(), **options):
        """Runs the parts as one script, in which `test` has unittest's assertions."""
        script = self.folder / "script.py"
        script.write_text(PRELUDE + "".join(map(textwrap.dedent, parts)))
        return self.execute(*under, PYTHON, script, **options)
