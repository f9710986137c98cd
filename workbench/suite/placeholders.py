"""Placeholders in a prompt or a user-message template: `{column}` or `{{ column }}`. Other braces stay as they are."""

import re
from collections.abc import Mapping

from workbench.base.words import column_key

# Jinja's and Python's own forms match too, so that they can be refused: `{{ text | upper }}`, `{% if %}`, `{text!r}`.
_PLACEHOLDER = re.compile(
    r"\\(\{)|\{\{-?\s*([^\W\d][^{}\n]*?)\s*\}\}|\{([^\W\d][\w. -]*?(?:![rsa]|\[\w+\])?|%[^{}\n]*%)\}"
)
WHOLE_INPUT = "input"
CONTEXT = "context"


def placeholders_in(text: str) -> list[str]:
    names = (found[2] or found[3] for found in _PLACEHOLDER.finditer(text))
    return list(dict.fromkeys(column_key(name) for name in names if name))


def fill_placeholders(text: str, values: Mapping[str, str]) -> str:
    """The text is filled in one pass, so that braces in a case's text are never taken for placeholders."""

    def filled(found: re.Match[str]) -> str:
        escaped_brace = found[1]
        return escaped_brace or values[column_key(found[2] or found[3])]

    return _PLACEHOLDER.sub(filled, text)


def takes_input(text: str, input_columns: list[str]) -> bool:
    """Whether a file is a template for the user's message, and not a system prompt."""
    columns = map(column_in, placeholders_in(text))
    return any(column == WHOLE_INPUT or column in input_columns for column in columns)


def column_in(placeholder: str) -> str:
    """The placeholder's column, without any filter or index that follows it."""
    return re.split(r"_?[|!\[]", placeholder)[0]
