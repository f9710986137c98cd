"""spaCy's JSON: `Doc.to_json()`, pairs of a text and its annotations, and version 2's training files."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from workbench.cases.exports.example import Example, all_match, entity, without_keys


def matches(frame: pl.DataFrame) -> bool:
    if all_match(frame, "paragraphs", r'^\[\{.*"sentences":'):
        return True
    if "text" not in frame or "label" in frame:
        return False
    return all_match(frame, "cats", r"^\{") or all_match(frame, "ents", r"^\[")


def examples(records: list[dict[str, Any]]) -> Iterator[list[Example]]:
    for record in records:
        docs = map(_from_tokens, record["paragraphs"]) if "paragraphs" in record else [record]
        yield [_example(doc) for doc in docs]


def _example(doc: dict[str, Any]) -> Example:
    answers: dict[str, Any] = {}
    categories = doc.get("cats")
    if categories:
        answers["label"] = _chosen(categories)
    spans = doc.get("ents", doc.get("entities"))
    if spans is not None:
        answers["entities"] = [_entity_of(span, doc["text"]) for span in spans]
    cells = without_keys(doc, "cats", "ents", "entities", "tokens", "sents", "spans")
    return Example(cells, answers or None)


def _chosen(categories: dict[str, float]) -> list[str]:
    chosen = [label for label, value in categories.items() if value >= 0.5]
    if chosen or len(categories) > 1:
        return chosen
    # One category is a question with a yes or a no.
    return [f"not {label}" for label in categories]


def _entity_of(span: Any, text: str) -> dict[str, Any]:
    if isinstance(span, dict):
        return entity(text, span["label"], span["start"], span["end"])
    start, end, kind = span
    return entity(text, kind, start, end)


def _from_tokens(paragraph: dict[str, Any]) -> dict[str, Any]:
    """A paragraph whose tokens are tagged B, I, L, U or O, as a text with spans."""
    tokens = []
    for sentence in paragraph["sentences"]:
        tokens += sentence["tokens"]
    text = paragraph.get("raw") or " ".join(token["orth"] for token in tokens)
    spans = []
    start = end = 0
    for token in tokens:
        at = text.index(token["orth"], end)
        end = at + len(token["orth"])
        place, _, kind = token.get("ner", "O").partition("-")
        if place in ("B", "U"):
            start = at
        if place in ("L", "U"):
            spans.append((start, end, kind))
    categories = {each["label"]: each["value"] for each in paragraph.get("cats", [])}
    doc = {"text": text, "cats": categories}
    if any("ner" in token for token in tokens):
        doc["ents"] = spans
    return doc
