"""doccano's JSONL export: a `text` with a list of labels, of [start, end, type] spans, or of `entities`."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from workbench.cases.exports.example import Example, all_match, entities, without_keys
from workbench.cases.spans import Span

_ANNOTATIONS = ("label", "labels", "cats", "entities")


def matches(frame: pl.DataFrame) -> bool:
    """doccano writes an `id` and never a `split`. Little else sets it apart from a plain file of lists."""
    has_text = "text" in frame or "data" in frame
    if not has_text or "split" in frame:
        return False
    if "entities" in frame and frame["entities"].str.contains('"start_offset"', literal=True).any():
        # The files of relations that it imports need no `id`.
        return "id" in frame or set(frame.columns) == {"text", "entities", "relations"}
    if "id" not in frame:
        return False
    keys = [key for key in ("label", "labels", "cats") if key in frame]
    if len(keys) != 1 or not all_match(frame, keys[0], r'^\[(?:\]|"|\[\d)'):
        return False
    if is_certain(frame):
        return True
    if "entities" in frame:
        return False
    # In any other file with several labels to a row, `[]` means that none applies.
    has_several_labels = frame[keys[0]].str.contains(r'^\[".*",\s*"').any()
    return not has_several_labels


def is_certain(frame: pl.DataFrame) -> bool:
    """New versions write a list of `Comments`, and old ones call the text `data`."""
    return all_match(frame, "comments", r"^\[") or "text" not in frame


def examples(records: list[dict[str, Any]]) -> Iterator[list[Example]]:
    """A record with no labels was never annotated. One with no spans counts where it has labels."""
    for record in records:
        text = record.get("text", record.get("data"))
        cells = without_keys(record, *_ANNOTATIONS, "data", "relations", "comments")
        cells["text"] = text
        yield [Example(cells, _answers(record, text or "") or None)]


def _answers(record: dict[str, Any], text: str) -> dict[str, list[Any]]:
    answers: dict[str, list[Any]] = {}
    spans = []
    for key in _ANNOTATIONS:
        for item in record.get(key, []):
            match item:
                case [start, end, kind] | {"start_offset": start, "end_offset": end, "label": kind}:
                    spans.append((kind, Span(start, end)))
                case _:
                    answers.setdefault("label", []).append(item)
    if spans:
        # doccano counts as a browser does. A file in its form that it did not write was counted by a script.
        written_by_doccano = "comments" in record or "data" in record or "relations" in record
        answers["entities"] = entities(text, spans, counts_utf16=written_by_doccano)
    return answers
