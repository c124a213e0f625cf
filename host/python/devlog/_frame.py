"""Makes a pandas DataFrame of the columns that table.c gathers."""

import ctypes
import itertools
import json
from collections import defaultdict
from collections.abc import Sequence
from ctypes import byref, c_void_p
from typing import Any, ClassVar, NamedTuple

import numpy
import pandas

from devlog._library import Buffer
from devlog._record import parse_lines

Array = Any
ENTRY = numpy.dtype(
    [("time", "i8"), *((name, "u8") for name in ("seq", "count", "grid_id", "launch"))]
    + [(name, "u4") for name in ("rows", "group", "block_x", "block_y", "block_z", "graph", "node", "replay")]
)
# The type of a column for each enum devlog_scalar that table.c gives as a number.
DTYPES = {1: "i8", 2: "i8", 3: "?", 5: "f4", 6: "f4", 7: "f4", 16: "i8", 17: "u8", 18: "f8", 19: "u8"}


class Group(ctypes.Structure):
    """struct table_group, of table.h."""

    _fields_: ClassVar = [(name, Buffer) for name in ("first", "scalars", "numbers", "lines")]


class Table(ctypes.Structure):
    """struct table, of table.h."""

    _fields_: ClassVar = [(name, Buffer) for name in ("entries", "groups", "threads", "messages", "message_ends")]


class Piece(NamedTuple):
    """One statement's values of an argument, and the rows that they belong in."""

    rows: Array
    values: Array


def view(buffer: Buffer, dtype: Any) -> Array:
    """Returns a buffer as an array, which is valid until the table is freed."""
    return numpy.frombuffer((ctypes.c_char * buffer.size).from_address(buffer.bytes) if buffer.size else b"", dtype)


def with_gaps(values: Array, missing: Array) -> Array:
    """Returns integers or booleans with some missing. Floating point would round 64-bit integers."""
    return (pandas.arrays.BooleanArray if values.dtype == bool else pandas.arrays.IntegerArray)(values, missing)


def messages_of(table: Table) -> Array:
    ends = view(table.message_ends, "i8").copy()
    text = table.messages.copy()
    try:
        import pyarrow

        strings = pyarrow.LargeStringArray.from_buffers(len(ends) - 1, pyarrow.py_buffer(ends), pyarrow.py_buffer(text))
        strings.validate(full=True)
        return pandas.arrays.ArrowStringArray(strings)
    except (ImportError, ValueError):
        # There is no pyarrow, or a message is not valid UTF-8.
        messages = [text[start:end].decode(errors="replace") for start, end in itertools.pairwise(ends.tolist())]
        return pandas.array(messages, dtype="string")


def fields_of(table: Table, firsts: Sequence[dict[str, Any]], messages: bool) -> dict[str, Array]:
    entries = view(table.entries, ENTRY)
    rows, groups = entries["rows"].astype("i8"), entries["group"]

    def spread(values: Array) -> Array:
        return numpy.repeat(values, rows)

    def lacking(name: str) -> Array:
        return spread(numpy.array([name not in first for first in firsts], bool)[groups])

    def text(name: str) -> Array:
        each = pandas.Categorical([first.get(name) for first in firsts])
        return pandas.Categorical.from_codes(spread(each.codes[groups]), each.categories.astype(object))

    def number(name: str) -> Array:
        return with_gaps(spread(numpy.array([first.get(name, 0) for first in firsts], "u4")[groups]), lacking(name))

    def of_entries(name: str, missing: Array = None) -> Array:
        values = spread(entries[name])
        return with_gaps(values, values == 0 if missing is None else missing.copy())

    threads = view(table.threads, "u2").reshape(-1, 3)
    on_host = lacking("thread")
    starts = (numpy.cumsum(rows) - rows).astype("u8")
    return {
        "time": pandas.DatetimeIndex(spread(entries["time"]).view("M8[ns]"), copy=False).tz_localize("UTC").array,
        "kind": text("kind"),
        "level": text("level"),
        **({"message": messages_of(table)} if messages else {}),
        "file": text("file"),
        "line": number("line"),
        "function": text("function"),
        "expression": text("expression"),
        "host": text("host"),
        **{name: number(name) for name in ("pid", "rank", "device")},
        "seq": spread(entries["seq"] - starts) + numpy.arange(len(threads), dtype="u8"),
        "tid": of_entries("block_x", lacking("tid")),
        **{name: of_entries(name) for name in ("launch", "graph", "node", "replay")},
        **{name: of_entries(name, on_host) for name in ("grid_id", "block_x", "block_y", "block_z")},
        **{f"thread_{axis}": with_gaps(threads[:, at].astype("i4"), on_host.copy()) for at, axis in enumerate("xyz")},
        "lost": of_entries("count", lacking("count")),
    }


def arguments_of(group: Group, first: dict[str, Any], count: int) -> dict[str, Array]:
    """Returns a statement's arguments. Those that are not single numbers come by way of JSON, as objects."""
    scalars = group.scalars.copy()
    numbers = iter(view(group.numbers, "u8").reshape(count, -1).T)
    records = parse_lines(group.lines.copy())
    arguments = {}
    for name, scalar in zip(first.get("args", ()), scalars, strict=False):
        if scalar == 0:
            arguments[name] = numpy.fromiter((record["args"].get(name) for record in records), object, count)
        else:
            arguments[name] = next(numbers).view("f8" if DTYPES[scalar][0] == "f" else "i8").astype(DTYPES[scalar])
    return arguments


def join(pieces: Sequence[Piece], length: int) -> Array:
    """Makes a column of the arguments that share a name. It has a type that holds every value exactly."""
    if len(pieces) == 1 and len(pieces[0].values) == length:
        return pieces[0].values
    kinds = {piece.values.dtype.kind for piece in pieces}
    if kinds == {"i", "u"} and all(piece.values.min() >= 0 for piece in pieces):
        dtype = numpy.dtype("u8")
    else:
        dtype = numpy.result_type(*{piece.values.dtype for piece in pieces}) if len(kinds) == 1 else numpy.dtype(object)
    values = numpy.full(length, {"f": numpy.nan, "O": None}.get(dtype.kind, 0), dtype)
    missing = numpy.ones(length, bool)
    for rows, part in pieces:
        values[rows], missing[rows] = part, False
    return values if dtype.kind in "fO" or not missing.any() else with_gaps(values, missing)


def frame_of(table: Table, messages: bool) -> pandas.DataFrame:
    groups = list((Group * (table.groups.size // ctypes.sizeof(Group))).from_buffer_copy(table.groups.copy()))
    firsts = [json.loads(group.first.copy()) for group in groups]
    columns = fields_of(table, firsts, messages)
    taken = {"message", *columns}

    entries = view(table.entries, ENTRY)
    group_of_row = numpy.repeat(entries["group"].astype(numpy.min_scalar_type(len(groups))), entries["rows"])
    order = numpy.argsort(group_of_row, kind="stable")
    counts = numpy.bincount(entries["group"], entries["rows"]).astype("i8")
    pieces = defaultdict(list)
    for group, first, rows in zip(groups, firsts, numpy.split(order, numpy.cumsum(counts)), strict=False):
        for name, values in arguments_of(group, first, len(rows)).items():
            pieces[f"args.{name}" if name.rpartition("args.")[2] in taken else name].append(Piece(rows, values))
    columns |= {name: join(parts, len(order)) for name, parts in pieces.items()}
    return pandas.DataFrame(columns, copy=False)


def read_frame(native: ctypes.CDLL, dataset: int, *, messages: bool) -> pandas.DataFrame:
    table = Table()
    native.table_read.restype = ctypes.c_bool
    try:
        if not native.table_read(byref(table), c_void_p(dataset), messages):
            raise MemoryError("the records don't fit in memory as a table; iterate over them instead")
        return frame_of(table, messages)
    finally:
        native.table_free(byref(table))
