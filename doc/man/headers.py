"""Read what the public headers declare and say, by way of Doxygen's XML."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, parse

NAME = re.compile(r"\b(?:weir|WEIR)_\w+")


@dataclass
class Entry:
    """A function, macro, constant, variable or type; or a field or enumerator of a type."""

    name: str
    kind: str  # Doxygen's: function, define, variable, typedef, enum, struct...
    header: str
    line: int
    text: Element
    head: str  # The declaration, up to any parameters.
    parameters: list[str] | None = None
    members: list["Entry"] = field(default_factory=list)
    expansion: str = ""
    constructs: bool = False

    @property
    def documented(self) -> bool:
        return bool(plain(self.text))

    @property
    def callable(self) -> bool:
        return self.kind in ("function", "define") and self.parameters is not None

    def names(self) -> list[str]:
        """Those of weir that the declaration uses."""
        own = NAME.findall(" ".join([self.head, *(self.parameters or [])]))
        return own + [name for member in self.members for name in member.names()]


@dataclass
class Reference:
    introductions: dict[str, Element] = field(default_factory=dict)  # By header.
    entries: list[Entry] = field(default_factory=list)  # In the headers' order.

    def undocumented(self) -> list[Entry]:
        """Functions and function-like macros, but for capitals that serve other macros."""
        helpers = {name for entry in self.entries for name in NAME.findall(entry.expansion)}
        return [
            entry
            for entry in self.entries
            if entry.callable and not entry.documented
            if not (entry.name.isupper() and entry.name in helpers)
        ]


def plain(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(element.itertext()).split())


def description(definition: Element) -> Element:
    text = Element("text")
    text.extend(definition.findall("briefdescription/para"))
    text.extend(definition.findall("detaileddescription/para"))
    return text


def declarator(type_: str, name: str) -> str:
    return (type_ + name if type_.endswith("*") else f"{type_} {name}").strip()


def split_parameters(arguments: str) -> list[str]:
    """At the commas of "(a, b)" that no inner parenthesis holds."""
    return re.split(r",\s*(?![^()]*\))", arguments[1:-1])


def read_entry(definition: Element, header: str) -> Entry:
    kind = definition.get("kind", "enumerator")
    name = plain(definition.find("name")) or plain(definition.find("compoundname"))
    location = definition.find("location")
    line = 0 if location is None else int(location.get("line", 0))
    entry = Entry(name, kind, header, line, description(definition), name)

    if kind == "define":
        entry.expansion = plain(definition.find("initializer"))
        entry.head = f"#define {name}"
        if parameters := definition.findall("param"):
            entry.parameters = [plain(parameter) for parameter in parameters]
        else:
            entry.head += f" {entry.expansion}"
    elif kind in ("enum", "struct"):
        entry.head = f"{kind} {name}"
        members = definition.findall("enumvalue") + definition.findall("sectiondef/memberdef")
        entry.members = [read_entry(member, header) for member in members]
    elif kind == "enumerator":
        entry.head = f"{name} {plain(definition.find('initializer'))}".strip()
    else:
        type_ = plain(definition.find("type"))
        entry.constructs = "WEIR_NEW" in type_
        type_ = re.sub(r"(\w)\(\*", r"\1 (*", type_.replace("WEIR_NEW", ""))
        entry.head = ("typedef " if kind == "typedef" else "") + declarator(type_, name)
        before, parenthesis, after = plain(definition.find("argsstring")).partition("(")
        entry.head += before
        if parenthesis:
            entry.parameters = split_parameters(parenthesis + after)
    return entry


def read_header(compound: Element, xml: Path) -> list[Entry]:
    header = compound.findtext("compoundname", "")
    definitions = compound.findall("sectiondef/memberdef")
    for inner in compound.findall("innerclass"):
        definitions += parse(xml / f"{inner.get('refid')}.xml").findall("compounddef")

    # Doxygen gives `typedef struct x {...} x` twice: keep the one that has the members.
    entries: dict[str, Entry] = {}
    for definition in definitions:
        entry = read_entry(definition, header)
        twin = entries.setdefault(entry.name, entry)
        if twin is not entry:
            full, alias = (entry, twin) if entry.members else (twin, entry)
            full.text = full.text if full.documented else alias.text
            if alias.kind == "typedef":
                full.head = f"typedef {full.head}"
            entries[entry.name] = full
    return sorted(entries.values(), key=lambda entry: entry.line)


def read(headers: Path) -> Reference:
    reference = Reference()
    with tempfile.TemporaryDirectory() as output:
        settings = {**os.environ, "HEADERS": str(headers), "OUTPUT": output}
        subprocess.run(["doxygen", Path(__file__).with_name("Doxyfile")], env=settings, check=True)
        xml = Path(output, "xml")
        for path in sorted(xml.glob("*_8h.xml")):
            for compound in parse(path).findall("compounddef"):
                header = compound.findtext("compoundname", "")
                reference.introductions[header] = description(compound)
                reference.entries += read_header(compound, xml)
    return reference
