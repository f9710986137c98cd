"""Rasa's NLU data in YAML: for each intent, examples with their entities marked in the text.

Its JSON form has plain rows already, so `documents` only has to find them.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from workbench.cases.exports.example import Example, all_match, entity

# [words](type), [words](type:value), [words]{"entity": …} and [words][{"entity": …}, …]
_MARK = re.compile(r"\[([^\]]+?)\](?:\(([^:)]+?)(?::([^)]+))?\)|(\{[^}]+?\}|\[\s*\{.*?\}\s*\]))")


def matches(frame: pl.DataFrame) -> bool:
    return "intent" in frame and "text" not in frame and all_match(frame, "examples", r'(?m)^\s*-|\A\s*\[[{"]')


def examples(blocks: list[dict[str, Any]]) -> Iterator[list[Example]]:
    """Synonyms, regexes and lookup tables have `examples` too, but no intent. An unmarked example has no entities."""
    for block in blocks:
        found = []
        for written in _texts(block):
            text, entities = _unmarked(written)
            found.append(Example({"text": text}, {"intent": block["intent"], "entities": entities}))
        yield found


def _texts(block: dict[str, Any]) -> list[str]:
    if "intent" not in block:
        return []
    given = block.get("examples", [])
    if isinstance(given, str) and not given.startswith("["):
        lines = [line.strip() for line in given.splitlines()]
        # Rasa too passes over a line that does not start with a dash.
        return [line[1:].strip() for line in lines if line.startswith("-")]
    if isinstance(given, str):
        given = json.loads(given)
    texts = []
    for item in given:
        text = item["text"] if isinstance(item, dict) else item
        texts.append(str(text).strip())
    return texts


def _unmarked(written: str) -> tuple[str, list[dict[str, Any]]]:
    """An example's text without the marks, and the entities that they stood for."""
    text = ""
    entities = []
    at = 0
    for mark in _MARK.finditer(written):
        words, kind, value, details = mark.groups()
        text += written[at : mark.start()]
        start = len(text)
        text += words
        given = json.loads(details) if details else {"entity": kind, "value": value}
        if not isinstance(given, list):
            given = [given]
        for marked in given:
            found = entity(text, marked["entity"], start, len(text), marked.get("value"))
            extras = {key: marked[key] for key in ("role", "group") if key in marked}
            entities.append(found | extras)
        at = mark.end()
    return text + written[at:], entities
