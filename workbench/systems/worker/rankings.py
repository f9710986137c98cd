"""The lists of scored labels that Hugging Face pipelines answer with."""

from __future__ import annotations

from typing import Any


def same_label(one: object, other: object) -> bool:
    """Whether two names stand for one class, as `Spam` and `spam` do, or `1.0` and `1`."""
    first, second = (str(name).strip().lower().removesuffix(".0") for name in (one, other))
    return first == second


def top_ranked(answer: Any, positive: str | None) -> Any:
    """A ranking as one answer: its best label, or with two classes the score of `positive`. Others pass unchanged."""
    ranking = answer
    if type(answer) is dict and answer.keys() == {"sequence", "labels", "scores"}:  # Zero-shot classification.
        ranking = [{"label": label, "score": answer["scores"][at]} for at, label in enumerate(answer["labels"])]
    # A pipeline that is given one text wraps its answer in a list, also where that answer is itself a list.
    while type(ranking) is list and len(ranking) == 1 and type(ranking[0]) is list:
        ranking = ranking[0]
    if type(ranking) is not list or not ranking:
        return answer
    if not all(type(item) is dict and item.keys() == {"label", "score"} for item in ranking):
        return answer
    if positive is not None and (named := [item for item in ranking if same_label(item["label"], positive)]):
        return named[0]
    return max(ranking, key=lambda item: item["score"])
