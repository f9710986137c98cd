"""Users' text in GitHub's Markdown, where only a code span stops links, mentions, emoji and HTML."""

import re
from collections.abc import Sequence
from itertools import groupby

from workbench.base.words import one_line

_PLAIN = re.compile(
    r"(?!\(?(www\.|gh-\d))(\(?[+-]?[^\W_]+([-'’/,.–][^\W_]+)*%?[,.:;)?]*|[≥≤<>·→–=✓✗?]|--[a-z]+)", re.IGNORECASE
)
_COMMAND = re.compile(r"(?<!\S)(`workbench [a-z -]+`)(?!\S)")
"""Our own advice, which is a code span already."""


def code(text: str, most: int = 160) -> str:
    if not (text := one_line(text, most)):
        return ""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    room = " " if "`" in text else ""
    return f"{fence}{room}{text}{room}{fence}"


def prose(text: str, most: int = 400) -> str:
    """Ordinary words stay as they are, and any other goes in a code span. It must not begin a line."""
    parts = _COMMAND.split(one_line(text, most))
    return "".join(part if at % 2 else _words(part, most) for at, part in enumerate(parts))


def _words(text: str, most: int) -> str:
    runs = groupby(text.split(" "), lambda word: not word or bool(_PLAIN.fullmatch(word)))
    return " ".join(" ".join(run) if plain else code(" ".join(run), most) for plain, run in runs)


def opening(text: str, most: int = 400) -> str:
    """Like `prose`, for the start of a line, where `1.` would begin a list and `>` a quotation."""
    return re.sub(r"^(\d*)([.)>])", r"\1\\\2", prose(text, most))


def grid(header: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> str:
    """Cells are Markdown already. Columns with nothing in them are left out."""
    used = [at for at in range(len(header)) if any(row[at] for row in rows)]
    rule = ["--:" if at in right else "---" for at in range(len(header))]
    lines = ["| " + " | ".join(row[at].replace("|", "\\|") for at in used) + " |" for row in (header, rule, *rows)]
    return "\n".join(lines) if rows else ""
