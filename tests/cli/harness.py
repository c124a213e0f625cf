"""What the command's tests share: a private ring folder, real processes, and waits on their output."""

import fcntl
import json
import os
import pty
import re
import select
import signal
import struct
import subprocess
import tempfile
import termios
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["DEVLOG_BUILD"]).resolve()
DEVLOG = BUILD / "bin/devlog"
SUBJECT = BUILD / "bin/cli_subject"
UNLINKED = BUILD / "bin/cli_unlinked"
TIMEOUT_S = 120  # Only a failing test waits this long.
FOREIGN = re.compile(r"DEVLOG_|OMPI_|PMIX?_|SLURM_|TORCHELASTIC_|RANK$|NO_COLOR$")


def parse_json(text):
    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    return json.loads(text, parse_constant=refuse)


def parse_lines(text):
    return [parse_json(line) for line in text.split("\n") if line]


def numbers(records):
    return [record["args"]["n"] for record in records if record["kind"] == "log"]


def lost(records):
    return sum(record["count"] for record in records if record["kind"] == "loss")


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError("the condition never came true")
        time.sleep(0.005)
    return result


class Stream:
    """The reading end of a pipe or a terminal."""

    def __init__(self, fd):
        self.fd = fd
        self.bytes = b""
        self.passed = 0

    def read(self):
        if not select.select([self.fd], [], [], TIMEOUT_S)[0]:
            raise AssertionError(f"nothing more came after {self.bytes[-2000:]!r}")
        try:
            more = os.read(self.fd, 1 << 20)
        except OSError:  # A terminal ends with EIO.
            more = b""
        self.bytes += more
        return more

    def expect(self, text):
        """Waits for the text, after whatever was last expected."""
        deadline = time.monotonic() + TIMEOUT_S
        while (at := self.bytes.find(text.encode(), self.passed)) < 0:
            if not self.read() or time.monotonic() > deadline:
                raise AssertionError(f"{text!r} never came, after {self.bytes[-2000:]!r}")
        self.passed = at + len(text.encode())

    def all(self):
        while self.read():
            pass
        return self.bytes.decode()


class Process(subprocess.Popen):
    def __init__(self, words, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        super().__init__([str(word) for word in words], start_new_session=True, bufsize=0, **{**pipes, **options})
        self.out = self.stdout and Stream(self.stdout.fileno())
        self.err = self.stderr and Stream(self.stderr.fileno())

    def paused(self):
        self.out.expect("paused\n")
        return self

    def resume(self):
        self.stdin.write(b"\n")
        return self

    def status(self):
        return self.wait(TIMEOUT_S)

    def dispose(self):
        if self.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
        self.__exit__(None, None, None)


class Terminal(Stream):
    def __init__(self, rows=24, columns=80):
        master, self.slave = pty.openpty()
        super().__init__(master)
        self.resize(rows, columns)

    def resize(self, rows, columns):
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def modes(self):
        return termios.tcgetattr(self.fd)

    def type(self, keys):
        os.write(self.fd, keys.encode())


class Case(unittest.TestCase):
    maxDiff = 2000

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="devlog-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.rings = self.folder / "rings"

    def environment(self, settings):
        """A setting such as ring_size="64K" stands for DEVLOG_RING_SIZE. One in capitals is taken as it is."""
        variables = {name: value for name, value in os.environ.items() if not FOREIGN.match(name)}
        variables.update(CUDA_VISIBLE_DEVICES="", TERM="xterm", TZ="UTC")
        # In a sanitized build, a preloaded library comes before the sanitizer's.
        variables["ASAN_OPTIONS"] = variables.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        for name, value in {"dir": self.rings, "output": "none", **settings}.items():
            variables[name if name.isupper() else f"DEVLOG_{name.upper()}"] = str(value)
        return variables

    def spawn(self, *words, popen=None, **settings):
        process = Process(words, env=self.environment(settings), cwd=self.folder, **(popen or {}))
        self.addCleanup(process.dispose)
        return process

    def finish(self, *words, status=0, popen=None, **settings):
        """Runs a program to its end, checks its status, and returns its stdout and stderr."""
        process = self.spawn(*words, popen=popen, **settings)
        out, err = (text.decode() if text else "" for text in process.communicate(timeout=TIMEOUT_S))
        self.assertEqual(process.returncode, status, err[-2000:])
        return out, err

    def on_terminal(self, *words, terminal=None, **settings):
        terminal = terminal or Terminal()
        self.addCleanup(os.close, terminal.fd)
        popen = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.slave)
        popen["preexec_fn"] = lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        process = self.spawn(*words, popen=popen, **settings)
        os.close(terminal.slave)
        return process, terminal

    def devlog(self, *words, **options):
        return self.finish(DEVLOG, *words, **options)[0]

    def refusal(self, *words, status=1, **settings):
        """Expects one message and no output, and returns the message."""
        out, err = self.finish(DEVLOG, *words, status=status, **settings)
        self.assertEqual(out, "")
        self.assertRegex(err, r"\Adevlog: .*\n\Z")
        return err

    def records(self, *words, **options):
        return parse_lines(self.devlog("dump", "-o", "json", *words, **options))

    def report(self, *words, **options):
        return parse_json(self.devlog("report", "-o", "json", *words, **options))

    def live(self, steps, **settings):
        """A subject that has reached its first pause."""
        return self.spawn(SUBJECT, "start", *steps.split(), **settings).paused()

    def dead(self, steps, **settings):
        """The pid of a subject that was killed after these steps."""
        process = self.spawn(SUBJECT, "start", *steps.split(), "raise=9", **settings)
        self.assertEqual(process.status(), -signal.SIGKILL)
        return process.pid

    def archive(self, steps, name="run.dlog", **settings):
        self.finish(SUBJECT, "start", *steps.split(), file=self.folder / name, **settings)
        return self.folder / name

    def gpu_archive(self, launches):
        """An archive of a made-up GPU run with this many launches, which stage.c describes."""
        ring = self.folder_of(self.dead("tile")) / "host.ring"
        self.finish(BUILD / "bin/cli_stage", ring, "gpu.dlog", launches)
        return self.folder / "gpu.dlog"

    def folder_of(self, pid):
        (folder,) = self.rings.glob(f"{pid}-*")
        return folder

    def pids(self):
        return {int(folder.name.split("-")[0]) for folder in self.rings.glob("*")}
