"""The manual stays true: its examples compile, its links lead somewhere, and what it names exists."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = {page: page.read_text() for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
COMPILERS = {
    "c": (".c", [os.environ.get("CC", "cc"), "-std=c11", "-Wall", "-Wextra", "-Werror"]),
    "cuda": (".cu", [os.environ.get("CUDACXX", "nvcc"), "-std=c++17", "-arch=sm_90", "-Werror=all-warnings"]),
}


def anchors(text):
    headings = re.findall(r"^#+ (.*)$", text, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


class Docs(unittest.TestCase):
    def test_every_example_compiles(self):
        examples = [
            (page.name, language, code)
            for page, text in PAGES.items()
            for language, code in re.findall(r"^```(c|cuda)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
        ]
        self.assertGreaterEqual(len(examples), 5)
        for page, language, code in examples:
            suffix, compiler = COMPILERS[language]
            with self.subTest(page), tempfile.TemporaryDirectory() as folder:
                source = Path(folder, "example").with_suffix(suffix)
                source.write_text(code)
                result = subprocess.run(
                    [*compiler, f"-I{ROOT}", "-c", source], cwd=folder, capture_output=True, text=True
                )
                self.assertEqual(result.returncode, 0, code + result.stderr)

    def test_every_link_within_the_project_leads_somewhere(self):
        for page, text in PAGES.items():
            prose = re.sub(r"(?s)```.*?```", "", text)
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
                target = (page.parent / path).resolve() if path else page
                with self.subTest(page=page.name, link=path):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target.read_text()))

    def test_every_test_that_a_promise_or_an_assumption_names_exists(self):
        sources = [path for path in (ROOT / "tests").rglob("test_*") if path.suffix in (".py", ".c", ".cpp")]
        defined = set(re.findall(r"(?:def|void) (\w+)\(", "".join(path.read_text() for path in sources)))
        named = set(re.findall(r"`([a-z]+(?:_[a-z0-9]+){3,})`", PAGES[ROOT / "docs/promises.md"]))
        named |= set(re.findall(r"`(test_\w+)`", PAGES[ROOT / "docs/assumptions.md"]))
        self.assertGreater(len(named), 20)
        self.assertEqual(named - defined, set())

    def test_every_file_and_name_that_the_manual_gives_exists(self):
        folders = ("devlog", "host", "tests", "examples", "scripts", "cmake", ".ci")
        files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file()]
        code = "".join(path.read_text(errors="replace") for path in [*files, ROOT / "CMakeLists.txt"])
        manual = "".join(PAGES.values())
        names = set(re.findall(r"\b(?:DEVLOG|devlog)_\w+", manual)) - {"DEVLOG_URL"}  # That one is the reader's own.
        self.assertGreater(len(names), 40)
        self.assertEqual(names - set(re.findall(r"(?:DEVLOG|devlog)_\w+", code)), set())
        paths = set(re.findall(r"`((?:[a-z_]+/)+[a-z_]+\.(?:c|h|cuh|cu|py))`", manual))
        self.assertGreater(len(paths), 20)
        self.assertEqual({path for path in paths if not any(file.match(path) for file in files)}, set())

    def test_every_public_function_and_setting_is_in_the_manual(self):
        header = (ROOT / "devlog/devlog.h").read_text()
        functions = re.findall(r"^DEVLOG_API .*?(devlog_(?!record_)\w+)\(", header, re.MULTILINE)
        settings = re.findall(r"/\* (DEVLOG_\w+) \*/", header)
        self.assertGreater(len(functions), 5)
        self.assertGreater(len(settings), 5)
        manual = PAGES[ROOT / "docs/host-api.md"]
        self.assertEqual([name for name in functions + settings if name not in manual], [])


if __name__ == "__main__":
    unittest.main()
