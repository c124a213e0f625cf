"""The commands of the tutorial and the task pages do what those pages say. tests/docs/refresh.py keeps their output."""

import sys

from harness import ROOT, GpuTest, main, needs_module

sys.path.append(str(ROOT / "tests/docs"))
from page_runner import run_pages
from pages import read_pages


class Manual(GpuTest):
    def check(self, wanted):
        pages = read_pages()
        self.assertTrue([run for page in pages for run in page.runs if wanted(run)])
        faults = run_pages(pages, wanted)
        self.assertFalse(faults, "\n\n" + "\n\n".join(faults))

    def test_the_runs_in_cuda_are_as_their_pages_say(self):
        self.check(lambda run: run.needs_gpu and not run.needs_torch)

    @needs_module("torch")
    def test_the_runs_in_pytorch_are_as_their_pages_say(self):
        self.check(lambda run: run.needs_torch)


if __name__ == "__main__":
    main()
