"""The base of every GPU test: a private ring folder, the programs of a build, and the devlog command."""

import ctypes
import functools
import importlib.util
import json
import os
import resource
import shutil
import sys
import tempfile
import time
import unittest
from pathlib import Path

from process import TIMEOUT_SECONDS, Process, json_lines

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
PROGRAMS = ROOT / "tests/gpu/programs"
BUILD = Path(os.environ.get("DEVLOG_BUILD", ROOT / "build")).resolve()
RUN = ("devlog", "run", "--")
NO_GPU = "there is no GPU"
COMPILE_SECONDS = 240

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Many of the programs abort on purpose.


@functools.cache
def compute_capability():
    """That of the first GPU, or None."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    major, minor = ctypes.c_int(), ctypes.c_int()
    major_attribute, minor_attribute = 75, 76
    failed = (
        driver.cuInit(0)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), major_attribute, 0)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), minor_attribute, 0)
    )
    return None if failed else (major.value, minor.value)


def needs_module(name):
    return unittest.skipUnless(importlib.util.find_spec(name), f"{name} is not installed")


def needs_program(name):
    return unittest.skipUnless(shutil.which(name), f"{name} is not on PATH")


def of_kind(kind, records):
    return [record for record in records if record["kind"] == kind]


def messages(records):
    return [record["message"] for record in of_kind("log", records)]


def lost(records):
    return sum(loss["count"] for loss in of_kind("loss", records))


def own_lines(process):
    """What devlog itself said on stderr."""
    return [line for line in process.stderr.splitlines() if line.startswith("devlog: ")]


def line_of(path, text):
    (number,) = [number for number, line in enumerate(path.read_text().splitlines(), 1) if text in line]
    return number


def gpu_ring(process):
    (ring,) = [ring for ring in process["rings"] if ring["device"] >= 0]
    return ring


def inside(process):
    """The marks that warps are inside, by message."""
    rings = process["rings"]
    return {mark["message"]: mark for ring in rings for mark in ring.get("marks", []) if mark["inside"]}


def explained(test):
    """Makes a failing test print all that its programs printed, and the report."""

    @functools.wraps(test)
    def run(self):
        try:
            test(self)
        except unittest.SkipTest:
            raise
        except Exception:
            self.devlog("report", status=None)
            print(f"==== {self.id()}", *{tuple(each.command): each for each in self.processes}.values(), sep="\n")
            raise

    return run


class GpuTest(unittest.TestCase):
    def __init_subclass__(cls):
        super().__init_subclass__()
        for name, test in list(vars(cls).items()):
            if name.startswith("test_"):
                setattr(cls, name, explained(test))

    def setUp(self):
        if not compute_capability():
            self.skipTest(NO_GPU)
        self.rings = self.new_folder("/dev/shm")
        self.scratch = self.new_folder(None)
        self.archive = self.scratch / "run.dlog"
        self.processes = []
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("DEVLOG_")}
        self.environment.update(DEVLOG_DIR=self.rings, PATH=f"{BUILD / 'bin'}:{os.environ['PATH']}", TERM="xterm")

    def new_folder(self, parent):
        folder = Path(tempfile.mkdtemp(prefix="devlog-test-", dir=parent))
        self.addCleanup(shutil.rmtree, folder, ignore_errors=True)
        return folder

    def start(self, *command, terminal=False, blocked_stderr=False, **variables):
        environment = {name: str(value) for name, value in (self.environment | variables).items()}
        process = Process(command, environment, terminal=terminal, blocked_stderr=blocked_stderr)
        self.processes.append(process)
        self.addCleanup(process.close)
        return process

    def execute(self, *command, status=0, timeout=TIMEOUT_SECONDS, **options):
        return self.start(*command, **options).release().wait(status, timeout)

    def stream(self, *command, **options):
        """Runs a program, and gives its live stream's records."""
        return json_lines(self.execute(*command, DEVLOG_OUTPUT="json", **options).stderr)

    def devlog(self, *arguments, status=0):
        return self.execute("devlog", *arguments, status=status).stdout

    def dump(self, *arguments):
        return json_lines(self.devlog("dump", "-o", "json", *arguments))

    def report(self, *sources):
        return json.loads(self.devlog("report", "-o", "json", *sources))

    def process_report(self, *source):
        (process,) = self.report(*source)["processes"]
        return process

    def wait_for_report(self, condition):
        """Gives the report's processes, once `condition` holds for that list."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            text = self.devlog("report", "-o", "json", status=None)
            processes = json.loads(text)["processes"] if text else []
            if processes and condition(processes):
                return processes
            time.sleep(0.05)
        raise AssertionError("the report never showed what the test was waiting for")

    def ring_folders(self):
        return sorted({path.parent for path in self.rings.glob("*/*.ring")})

    def keep(self, behaviour):
        """Copies the rings of a real failure to $DEVLOG_TEST_KEEP, where they can be made into a fixture."""
        if "DEVLOG_TEST_KEEP" in os.environ:
            folders = self.ring_folders()
            for number, folder in enumerate(folders):
                name = behaviour if len(folders) == 1 else f"{behaviour}_{number}"
                shutil.copytree(folder, Path(os.environ["DEVLOG_TEST_KEEP"], name), dirs_exist_ok=True)

    def post_mortem(self, behaviour, *command, **options):
        """Runs a program that fails, with a small ring. Gives the program, and the report on its GPU."""
        program = self.execute(*command, DEVLOG_RING_SIZE="64K", **options)
        self.keep(behaviour)
        return program, gpu_ring(self.process_report())

    def assert_suspect(self, ring, name, **fields):
        """The report names one launch, whose name contains `name`."""
        self.assertEqual(len(ring["suspects"]), 1, ring["suspects"])
        (suspect,) = ring["suspects"]
        self.assertIn(name, suspect["name"])
        self.assertEqual({field: suspect.get(field) for field in fields}, fields)
        return suspect

    def assert_says(self, text, *patterns):
        for pattern in patterns:
            self.assertRegex(text, pattern)

    def assert_same_list(self, actual, expected):
        """For long lists, where assertEqual takes minutes to show a difference."""
        for index, (got, wanted) in enumerate(zip(actual, expected, strict=False)):
            self.assertEqual(got, wanted, f"at index {index}")
        self.assertEqual(len(actual), len(expected))


def main():
    """Runs the calling file's tests. 77 tells CTest that all of them were skipped."""
    if not compute_capability():
        print(f"skipped: {NO_GPU}")
        sys.exit(77)
    result = unittest.main(exit=False, verbosity=2).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(77 if len(result.skipped) >= result.testsRun else 0)
