"""Unpacks format-1.tar.xz, which make_fixtures.sh made with devlog 1.0.0, and runs the command on it."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ["DEVLOG_BUILD"]).resolve()


class FixtureTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        subprocess.run(["tar", "-xf", HERE / "format-1.tar.xz", "--no-same-owner", "-C", cls.folder], check=True)
        cls.environment = {"DEVLOG_DIR": str(cls.folder / "live"), "TZ": "UTC"}

    def run_devlog(self, *arguments):
        command = [BUILD / "bin/devlog", *arguments]
        result = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def devlog(self, *arguments):
        return self.run_devlog(*arguments).stdout


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]
