"""document.py RESULTS PAGE: rewrites the marked parts of the page, and the chart beside it."""

import json
import re
import sys
import textwrap
from pathlib import Path

from chart import chart
from experiments import CONDITIONS, LEADS, Table, experiments
from run import Results


def marked(page: str, name: str) -> re.Match[str]:
    found = re.search(rf"<!-- {name} -->\n\n(.*?)\n\n<!-- end -->", page, re.DOTALL)
    if not found:
        sys.exit(f"The page has no part marked '{name}'.")
    return found


def tabulate(table: Table, results: Results) -> str:
    """What was not measured keeps its row, so that no loss can drop out of sight."""
    lines = [table.head()]
    for name, experiment in experiments().items():
        if experiment.table == table:
            lines += map(table.line, experiment.lines(results["rounds"].get(name, [])))
    return "\n".join(lines)


def setting(results: Results) -> str:
    counts = sorted({len(rounds) for rounds in results["rounds"].values()})
    facts = [
        f"Machine: {results['machine']}",
        f"Rounds: {' or '.join(map(str, counts))}.",
        f"Peers: {'; '.join(filter(None, results['versions'].values()))}.",
    ]
    return "\n".join(
        textwrap.fill(f"- {fact}", 104, subsequent_indent="  ", break_on_hyphens=False)
        for fact in facts
    )


def rewrite(results: Results, path: Path) -> None:
    page = path.read_text()
    parts = {
        "leads": tabulate(LEADS, results),
        "conditions": tabulate(CONDITIONS, results),
        "setting": setting(results),
    }
    for name, part in parts.items():
        start, end = marked(page, name).span(1)
        page = page[:start] + part + page[end:]
    path.write_text(page)
    path.with_suffix(".svg").write_text(chart(parts["leads"]))


if __name__ == "__main__":
    saved, manual = map(Path, sys.argv[1:])
    if not saved.exists():
        sys.exit(f"There is no {saved}: run `make bench` first.")
    results: Results = json.loads(saved.read_text())
    if missing := [name for name in experiments() if name not in results["rounds"]]:
        print("Not measured, and so shown as skipped:", *missing, file=sys.stderr)
    rewrite(results, manual)
