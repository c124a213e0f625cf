"""Runs in_python.py in each Python that can be found: on PATH, in pyenv, or in the list DEVLOG_PYTHONS."""

import functools
import os
import subprocess
import sys
import unittest
from pathlib import Path


@functools.cache
def pythons():
    """Gives the path of an interpreter for each minor version of Python 3."""
    folders = [*os.environ.get("DEVLOG_PYTHONS", "").split(os.pathsep), *Path.home().glob(".pyenv/versions/3*/bin")]
    folders += [folder for folder in os.get_exec_path() if "shims" not in folder]
    found = {sys.version_info.minor: sys.executable}
    for folder in filter(None, folders):
        for path in Path(folder).glob("python3.*"):
            if path.suffix[1:].isdigit():
                found.setdefault(int(path.suffix[1:]), path)
    return found


class Pythons(unittest.TestCase):
    def run_in(self, python, tests):
        done = subprocess.run(
            [python, Path(__file__).with_name("in_python.py"), tests], capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_each_supported_version(self):
        for minor in range(10, 15):
            with self.subTest(minor=minor):
                if minor not in pythons():
                    self.skipTest(f"Python 3.{minor} is not installed")
                self.run_in(pythons()[minor], "Known")

    def test_an_unknown_version_gives_native_frames(self):
        unknown = [path for minor, path in pythons().items() if minor in (8, 9) or minor > 14]
        if not unknown:
            self.skipTest("every installed Python is a supported one")
        self.run_in(unknown[0], "Unknown")

    def test_pytorchs_backward_pass(self):
        for python in pythons().values():
            if any(Path(python).parents[1].glob("lib/python3*/site-packages/torch")):
                return self.run_in(python, "Autograd")
        return self.skipTest("no Python has PyTorch")


if __name__ == "__main__":
    unittest.main()
