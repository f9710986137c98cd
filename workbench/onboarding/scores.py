"""The questions about scores: which label a high score means, and the threshold."""

from workbench.base.errors import InputError, suggest
from workbench.cases.spelling import fold
from workbench.onboarding.columns import ColumnProfile
from workbench.onboarding.draft import Keys
from workbench.onboarding.interview import Interview
from workbench.onboarding.prompts import DECLINED, optional, required_number
from workbench.suite.base import NEEDS_OWNER


def ask_score(interview: Interview, label: ColumnProfile, score: ColumnProfile | None, needed: bool) -> None:
    """`needed` means that the system gives only a score.

    A score beside a label may be just the confidence in that label, so it decides nothing unless the user says so.
    """
    options = interview.options

    def known(name: str) -> str:
        if fold(name) not in label.values:
            raise InputError(f"No case has the label {name!r}.{suggest(name, label.values if label.repeats else ())}")
        return name

    keys: Keys = {}
    if options.fallback or (score and len(label.values) > 2 and not needed and not options.positive):
        question = "Label for answers scored under a threshold (or none)"
        if name := interview.ask("--fallback", question, DECLINED, optional(str)):
            keys["fallback"] = name
    elif options.positive or needed or len(label.values) == 2:
        proposal = interview.columns.positive(label, score) if score and needed else DECLINED
        question = "Label that a high score stands for" + ("" if needed else " (none if your system returns labels)")
        reader = known if needed else optional(known)
        if name := interview.ask("--positive", question, proposal, reader):
            keys["positive"] = name
    if not keys and options.threshold is not None:
        raise InputError("A threshold needs --positive (two classes) or --fallback (many).")
    if keys:
        keys["threshold"] = interview.ask("--threshold", "Threshold", NEEDS_OWNER, parse_bound)
        interview.draft.score = keys


def parse_bound(text: str) -> float | str:
    return NEEDS_OWNER if text.upper() == NEEDS_OWNER else required_number(text)
