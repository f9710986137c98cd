"""Renames labels wherever a suite mentions them: in its lines, its checks and `[score]`."""

import re
from collections.abc import Callable, Collection, Mapping

from msgspec import structs

from workbench.base.words import column_key
from workbench.cases.former_names import Names
from workbench.cases.spelling import fold
from workbench.cases.where import TOKEN
from workbench.suite.model import Spec

_EQUALITY_SIGNS = ("=", "==", "<>", "!=", "is")
_LETTERS = {"in": "i", "not": "n", "(": "(", ")": ")", ",": ","}
_COMPARISON = re.compile(r"c\)?(?:=n?v|n?i\([v,]+\))|v=c")
"""A column that is compared with values, in the letters that `_letter_of` gives."""


def with_labels_renamed(spec: Spec, by_field: Mapping[str, Names]) -> Spec:
    """`by_field` gives the new names for each field, by its `column_key`."""
    for field, names in by_field.items():
        spec = _in_field(spec, field, names)
    return spec


def _in_field(spec: Spec, field: str, names: Names) -> Spec:
    match_case = bool(spec.match_case)
    is_label = field == column_key(spec.label or "")
    by_key = {fold(old, match_case): new for old, new in names.items()}
    columns = {field}
    if is_label and "label" not in map(column_key, spec.also or ()):
        columns.add("label")

    def new_name(old: str) -> str | None:
        return by_key.get(fold(old, match_case))

    def renamed(old: str | None) -> str | None:
        return old and by_key.get(fold(old, match_case), old)

    def renamed_filter(where: str | None) -> str | None:
        return where and with_values_renamed(where, columns, new_name)

    lines = []
    for line in spec.line:
        is_about_field = column_key(line.field or spec.label or "") == field
        of = renamed(line.of) if is_about_field else line.of
        lines.append(structs.replace(line, where=renamed_filter(line.where), of=of))
    checks = []
    for check in spec.check:
        equals = renamed(check.equals) if is_label else check.equals
        checks.append(structs.replace(check, where=renamed_filter(check.where), equals=equals))
    score = spec.score
    if score and is_label:
        score = structs.replace(score, positive=renamed(score.positive), fallback=renamed(score.fallback))
    return structs.replace(spec, line=tuple(lines), check=tuple(checks), score=score)


def with_values_renamed(where: str, columns: Collection[str], new_name: Callable[[str], str | None]) -> str:
    """Renames the values that a filter compares with one of `columns` by =, <> or IN. Its layout is kept."""
    # The last value is replaced first, so that the places of the others stay right.
    for token in reversed(_compared_values(where, columns)):
        start, end = token.span(token.lastgroup or 0)
        value = where[start:end]
        if value.startswith("'"):
            value = value[1:-1].replace("''", "'")
        new = new_name(value)
        if new is not None:
            quoted = "'" + new.replace("'", "''") + "'"
            where = where[:start] + quoted + where[end:]
    return where


def _compared_values(where: str, columns: Collection[str]) -> list[re.Match[str]]:
    """Each token becomes a letter, so that a regex can find the comparisons."""
    tokens = list(TOKEN.finditer(where))
    letters = "".join(_letter_of(token, columns) for token in tokens)
    values = []
    for comparison in _COMPARISON.finditer(letters):
        values += [tokens[at] for at in range(*comparison.span()) if letters[at] == "v"]
    return values


def _letter_of(token: re.Match[str], columns: Collection[str]) -> str:
    """`v` for a value, `c` for one of the columns, a sign or an initial for an operator, and `.` for anything else."""
    if token.lastgroup in ("text", "number"):
        return "v"
    word = token[0].strip()
    if word.lower() in _EQUALITY_SIGNS:
        return "="
    if word.lower() in _LETTERS:
        return _LETTERS[word.lower()]
    return "c" if column_key(word.strip('"`')) in columns else "."
