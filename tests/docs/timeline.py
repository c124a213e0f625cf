"""Draws the spans of one block in a trace as an SVG: a row for each warp, and a colour for each statement."""

import json
import re
from decimal import Decimal
from html import escape

WIDTH, LEFT, RIGHT, TOP, ROW = 760, 70, 740, 40, 26
COLOURS = ("#1a73c7", "#d9822b", "#2e9e5b", "#9b59b6")
WAIT_COLOURS = ("#ccc", "#999")


def text(x, y, words, anchor="start"):
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def box(x, y, width, height, colour):
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def statement_of(span):
    return re.sub(r"\d+", "N", span["name"])


def first_blocks_spans(trace):
    # A float is too coarse for nanoseconds since 1970.
    events = json.loads(trace, parse_float=Decimal)["traceEvents"]
    spans = [event for event in events if event.get("cat") == "span" and event["args"].get("block") == [0, 0, 0]]
    if not spans:
        raise ValueError("the trace has no span of block 0")
    return sorted(spans, key=lambda span: (span["ts"], -span["dur"]))


def draw(trace):
    spans = first_blocks_spans(trace)
    start = spans[0]["ts"]
    length = float(max(span["ts"] + span["dur"] for span in spans) - start) or 1.0
    warps = sorted({span["args"]["warp"] for span in spans})
    statements = list(dict.fromkeys(map(statement_of, spans)))
    colours = {}
    for is_wait, palette in (False, COLOURS), (True, WAIT_COLOURS):
        names = [name for name in statements if name.startswith("wait") == is_wait]
        colours |= {name: palette[i % len(palette)] for i, name in enumerate(names)}
    scale, bottom = (RIGHT - LEFT) / length, TOP + ROW * len(warps)

    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 56}" font-family="sans-serif"',
        ' font-size="13"><rect width="100%" height="100%" fill="white"/>',
        text(12, 24, "The spans of block 0, in microseconds from its first"),
    ]
    for quarter in range(5):
        lines.append(text(LEFT + (RIGHT - LEFT) * quarter / 4, bottom + 14, f"{length * quarter / 4:.1f}", "middle"))
    lines += [text(12, TOP + ROW * row + 15, f"warp {warp}") for row, warp in enumerate(warps)]
    for span in spans:
        x, y = LEFT + float(span["ts"] - start) * scale, TOP + ROW * warps.index(span["args"]["warp"])
        lines.append(box(x, y, max(float(span["dur"]) * scale, 0.5), ROW - 6, colours[statement_of(span)]))
    for i, (name, colour) in enumerate(colours.items()):
        x = LEFT + (RIGHT - LEFT) * i / len(colours)
        lines += [box(x, bottom + 30, 12, 12, colour), text(x + 18, bottom + 41, name)]
    return "\n".join([*lines, "</svg>\n"])
