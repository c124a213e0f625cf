"""Draws the rates in run.py's JSON as an SVG: bars on a logarithmic scale, each beside its baselines."""

import argparse
import json
import math
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

from rows import number

WIDTH, LEFT, RIGHT, TOP, LINE = 760, 270, 700, 56, 20
COLOURS = {"devlog": "#1a73c7", "printf": "#d9822b"}
Groups = dict[str, dict[str, float]]


def rates(results: dict[str, Any]) -> Groups:
    groups: Groups = {}
    for section in results["sections"].values():
        for row in section["rows"]:
            if row["unit"] == "M/s":
                groups.setdefault(row["name"], {"devlog": row["value"]})[row["baseline_name"]] = row["baseline"]
    return groups


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def draw(card: str, groups: Groups) -> Iterator[str]:
    powers = [math.log10(rate) for bars in groups.values() for rate in bars.values()]
    low, high = math.ceil(min(powers)) - 1, math.ceil(max(powers))
    bottom = TOP + LINE * len(powers) + LINE // 2 * len(groups)

    def x_of(power: float) -> float:
        return LEFT + (power - low) / (high - low) * (RIGHT - LEFT)

    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 30}" font-family="sans-serif"'
    yield ' font-size="13"><rect width="100%" height="100%" fill="white"/>'
    yield text(12, 26, f"Millions of records a second, on a logarithmic scale ({card})")
    for power in range(low, high + 1):
        yield f'<path d="M{x_of(power):.0f} {TOP - 6}V{bottom}" stroke="#ddd"/>'
        yield text(x_of(power), bottom + 16, number(10.0**power), "middle")
    y = TOP
    for name, bars in groups.items():
        yield text(12, y + 12, name)
        for way, rate in bars.items():
            end = x_of(math.log10(rate))
            yield text(LEFT - 8, y + 12, way, "end")
            yield f'<rect x="{LEFT}" y="{y}" width="{end - LEFT:.1f}" height="15" fill="{COLOURS.get(way, "#999")}"/>'
            yield text(end + 6, y + 12, number(rate))
            y += LINE
        y += LINE // 2
    yield "</svg>\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path, metavar="FILE.json")
    parser.add_argument("plot", type=Path, metavar="FILE.svg")
    arguments = parser.parse_args()
    results = json.loads(arguments.figures.read_text())
    groups = rates(results)
    if not groups:
        parser.error(f"{arguments.figures} holds no rates; run the sections write and deliver")
    arguments.plot.write_text("\n".join(draw(results["card"], groups)))


if __name__ == "__main__":
    main()
