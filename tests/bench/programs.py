"""Runs the benchmark's programs under a time limit, and reads what they print."""

import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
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

    def environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        """The user's settings are left out."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("DEVLOG_")}
        inherited.pop("CUDA_LAUNCH_BLOCKING", None)
        return {**inherited, "DEVLOG_DIR": str(self.rings), **variables}

    def take_turns(self, ways: Sequence[tuple[Sequence[str], Mapping[str, str]]], rounds: int) -> list[list[float]]:
        """Starts all the commands, each with its variables. Each answers a line of input with one timing.

        They take turns, so that a machine whose speed drifts treats them alike.
        """
        timings: list[list[float]] = [[] for _ in ways]
        with ExitStack() as stack:
            errors = self.scratch / "stderr"
            pipes = {
                "stdin": subprocess.PIPE,
                "stdout": subprocess.PIPE,
                "stderr": stack.enter_context(errors.open("wb")),
            }
            processes = [
                stack.enter_context(subprocess.Popen(["timeout", "120", *command], env=self.environment(more), **pipes))
                for command, more in ways
            ]
            for _ in range(rounds + 1):
                for process, timing, (command, _) in zip(processes, timings, ways, strict=True):
                    os.write(process.stdin.fileno(), b"\n")
                    answer = process.stdout.readline()
                    if not answer:
                        status, last_words = process.wait(), errors.read_text(errors="replace")[-800:]
                        raise BenchError(f"{' '.join(command)} ended with status {status}: {last_words}")
                    timing.append(float(answer))
        return [timing[1:] for timing in timings]  # In the first round the others were still starting.

    def run(self, command: Sequence[str], status: int = 0, timeout_s: float = 30, **variables: str) -> Outcome:
        """Its output goes to files, so that no reader's speed is measured."""
        environment = self.environment(variables)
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
