"""devlog's line reader and decoder agree with nvdisasm, on every instruction of some large kernels."""

import json
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from nvdisasm import read_instructions

ARCHITECTURES = (80, 90, 100, 120)
LOAD, STORE, ATOMIC = 1, 2, 3
GLOBAL, SHARED, LOCAL, GENERIC = 1, 2, 3, 4
ACCESSES = {
    "LD": (LOAD, GENERIC),
    "LDG": (LOAD, GLOBAL),
    "LDGSTS": (LOAD, GLOBAL),
    "LDL": (LOAD, LOCAL),
    "LDS": (LOAD, SHARED),
    "LDSM": (LOAD, SHARED),
    "ST": (STORE, GENERIC),
    "STG": (STORE, GLOBAL),
    "STL": (STORE, LOCAL),
    "STS": (STORE, SHARED),
    "ATOM": (ATOMIC, GENERIC),
    "ATOMG": (ATOMIC, GLOBAL),
    "ATOMS": (ATOMIC, SHARED),
    "RED": (ATOMIC, GLOBAL),
    "REDG": (ATOMIC, GLOBAL),
}
SIZES = {
    "U8": 1,
    "S8": 1,
    "U16": 2,
    "S16": 2,
    "64": 8,
    "S64": 8,
    "F64": 8,
    "F32x2": 8,
    "128": 16,
    "F32x4": 16,
    "M88": 16,
}
CONTROLS = {"BRA": 1, "CALL": 2, "RET": 3, "EXIT": 4, "BRX": 5, "BRXU": 5, "JMP": 5, "JMX": 5}
SPECIALS = {
    f"SR_{name}.{axis}": first + i for name, first in (("TID", 33), ("CTAID", 37)) for i, axis in enumerate("XYZ")
}
PREDICATE = re.compile(r"!?U?P[\dT]$")


def plain(operand, bits=32):
    """Writes one of nvdisasm's operands as listing.c does."""
    operand = re.sub(r"U?RZ", "0", operand).replace("UPT", "PT").replace("~", "-")
    if found := re.fullmatch(r"(-?)c\[(\w+)\]\[(\w+)\]", operand):
        return f"{found[1]}c{int(found[2], 16)}:{int(found[3], 16)}"
    return str(int(operand, 16) % 2**bits) if "0x" in operand else operand


def expected_access(theirs):
    kind, space = ACCESSES[theirs.name]
    at = max(i for i, operand in enumerate(theirs.operands) if "[" in operand)
    last = theirs.operands[-1]
    access = {"kind": kind, "space": space, "base": "0", "uniform": "0", "scale": 1, "offset": 0}
    access["bytes"] = next((SIZES[modifier] for modifier in theirs.modifiers if modifier in SIZES), 4)
    access["enabled"] = plain(last) if PREDICATE.match(last) else "PT"
    access["wide"] = int("E" in theirs.modifiers and ".U32" not in theirs.operands[at])
    for term in theirs.operands[at].rpartition("[")[2].rstrip("]").split("+"):
        name, _, suffix = term.partition(".")
        if "0x" in name:
            access["offset"] = int(name, 16)
        else:
            access["uniform" if name.startswith("U") else "base"] = plain(name)
            access["scale"] = int(suffix[1:]) if suffix.startswith("X") else access["scale"]
    return access


def expected_arithmetic(theirs):
    """Returns the fields that nvdisasm's text gives, for an instruction that devlog says it can redo."""
    name, modifiers = theirs.name.removeprefix("U"), theirs.modifiers
    if name == "HFMA2":
        halves = struct.pack("<ee", float(theirs.operands[4]), float(theirs.operands[3]))
        assert theirs.operands[1:3] == ["-RZ", "RZ"]
        return {"result": theirs.operands[0], "operands": [str(int.from_bytes(halves, "little")), "0", "0"]}
    words = 4 if "128" in modifiers else 2 if {"64", "WIDE"} & set(modifiers) else 1
    operands = [plain(operand, 64 if "64" in modifiers else 32) for operand in theirs.operands]
    values = [operand for operand in operands if not PREDICATE.match(operand)]
    last_value = max(i for i, operand in enumerate(operands) if not PREDICATE.match(operand))
    outputs = [operand for operand in operands[:last_value] if PREDICATE.match(operand)] + ["PT", "PT"]
    inputs = [*operands[last_value + 1 :], "!PT", "!PT"]
    fields = {"words": words, "extended": "X" in modifiers, "input": inputs[0], "second_input": inputs[1]}
    if name == "ISETP":
        order = ["F", "LT", "EQ", "LE", "GT", "NE", "GE", "T"].index(modifiers[0])
        fields.update(words=0, predicate=outputs[0], signed="U32" not in modifiers)
        fields["detail"] = order * 4 + ["AND", "OR", "XOR"].index(modifiers[-1])
        values.insert(0, "0")
    elif name in ("LEA", "LOP3"):
        fields["detail"] = int(values.pop())
    if name == "LEA":
        fields.update(high="HI" in modifiers, sign_extends="SX32" in modifiers)
    if name == "LOP3":
        del fields["input"]  # It only feeds the predicate, which devlog doesn't redo.
    if name == "LEA" or name.startswith("IADD"):
        fields["predicate"] = outputs[0] if outputs[1] == "PT" else "PT"
    if name == "IMAD":
        fields["signed"] = "U32" not in modifiers
    if name == "SHF":
        fields.update(right="R" in modifiers, high="HI" in modifiers, detail=int(modifiers[1][1:]))
        fields["signed"] = modifiers[1][0] == "S"
    if name in ("S2R", "S2UR"):
        values[1] = f"SR{SPECIALS.get(values[1])}"
    operation = {"IADD3": 1, "IADD": 1, "VIADD": 1, "IMAD": 2, "LEA": 3, "SHF": 4, "LOP3": 5, "ISETP": 6, "SEL": 7}.get(
        name, 0
    )
    return {**fields, "operation": operation, "result": values[0], "operands": [*values[1:], "0", "0"][:3]}


class Agreement(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.pairs = []
        nvcc = Path(os.environ["CUDACXX"])
        with tempfile.TemporaryDirectory() as folder:
            source, ptx = Path(__file__).with_name("large_kernels.cu"), f"{folder}/kernels.ptx"
            subprocess.run([nvcc, "-std=c++17", "-arch=compute_80", "-lineinfo", "-ptx", source, "-o", ptx], check=True)
            for sm in ARCHITECTURES:
                cubin = f"{folder}/{sm}.cubin"
                subprocess.run([nvcc, f"-arch=sm_{sm}", "-lineinfo", "-w", "-cubin", ptx, "-o", cubin], check=True)
                cls.add(cubin, sm)

    @classmethod
    def add(cls, cubin, sm):
        instructions, labels = read_instructions(cubin)
        listing = subprocess.check_output([os.environ["DEVLOG_LISTING"], cubin, str(sm)], text=True)
        ours = {(one["section"], one["offset"]): one for one in map(json.loads, listing.splitlines())}
        assert ours.keys() == instructions.keys()
        cls.pairs += [(sm, ours[place], theirs, labels) for place, theirs in instructions.items()]

    def check(self, compare, at_least):
        """`compare` returns devlog's answer and nvdisasm's, or None where there is nothing to compare."""
        wrong, counts = {}, dict.fromkeys(ARCHITECTURES, 0)
        for sm, ours, theirs, labels in self.pairs:
            if (answers := compare(ours, theirs, labels)) is not None:
                counts[sm] += 1
                if answers[0] != answers[1]:
                    wrong[sm, theirs.name] = f"sm_{sm} {theirs.text}: {answers[0]} != {answers[1]}"
        self.assertEqual(len(wrong), 0, "\n" + "\n".join(list(wrong.values())[:10]))
        self.assertGreater(min(counts.values()), at_least)

    def test_lines_and_inlined_calls(self):
        def compare(ours, theirs, _):
            depth = None if theirs.lines_printed else 1
            return ours["lines"][:depth], theirs.lines[:depth]

        self.check(compare, 3000)
        self.assertGreater(max(len(ours["lines"]) for _, ours, _, _ in self.pairs), 5)

    def test_loads_stores_and_atomics(self):
        def compare(ours, theirs, _):
            if theirs.name in ACCESSES or "access" in ours:
                return ours.get("access"), expected_access(theirs) if theirs.name in ACCESSES else None
            return None

        self.check(compare, 500)

    def test_no_write_is_missed(self):
        def compare(ours, theirs, _):
            return (theirs.writes - set(ours["writes"].split()), set()) if theirs.writes and "writes" in ours else None

        self.check(compare, 2000)

    def test_few_instructions_are_unknown(self):
        unknown = [theirs.name for _, ours, theirs, _ in self.pairs if "writes" not in ours and theirs.name != "CALL"]
        self.assertLess(len(unknown), len(self.pairs) / 200, set(unknown))

    def test_guards_barriers_and_traps(self):
        def compare(ours, theirs, _):
            barrier = theirs.name == "BAR" and theirs.modifiers[0] in ("SYNC", "RED")
            expected = plain(theirs.guard) if "writes" in ours else ours["guard"], barrier, theirs.name == "BPT"
            return (ours["guard"], ours["barrier"], ours["trap"]), expected

        self.check(compare, 3000)

    def test_branches(self):
        def compare(ours, theirs, labels):
            control = 1 if "COLLECTIVE" in theirs.modifiers else CONTROLS.get(theirs.name, 0)
            if control == 0 and ours["control"] == 0:
                return None
            label = re.fullmatch(r"`\((.*)\)", theirs.operands[-1]) if control in (1, 2) else None
            target = labels.get(label[1]) if label and "ABS" not in theirs.modifiers else None
            conditional = theirs.guard != "PT" or len(theirs.operands) > 1 or theirs.name in ("CALL", "WARPSYNC")
            return (ours["control"], ours.get("target"), ours["conditional"]), (
                control,
                target,
                conditional or control == 5,
            )

        self.check(compare, 150)

    def test_operands_of_what_is_redone(self):
        def compare(ours, theirs, _):
            if "arithmetic" not in ours or (theirs.name.startswith("S2") and theirs.operands[1] not in SPECIALS):
                return None
            expected = expected_arithmetic(theirs)
            return {name: ours["arithmetic"][name] for name in expected}, expected

        self.check(compare, 1500)


if __name__ == "__main__":
    if shutil.which("nvdisasm") is None:
        print("skipped: nvdisasm is not on PATH. PyPI has it as nvidia-cuda-nvdisasm.")
        sys.exit(77)
    unittest.main()
