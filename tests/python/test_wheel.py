"""pip builds the wheel from a git URL, and both that and the wheel's file install and work outside the checkout."""

import os
import shutil
import sys
import unittest

from scripts import PYTHON, ROOT, STATEMENTS, ScriptTest, has_module

USE = """
import ctypes, devlog, sys
assert devlog.__file__.startswith(sys.prefix)
devlog.start(file="run.dlog")
devlog.note("epoch %d", 3)
ctypes.CDLL("./statements.so").count(1)
devlog.stop()
print([record.message for record in devlog.read("run.dlog")])
"""


class Wheel(ScriptTest):
    def setUp(self):
        super().setUp()
        del self.environment["PYTHONPATH"]

    def repository(self):
        """Commits a copy of the working tree, so that the test needs no history and sees uncommitted changes."""
        folder = self.folder / "repository"
        for name in "cmake", "devlog", "docs", "host":
            shutil.copytree(ROOT / name, folder / name)
        for name in ".gitignore", "CMakeLists.txt", "LICENSE", "README.md", "pyproject.toml":
            shutil.copy(ROOT / name, folder)
        for words in "init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -q -m test":
            self.execute("git", "-C", folder, *words.split())
        return f"git+file://{folder}@{self.execute('git', '-C', folder, 'rev-parse', 'HEAD').stdout.strip()}"

    def install(self, name, requirement):
        """Returns the bin/ of a fresh environment. The build isn't optimised, which takes a third of the time."""
        self.execute(sys.executable, "-m", "venv", "--without-pip", name)
        python = self.folder / name / "bin/python"
        pip = (
            PYTHON,
            "-m",
            "pip",
            "--python",
            python,
            "--disable-pip-version-check",
            "--cache-dir",
            self.folder / "cache",
        )
        self.execute(*pip, "install", "--no-compile", requirement, SKBUILD_CMAKE_BUILD_TYPE="None")
        return python.parent

    def assert_works(self, folder):
        flags = self.execute(folder / "devlog", "flags").stdout.split()
        include = self.execute(folder / "python", "-c", "import devlog; print(devlog.include_dir())").stdout.strip()
        self.assertEqual(flags[0], f"-I{include}")
        (self.folder / "statements.cpp").write_text(STATEMENTS)
        self.execute("c++", "-std=c++17", "-shared", "-fPIC", "statements.cpp", "-o", "statements.so", *flags)
        for under in (), (folder / "devlog", "run", "--"):
            # No toolkit is on this PATH.
            done = self.execute(*under, folder / "python", "-c", USE, PATH=str(folder))
            self.assertEqual(done.stdout, "['epoch 3', 'record 0']\n")
            self.assertRegex(done.stderr, r"^.*: epoch 3\n.*: record 0\n$")
            (self.folder / "run.dlog").unlink()

    def test_a_git_url_and_its_wheel_each_install(self):
        if "CUDACXX" in os.environ:
            self.environment["PATH"] += os.pathsep + os.path.dirname(os.environ["CUDACXX"])
        self.assert_works(self.install("from_git", self.repository()))
        (wheel,) = (self.folder / "cache").rglob("devlog_cuda-*-py3-none-*.whl")
        self.assert_works(self.install("from_wheel", wheel))
        if not has_module("auditwheel"):
            self.skipTest("both work, but auditwheel is not installed")
        audit = " ".join(self.execute(PYTHON, "-m", "auditwheel", "show", wheel).stdout.split())
        self.assertRegex(audit, r'consistent with the following platform tag: "manylinux_2_\d+')


if __name__ == "__main__":
    unittest.main()
