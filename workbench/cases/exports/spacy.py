"""spaCy's JSON: `Doc.to_json()`, pairs of a text and its annotations, and version 2's training files."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from workbench.cases.exports.example import Example, all_match, entity, without_keys


def matches(frame: pl.DataFrame) -> bool:
    if all_match(frame, "paragraphs", r'^\[\{.*"sentences":'):
        return True
    return (
        "text" in frame
        and "label" not in frame
        and (all_match(frame, "cats", r"^\{") or all_match(frame, "ents", r"^\["))
    )


def examples(records: list[dict[str, Any]]) -> Iterator[list[Example]]:
    for record in records:
        docs = map(_from_tokens, record["paragraphs"]) if "paragraphs" in record else [record]
        yield [_example(doc) for doc in docs]


def _example(doc: dict[str, Any]) -> Example:
    answers: dict[str, Any] = {}
    if cats := doc.get("cats"):
        chosen = [label for label, value in cats.items() if value >= 0.5]
        # One category is a question with a yes or a no.
        answers["label"] = chosen if chosen or len(cats) > 1 else [f"not {next(iter(cats))}"]
    if (spans := doc.get("ents", doc.get("entities"))) is not None:
        spans = [(span["start"], span["end"], span["label"]) if isinstance(span, dict) else span for span in spans]
        answers["entities"] = [entity(doc["text"], kind, start, end) for start, end, kind in spans]
    return Example(without_keys(doc, "cats", "ents", "entities", "tokens", "sents", "spans"), answers or None)


def _from_tokens(paragraph: dict[str, Any]) -> dict[str, Any]:
    """A paragraph whose tokens are tagged B, I, L, U or O, as a text with spans."""
    tokens = [token for sentence in paragraph["sentences"] for token in sentence["tokens"]]
    text = paragraph.get("raw") or " ".join(token["orth"] for token in tokens)
    spans, start, end = [], 0, 0
    for token in tokens:
        at = text.index(token["orth"], end)
        end = at + len(token["orth"])
        place, _, kind = token.get("ner", "O").partition("-")
        start = at if place in ("B", "U") else start
        if place in ("L", "U"):
            spans.append((start, end, kind))
    cats = {each["label"]: each["value"] for each in paragraph.get("cats", [])}
    return {"text": text, "cats": cats} | ({"ents": spans} if any("ner" in token for token in tokens) else {})
