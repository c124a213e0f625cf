"""A record, as an object."""

import json
from typing import Any


class Record:
    """One thread's firing of one statement, or a gap in the log.

    Its attributes are the fields of its JSON, and `vars(record)` gives them as a dict. A field that the record lacks is
    None. In `args`, NaN, the infinities and integers of any size are numbers. An array is a list, and a struct a dict.
    """

    kind: str
    seq: int
    time: str
    host: str
    pid: int
    message: str
    rank: int | None = None
    device: int | None = None
    level: str | None = None
    args: dict[str, Any] | None = None
    file: str | None = None
    line: int | None = None
    function: str | None = None
    tid: int | None = None
    grid_id: int | None = None
    block: list[int] | None = None
    thread: list[int] | None = None
    launch: int | None = None
    graph: int | None = None
    node: int | None = None
    replay: int | None = None
    expression: str | None = None
    fatal: bool | None = None
    label: str | None = None
    done: int | None = None
    total: int | None = None
    round: int | None = None
    duration_ns: int | None = None
    sm: int | None = None
    warp: int | None = None
    cut: dict[str, dict[str, int]] | None = None
    count: int | None = None
    exact: bool | None = None

    def __init__(self, fields: dict[str, Any]) -> None:
        self.__dict__ = fields

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"Record({vars(self)!r})"


def parse_lines(lines: bytes) -> list[Any]:
    """Parses lines of JSON, each of which ends in a newline."""
    parsed: list[Any] = json.loads(b"[" + lines[:-1].replace(b"\n", b",") + b"]")
    return parsed
