"""Finds the runs in a page of the manual, and writes their output back. docs/development.md gives the notation."""

import re
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RUN = re.compile(r"^<!-- run(?P<options>[^\n]*)\n(?P<keys>(?:.*\n)*?)-->\n```console\n(?P<body>(?:.*\n)*?)```\n", re.M)
FILE = re.compile(r"^<!-- file (?P<name>[\w.-]+) -->\n```\w+\n(?P<text>(?:.*\n)*?)```\n", re.M)
PICTURE = re.compile(r"^<!-- picture (?P<name>[\w.]+) from (?P<trace>[\w.]+): (?P<caption>.*) -->\n(?:!\[.*\n)?", re.M)


class PageError(Exception):
    """A page's notation is wrong."""


@dataclass
class Command:
    line: str
    output: list[str] = field(default_factory=list)


@dataclass
class Run:
    """One `console` block. The status and the key lines are those of its last command."""

    span: tuple[int, int]  # Where the block's contents are in the page's text.
    commands: list[Command]
    keys: list[str]
    status: int = 0
    needs_gpu: bool = True
    needs_torch: bool = False
    shortened: bool = False  # The page shows only the key lines.
    copied_from: str = ""  # The page that makes this run. This page only repeats its output.

    @property
    def last(self):
        return self.commands[-1]

    def find_keys(self, lines):
        """Gives the indices of the lines that the keys match, one line for each key, and the keys that match none."""
        found, missing = set(), []
        for key in self.keys:
            pattern = ".*".join(map(re.escape, " ".join(key.split()).split("*")))
            matches = (i for i, line in enumerate(lines) if re.fullmatch(pattern, " ".join(line.split())))
            index = next((i for i in matches if i not in found), None)
            if index is None:
                missing.append(key)
            else:
                found.add(index)
        return sorted(found), missing

    def show(self, lines):
        """Takes all that the last command printed, and keeps what the page is to show of it."""
        found, missing = self.find_keys(lines)
        self.last.output = [lines[i] for i in found] if self.shortened and not missing else lines

    def body(self):
        return "".join(f"{line}\n" for command in self.commands for line in (f"$ {command.line}", *command.output))


def parse_run(match):
    commands = []
    for line in match["body"].splitlines():
        if line.startswith("$ "):
            commands.append(Command(line[2:]))
        elif commands:
            commands[-1].output.append(line)
        else:
            raise PageError(f"a run must begin with a command, and not with {line!r}")
    if not commands:
        raise PageError("a run has no command")
    run = Run(match.span("body"), commands, match["keys"].splitlines())
    for option in filter(None, map(str.strip, match["options"].split(","))):
        match option.split():
            case ["status", number] if number.isdigit():
                run.status = int(number)
            case ["no", "GPU"]:
                run.needs_gpu = False
            case ["PyTorch"]:
                run.needs_torch = True
            case ["shortened"]:
                run.shortened = True
            case ["from", page]:
                run.copied_from = page
            case _:
                raise PageError(f"a run has the unknown option {option!r}")
    return run


class Page:
    def __init__(self, name, text):
        self.name, self.text = name, text
        try:
            self.runs = [parse_run(match) for match in RUN.finditer(text)]
            if len(self.runs) != len(re.findall(r"^```console$", text, re.M)):
                raise PageError("each console block needs a <!-- run ... --> comment on the lines just above it")
        except PageError as error:
            raise PageError(f"{name}: {error}") from None
        self.files = {match["name"]: match["text"] for match in FILE.finditer(text)}
        self.traces = {match["name"]: match["trace"] for match in PICTURE.finditer(text)}
        self.pictures = {}  # The text of each picture that has just been drawn, by its name.

    def render(self):
        """Gives the page's text with its runs' present output, and with a link to each picture that was drawn."""
        text = self.text
        for run in reversed(self.runs):
            text = text[: run.span[0]] + run.body() + text[run.span[1] :]

        def link(match):
            if match["name"] not in self.pictures:
                return match[0]
            return f"{match[0].splitlines()[0]}\n![{match['caption']}]({match['name']})\n"

        return PICTURE.sub(link, text)


def read_pages(root=ROOT):
    paths = [root / "README.md", *sorted((root / "docs").glob("*.md"))]
    return [Page(str(path.relative_to(root)), path.read_text()) for path in paths]


def original_of(run, pages):
    """Finds the run that a copy repeats: the first on the named page that ends with the same command."""
    for page in pages:
        for other in page.runs if page.name == run.copied_from else []:
            if other.last.line == run.last.line:
                return other
    raise PageError(f"{run.copied_from} has no run that ends with {run.last.line!r}")
