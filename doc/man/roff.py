"""Doxygen's text and C declarations, as lines of man(7)."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from headers import NAME, Entry, plain

FONTS = {"computeroutput": "I", "emphasis": "I", "bold": "B", "ref": "R", "ulink": "R"}
OWN_SECTIONS = ("parameterlist", "simplesect")
WIDTH = 70


def escape(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return re.sub(r"[^\x00-\x7f]", lambda found: rf"\[u{ord(found[0]):04X}]", text)


def line(text: str) -> str:
    """Text that is not taken for a request."""
    return r"\&" + text if text.startswith(".") else text


def words(text: str | None) -> str:
    return NAME.sub(r"\\fB\g<0>\\fR", escape(text or ""))


def example(lines: list[str]) -> list[str]:
    return [".EX", *map(line, lines), ".EE"]


def block(element: Element) -> Iterator[str]:
    if element.tag == "verbatim":
        listing = "".join(element.itertext()).strip("\n").rstrip()
        yield from [".IP", *example(escape(listing).splitlines())]
    elif element.tag in ("itemizedlist", "orderedlist"):
        for number, item in enumerate(element, 1):
            yield r".IP \(bu 3" if element.tag == "itemizedlist" else f".IP {number}. 3"
            yield from paragraphs(item, ".IP")
    elif element.tag not in OWN_SECTIONS:
        raise ValueError(f"no rule for Doxygen's <{element.tag}>: {plain(element)}")


def paragraph(para: Element, separator: str) -> Iterator[str]:
    def flush(text: str) -> list[str]:
        return [separator, line(" ".join(text.split()))] if text.strip() else []

    text = words(para.text)
    for child in para:
        if child.tag in FONTS:
            text += rf"\f{FONTS[child.tag]}{escape(plain(child))}\fR"
        elif child.tag in ("ndash", "mdash"):
            text += r"\-\-"
        else:
            yield from flush(text)
            yield from block(child)
            text = ""
        text += words(child.tail)
    yield from flush(text)


def paragraphs(text: Element, separator: str = ".PP") -> list[str]:
    """All but the parameters and the return value, to follow a heading or a tag."""
    lines = [each for para in text.findall("para") for each in paragraph(para, separator)]
    return lines[1:] if lines[:1] == [separator] else lines


def returns(text: Element) -> list[str]:
    return [each for part in text.findall("para/simplesect") for each in paragraphs(part)]


def parameters(text: Element) -> Iterator[str]:
    for item in text.iter("parameteritem"):
        yield from [".TP", ".I " + ", ".join(map(plain, item.iter("parametername")))]
        for about in item.iter("parameterdescription"):
            yield from paragraphs(about, ".IP")


def prose(text: Element, separator: str = ".IP") -> list[str]:
    """The text with its return value run in, where that has no section."""
    lines = paragraphs(text, separator)
    if result := returns(text):
        lines += ["Returns:", *result]
    return lines


def summary(text: Element) -> str:
    """The first sentence, in one font."""
    first = (paragraphs(text) or returns(text) or [""])[0]
    return re.split(r"\.(?: |$)", re.sub(r"\\f[BIR]", "", first))[0].rstrip(":")


def declaration(entry: Entry, indent: str = "") -> list[str]:
    """Wrapped as in a header."""
    end = {"define": "", "enumerator": ","}.get(entry.kind, ";")
    if entry.members:
        body = [each for member in entry.members for each in declaration(member, "    ")]
        alias = f" {entry.name}" if entry.head.startswith("typedef") else ""
        return [entry.head + " {", *body, f"}}{alias};"]
    if entry.parameters is None:
        return [escape(indent + entry.head + end)]

    lines = [f"{indent}{entry.head}("]
    pieces = [f"{each}," for each in entry.parameters[:-1]] + [f"{entry.parameters[-1]}){end}"]
    aligned = len(lines[0]) + max(map(len, pieces)) <= WIDTH
    margin = " " * (len(lines[0]) if aligned else len(indent) + 4)
    for piece in pieces:
        if len(lines[-1]) + len(piece) >= WIDTH:
            lines.append(margin + piece)
        else:
            lines[-1] += piece if lines[-1].endswith("(") else " " + piece
    return [escape(each) for each in lines]
