"""Describes a statement as the ring's sites do. devlog/detail/layout.h defines the numbers here."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass

KINDS = {"log": 1, "assert": 2, "expect": 3}
I32, U32, BOOL, F16, BF16, F32, I64, U64, F64, POINTER = 1, 2, 3, 5, 6, 7, 16, 17, 18, 19
ONE_COMPONENT = 1 << 5
MAX_WORDS = 16  # triton_writer.cu has functions for this many.
MAX_TEXT_BYTES = 16384
KEY_SEED = 0xCBF29CE484222325
SITE_BYTES, GRANULE_BYTES, SIZE_MASK = 32, 64, 0xFFF
MULTIPLIER = 0x9E3779B1
MASK_32, MASK_64 = (1 << 32) - 1, (1 << 64) - 1

CONVERSION = re.compile(r"%(?:%|[-+ #0]*(\*|\d*)(?:\.(\*|\d*))?[hljztL]*(.?))", re.DOTALL)
INTEGERS, FLOATS = (I32, U32, BOOL, I64, U64), (F16, BF16, F32, F64)
SUITABLE = {
    **dict.fromkeys("diuoxXc*", INTEGERS),
    **dict.fromkeys("fFeEgGaA", FLOATS),
    "p": (POINTER,),
    "v": (*INTEGERS, *FLOATS, POINTER),
}


def check_format(format: str, names: Sequence[str], scalars: Sequence[int]) -> None:
    """Refuses a format that doesn't suit its arguments, as the header does for CUDA C++."""
    wanted = []
    for match in CONVERSION.finditer(format):
        width, precision, letter = match.groups()
        if letter is None:
            continue
        if letter not in SUITABLE or letter == "*":
            raise ValueError(f"devlog: {match[0]!r} is not a conversion for Triton; write %% for a percent sign")
        wanted += ["*"] * [width, precision].count("*") + [letter]
    if len(wanted) != len(scalars):
        raise TypeError(f"devlog: the format asks for {len(wanted)} arguments, and {len(scalars)} were given")
    for letter, name, scalar in zip(wanted, names, scalars, strict=True):
        if scalar not in SUITABLE[letter]:
            raise TypeError(f"devlog: `{name}` is the wrong kind for %{letter}; %v takes any kind")


def key_of(key: int, values: Sequence[int]) -> int:
    """devlog_key_add, for each of the values."""
    for value in values:
        key = (key ^ value) * 0x9E3779B97F4A7C15 & MASK_64
        key ^= key >> 29
    return key


def name_hash(name: str) -> int:
    state = 0
    for byte in name.encode(errors="surrogateescape"):
        product = ((state + 1 & MASK_32) ^ byte) * MULTIPLIER
        state = (product ^ product >> 32) & MASK_32
    return state


def file_key(path: str) -> int:
    """devlog_file_key, by which the filter knows a file."""
    *folders, name = path.split("/")
    folder = next((part for part in reversed(folders) if part not in ("", ".")), "")
    return (name_hash(folder) | 1 if folder.strip(".") else 0) << 32 | name_hash(name)


@dataclass(frozen=True)
class Statement:
    kind: str
    level: int
    file: str
    line: int
    function: str
    condition: str
    format: str
    names: Sequence[str]
    scalars: Sequence[int]

    def pack(self) -> tuple[int, bytes]:
        """Returns the site's key, and the `struct statement` of triton_writer.cu with its text."""
        written = [*([] if self.kind == "log" else [self.condition]), '""', *self.names]
        function, *source = (
            text.replace("\0", "\\0").encode(errors="backslashreplace") + b"\0"
            for text in (self.function, self.file, ", ".join(written), self.format)
        )
        types = bytes(scalar | ONE_COMPONENT for scalar in self.scalars)
        text = types + function + b"".join(source)
        if len(text) > MAX_TEXT_BYTES:
            raise ValueError("devlog: a statement's text is limited to 16 KiB")
        traits = KINDS[self.kind] | self.level << 8 | len(types) << 16
        key = (key_of(KEY_SEED, function) << 16 | len(function)) & MASK_64
        key = key_of(key, [*b"".join(source), *types, self.line, traits])
        granules = -(-(SITE_BYTES + len(text)) // GRANULE_BYTES)
        head = struct.pack("<QIII", file_key(self.file), self.line, traits, len(text))
        return key & ~SIZE_MASK | granules, head + text
