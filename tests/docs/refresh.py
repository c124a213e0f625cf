"""Runs the manual's commands, and writes what they print into its pages.

Without a GPU it makes only the runs that need none. The exit status is 1 if a run differs from what its page says.
Its output is written even so, and test_pages.py then fails until the page has been mended.
"""

import argparse
import difflib
import importlib.util
import re
import subprocess
import sys
from pathlib import Path

from page_runner import run_pages
from pages import ROOT, original_of, read_pages

SOURCE_NOTE = re.compile(r"(?<=<!-- source of the output -->\n)(?:.+\n)+")


def gpu_name():
    """Names the first GPU and its driver, or gives None."""
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        answer = subprocess.run(query, capture_output=True, text=True, check=True, timeout=60).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    return answer.splitlines()[0].replace(", ", " with driver ") if answer.strip() else None


def changed_files(pages, gpu):
    """Gives the new text of each file that the runs have changed, by its path from the root."""
    for run in (run for page in pages for run in page.runs if run.copied_from):
        run.show(original_of(run, pages).last.output)
    files = {}
    for page in pages:
        text = page.render()
        if gpu:
            text = SOURCE_NOTE.sub(f"The commands of the tutorial and the task pages last ran on an {gpu}.\n", text)
        if text != page.text:
            files[page.name] = text
        files |= {str(Path(page.name).with_name(name)): picture for name, picture in page.pictures.items()}
    return files


def as_patch(files, root):
    patch = []
    for name, text in files.items():
        path = root / name
        old, old_name = (path.read_text(), f"a/{name}") if path.exists() else ("", "/dev/null")
        patch += difflib.unified_diff(old.splitlines(True), text.splitlines(True), old_name, f"b/{name}")
    return "".join(patch)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patch", type=Path, metavar="FILE", help="change no page, and write a patch for `git apply`")
    arguments = parser.parse_args()
    gpu = gpu_name()
    has_torch = importlib.util.find_spec("torch") is not None
    if gpu and not has_torch:
        parser.error("some of the pages need PyTorch, which is not installed")
    if not gpu:
        print("There is no GPU, so only the runs that need none are made.")

    pages = read_pages()
    faults = run_pages(pages, lambda run: (bool(gpu) or not run.needs_gpu) and (has_torch or not run.needs_torch))
    files = changed_files(pages, gpu)
    if arguments.patch:
        arguments.patch.write_text(as_patch(files, ROOT))
    else:
        for name, text in files.items():
            (ROOT / name).write_text(text)
    print(*faults, f"{len(files)} files have new output, and {len(faults)} runs differ from their pages.", sep="\n\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
