"""Prodigy's `db-out`: tasks whose `answer` is accept, reject or ignore."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from workbench.cases.exports.example import Example, entities, without_keys
from workbench.cases.spans import Span

_BOOKKEEPING = ("answer", "label", "accept", "spans", "tokens", "options", "config", "score", "priority")


def matches(frame: pl.DataFrame) -> bool:
    if "text" not in frame or "answer" not in frame:
        return False
    if not any(key in frame for key in ("label", "accept", "spans", "_input_hash")):
        return False
    known = frame["answer"].str.contains(r"(?i)^\s*(?:accept|reject|ignore)\s*$")
    return known.sum() * 2 > known.count()


def examples(tasks: list[dict[str, Any]]) -> Iterator[list[Example]]:
    accepted = set()
    for task in tasks:
        if "label" in task and _folded(task, "answer") == "accept":
            accepted.add(_folded(task, "label"))
    has_spans = any("spans" in task for task in tasks)
    for task in tasks:
        answer = _folded(task, "answer")
        answers = None
        if answer == "accept" and _settles_the_text(task):
            answers = _accepted_answers(task, has_spans)
        elif answer == "reject" and accepted == {_folded(task, "label")}:
            # With a single label, accept and reject are the two classes. Leaving the rejected rows out would leave
            # one class, which a constant answer gets right.
            answers = {"label": f"not {str(task['label']).strip()}"}
        private = [key for key in task if key.startswith("_")]
        yield [Example(without_keys(task, *_BOOKKEEPING, *private), answers)]


def _settles_the_text(task: dict[str, Any]) -> bool:
    # This view asks yes or no about one span, which leaves the rest of the text unknown.
    if task.get("_view_id") == "ner":
        return False
    nothing_chosen = task.get("accept") == [] and task.get("config", {}).get("choice_style") == "single"
    return not nothing_chosen


def _accepted_answers(task: dict[str, Any], has_spans: bool) -> dict[str, Any]:
    answers: dict[str, Any] = {}
    if has_spans:
        marked = []
        for span in task.get("spans", []):
            if span.get("answer", "accept") == "accept":
                marked.append((span["label"], Span(span["start"], span["end"], span.get("text"))))
        answers["entities"] = entities(task["text"], marked)
    if "accept" in task:
        answers["label"] = task["accept"]
    elif "label" in task:
        answers["label"] = task["label"]
    return answers


def _folded(task: dict[str, Any], key: str) -> str:
    return str(task.get(key)).strip().casefold()
