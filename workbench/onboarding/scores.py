"""The questions about scores: which label a high score means, and the threshold."""

import polars as pl

from workbench.base.errors import InputError, suggest
from workbench.cases.cells import numbers
from workbench.cases.spelling import fold
from workbench.gate.decide import UNCHOSEN_THRESHOLD
from workbench.onboarding.columns import ColumnProfile, usual_positive
from workbench.onboarding.draft import Keys
from workbench.onboarding.interview import Interview
from workbench.onboarding.prompts import DECLINED, optional, required_number
from workbench.result.result import Result
from workbench.suite.base import NEEDS_OWNER


def ask_score(interview: Interview, label: ColumnProfile, score: ColumnProfile | None, needed: bool) -> None:
    """`needed` means that the system gives only a score.

    A score beside a label may be just the confidence in that label, so it decides nothing unless the user says so.
    """
    options = interview.options

    def known(name: str) -> str:
        if fold(name) not in label.values:
            # Labels that do not repeat may be free text from the holdout, so none is suggested.
            choices = label.values if label.repeats else ()
            raise InputError(f"No case has the label {name!r}.{suggest(name, choices)}")
        return name

    keys: Keys = {}
    may_be_confidence = score and len(label.values) > 2 and not needed and not options.positive
    if options.fallback or may_be_confidence:
        question = "Label for answers scored under a threshold (or none)"
        name = interview.ask("--fallback", question, DECLINED, optional(str), sure=True)
        if name:
            keys["fallback"] = name
    elif options.positive or needed or len(label.values) == 2:
        proposal = interview.columns.positive(label, score) if score and needed else DECLINED
        question = "Label that a high score stands for"
        reader = known if needed else optional(known)
        name = interview.ask("--positive", question, proposal, reader, sure=not needed)
        if name:
            keys["positive"] = name
    if not keys and options.threshold is not None:
        raise InputError("A threshold needs --positive (two classes) or --fallback (many).")
    if keys:
        _ask_threshold(interview, keys)


def _ask_threshold(interview: Interview, keys: Keys) -> None:
    """The threshold is part of the system that ships, so one is proposed only where a person will see it."""
    proposal = str(UNCHOSEN_THRESHOLD) if interview.terminal.interactive else NEEDS_OWNER
    interview.draft.score = keys | {"threshold": interview.ask("--threshold", "Threshold", proposal, parse_bound)}


def ask_about_scores_given(interview: Interview, result: Result, answers: pl.Series) -> bool:
    """If a function answered a task of two classes with scores, asks how to read them. Returns whether it did."""
    draft = interview.draft
    labels = result.cases.labels()
    if not interview.terminal.interactive or draft.score or len(labels) != 2 or draft.kind != "label":
        return False
    others = answers.filter(~answers.is_in(labels))
    are_mostly_scores = len(others) * 2 > answers.count() and not numbers(others).has_nulls()
    if not are_mostly_scores:
        return False
    label = interview.columns.named(str(draft.top["label"]))
    rarer = result.cases.meta["label"].value_counts().sort("count", "label")["label"][0]
    question = "The candidate gives scores. Label that a high one stands for (or none)"
    proposal = usual_positive(label) or rarer
    positive = interview.ask("--positive", question, proposal, optional(result.gate.evidence.classes.named))
    if positive:
        _ask_threshold(interview, {"positive": positive})
    return positive is not None


def parse_bound(text: str) -> float | str:
    return NEEDS_OWNER if text.upper() == NEEDS_OWNER else required_number(text)
