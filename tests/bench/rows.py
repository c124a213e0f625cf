"""One line of the benchmark's table: a figure, its baseline, and the target for the two."""

import operator
from dataclasses import asdict, dataclass
from typing import Any

RELATIONS = {">=": operator.ge, "<=": operator.le, "<": operator.lt}

# How a figure is set against its baseline, and how the result is written.
COMPARISONS = {
    "times": (lambda value, baseline: value / baseline, "{}x"),
    "fraction": (lambda value, baseline: baseline / value, "{}x less"),
    "percent": (lambda value, baseline: (value / baseline - 1) * 100, "{}%"),
    "added": (lambda value, baseline: value - baseline, "{} more"),
    "itself": (lambda value, baseline: value, "{}"),
}


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Row:
    name: str
    value: float
    unit: str
    baseline_name: str
    baseline: float
    comparison: str
    target: str = ""  # Such as ">= 600". It applies to the result of the comparison.

    def result(self) -> float:
        return COMPARISONS[self.comparison][0](self.value, self.baseline)

    def met(self) -> bool | None:
        if not self.target:
            return None
        relation, bound = self.target.split()
        return RELATIONS[relation](self.result(), float(bound))

    def cells(self) -> list[str]:
        form = COMPARISONS[self.comparison][1]
        return [
            self.name,
            f"{number(self.value)} {self.unit}",
            f"{number(self.baseline)} {self.baseline_name}",
            form.format(number(self.result())),
            form.format(self.target) if self.target else "",
            {True: "met", False: "MISSED", None: ""}[self.met()],
        ]

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "result": self.result(), "met": self.met()}
