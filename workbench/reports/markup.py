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


def longest_backticks(text: str) -> int:
    """The length of the longest run of backticks, which a fence around the text must exceed."""
    return max(map(len, re.findall("`+", text)), default=0)


def code(text: str, most: int = 160) -> str:
    text = one_line(text, most)
    if not text:
        return ""
    fence = "`" * (longest_backticks(text) + 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def prose(text: str, most: int = 400) -> str:
    """Leaves ordinary words as they are, and puts the others in code spans. Not safe at the start of a line."""
    return _words(one_line(text, most), most)


def sentence(text: str, most: int = 400) -> str:
    """Like `prose`, for one of our own messages, in which backticks mark code. Not for a table's cell."""
    parts = _CODE_SPAN.split(one_line(text, most))
    # Splitting puts the code spans at the odd places.
    parts[::2] = [_words(part, most) for part in parts[::2]]
    return "".join(parts)


def _words(text: str, most: int) -> str:
    parts = _QUOTATION.split(text)
    # Splitting puts the quotations at the odd places.
    parts[::2] = [_unquoted(part, most) for part in parts[::2]]
    parts[1::2] = [_quotation(part, most) for part in parts[1::2]]
    return "".join(parts)


def _unquoted(text: str, most: int) -> str:
    """Neighbouring words that are not plain share one code span."""
    runs = []
    for is_plain, words in groupby(text.split(" "), _is_plain):
        run = " ".join(words)
        if not is_plain:
            run = _coded(run, most)
        runs.append(run)
    return " ".join(runs)


def _quotation(text: str, most: int) -> str:
    """A quotation is plain or code as a whole, since code marks around some of its words would look like chance."""
    if all(_is_plain(word) for word in text.split(" ")):
        return text
    return _coded(text, most)


def _is_plain(word: str) -> bool:
    return not word or bool(_PLAIN.fullmatch(word))


def _coded(words: str, most: int) -> str:
    """The punctuation of the sentence stays outside the code span."""
    found = _PUNCTUATED.fullmatch(words)
    if not found:
        return code(words, most)
    opening, inside, closing = found.groups()
    return opening + code(inside, most) + closing


def line_start(text: str, most: int = 400) -> str:
    """Like `sentence`, for the start of a line, where `1.` would begin a list and `>` a quotation."""
    return re.sub(r"^(\d*)([.)>])", r"\1\\\2", sentence(text, most))


def grid(table: ReportTable) -> str:
    """A table whose cells are Markdown already."""
    if not table.rows:
        return ""
    rule = ["---"] * len(table.header)
    for at in table.numbers:
        rule[at] = "--:"
    used = table.used
    lines = []
    for row in [table.header, rule, *table.rows]:
        cells = [row[at].replace("|", "\\|") for at in used]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def markdown_table(table: ReportTable) -> str:
    def escaped(at: int, cell: str) -> str:
        return code(cell, 240) if at in table.quoted else prose(cell, 120)

    rows = []
    for row in table.rows:
        rows.append([escaped(at, cell) for at, cell in enumerate(row)])
    return grid(ReportTable(table.header, rows, numbers=table.numbers))
