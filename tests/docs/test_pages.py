"""The manual's runs are true as far as a CPU can tell, and the tools that repeat and refresh them work."""

import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from page_runner import BUILD, run_pages
from pages import ROOT, Page, PageError, original_of, read_pages
from refresh import SOURCE_NOTE, as_patch, changed_files

sys.path.append(str(ROOT / "tests/bench"))
import tools


def page_with(options, keys, *commands, name="page.md"):
    lines = ["Prose.", f"<!-- run {options}", *keys, "-->", "```console", *commands, "```", "More prose."]
    return Page(name, "\n".join(lines) + "\n")


def run_all(*pages):
    return run_pages(pages, lambda _: True)


class Manual(unittest.TestCase):
    def setUp(self):
        self.pages = read_pages()
        self.runs = [(page, run) for page in self.pages for run in page.runs]

    def test_runs_that_need_no_gpu_print_what_their_pages_show(self):
        def wanted(run):
            return not run.needs_gpu and not run.needs_torch

        self.assertGreaterEqual(sum(wanted(run) for _, run in self.runs), 2)
        self.assertEqual(run_pages(self.pages, wanted), [])
        self.assertEqual(list(changed_files(self.pages, None)), [], "run tests/docs/refresh.py")

    def test_the_output_on_a_page_has_its_key_lines(self):
        for page, run in self.runs:
            with self.subTest(page=page.name, command=run.last.line):
                self.assertTrue(run.keys or run.copied_from, "a run must check something")
                if run.copied_from:
                    self.assertEqual(run.last.output, original_of(run, self.pages).last.output)
                elif run.last.output:
                    self.assertEqual(run.find_keys(run.last.output)[1], [])

    def test_the_readme_names_just_the_pages_that_lack_output(self):
        note = SOURCE_NOTE.search(self.pages[0].text)[0]
        lacking = {Path(page.name).name for page, run in self.runs if not run.last.output}
        self.assertEqual(set(re.findall(r"[\w-]+\.md", note)), lacking)

    def test_the_files_that_runs_name_exist(self):
        lines = [command.line for _, run in self.runs for command in run.commands]
        paths = re.findall(r"\b(?:examples|tests)/\S+", " ".join(lines))
        self.assertGreater(len(paths), 5)
        self.assertEqual([path for path in paths if not (ROOT / path).exists()], [])

    def test_every_command_and_option_that_a_page_gives_exists(self):
        used = {}
        for page in self.pages:
            code = re.findall(r"(?s)```(?:sh|console)\n(.*?)```|```.*?```|`([^`]+)`", page.text)
            lines = [line.partition("#")[0] for block, span in code for line in (block + span).splitlines()]
            for line in lines:
                pattern = r"(?:^\$ |^|\$\(|&& |exec |=\S+ )devlog ([a-z]+)((?: (?!-- )[^\s|)>&]+)*)"
                for command, rest in re.findall(pattern, line):
                    used.setdefault(command, set()).update(re.findall(r" (--?[a-z][a-z-]*)", rest))
        self.assertIn("--timeout", used["run"])
        for command, options in used.items():
            answer = subprocess.run([BUILD / "bin/devlog", command, "--help"], capture_output=True, text=True)
            self.assertEqual(answer.returncode, 0, command)
            self.assertLessEqual(options, set(re.findall(r"--?[a-z][a-z-]*", answer.stdout)), command)


class Runner(unittest.TestCase):
    def test_a_wildcard_stands_for_any_text_and_spacing_does_not_matter(self):
        self.assertEqual(run_all(page_with("", ["pid * (gone)"], "$ echo '  pid   12 (gone)'")), [])

    def test_a_key_must_match_a_whole_line_of_its_own(self):
        (fault,) = run_all(page_with("", ["one", "one", "tw"], "$ echo one; echo two"))
        self.assertEqual(re.findall("no line is like: (.*)", fault), ["one", "tw"])

    def test_the_status_counts_and_a_signal_is_as_a_shell_shows_it(self):
        self.assertEqual(run_all(page_with("status 134", [], "$ kill -ABRT $$")), [])
        self.assertIn("status was 3, and not 0", run_all(page_with("", [], "$ exit 3"))[0])
        self.assertIn("status was 1, and not 0", run_all(page_with("status 1", [], "$ false", "$ false"))[0])

    def test_a_pages_own_file_is_there_for_its_runs(self):
        text = "<!-- file a.txt -->\n```text\nwords\n```\n" + page_with("", ["words"], "$ cat a.txt").text
        self.assertEqual(run_all(Page("page.md", text)), [])

    def test_wrong_notation_is_refused(self):
        self.assertRaisesRegex(PageError, "page.md.*unknown option 'quick'", page_with, "quick", [], "$ true")
        self.assertRaisesRegex(PageError, "must begin with a command", page_with, "", [], "output")
        self.assertRaisesRegex(PageError, "needs a <!-- run", Page, "page.md", "```console\n$ true\n```\n")


class Refresh(unittest.TestCase):
    def test_old_output_is_replaced_shortened_and_copied(self):
        first = page_with("shortened", ["b*"], "$ echo built", "$ printf 'a\\nb1\\nb2\\n'", "stale")
        second = page_with("from page.md", [], "$ printf 'a\\nb1\\nb2\\n'", "stale", name="copy.md")
        self.assertEqual(run_all(first, second), [])
        files = changed_files([first, second], None)
        self.assertEqual(files["page.md"], first.text.replace("built\n", "built\nbuilt\n").replace("stale", "b1"))
        self.assertEqual(files["copy.md"], second.text.replace("stale", "b1"))

    def test_only_a_gpu_changes_the_note_on_where_output_is_from(self):
        page = Page("README.md", "<!-- source of the output -->\nNot yet run:\na.md.\n\nMore.\n")
        self.assertEqual(changed_files([page], None), {})
        self.assertRegex(changed_files([page], "NVIDIA X")["README.md"], r"-->\n[^\n]*NVIDIA X\.\n\nMore\.\n$")

    def test_a_picture_is_drawn_from_the_runs_trace_and_only_then_shown(self):
        def span(name, start, length, warp, block=0):
            fields = {"warp": warp, "block": [block, 0, 0]}
            return {"cat": "span", "name": name, "ts": 1_700_000_000_000_000 + start, "dur": length, "args": fields}

        events = [span("load <1>", 0, 5, 0), span("load <2>", 5, 5, 0), span("wait", 0, 10, 1), span("x", 0, 99, 0, 1)]
        runs = page_with("", [], f"$ echo '{json.dumps({'traceEvents': events})}' > t.json").text
        page = Page("docs/page.md", runs + "<!-- picture p.svg from t.json: Words -->\n")
        self.assertEqual(changed_files([page], None), {})
        self.assertEqual(run_all(page), [])
        files = changed_files([page], None)
        self.assertEqual(files["docs/page.md"], page.text + "![Words](p.svg)\n")
        slices = [each for each in ElementTree.fromstring(files["docs/p.svg"]) if each.get("height") == "20"]
        self.assertEqual(
            sorted((each.get("x"), each.get("width"), each.get("fill")) for each in slices),
            [("405.0", "335.0", "#1a73c7"), ("70.0", "335.0", "#1a73c7"), ("70.0", "670.0", "#ccc")],
        )
        self.assertIn("p.svg can't be drawn", run_all(Page("page.md", page.text.replace('"span"', '"record"')))[0])

    def test_git_applies_the_patch_for_changed_and_new_files(self):
        files = {"old.md": "one\n2\n", "new.svg": "<svg/>\n"}
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "old.md").write_text("one\ntwo\n")
            subprocess.run(["git", "apply"], input=as_patch(files, Path(folder)), text=True, cwd=folder, check=True)
            self.assertEqual({path.name: path.read_text() for path in Path(folder).iterdir()}, files)


class ComparisonOfTools(unittest.TestCase):
    def test_a_tool_gets_credit_for_just_the_facts_that_it_prints(self):
        case = next(case for case in tools.CASES if case.path.name == "unmodified.cu")
        report = "\n".join(read_pages()[0].runs[0].last.output)
        self.assertEqual(tools.facts_in(case, "devlog run", report), ["line", "launch", "free"])
        self.assertEqual(tools.facts_in(case, "devlog run", report.replace(".cu:6", ".cu:60")), ["launch", "free"])
        case = next(case for case in tools.CASES if case.path.name == "chained_sum.cu")
        self.assertEqual(tools.facts_in(case, "printf", "probe 3\nprobe 7\n"), ["2 lines, with the bad value"])
        self.assertEqual(tools.facts_in(case, "printf", "probe 3\nprobe 3\n"), ["2 lines, not the bad value"])

    def test_each_example_still_has_the_lines_that_are_looked_for(self):
        for case in (*tools.CASES, tools.HEALTHY):
            with self.subTest(case.source):
                self.assertEqual(tools.facts_in(case, "cuda-gdb", "no error"), [])
                self.assertIn("printf(", case.with_printf().splitlines()[case.line_of(case.guilty) - 1])


if __name__ == "__main__":
    unittest.main()
