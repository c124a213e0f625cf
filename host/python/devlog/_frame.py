"""Makes a pandas DataFrame of the columns that table.c gathers."""

import ctypes
import itertools
import json
import weakref
from collections import defaultdict
from collections.abc import Sequence
from ctypes import byref, c_void_p
from typing import Any, ClassVar, NamedTuple

import numpy
import pandas

from devlog._library import Buffer
from devlog._record import parse_lines

Array = Any
RUN = numpy.dtype(
    [(name, "u8") for name in ("rows", "lost", "grid_id", "launch")]
    + [(name, "u4") for name in ("graph", "node", "replay", "tid")]
)
SPAN_FIELDS = ("duration_ns", "sm", "warp")
PLACES = [f"{index}_{axis}" for index in ("block", "thread") for axis in "xyz"]
# The type of a column for each enum devlog_scalar that table.c gives as a number.
DTYPES = {1: "i8", 2: "i8", 3: "?", 5: "f4", 6: "f4", 7: "f4", 16: "i8", 17: "u8", 18: "f8", 19: "u8"}


class Group(ctypes.Structure):
    """struct table_group, of table.h."""

    _fields_: ClassVar = [
        ("rows", ctypes.c_size_t),
        *((name, Buffer) for name in ("first", "scalars", "numbers", "lines", "spans")),
    ]


class Table(ctypes.Structure):
    """struct table, of table.h."""

    _fields_: ClassVar = [
        (name, Buffer)
        for name in ("runs", "groups", "group_of_row", "times", "seqs", "places", "messages", "message_ends")
    ]


class Piece(NamedTuple):
    """One statement's values of an argument, and the rows that they belong in."""

    rows: Array
    values: Array


def take(buffer: Buffer, dtype: Any) -> Array:
    """Moves a buffer's bytes into an array, with no copy, and leaves the buffer empty."""
    if buffer.size == 0:
        return numpy.empty(0, dtype)
    memory = (ctypes.c_char * buffer.size).from_address(buffer.bytes)
    weakref.finalize(memory, ctypes.CDLL(None).free, c_void_p(buffer.bytes)).atexit = False
    buffer.bytes, buffer.size, buffer.capacity = None, 0, 0
    return numpy.frombuffer(memory, dtype)


def with_gaps(values: Array, missing: Array) -> Array:
    """Returns integers or booleans with some missing. Floating point would round 64-bit integers."""
    return (pandas.arrays.BooleanArray if values.dtype == bool else pandas.arrays.IntegerArray)(values, missing)


def messages_of(table: Table) -> Array:
    ends = take(table.message_ends, "i8")
    text = take(table.messages, "u1")
    try:
        import pyarrow

        strings = pyarrow.LargeStringArray.from_buffers(len(ends) - 1, pyarrow.py_buffer(ends), pyarrow.py_buffer(text))
        strings.validate(full=True)
        return pandas.arrays.ArrowStringArray(strings)
    except (ImportError, ValueError):
        # There is no pyarrow, or a message is not valid UTF-8.
        whole = text.tobytes()
        messages = [whole[start:end].decode(errors="replace") for start, end in itertools.pairwise(ends.tolist())]
        return pandas.array(messages, dtype="string")


def fields_of(table: Table, firsts: Sequence[dict[str, Any]], group_of_row: Array, messages: bool) -> dict[str, Array]:
    """Makes the columns that every table has. Touching new memory is most of the cost, and zeros need no touching."""
    length = len(group_of_row)
    runs = take(table.runs, RUN)

    def of_groups(values: Array) -> Array:
        if not values.any():
            return numpy.zeros(length, values.dtype)
        return numpy.full(length, values[0]) if (values == values[0]).all() else values[group_of_row]

    def lacking(name: str) -> Array:
        return of_groups(numpy.array([name not in first for first in firsts], bool))

    def text(name: str) -> Array:
        each = pandas.Categorical([first.get(name) for first in firsts])
        return pandas.Categorical.from_codes(of_groups(each.codes), each.categories.astype(object))

    def number(name: str) -> Array:
        return with_gaps(of_groups(numpy.array([first.get(name, 0) for first in firsts], "u4")), lacking(name))

    def of_runs(name: str, missing: Array = None) -> Array:
        values, rows = runs[name], runs["rows"].astype("i8")
        if not values.any():
            return with_gaps(
                numpy.zeros(length, values.dtype), numpy.ones(length, bool) if missing is None else missing
            )
        return with_gaps(values.repeat(rows), (values == 0).repeat(rows) if missing is None else missing)

    places, unplaced = take(table.places, "u4").reshape(-1, len(PLACES)), lacking("thread")

    def place(values: Array) -> Array:
        column = values if len(values) == length else numpy.zeros(length, "u4")
        if 0 < len(values) < length:
            column[~unplaced] = values
        return with_gaps(column, unplaced.copy())

    return {
        "time": pandas.DatetimeIndex(take(table.times, "M8[ns]"), copy=False).tz_localize("UTC").array,
        "kind": text("kind"),
        "level": text("level"),
        **({"message": messages_of(table)} if messages else {}),
        "file": text("file"),
        "line": number("line"),
        **{name: text(name) for name in ("function", "expression", "host")},
        **{name: number(name) for name in ("pid", "rank", "device")},
        "seq": take(table.seqs, "u8"),
        **{name: of_runs(name) for name in ("tid", "launch", "graph", "node", "replay")},
        "grid_id": of_runs("grid_id", unplaced.copy()),
        **dict(zip(PLACES, map(place, places.T), strict=True)),
        "lost": of_runs("lost", lacking("count")),
    }


def arguments_of(group: Group, first: dict[str, Any], count: int) -> dict[str, Array]:
    """Returns a statement's arguments. Those that are not single numbers come by way of JSON, as objects."""
    scalars = group.scalars.copy()
    numbers = iter(take(group.numbers, "u8").reshape(count, -1).T)
    records = parse_lines(group.lines.copy())
    arguments = {}
    for name, scalar in zip(first.get("args", ()), scalars, strict=False):
        if scalar == 0:
            arguments[name] = numpy.fromiter((record["args"].get(name) for record in records), object, count)
        else:
            arguments[name] = (
                next(numbers).view("f8" if DTYPES[scalar][0] == "f" else "i8").astype(DTYPES[scalar], copy=False)
            )
    return arguments


def notes_of(group: Group, first: dict[str, Any], count: int) -> dict[str, Array]:
    """Returns the fields that only some statements have: a span's time and place, and what was cut from sequences."""
    notes = {}
    if first["kind"] == "span":
        spans = take(group.spans, "i8").reshape(count, -1).T
        notes = {name: values for name, values in zip(SPAN_FIELDS, spans, strict=True) if name in first}
    if b',"cut":{' in (lines := group.lines.copy()):
        notes["cut"] = numpy.fromiter((record.get("cut") for record in parse_lines(lines)), object, count)
    return notes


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
    groups = list((Group * (table.groups.size // ctypes.sizeof(Group))).from_address(table.groups.bytes or 0))
    firsts = [json.loads(group.first.copy()) for group in groups]
    group_of_row = take(table.group_of_row, "u4").astype(numpy.min_scalar_type(len(groups)))
    columns = fields_of(table, firsts, group_of_row, messages)
    counts = [group.rows for group in groups]
    notes = list(map(notes_of, groups, firsts, counts))
    taken = {"message", *columns, *itertools.chain(*notes)}

    order = numpy.argsort(group_of_row, kind="stable")
    pieces = defaultdict(list)
    rows_of_groups = numpy.split(order, numpy.cumsum(counts, dtype="i8"))
    for group, first, noted, rows in zip(groups, firsts, notes, rows_of_groups, strict=False):
        for name, values in noted.items():
            pieces[name].append(Piece(rows, values))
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
