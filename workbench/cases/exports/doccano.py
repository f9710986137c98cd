"""doccano's JSONL export: a `text` with a list of labels, of [start, end, type] spans, or of `entities`."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from workbench.cases.exports.example import Example, all_match, entity, without

_ANNOTATIONS = ("label", "labels", "cats", "entities")


def matches(frame: pl.DataFrame) -> bool:
    """It always writes an `id`, and never a `split`. Without that, a list of labels is a file like any other."""
    if not ("id" in frame and {"text", "data"} & set(frame.columns)) or "split" in frame:
        return False
    if "entities" in frame and frame["entities"].str.contains('"start_offset"', literal=True).any():
        return True
    lists = [all_match(frame, key, r'^\[(?:\]|"|\[\d)') for key in ("label", "labels", "cats") if key in frame]
    return lists == [True] and "entities" not in frame


def examples(records: list[dict[str, Any]]) -> Iterator[list[Example]]:
    """A record with no labels was never annotated. One with no spans counts where it has labels."""
    for record in records:
        text, answers = record.get("text", record.get("data")), dict[str, list[Any]]()
        for item in (item for key in _ANNOTATIONS for item in record.get(key, [])):
            match item:
                case [start, end, kind] | {"start_offset": start, "end_offset": end, "label": kind}:
                    answers.setdefault("entities", []).append(entity(text, kind, start, end))
                case _:
                    answers.setdefault("label", []).append(item)
        cells = without(record, *_ANNOTATIONS, "data", "relations", "comments") | {"text": text}
        yield [Example(cells, answers or None)]
