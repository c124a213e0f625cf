"""Runs the benchmark's programs under a time limit, and reads what they print."""

import os
import re
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


class BenchError(Exception):
    """A program failed, or its output was wrong."""


@dataclass(frozen=True)
class Outcome:
    pid: int
    stdout: bytes
    stderr: bytes

    def figures(self) -> dict[str, float]:
        found = re.findall(rb"figure (\S+) (\S+)\n", self.stdout)
        return {name.decode(): float(value) for name, value in found}


@dataclass(frozen=True)
class Programs:
    build: Path
    scratch: Path  # For output and archives
    rings: Path

    def path(self, name: str) -> str:
        return str(self.build / "bin" / name)

    def run(self, command: Sequence[str], status: int = 0, timeout_s: float = 30, **variables: str) -> Outcome:
        """Its output goes to files, so that no reader's speed is measured. The user's settings are left out."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("DEVLOG_")}
        inherited.pop("CUDA_LAUNCH_BLOCKING", None)
        environment = {**inherited, "DEVLOG_DIR": str(self.rings), **variables}
        label = " ".join(Path(word).name for word in command)
        out, err = self.scratch / "stdout", self.scratch / "stderr"
        with out.open("wb") as stdout, err.open("wb") as stderr:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, env=environment, start_new_session=True
            )
        try:
            process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            raise BenchError(f"{label} took over {timeout_s:g} s") from None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        outcome = Outcome(process.pid, out.read_bytes(), err.read_bytes())
        if process.returncode != status:
            last_words = (outcome.stdout[-300:] + outcome.stderr[-500:]).decode(errors="replace").strip()
            raise BenchError(f"{label} ended with status {process.returncode}: {last_words}")
        return outcome

    def figures(self, name: str, *arguments: str) -> dict[str, float]:
        return self.run([self.path(name), *arguments]).figures()
