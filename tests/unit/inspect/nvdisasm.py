"""Parses nvdisasm's listings."""

import re
import subprocess
from dataclasses import dataclass, field

INSTRUCTION = re.compile(r"\s*/\*([0-9a-f]{4,})\*/\s+(?:@(\S+) )?([\w.]+)\s*(.*?)\s*;")
LINE = re.compile(r'\s*//## File "(.*?)", line (\d+)')


@dataclass
class Instruction:
    guard: str
    name: str
    modifiers: list
    operands: list
    text: str
    lines: list
    lines_printed: bool  # nvdisasm leaves them out where the innermost line stays the same, even if its callers change.
    writes: set = field(default_factory=set)


def listing(cubin, *flags):
    """Yields each line of a listing, with the name of the section that it is in."""
    section = None
    output = subprocess.run(["nvdisasm", "-c", *flags, cubin], check=True, capture_output=True, text=True).stdout
    for line in output.splitlines():
        if line.lstrip().startswith(".section\t"):
            section = line.split()[1].split(",")[0]
        yield section, line


def read_instructions(cubin):
    """Returns the instructions by section and offset, and the offsets of the labels."""
    instructions, labels, waiting, lines, fresh = {}, {}, [], [], True
    for section, line in listing(cubin, "-gi"):
        if found := LINE.match(line):
            lines = ([] if fresh else lines) + [[found[1], int(found[2])]]
            fresh = False
        elif found := INSTRUCTION.match(line):
            offset = int(found[1], 16)
            name, *modifiers = found[3].split(".")
            operands = [operand.replace(".reuse", "") for operand in found[4].split(", ") if operand]
            guard, text = found[2] or "PT", " ".join(line.split())
            instructions[section, offset] = Instruction(guard, name, modifiers, operands, text, lines, not fresh)
            labels.update((label, offset) for label in waiting)
            waiting, fresh = [], True
        elif line.endswith(":"):
            waiting.append(line[:-1])
    add_writes(cubin, instructions)
    return instructions, labels


def add_writes(cubin, instructions):
    """Reads the chart of life ranges, which has a column for each register. A ^ or an x in it is a write."""
    kinds, digits, names = [], [], {}
    for section, line in listing(cubin, "-plr", "-lrm", "narrow"):
        chart = line.partition("// |")[2]
        if "GPR" in chart:
            kinds = [{"GPR": "R", "PRED": "P", "UGPR": "UR", "UPRED": "UP"}.get(x.strip()) for x in chart.split("|")]
            digits, names = [], {}
        elif chart and not names:
            digits.append(chart)
            if "#" in chart:
                for unit in re.finditer(r"\d", chart):
                    number = int("".join(row[unit.start()] for row in digits))
                    names[unit.start()] = f"{kinds[chart.count('|', 0, unit.start())]}{number}"
        elif found := INSTRUCTION.match(line):
            written = {names[mark.start()] for mark in re.finditer(r"[x^]", chart)}
            instructions[section, int(found[1], 16)].writes = written
