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
        cells = task["data"]
        if "id" in task:
            cells = {"id": task["id"]} | cells
        answers = _agreed_answers(task)
        # An empty result says that a text has no entities, but not which label it has.
        if answers == {} and not _only_spans(tasks):
            answers = None
        yield [Example(cells, answers)]


def _agreed_answers(task: dict[str, Any]) -> dict[str, Any] | None:
    """None if the task is not finished, or if its annotations differ."""
    done = [each for each in task.get("annotations", []) if not each.get("was_cancelled")]
    ground_truth = [each for each in done if each.get("ground_truth")]
    annotations = [each["result"] for each in ground_truth or done]
    for results in annotations:
        if any(map(_is_unnamed_span, results)):
            return None  # Somebody marked a span and did not say what it is.
    answers = [_answers(results, task["data"]) for results in annotations]
    distinct = {json_text(sorted(each.items())) for each in answers}
    return answers[0] if len(distinct) == 1 else None


def _is_unnamed_span(result: dict[str, Any]) -> bool:
    return result["type"] == "labels" and not result.get("value", {}).get("labels")


def _only_spans(tasks: list[dict[str, Any]]) -> bool:
    """Whether the project marks spans, to judge by its first result."""
    for task in tasks:
        for annotation in task.get("annotations", []):
            for result in annotation["result"]:
                return bool(result["type"] == "labels")
    return False


def _marked_text(result: dict[str, Any], data: dict[str, Any]) -> str:
    """The text that a span is in. `to_name` names a part of the labelling form, which is often a key of the data."""
    named = data.get(result.get("to_name", ""))
    if isinstance(named, str):
        return named
    texts = [text for text in data.values() if isinstance(text, str)]
    words = result["value"].get("text", "")
    holding = [text for text in texts if words in text]
    return max(holding or texts, key=len, default="")


def _answers(results: list[dict[str, Any]], data: dict[str, Any]) -> dict[str, Any]:
    """One annotation's answers, by the name of the control that gave each."""
    found: dict[str, list[Any]] = {}
    for result in results:
        given = _values_of(result, data)
        if given is None:
            continue
        name = result["from_name"]
        # The task's data may have a column of that name, such as an earlier label that was imported with it.
        if column_key(name) in map(column_key, data):
            name = f"annotated_{name}"
        found[name] = sorted([*found.get(name, []), *given], key=json_text)
    return found


def _values_of(result: dict[str, Any], data: dict[str, Any]) -> list[Any] | None:
    """The labels or entities that one control gave. None for a kind of result that is not read."""
    kind = result["type"]
    value = result.get("value", {})
    if kind == "labels" and isinstance(value.get("start"), int):
        text = _marked_text(result, data)
        words = value.get("text") if text else None
        span = Span(value["start"], value["end"], words)
        return entities(text, [(label, span) for label in value["labels"]])
    if "start" in value:
        return None  # It describes one span, and not the whole text.
    if kind == "taxonomy":
        return ["/".join(path) for path in value["taxonomy"]]
    if kind == "choices":
        return list(value["choices"])
    if kind == "textarea":
        return list(value["text"])
    if kind in ("rating", "number"):
        return [value[kind]]
    return None
