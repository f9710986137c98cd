"""Renames labels wherever a suite mentions them: in its lines, its checks and `[score]`."""

import re
from collections.abc import Callable, Collection, Mapping

from msgspec import structs

from workbench.base.words import column_key
from workbench.cases.former_names import Names
from workbench.cases.spelling import fold
from workbench.cases.where import TOKEN
from workbench.suite.model import Spec

_LETTERS = {"in": "i", "not": "n", "(": "(", ")": ")", ",": ","} | dict.fromkeys(("=", "==", "<>", "!=", "is"), "=")


def with_labels_renamed(spec: Spec, by_field: Mapping[str, Names]) -> Spec:
    """`by_field` gives the new names for each field, by its `column_key`."""
    for field, names in by_field.items():
        spec = _in_field(spec, field, names)
    return spec


def _in_field(spec: Spec, field: str, names: Names) -> Spec:
    match_case, is_label = bool(spec.match_case), field == column_key(spec.label or "")
    keys = {fold(old, match_case): new for old, new in names.items()}
    columns = {field, "label"} if is_label and "label" not in map(column_key, spec.also or ()) else {field}

    def name(old: str | None) -> str | None:
        return old and keys.get(fold(old, match_case), old)

    def where(text: str | None) -> str | None:
        return text and with_values_renamed(text, columns, lambda value: keys.get(fold(value, match_case)))

    lines = tuple(
        structs.replace(
            line,
            where=where(line.where),
            of=name(line.of) if column_key(line.field or spec.label or "") == field else line.of,
        )
        for line in spec.line
    )
    checks = tuple(
        structs.replace(check, where=where(check.where), equals=name(check.equals) if is_label else check.equals)
        for check in spec.check
    )
    score = spec.score
    if score and is_label:
        score = structs.replace(score, positive=name(score.positive), fallback=name(score.fallback))
    return structs.replace(spec, line=lines, check=checks, score=score)


def with_values_renamed(where: str, columns: Collection[str], new_name: Callable[[str], str | None]) -> str:
    """Renames the values that a filter compares with one of `columns` by =, <> or IN. Its layout is kept."""
    tokens = list(TOKEN.finditer(where))
    # `shape` has a letter for each token, so that a regex can find the comparisons: c for one of the columns, v for a
    # value, and `_LETTERS` for the operators.
    shape = ""
    for token in tokens:
        word = token[0].strip()
        if token.lastgroup in ("text", "number"):
            shape += "v"
        else:
            shape += _LETTERS.get(word.lower(), "c" if column_key(word.strip('"`')) in columns else ".")
    tests = re.finditer(r"c\)?(?:=n?v|n?i\([v,]+\))|v=c", shape)
    for at in reversed([at for test in tests for at in range(*test.span()) if shape[at] == "v"]):
        start, end = tokens[at].span(tokens[at].lastgroup or 0)
        value = where[start + 1 : end - 1].replace("''", "'") if where[start] == "'" else where[start:end]
        if (new := new_name(value)) is not None:
            where = "{}'{}'{}".format(where[:start], new.replace("'", "''"), where[end:])
    return where
