"""A row's input as words, from which an author picks its entities."""

import re
from contextlib import suppress

import msgspec
import polars as pl
from msgspec import Struct

from workbench.base.json_text import json_text
from workbench.cases.kinds import TagsKind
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
        cases, spec = snapshot.cases, snapshot.suite.spec
        columns = input_columns(spec.input)
        self.text = "\n".join(cells.get(key) or "" for key in columns)
        self._is_tags = isinstance(cases.kind(field), TagsKind)
        if self._is_tags:
            self.text, self.spans = _joined(tokens_in(self.text))
        else:
            self.spans = [word.span() for word in _WORD.finditer(self.text)]
        # A span counts in the system's input, which is this text only if the input is one bare column.
        is_bare = isinstance(spec.input, str) and "{" not in spec.input
        known = cases.kind(field).items(cases.truth(field).head(1000)) if len(cases) else pl.DataFrame()
        self._with_spans = is_bare and (known.is_empty() or known["start"].count() > 0)

    def words_of(self, entity: Entity) -> str:
        return self.text[self.spans[entity.first][0] : self.spans[entity.last][1]]

    def cell(self, entities: list[Entity]) -> str:
        """The field's value."""
        if self._is_tags:
            tags = ["O"] * len(self.spans)
            for entity in entities:
                tags[entity.first : entity.last + 1] = [f"I-{entity.label}"] * (entity.last + 1 - entity.first)
                tags[entity.first] = f"B-{entity.label}"
            return json_text(tags)
        records = []
        for entity in sorted(entities, key=lambda entity: entity.first):
            record: dict[str, object] = {"type": entity.label, "value": self.words_of(entity)}
            if self._with_spans:
                record |= {"start": self.spans[entity.first][0], "end": self.spans[entity.last][1]}
            records.append(record)
        return json_text(records)


def tokens_in(cell: str) -> list[str]:
    """The tokens in a JSON list, or in a text that has spaces between them."""
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(cell, type=list[str])
    return cell.split()


def _joined(tokens: list[str]) -> tuple[str, list[tuple[int, int]]]:
    spans, start = [], 0
    for token in tokens:
        spans.append((start, start + len(token)))
        start += len(token) + 1
    return " ".join(tokens), spans
