"""Users' text in GitHub's Markdown, where only a code span stops links, mentions, emoji and HTML."""

import re
from collections.abc import Sequence
from itertools import groupby

from workbench.base.words import one_line

_PLAIN = re.compile(r"(?!\(?(www\.|gh-\d))(\(?[+-]?[^\W_]+([-'’/,.–][^\W_]+)*%?[,.:;)?]*|[≥≤<>·→–=✓✗?])", re.IGNORECASE)


def code(text: str, most: int = 160) -> str:
    if not (text := one_line(text, most)):
        return ""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    room = " " if "`" in text else ""
    return f"{fence}{room}{text}{room}{fence}"


def prose(text: str, most: int = 400) -> str:
    """Ordinary words stay as they are, and any other goes in a code span. It must not begin a line."""
    words = one_line(text, most).split(" ")
    runs = groupby(words, lambda word: bool(_PLAIN.fullmatch(word)))
    return " ".join(" ".join(run) if plain else code(" ".join(run), most) for plain, run in runs)


def grid(header: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> str:
    """Cells are Markdown already. Columns with nothing in them are left out."""
    used = [at for at in range(len(header)) if any(row[at] for row in rows)]
    rule = ["--:" if at in right else "---" for at in range(len(header))]
    lines = ["| " + " | ".join(row[at].replace("|", "\\|") for at in used) + " |" for row in (header, rule, *rows)]
    return "\n".join(lines) if rows else ""
