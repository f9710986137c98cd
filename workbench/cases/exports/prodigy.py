"""Prodigy's `db-out`: tasks whose `answer` is accept, reject or ignore."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from workbench.cases.exports.example import Example, entities, without_keys
from workbench.cases.spans import Span

_BOOKKEEPING = ("answer", "label", "accept", "spans", "tokens", "options", "config", "score", "priority")


def matches(frame: pl.DataFrame) -> bool:
    if not (
        {"text", "answer"} <= set(frame.columns) and {"label", "accept", "spans", "_input_hash"} & set(frame.columns)
    ):
        return False
    known = frame["answer"].str.contains(r"(?i)^\s*(?:accept|reject|ignore)\s*$")
    return known.sum() * 2 > known.count()


def examples(tasks: list[dict[str, Any]]) -> Iterator[list[Example]]:
    # With a single label, accept and reject are the two classes. Leaving the rejected rows out would leave one class,
    # which a constant answer gets right.
    accepted = {_folded(task, "label") for task in tasks if "label" in task and _folded(task, "answer") == "accept"}
    has_spans = any("spans" in task for task in tasks)
    for task in tasks:
        answers: dict[str, Any] | None = None
        nothing_chosen = task.get("accept") == [] and task.get("config", {}).get("choice_style") == "single"
        # This view asks yes or no about one span, which leaves the rest of the text unknown.
        is_about_one_span = task.get("_view_id") == "ner"
        if _folded(task, "answer") == "accept" and not nothing_chosen and not is_about_one_span:
            answers = {}
            if has_spans:
                spans = [span for span in task.get("spans", []) if span.get("answer", "accept") == "accept"]
                marked = [(span["label"], Span(span["start"], span["end"], span.get("text"))) for span in spans]
                answers["entities"] = entities(task["text"], marked)
            if "accept" in task or "label" in task:
                answers["label"] = task["accept"] if "accept" in task else task["label"]
        elif _folded(task, "answer") == "reject" and accepted == {_folded(task, "label")}:
            answers = {"label": f"not {str(task['label']).strip()}"}
        cells = {key: value for key, value in without_keys(task, *_BOOKKEEPING).items() if not key.startswith("_")}
        yield [Example(cells, answers)]


def _folded(task: dict[str, Any], key: str) -> str:
    return str(task.get(key)).strip().casefold()
