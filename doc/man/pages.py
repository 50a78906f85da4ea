"""usage: pages.py VERSION HEADERS OUTPUT

Write OUTPUT/man3/NAME.3 for each documented name of the headers, and OUTPUT/man7/weir.7.
Fail if a public function or function-like macro has no documentation.
"""

import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import headers
import roff
from headers import NAME, Entry, Reference

# `make uninstall` knows the pages by this.
MARK = r'.\" Generated from the headers of weir.'
TYPES = ("typedef", "struct", "enum")
CONSTRUCTED = (
    "A new description, never NULL, which must be consumed. After a bad argument or a failed "
    r"allocation, it is one that fails when run; see \fBweir\fR(7)."
)


def section(title: str, body: Iterable[str]) -> list[str]:
    lines = list(body)
    return [f".SH {title}", *lines[lines[0] == ".PP" :]] if lines else []


def members(entry: Entry) -> Iterator[str]:
    for member in entry.members:
        if member.documented:
            yield from [".TP", f".I {member.name}", *roff.prose(member.text)]


def links(names: Iterable[str]) -> list[str]:
    return [rf"\fB{name}\fR(3)," for name in names]


class Manual:
    def __init__(self, reference: Reference, source: Path) -> None:
        self.introductions = reference.introductions
        self.entries = [entry for entry in reference.entries if entry.documented]
        # Where one header names a type and another lays it out, users need only the name.
        by_detail = sorted(self.entries, key=lambda entry: not entry.members)
        self.pages = {entry.name: entry for entry in by_detail}
        self.local = {(entry.header, entry.name): entry for entry in self.entries}
        self.modules = {
            f"{path.name[len('weir-') : -len('.pc.in')]}.h": path.name[: -len(".pc.in")]
            for path in source.glob("*/*/weir-*.pc.in")
        }

    def wrapped(self, entry: Entry) -> list[Entry]:
        """The function, if any, that a macro is a call of: it has the parameters' types."""
        target = self.pages.get(entry.expansion.partition("(")[0])
        return [target] if target and target.kind == "function" else []

    def shown_in_full(self, type_: Entry, user: Entry) -> bool:
        return type_.header == user.header or type_.parameters is not None

    def types_of(self, entry: Entry) -> list[Entry]:
        """Those that it names, and the callbacks and neighbours that they name."""
        found = {entry.name: entry}
        queue = [entry, *self.wrapped(entry)]
        for user in queue:
            for name in user.names():
                type_ = self.local.get((entry.header, name)) or self.pages.get(name)
                if type_ is None or type_.kind not in TYPES or name in found:
                    continue
                if self.shown_in_full(type_, entry):
                    queue.append(type_)
                elif user is not entry and user.kind in TYPES:
                    continue
                found[name] = type_
        return list(found.values())[1:]

    def types(self, entry: Entry) -> Iterator[str]:
        for type_ in self.types_of(entry):
            yield f".SS {type_.name}"
            if self.shown_in_full(type_, entry) and (type_.members or type_.parameters):
                yield from [*roff.example(roff.declaration(type_)), ".PP"]
                yield from roff.prose(type_.text, ".PP")
                yield from roff.parameters(type_.text)
                yield from members(type_)
            else:
                yield roff.summary(type_.text) + "."

    def synopsis(self, entry: Entry) -> list[str]:
        declared = [
            re.sub(rf"\b{entry.name}\b", r"\\fB\g<0>\\fR", each)
            for each in roff.declaration(entry)
        ]
        for function in self.wrapped(entry):
            declared[-1] += r" \e"
            declared += ["    " + roff.escape(entry.expansion), "", *roff.declaration(function)]
        module = roff.escape(self.modules.get(entry.header, "weir"))
        return [
            *roff.example([f"#include <weir/{entry.header}>", "", *declared]),
            ".PP",
            rf"Build with \fBpkg\-config \-\-cflags \-\-libs {module}\fR.",
        ]

    def see_also(self, entry: Entry) -> list[str]:
        texts = [each.text for each in (entry, *entry.members)]
        named = NAME.findall(" ".join([*map(headers.plain, texts), entry.expansion]))
        related = {*named, *entry.names()} & self.pages.keys() - {entry.name}
        return [*links(sorted(related, key=str.lower)), r"\fBweir\fR(7)"]

    def page(self, entry: Entry) -> list[str]:
        result = roff.returns(entry.text) or [CONSTRUCTED] * entry.constructs
        introduction = roff.paragraphs(self.introductions[entry.header])
        return [
            *section("NAME", [rf"{entry.name} \- {roff.summary(entry.text)}"]),
            *section("SYNOPSIS", self.synopsis(entry)),
            *section("DESCRIPTION", [*roff.paragraphs(entry.text), *members(entry)]),
            *section("PARAMETERS", roff.parameters(entry.text)),
            *section("RETURN VALUE", result),
            *section("TYPES", self.types(entry)),
            *section("NOTES", introduction and [f".SS <weir/{entry.header}>", *introduction]),
            *section("SEE ALSO", self.see_also(entry)),
        ]

    def index(self) -> Iterator[str]:
        for header, introduction in self.introductions.items():
            if names := [entry.name for entry in self.entries if entry.header == header]:
                *first, last = links(names)
                yield from [f".SS <weir/{header}>", roff.summary(introduction) + "."]
                yield from [".IP", *first, last.rstrip(",")]


def main(version: str, include: Path, output: Path) -> None:
    reference = headers.read(include)
    if missing := reference.undocumented():
        sys.exit("\n".join(f"{e.header}:{e.line}: {e.name} is not documented" for e in missing))

    changed = max(path.stat().st_mtime for path in include.glob("*.h"))
    date = time.gmtime(float(os.environ.get("SOURCE_DATE_EPOCH", changed)))

    def write(name: str, number: int, body: list[str]) -> None:
        title = f'.TH {name} {number} {time.strftime("%F", date)} "weir {version}" "weir manual"'
        path = output / f"man{number}" / f"{name}.{number}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join([MARK, title, ".nr HY 0", ".nh", ".ad l", *body, ""]))

    here = Path(__file__).resolve().parent
    manual = Manual(reference, here.parents[1])
    for name, entry in manual.pages.items():
        write(name, 3, manual.page(entry))
    concepts = (here / "weir.7.in").read_text()
    write("weir", 7, concepts.replace("@INDEX@", "\n".join(manual.index())).splitlines())


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
