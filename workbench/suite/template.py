"""`{column}` templates, as used by `input` and by checks. `{{` and `}}` are literal braces."""

import re

from workbench.base.words import column_key

# A name starts with a letter, so that a regex's `{2,4}` and JSON's `{"a": 1}` stay as they are.
_PART = re.compile(r"(\{\{)|(\}\})|\{\s*([^\W\d][\w. -]*?)\s*\}")


def parse(template: str) -> list[tuple[str, str | None]]:
    """Pairs of literal text and the key of the column that follows it. The last pair has no column."""
    parts: list[tuple[str, str | None]] = []
    text = ""
    at = 0
    for found in _PART.finditer(template):
        text += template[at : found.start()]
        at = found.end()
        if found[3] is None:
            text += found[0][0]
        else:
            parts.append((text, column_key(found[3])))
            text = ""
    return [*parts, (text + template[at:], None)]


def columns(template: str) -> list[str]:
    return list(dict.fromkeys(column for _, column in parse(template) if column))


def input_columns(given: str | tuple[str, ...] | None) -> list[str]:
    """The keys of the columns that a suite's `input` reads."""
    if isinstance(given, str):
        return columns(given) if "{" in given else [column_key(given)]
    return [column_key(name) for name in given or ()]
