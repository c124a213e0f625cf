"""Help, the manual, wrong usage and `devlog flags`."""

import os
import re
import shutil
import unittest

from harness import BUILD, DEVLOG, ROOT, Case

OPTION = re.compile(r"(?<![\w-])--?[A-Za-z][a-z]*\b")


class Help(Case):
    def commands(self):
        table = self.devlog("--help").split("Commands:\n")[1].split("\n\n")[0]
        return [line.split()[0] for line in table.split("\n")]

    def options(self, command):
        table = self.devlog(command, "--help").split("Options:\n")[1].split("\n\n")[0]
        return {option for line in table.split("\n") for option in OPTION.findall(line[:27])} - {"-h", "--help"}

    def test_every_command_has_help_with_examples_that_fits_a_terminal(self):
        self.assertEqual(
            self.commands(),
            ["run", "tail", "top", "dump", "stats", "diff", "report", "inspect", "set", "save", "ls", "clean", "flags"],
        )
        for command in self.commands():
            text = self.devlog(command, "--help")
            self.assertIn(f"devlog {command}", text.split("Examples:\n")[1])
            self.assertLessEqual(max(map(len, text.split("\n"))), 80)
            self.assertEqual(text, self.devlog("help", command))

    def test_the_man_page_has_the_commands_and_options_of_the_help(self):
        page = (ROOT / "docs/devlog.1").read_text().replace("\\-", "-")
        synopses = dict(re.findall(r'^\.SY "devlog (\w+)"\n(.*?)^\.YS', page, re.MULTILINE | re.DOTALL))
        self.assertEqual(list(synopses), self.commands())

        def tagged(section):
            text = re.search(rf'^\.SH "?{section}"?\n(.*?)^\.SH', page, re.MULTILINE | re.DOTALL)[1]
            return [set(OPTION.findall(tag)) for tag in re.findall(r"^\.TP\n(.*)", text, re.MULTILINE)]

        for command, synopsis in synopses.items():
            named = set(OPTION.findall(synopsis))
            described = set().union(*(tag for tag in tagged("OPTIONS") + tagged("FILTERS") if tag & named))
            if "FILTER" in synopsis:
                described = described.union(*tagged("FILTERS"))
            self.assertEqual(described, self.options(command), command)

    def test_the_manual_names_every_command_and_option(self):
        manual = (ROOT / "docs/command.md").read_text()
        for command in self.commands():
            self.assertIn(f"`devlog {command}", manual)
            self.assertLessEqual(self.options(command), set(OPTION.findall(manual)))

    def test_the_version_is_the_headers(self):
        version = re.search(r'DEVLOG_VERSION "(.*)"', (ROOT / "devlog/level.h").read_text())[1]
        self.assertEqual(self.devlog("--version"), f"devlog {version}\n")


class WrongUsage(Case):
    def test_no_command_gives_the_help_on_stderr(self):
        self.assertEqual(self.finish(DEVLOG, status=2), ("", self.devlog("--help")))

    def test_each_mistake_is_named(self):
        for words, named in [
            ("frob", "frob"),
            ("dump --frob", "--frob"),
            ("dump -z", "-z"),
            ("dump --level", "--level needs a value"),
            ("dump --level loud", "debug, info, warn"),
            ("report -o trace", "text or json"),
            ("tail -o trace", "text or json"),
            ("dump -n -3", "a number of records"),
            ("dump -n 1-5", "a number of records"),
            ("dump --block 1,2,3,4", "X,Y,Z"),
            ("dump --thread 9-3", "rising range"),
            ("dump --file :3", "file's name"),
            ("dump --since 12", "12:00:03"),
            ("dump --since 2026-02-30", "12:00:03"),
            ("dump --until 25:00", "12:00:03"),
            ("diff a.dlog", "A B"),
            ("diff --rtol -1 a b", "not negative"),
            ("diff --rtol nan a b", "1e-3"),
            ("diff --atol 0,5 a b", "0.001"),
            ("diff --atol 5% a b", "0.001"),
            ("save 1", "SOURCE FILE"),
            ("run", "CMD"),
            ("clean 12", '"12"'),
        ]:
            with self.subTest(words):
                self.assertIn(named, self.refusal(*words.split(), status=2))

    def test_a_missing_source_is_a_failure_with_a_remedy(self):
        self.assertIn("DEVLOG_FILE", self.refusal("dump"))
        self.assertIn("devlog ls", self.refusal("report", "4194305"))
        self.assertIn("absent.dlog", self.refusal("tail", "absent.dlog"))

    def test_a_name_in_a_message_stays_text(self):
        self.assertNotIn("\x1b", self.refusal("dump", "a\x1b[2J\nb"))


class Flags(Case):
    def build_and_run(self, compiler, name):
        source = '#include <devlog/devlog.cuh>\nint main() { devlog_start(nullptr); DEVLOG("built %d", 7); }\n'
        (self.folder / name).write_text(source)
        self.finish(compiler, "-std=c++17", name, *self.devlog("flags").split())
        self.assertIn("built 7", self.finish(self.folder / "a.out", output="text")[1])

    def test_they_suit_a_host_compiler(self):
        self.build_and_run(os.environ.get("CXX", "c++"), "app.cpp")

    def test_they_suit_nvcc(self):
        self.build_and_run(os.environ.get("CUDACXX", "nvcc"), "app.cu")

    def test_they_keep_the_library_where_only_statements_need_it(self):
        (self.folder / "app.cpp").write_text('#include <devlog/devlog.cuh>\nint main() { DEVLOG("alone"); }\n')
        flags = self.devlog("flags").split()
        self.finish(os.environ.get("CXX", "c++"), "-std=c++17", "-Wl,--as-needed", "app.cpp", *flags)
        self.assertIn("never started", self.finish(self.folder / "a.out")[1])

    def test_both_kinds_are_the_default(self):
        parts = self.devlog("flags", "--cflags").split() + self.devlog("flags", "--libs").split()
        self.assertEqual(self.devlog("flags").split(), parts)
        self.assertEqual(parts[:2], [f"-I{ROOT}", f"-L{BUILD}/lib"])

    def test_a_command_with_no_library_beside_it_says_so(self):
        (self.folder / "bin").mkdir()
        alone = shutil.copy(DEVLOG, self.folder / "bin")
        self.assertIn("libdevlog.so", self.finish(alone, "flags", "--libs", status=1)[1])
        self.assertIn("libdevlog-preload.so", self.finish(alone, "run", "true", status=1)[1])


if __name__ == "__main__":
    unittest.main()
