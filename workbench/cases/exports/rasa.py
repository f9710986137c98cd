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
    given = block.get("examples", []) if "intent" in block else []
    if isinstance(given, str) and not given.startswith("["):
        # Rasa too passes over a line that does not start with a dash.
        return [line.strip()[1:].strip() for line in given.splitlines() if line.strip().startswith("-")]
    listed = json.loads(given) if isinstance(given, str) else given
    return [str(each["text"] if isinstance(each, dict) else each).strip() for each in listed]


def _unmarked(written: str) -> tuple[str, list[dict[str, Any]]]:
    text, at, entities = "", 0, []
    for mark in _MARK.finditer(written):
        words, kind, value, details = mark.groups()
        text += written[at : mark.start()] + words
        given = json.loads(details) if details else {"entity": kind, "value": value}
        for each in given if isinstance(given, list) else [given]:
            found = entity(text, each["entity"], len(text) - len(words), len(text), each.get("value"))
            entities.append(found | {key: each[key] for key in ("role", "group") if key in each})
        at = mark.end()
    return text + written[at:], entities
