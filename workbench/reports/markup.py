"""Escapes users' text for GitHub's Markdown, where only a code span stops links, mentions, emoji and HTML."""

import re
from itertools import groupby

from workbench.base.words import one_line
from workbench.reports.layout import ReportTable

_PLAIN = re.compile(
    r"(?![(“]?(www\.|gh-\d))([(“]?[+-]?[^\W_]+([-'’/,.–][^\W_]+)*%?[,.:;)?”]*|[≥≤<>·→–=✓✗?]|±:?|--[a-z]+)",
    re.IGNORECASE,
)
"""A word or a sign that GitHub shows as it is."""
_CODE_SPAN = re.compile(r"(?<!\S)(\(?`[^`]+`[,.:;)]*)(?!\S)")
"""A command or a key that a message names. It is a code span already."""
_QUOTATION = re.compile(r"(?<!\S)(“[^”]+”[,.:;]?)(?!\S)")
_PUNCTUATED = re.compile(r"([“']?)(\S(?:.*?\S)??)([”']?[,.:;]?)")


def code(text: str, most: int = 160) -> str:
    if not (text := one_line(text, most)):
        return ""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def prose(text: str, most: int = 400) -> str:
    """Leaves ordinary words as they are, and puts the others in code spans. Not safe at the start of a line."""
    return _words(one_line(text, most), most)


def sentence(text: str, most: int = 400) -> str:
    """Like `prose`, for one of our own messages, in which backticks mark code. Not for a table's cell."""
    parts = _CODE_SPAN.split(one_line(text, most))
    return "".join(part if at % 2 else _words(part, most) for at, part in enumerate(parts))


def _words(text: str, most: int) -> str:
    """A quotation is plain or code as a whole, since code marks around some of its words would look like chance."""
    parts = _QUOTATION.split(text)
    for at, part in enumerate(parts):
        runs = [(plain, " ".join(run)) for plain, run in groupby(part.split(" "), _is_plain)]
        if at % 2 and not all(plain for plain, _ in runs):
            runs = [(False, part)]
        parts[at] = " ".join(run if plain else _coded(run, most) for plain, run in runs)
    return "".join(parts)


def _is_plain(word: str) -> bool:
    return not word or bool(_PLAIN.fullmatch(word))


def _coded(words: str, most: int) -> str:
    """The punctuation of the sentence stays outside the code span."""
    found = _PUNCTUATED.fullmatch(words)
    return found[1] + code(found[2], most) + found[3] if found else code(words, most)


def line_start(text: str, most: int = 400) -> str:
    """Like `sentence`, for the start of a line, where `1.` would begin a list and `>` a quotation."""
    return re.sub(r"^(\d*)([.)>])", r"\1\\\2", sentence(text, most))


def grid(table: ReportTable) -> str:
    """A table whose cells are Markdown already."""
    rule, used = ["--:" if at in table.numbers else "---" for at in range(len(table.header))], table.used
    rows = [table.header, rule, *table.rows] if table.rows else []
    return "\n".join("| " + " | ".join(row[at].replace("|", "\\|") for at in used) + " |" for row in rows)


def markdown_table(table: ReportTable) -> str:
    rows = [
        [code(cell, 240) if at in table.quoted else prose(cell, 120) for at, cell in enumerate(row)]
        for row in table.rows
    ]
    return grid(ReportTable(table.header, rows, numbers=table.numbers))
