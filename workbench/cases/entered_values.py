"""Right answers as people type them in a form or a command, and as they are then written to a file."""

import re
from collections.abc import Iterable

import polars as pl

from workbench.base.errors import InputError
from workbench.base.json_text import json_text
from workbench.cases.kinds import NONE, TagsKind
from workbench.cases.kinds.items import Item, entities_in, labels_in
from workbench.cases.model import Cases

_ENTITY = re.compile(r"([^=,\[]+)(?:\[(\d+):(\d+)\])?(?:=(.*))?", re.DOTALL)
_BEFORE_ENTITY = re.compile(r",\s*(?=[^=,\[]+(?:=|\[\d+:\d+\]))")


def example(cases: Cases, field: str | None = None) -> str:
    """How to type a value of a field that holds more than one label."""
    if isinstance(cases.kind(field), TagsKind):
        return "Type a tag for each token, such as B-PER I-PER O. O×5 stands for five O's."
    form = "name=value, name=value" if cases.kind(field).quotes_input else "labels with commas between them"
    return f"Type {form}, or [] for none."


def values_of(cases: Cases, texts: Iterable[str | None], field: str | None = None) -> pl.Series:
    """Cells, or values typed as they are shown, in the cases' spelling. Null where one is empty or unreadable."""
    truth = cases.truth(field) if len(cases) else cases.truth(None)
    known = truth.unique()
    kind = cases.kind(field)
    if not kind.single:
        labels = {label.casefold() for label in kind.labels(known)}
        texts = [text and _as_cell(cases, field, text.strip(), labels) for text in texts]
    cells = pl.Series(list(texts), dtype=pl.String)
    return cases.spelled(cells, field, pl.concat([known, cases.spelled(cells, field)]))


def _as_cell(cases: Cases, field: str | None, text: str, labels: set[str]) -> str:
    kind = cases.kind(field)
    if isinstance(kind, TagsKind):
        return text
    if text == NONE:
        return "[]"
    if text.startswith(("[", "{")):
        return text
    if kind.quotes_input:
        return _typed_entities(text)
    if text.casefold() in labels:
        return text
    separators = (",", kind.joiner, cases.field_table(field).separator or ",")
    return json_text(re.split("|".join(map(re.escape, separators)), text))


def _typed_entities(text: str) -> str:
    """Text such as `city=Oslo, day[3:9]` as JSON. Text in any other form stays as it is."""
    entities = []
    for part in _BEFORE_ENTITY.split(text.rstrip(", ")):
        found = _ENTITY.fullmatch(part)
        if found is None:
            return text
        name, start, end, value = found.groups()
        entity = {"type": name.strip(), "value": value, "start": None, "end": None}
        if start:
            entity.update(start=int(start), end=int(end))
        entities.append(entity)
    return json_text(entities)


def cell_of(cases: Cases, value: str | None, field: str | None = None) -> str | None:
    """A canonical value, as the cell to write in the field's files."""
    kind = cases.kind(field)
    if value is None or kind.single or isinstance(kind, TagsKind) or not value.startswith("["):
        return value
    if kind.quotes_input:
        return _entities_cell(entities_in(value, None) or []) or value
    separator = cases.field_table(field).separator
    labels = [label for label, *_ in labels_in(value, None) or ()]
    if not separator or not labels:
        return value
    would_be_misread = any(separator in label or label.startswith(("[", "{", "(")) for label in labels)
    return value if would_be_misread else separator.join(labels)


def _entities_cell(entities: list[Item]) -> str | None:
    """The entities as `{name: value}`, or None if that would lose a span or a repeated name."""
    slots = {name: value for name, value, start, _ in entities if start is None}
    return json_text(slots) if len(slots) == len(entities) else None


def typed_cell(cases: Cases, text: str | None, field: str | None = None) -> str | None:
    """The cell to write for what somebody typed."""
    value = values_of(cases, [text], field)[0]
    if value is None and text and text.strip():
        raise InputError(f"The {field or cases.label_column} cannot be read. {example(cases, field)}")
    if value and text and text.startswith("[") and cases.field_table(field).kind == "votes":
        return text  # The value holds only the majority, and the other votes must not be lost.
    return cell_of(cases, value, field)
