"""A child process whose output is gathered as it comes, so that a test can wait for a line."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import termios
import threading

TIMEOUT_SECONDS = 30


def trimmed(text):
    return text if len(text) <= 2400 else f"{text[:1000]}\n[... {len(text) - 2400} characters ...]\n{text[-1400:]}"


def json_lines(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


class Process:
    """Its stdin stays open until release(). On a terminal, all that it prints counts as stdout."""

    def __init__(self, command, environment, *, terminal=False, blocked_stderr=False):
        self.command = [str(word) for word in command]
        self._output = {"stdout": bytearray(), "stderr": bytearray()}
        self._changed = threading.Condition()
        self._open = set()
        if terminal:
            screen, line = pty.openpty()
            termios.tcsetwinsize(line, (50, 160))
            streams = {"stdin": line, "stdout": line, "stderr": line}
        else:
            streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._child = subprocess.Popen(self.command, env=environment, start_new_session=True, bufsize=0, **streams)
        self.pid = self._child.pid
        if terminal:
            os.close(line)
        self._gather("stdout", os.fdopen(screen, "rb", buffering=0) if terminal else self._child.stdout)
        if not terminal and not blocked_stderr:
            self.unblock_stderr()

    def _gather(self, name, stream):
        def read():
            with stream, contextlib.suppress(OSError):  # A terminal ends with EIO.
                while data := stream.read(1 << 16):
                    with self._changed:
                        self._output[name] += data
                        self._changed.notify_all()
            with self._changed:
                self._open.remove(name)
                self._changed.notify_all()

        self._open.add(name)
        threading.Thread(target=read, daemon=True).start()

    def _text(self, name):
        with self._changed:
            return self._output[name].decode(errors="replace")

    @property
    def stdout(self):
        return self._text("stdout")

    @property
    def stderr(self):
        return self._text("stderr")

    @property
    def status(self):
        """None while it runs, and negative after a signal."""
        return self._child.poll()

    def unblock_stderr(self):
        self._gather("stderr", self._child.stderr)

    def wait_for(self, pattern):
        def found():
            return re.search(pattern, self.stdout + self.stderr)

        with self._changed:
            self._changed.wait_for(lambda: found() or not self._open, TIMEOUT_SECONDS)
        if not found():
            raise AssertionError(f"{self.command} didn't print {pattern!r}")

    def release(self):
        if self._child.stdin:
            self._child.stdin.close()
        return self

    def wait(self, status=0, timeout=TIMEOUT_SECONDS):
        """Waits for its end and all its output. A status of None accepts any."""
        self._child.wait(timeout)
        with self._changed:
            self._changed.wait_for(lambda: not self._open, TIMEOUT_SECONDS)
        if status is not None and self.status != status:
            raise AssertionError(f"{self.command} ended with {self.status}, not {status}")
        return self

    def kill(self):
        self._child.kill()
        return self.wait(-signal.SIGKILL)

    def close(self):
        self.release()
        if self.status is None:
            os.killpg(self.pid, signal.SIGKILL)
            self._child.wait(TIMEOUT_SECONDS)

    def __str__(self):
        streams = "".join(f"--- {name}\n{trimmed(self._text(name))}\n" for name in self._output if self._output[name])
        return f"$ {' '.join(self.command)}  (status {self.status})\n{streams}"
