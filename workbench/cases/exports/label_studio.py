"""Label Studio's JSON export: tasks with their `data`, and `annotations` that each hold a `result`."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from workbench.base.json_text import json_text
from workbench.base.words import column_key
from workbench.cases.exports.example import Example, all_match, entities
from workbench.cases.spans import Span


def matches(frame: pl.DataFrame) -> bool:
    return all_match(frame, "data", r"^\{") and all_match(frame, "annotations", r'^\[(?:\]|\{.*"result":)')


def examples(tasks: list[dict[str, Any]]) -> Iterator[list[Example]]:
    """`predictions` and `drafts` are ignored. Annotations that differ give no label, unless one is ground truth."""
    for task in tasks:
        done = [each for each in task.get("annotations", []) if not each.get("was_cancelled")]
        done = [each for each in done if each.get("ground_truth")] or done
        if any(_is_unnamed_span(result) for each in done for result in each["result"]):
            done = []  # Somebody marked a span and did not say what it is, so the task is not finished.
        answers = [_answers(each["result"], task["data"]) for each in done]
        agreed = len({json_text(sorted(each.items())) for each in answers}) == 1
        # An empty result says that a text has no entities, but not which label it has.
        settled = agreed and (bool(answers[0]) or _only_spans(tasks))
        cells = ({"id": task["id"]} if "id" in task else {}) | task["data"]
        yield [Example(cells, answers[0] if settled else None)]


def _is_unnamed_span(result: dict[str, Any]) -> bool:
    return result["type"] == "labels" and not result.get("value", {}).get("labels")


def _only_spans(tasks: list[dict[str, Any]]) -> bool:
    results = (result for task in tasks for each in task.get("annotations", []) for result in each["result"])
    return next((result["type"] for result in results), None) == "labels"


def _marked_text(result: dict[str, Any], data: dict[str, Any]) -> str:
    """The text that a span is in. `to_name` names a part of the labelling form, which is often a key of the data."""
    texts = [text for text in data.values() if isinstance(text, str)]
    holding = [text for text in texts if result["value"].get("text", "") in text]
    named = data.get(result.get("to_name", ""))
    return named if isinstance(named, str) else max(holding or texts, key=len, default="")


def _answers(results: list[dict[str, Any]], data: dict[str, Any]) -> dict[str, Any]:
    """One annotation's answers, by the name of the control that gave each."""
    found: dict[str, list[Any]] = {}
    for result in results:
        given: list[Any]
        kind, value = result["type"], result.get("value", {})
        if kind == "labels" and isinstance(value.get("start"), int):
            text = _marked_text(result, data)
            span = Span(value["start"], value["end"], value.get("text") if text else None)
            given = entities(text, [(label, span) for label in value["labels"]])
        elif "start" in value:
            continue  # It describes one span, and not the whole text.
        elif kind == "taxonomy":
            given = ["/".join(path) for path in value["taxonomy"]]
        elif kind in ("choices", "textarea"):
            given = value["choices" if kind == "choices" else "text"]
        elif kind in ("rating", "number"):
            given = [value[kind]]
        else:
            continue
        name = result["from_name"]
        # The task's data may have a column of that name, such as an earlier label that was imported with it.
        name = f"annotated_{name}" if column_key(name) in map(column_key, data) else name
        found[name] = sorted([*found.get(name, []), *given], key=json_text)
    return found
