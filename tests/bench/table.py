"""Figures with their spread, and the Markdown that shows them."""

import statistics
from dataclasses import dataclass, field


def with_spread(values: list[float], digits: int, unit: str = "") -> str:
    """The median, and half the distance between the quartiles."""
    low, middle, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{middle:,.{digits}f}{unit} ±{(high - low) / 2:,.{digits}f}"


@dataclass
class Table:
    peers: list[str]
    rows: list[list[str]] = field(default_factory=list)
    targets: list[list[str]] = field(default_factory=list)

    def add(self, title: str, cells: dict[str, str]) -> None:
        self.rows.append([title, *(cells.get(peer, "") for peer in self.peers)])

    def target(self, title: str, value: float, unit: str, *, at_most: float | None = None,
               at_least: float | None = None, basis: str = "") -> None:
        limit = at_least if at_most is None else at_most
        assert limit is not None
        met = value >= limit if at_most is None else value <= limit
        self.targets.append([title, f"{value:,.4g}{unit}" if value < 1e4 else f"{value:,.0f}{unit}",
                             f"{'≥' if at_most is None else '≤'} {limit:,.4g}{unit}",
                             "met" if met else "**missed**", basis])

    def __str__(self) -> str:
        tables = [(["", *self.peers], self.rows),
                  (["Target", "Measured", "Limit", "", "From"], self.targets)]
        return "\n".join(
            "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])
            for head, rows in tables if rows)
