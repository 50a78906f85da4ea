"""An experiment is a few runs that take turns, and the lines of a table that they lead to."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median
from typing import NamedTuple

from table import ACROSS_THREADS, PROGRAMS, ROWS, TENFOLD, WORKLOADS, Row

Sample = dict[str, float]  # one process: "time", and any further fields of its lines
Round = dict[str, Sample]  # by the label of the run; one that was skipped is absent
Cells = list[str]

SKIPPED = "skipped"


class Run(NamedTuple):
    program: str
    workload: str
    variant: str
    checksum: int
    scale: int = 1
    crowded: bool = False  # beside twice as many busy processes as there are cores


class Table(NamedTuple):
    headings: Sequence[str]
    widths: Sequence[int]  # negative for a column of text

    def line(self, cells: Sequence[str]) -> str:
        padded = (c.ljust(-w) if w < 0 else c.rjust(w) for c, w in zip(cells, self.widths))
        return f"| {' | '.join(padded)} |"

    def head(self) -> str:
        rules = ["-" * -w if w < 0 else "-" * (w - 1) + ":" for w in self.widths]
        return f"{self.line(self.headings)}\n{self.line(rules)}"


LEADS = Table(
    ("workload", "weir", "CPU", "floor", "peer", "its time", "lead", "range", "target"),
    (-14, 6, 6, 6, -21, 8, 5, 12, -12),
)
CONDITIONS = Table(("case", "measure", "result", "limit"), (-20, -46, 9, -16))


class Experiment(NamedTuple):
    table: Table
    runs: dict[str, Run]
    lines: Callable[[list[Round]], Iterator[Cells]]


def values(rounds: list[Round], label: str, field: str = "time") -> list[float]:
    return [each[label][field] for each in rounds if field in each.get(label, {})]


def ratios(rounds: list[Round], over: str, under: str, field: str = "time") -> list[float]:
    """Within each round, so that whatever slowed the whole round cancels out."""
    return [r[over][field] / r[under][field] for r in rounds if over in r and under in r]


def figure(value: float) -> str:
    """About three significant digits."""
    decimals = 0 if abs(value) >= 99.95 else 1 if abs(value) >= 9.995 else 2
    return f"{value:,.{decimals}f}"


def middle(samples: list[float], absent: str = SKIPPED) -> str:
    return figure(median(samples)) if samples else absent


def lead_lines(rows: list[Row], rounds: list[Round]) -> Iterator[Cells]:
    for row in rows:
        leads = ratios(rounds, row.peer, row.variant)
        missed = row.target and leads and median(leads) < row.target
        in_bytes = row.workload == "parked"
        yield [
            row.workload + row.variant.removeprefix("weir").replace("-", ", ", 1),
            middle(values(rounds, row.variant)),
            "" if in_bytes else middle(values(rounds, row.variant, "cpu"), absent=""),
            middle(values(rounds, row.floor)) if row.floor else "",
            row.peer,
            middle(values(rounds, row.peer)),
            middle(leads, absent=""),
            f"{figure(min(leads))} to {figure(max(leads))}" if len(leads) > 1 else "",
            f"{row.target or ''}{', missed' if missed else ''}",
        ]


def condition(case: str, measure: str, samples: list[float], limit: float | None = None) -> Cells:
    missed = limit is not None and samples and median(samples) > limit
    return [case, measure, middle(samples), f"{limit or ''}{', missed' if missed else ''}"]


def core_share(rounds: list[Round], label: str) -> list[float]:
    return [100 * r[label]["cpu"] / r[label]["time"] for r in rounds if label in r]


def idle_lines(rounds: list[Round]) -> Iterator[Cells]:
    yield condition("idle", "% of a core", core_share(rounds, "weir"), 0.1)


def trickle_lines(rounds: list[Round]) -> Iterator[Cells]:
    line = partial(condition, "trickle")
    for label in "weir", "go", "go-locked":
        delays = [ns / 1000 for ns in values(rounds, label, "p99")]
        limit = 10 if label == "weir" else None
        yield line(f"{label}: % of a core", core_share(rounds, label), limit)
        yield line(f"{label}: 99th-percentile delay, µs", delays)
    for label in "go", "go-locked":
        yield line(f"weir's delay over {label}'s", ratios(rounds, "weir", label, "p99"), 1)


def busy_lines(case: str, rounds: list[Round]) -> Iterator[Cells]:
    yield condition(case, "times slower", ratios(rounds, "crowded", "alone"), 5)


def scale_lines(case: str, rounds: list[Round]) -> Iterator[Cells]:
    pairs = [(each["once"], each["tenfold"]) for each in rounds if each]
    growth = [(big["memory"] - small["memory"]) / 2**20 for small, big in pairs]
    # The calls that starting costs are the same at both sizes, and so drop out.
    mallocs = [1e6 * (10 * big["mallocs"] - small["mallocs"]) / 9 for small, big in pairs]
    yield condition(case, "times slower an item", ratios(rounds, "tenfold", "once"), 1.2)
    yield condition(case, "growth of peak memory, MiB", growth, 1)
    yield condition(case, "calls of malloc for a million more items", mallocs, 10)


def run_of(workload: str, variant: str) -> Run:
    owners = [name for name, program in PROGRAMS.items() if variant in program.variants.split()]
    checksum, weir = WORKLOADS[workload]
    [program] = [weir] if variant.startswith("weir") else owners
    return Run(program, workload, variant, checksum)


def runs_of(workload: str, *variants: str | None) -> dict[str, Run]:
    return {variant: run_of(workload, variant) for variant in variants if variant}


def experiments(targets_only: bool = False) -> dict[str, Experiment]:
    found = {}
    chosen = [row for row in ROWS if row.target or not targets_only]
    for name in dict.fromkeys(row.workload for row in chosen):
        rows = [row for row in chosen if row.workload == name]
        variants = [variant for row in rows for variant in (row.floor, row.variant, row.peer)]
        found[name] = Experiment(LEADS, runs_of(name, *variants), partial(lead_lines, rows))

    found["idle"] = Experiment(CONDITIONS, runs_of("idle", "weir"), idle_lines)
    runs = runs_of("trickle", "go", "weir", "go-locked")
    found["trickle"] = Experiment(CONDITIONS, runs, trickle_lines)
    for name in ACROSS_THREADS:
        case, alone = f"busy/{name}", run_of(name, "weir")
        runs = {"alone": alone, "crowded": alone._replace(crowded=True)}
        found[case] = Experiment(CONDITIONS, runs, partial(busy_lines, case))
    for name, checksum in TENFOLD.items():
        case, once = f"scale/{name}", run_of(name, "weir")._replace(program="weir-counted")
        runs = {"once": once, "tenfold": once._replace(scale=10, checksum=checksum)}
        found[case] = Experiment(CONDITIONS, runs, partial(scale_lines, case))
    return found
