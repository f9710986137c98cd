"""Prodigy's `db-out`: tasks whose `answer` is accept, reject or ignore."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from workbench.cases.exports.example import Example, all_match, entity, without

_BOOKKEEPING = ("answer", "label", "accept", "spans", "tokens", "options", "config", "score", "priority")


def matches(frame: pl.DataFrame) -> bool:
    marked = {"label", "accept", "spans", "_input_hash"} & set(frame.columns)
    return bool(marked) and "text" in frame and all_match(frame, "answer", r"^(?:accept|reject|ignore)$")


def examples(tasks: list[dict[str, Any]]) -> Iterator[list[Example]]:
    # With a single label, accept and reject are the two classes. Leaving the rejected rows out would leave one class,
    # which a constant answer gets right.
    accepted = {str(task["label"]) for task in tasks if "label" in task and task.get("answer") == "accept"}
    two_classes = len(accepted) == 1
    has_spans = any("spans" in task for task in tasks)
    for task in tasks:
        answers: dict[str, Any] | None = None
        if task.get("answer") == "accept":
            answers = {}
            if has_spans:
                spans = [span for span in task.get("spans", []) if span.get("answer", "accept") == "accept"]
                answers["entities"] = [entity(task["text"], it["label"], it["start"], it["end"]) for it in spans]
            if "accept" in task or "label" in task:
                answers["label"] = task["accept"] if "accept" in task else task["label"]
        elif task.get("answer") == "reject" and two_classes and str(task.get("label")) in accepted:
            answers = {"label": f"not {task['label']}"}
        cells = {key: value for key, value in without(task, *_BOOKKEEPING).items() if not key.startswith("_")}
        yield [Example(cells, answers)]
