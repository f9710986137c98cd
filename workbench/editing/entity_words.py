"""A row's input as words, from which an author picks its entities."""

import re
from contextlib import suppress

import msgspec
from msgspec import Struct

from workbench.base.json_text import json_text
from workbench.cases.kinds import TagsKind
from workbench.cases.model import Cases
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.draft_check import Cells
from workbench.suite.template import input_columns

# Scripts without spaces count by character.
_UNSPACED = r"\u0e00-\u0eff\u3040-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|\d+(?:[.,:]\d+)+|[^\W{_UNSPACED}]+|\S")


class Entity(Struct, frozen=True):
    label: str
    first: int
    last: int
    """The places of its first and last word."""


class EntityWords:
    def __init__(self, snapshot: CaseSnapshot, field: str, cells: Cells) -> None:
        cases = snapshot.cases
        spec = snapshot.suite.spec
        columns = input_columns(spec.input)
        self.text = "\n".join(cells.get(key) or "" for key in columns)
        self._is_tags = isinstance(cases.kind(field), TagsKind)
        if self._is_tags:
            self.text, self.spans = _joined(tokens_in(self.text))
        else:
            self.spans = [word.span() for word in _WORD.finditer(self.text)]
        # A span counts in the system's input, which is this text only if the input is one bare column.
        is_bare = isinstance(spec.input, str) and "{" not in spec.input
        self._with_spans = is_bare and _takes_spans(cases, field)

    def span_of(self, entity: Entity) -> tuple[int, int]:
        """Where the entity starts and ends in `text`."""
        start, _ = self.spans[entity.first]
        _, end = self.spans[entity.last]
        return start, end

    def words_of(self, entity: Entity) -> str:
        start, end = self.span_of(entity)
        return self.text[start:end]

    def cell(self, entities: list[Entity]) -> str:
        """The field's value."""
        if self._is_tags:
            return json_text(self._tags(entities))
        in_order = sorted(entities, key=lambda entity: entity.first)
        return json_text([self._record(entity) for entity in in_order])

    def _tags(self, entities: list[Entity]) -> list[str]:
        tags = ["O"] * len(self.spans)
        for entity in entities:
            tags[entity.first] = f"B-{entity.label}"
            for word in range(entity.first + 1, entity.last + 1):
                tags[word] = f"I-{entity.label}"
        return tags

    def _record(self, entity: Entity) -> dict[str, object]:
        record: dict[str, object] = {"type": entity.label, "value": self.words_of(entity)}
        if self._with_spans:
            record["start"], record["end"] = self.span_of(entity)
        return record


def _takes_spans(cases: Cases, field: str) -> bool:
    """A new entity gives its place in the text, unless the first cases have entities and none of them does."""
    if not len(cases):
        return True
    entities = cases.kind(field).items(cases.truth(field).head(1000))
    return entities.is_empty() or entities["start"].count() > 0


def tokens_in(cell: str) -> list[str]:
    """The tokens in a JSON list, or in a text that has spaces between them."""
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(cell, type=list[str])
    return cell.split()


def _joined(tokens: list[str]) -> tuple[str, list[tuple[int, int]]]:
    """The tokens with spaces between them, and where each starts and ends in that text."""
    spans = []
    start = 0
    for token in tokens:
        spans.append((start, start + len(token)))
        start += len(token) + 1
    return " ".join(tokens), spans
