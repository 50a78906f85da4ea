"""Draws the manual's table of leads: a bar for each row, from 1 to its lead, on a log scale."""

import math
from collections.abc import Iterator
from html import escape
from typing import NamedTuple

WIDTH, LEFT, RIGHT, TOP, ROW = 760, 310, 715, 64, 17

# A panel of its own keeps it legible on a page of any colour.
STYLE = """
svg { font: 12px sans-serif }
.panel { fill: #fff } .band { fill: #f3f5f7 } text { fill: #1f2328 } .quiet { fill: #59636e }
.ahead { fill: #2a78c5 } .behind { fill: #d9730d } .grid { stroke: #d1d9e0 } .ink { stroke: #1f2328 }
@media (prefers-color-scheme: dark) {
.panel { fill: #0d1117 } .band { fill: #171d26 } text { fill: #e6edf3 } .quiet { fill: #9ea7b3 }
.ahead { fill: #3d8be0 } .behind { fill: #e0832a } .grid { stroke: #343b44 } .ink { stroke: #e6edf3 }
}
"""


class Bar(NamedTuple):
    workload: str
    peer: str
    lead: str  # as the table has it; empty if it was not measured
    target: float | None


class Axis(NamedTuple):
    """From one power of two to another."""

    low: int
    high: int

    def x(self, lead: float) -> float:
        share = (math.log2(lead) - self.low) / (self.high - self.low)
        return round(LEFT + share * (RIGHT - LEFT), 1)


def read_bars(table: str) -> list[Bar]:
    headings, _, *lines = (
        [cell.strip() for cell in line.split("|")] for line in table.splitlines()
    )
    bars = []
    for row in (dict(zip(headings, line)) for line in lines):
        target = row["target"].partition(",")[0]
        bars.append(
            Bar(row["workload"], row["peer"], row["lead"], float(target) if target else None)
        )
    return bars


def number(cell: str) -> float:
    """The table rounds the smallest leads to zero, which a log scale has no place for."""
    return max(float(cell.replace(",", "")), 0.005)


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}" class="{style}">{escape(words, False)}</text>'


def box(x: float, y: float, width: float, height: float, style: str) -> str:
    return f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" class="{style}"/>'


def upright(x: float, y: float, height: float, style: str, width: int = 1) -> str:
    return f'<path d="M{x:g} {y:g}v{height:g}" class="{style}" stroke-width="{width}"/>'


def legend() -> Iterator[str]:
    yield text(12, 22, "weir's lead: the peer's time over weir's")
    for x, style, words in (400, "ahead", "weir is ahead"), (530, "behind", "weir is behind"):
        yield box(x, 13, 16, 9, style)
        yield text(x + 22, 22, words)
    yield upright(676, 10, ROW - 2, "ink", 3)
    yield text(685, 22, "target")


def bands(bars: list[Bar]) -> Iterator[str]:
    """Every other workload is shaded."""
    names = [bar.workload.partition(",")[0] for bar in bars]
    for name in list(dict.fromkeys(names))[::2]:
        yield box(0, TOP + names.index(name) * ROW, WIDTH, names.count(name) * ROW, "band")


def grid(axis: Axis, height: int) -> Iterator[str]:
    for power in range(axis.low, axis.high + 1):
        x, label = axis.x(2.0**power), f"{2**power}" if power >= 0 else f"1/{2**-power}"
        yield upright(x, TOP - 4, height + 8, "grid" if power else "ink")
        for y in TOP - 9, TOP + height + 18:
            yield text(x, y, label, "middle", "quiet")


def draw_bar(bar: Bar, axis: Axis, top: int) -> Iterator[str]:
    baseline, level = top + ROW - 4, axis.x(1)
    yield text(12, baseline, bar.workload)
    yield text(130, baseline, bar.peer, style="quiet")
    if bar.lead:
        end = axis.x(number(bar.lead))
        style = "ahead" if end >= level else "behind"
        yield box(min(level, end), top + 4, abs(end - level), ROW - 8, style)
    if bar.target:
        yield upright(axis.x(bar.target), top + 1, ROW - 2, "ink", 3)
    yield text(WIDTH - 10, baseline, bar.lead or "none", "end")


def chart(table: str) -> str:
    bars = read_bars(table)
    leads = [number(bar.lead) for bar in bars if bar.lead]
    powers = [math.log2(each) for each in [0.5, 2, *leads, *(bar.target or 1 for bar in bars)]]
    axis = Axis(math.floor(min(powers)), math.ceil(max(powers)))
    height = TOP + len(bars) * ROW + 30
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}">',
        "<!-- Written by `make bench-doc`, from the table in performance.md. -->",
        f"<style>{STYLE}</style>",
        box(0, 0, WIDTH, height, "panel"),
        *legend(),
        *bands(bars),
        *grid(axis, len(bars) * ROW),
        *(part for i, bar in enumerate(bars) for part in draw_bar(bar, axis, TOP + i * ROW)),
        "</svg>\n",
    ]
    return "\n".join(parts)
