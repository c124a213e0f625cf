"""Runs the commands of the manual's pages, as a reader would, and checks what they print."""

import contextlib
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import timeline
from pages import ROOT

BUILD = Path(os.environ.get("DEVLOG_BUILD", ROOT / "build")).resolve()
TIMEOUT_SECONDS = 120

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Some of the programs abort on purpose.


class Workplace:
    """A scratch folder that looks like a clone, with a ring folder of its own."""

    def __init__(self, folder, rings):
        self.folder = Path(folder)
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        (self.folder / "tests").symlink_to(ROOT / "tests")
        compiler = shutil.which(os.environ.get("CUDACXX", "nvcc"))
        tools = [BUILD / "bin", *(Path(program).parent for program in (compiler, sys.executable) if program)]
        modules = [os.environ.get("DEVLOG_SITE", BUILD / "python"), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("DEVLOG_")} | {
            "DEVLOG_DIR": rings,
            "PATH": ":".join(map(str, [*tools, os.environ["PATH"]])),
            "PYTHONPATH": ":".join(map(str, modules)),
        }

    def execute(self, line):
        """Gives the command's status as a shell shows it, and its lines of stdout and stderr together.

        Paths in those lines lose the scratch folder's name, which differs each time.
        """
        with tempfile.TemporaryFile() as output:
            shell = subprocess.Popen(
                ["bash", "-o", "pipefail", "-c", line],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                status = shell.wait(TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(shell.pid, signal.SIGKILL)
                status = shell.wait()
                output.write(f"(killed after {TIMEOUT_SECONDS} s)\n".encode())
            output.seek(0)
            text = output.read().decode(errors="replace").replace(f"{self.folder.resolve()}/", "")
        lines = [line.rstrip() for line in text.splitlines()]
        return (128 - status if status < 0 else status), lines


def make_run(run, workplace, take_gpu):
    """Stores the run's output in it, and gives a description of each way in which it differs from the page."""
    for command in run.commands:
        if run.needs_gpu and not command.line.startswith("nvcc "):
            take_gpu()
        status, lines = workplace.execute(command.line)
        wanted = run.status if command is run.last else 0
        faults = [] if status == wanted else [f"its status was {status}, and not {wanted}"]
        if command is run.last:
            faults += [f"no line is like: {key}" for key in run.find_keys(lines)[1]]
            run.show(lines)
        else:
            command.output = lines
        if faults:
            return ["\n".join([f"$ {command.line}", *faults, "It printed:", *lines[:60]])]
    return []


def draw_pictures(page, workplace):
    for name, trace in page.traces.items():
        try:
            page.pictures[name] = timeline.draw((workplace.folder / trace).read_text())
        except (OSError, ValueError, KeyError) as error:
            return [f"{name} can't be drawn from {trace}: {error!r}"]
    return []


def run_page(page, wanted, gpu_lock):
    """Pages compile side by side. From its first use of the GPU a page has it alone, since faults and timings differ
    on a GPU that is shared."""
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="devlog-page-"))
        rings = stack.enter_context(tempfile.TemporaryDirectory(prefix="devlog-page-", dir="/dev/shm"))
        workplace = Workplace(folder, rings)
        for name, text in page.files.items():
            (workplace.folder / name).write_text(text)
        held = []

        def take_gpu():
            if not held:
                held.append(stack.enter_context(gpu_lock))

        runs = [run for run in page.runs if not run.copied_from and wanted(run)]
        faults = [fault for run in runs for fault in make_run(run, workplace, take_gpu)]
        if all(map(wanted, page.runs)):
            faults += draw_pictures(page, workplace)
        return [f"{page.name}: {fault}" for fault in faults]


def run_pages(pages, wanted):
    """Makes each run for which `wanted` is true, and gives a description of each difference from the pages."""
    pages = [page for page in pages if any(map(wanted, page.runs))]
    gpu_lock = threading.Lock()
    with ThreadPoolExecutor(max(len(pages), 1)) as pool:
        return [fault for faults in pool.map(lambda page: run_page(page, wanted, gpu_lock), pages) for fault in faults]
