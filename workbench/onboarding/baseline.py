"""The question about the baseline."""

import os
import re
from functools import partial
from pathlib import Path

from workbench.base import repo
from workbench.base.storage import read_bytes
from workbench.onboarding.assistants import defining_file
from workbench.onboarding.columns import ColumnProfile
from workbench.onboarding.draft import Keys
from workbench.onboarding.interview import Interview
from workbench.onboarding.prompts import DECLINED, optional
from workbench.onboarding.systems import ask_environment, ask_how_it_runs, profile_answers, system_named


def ask_baseline(interview: Interview, label: ColumnProfile | None) -> bool:
    """Returns whether the baseline is the one that `init` proposed. Such a baseline is dropped if it does not run."""
    draft = interview.draft
    ref = None
    if interview.options.baseline is None:
        if draft.baseline or interview.fixtures or not draft.has_candidate:
            return False
        ref = _proposed_ref(interview)
    question = "Baseline that users have (git:REF, a system, or none)"
    proposal = f"git:{ref}" if ref else DECLINED
    read = optional(partial(_baseline_named, interview, label))
    chosen = interview.ask("--baseline", question, proposal, read, sure=True)
    draft.baseline = chosen or {}
    return ref is not None and draft.baseline.get("git") == ref


def _proposed_ref(interview: Interview) -> str | None:
    """The project's latest release, if it has the candidate's file."""
    draft = interview.draft
    candidate = draft.candidate
    # Without ids or inputs, nothing would match that commit's rows with today's.
    can_match_rows = "python" in candidate or "id" in interview.columns.all or "input" in draft.top
    if not can_match_rows:
        return None
    target = candidate.get("python") or candidate.get("answers") or defining_file(candidate)
    if not target and draft.is_asked:
        return None
    file = interview.project.file_of(str(target or interview.tables[0].name))
    return interview.project.release(file)


def _baseline_named(interview: Interview, label: ColumnProfile | None, text: str) -> Keys:
    if text.startswith("git:"):
        return _git_baseline(interview, text.removeprefix("git:"))
    may_be_column = interview.holds_answers and ":" not in text and not os.path.exists(text)
    if label and may_be_column:
        column = interview.columns.named(text)
        holds_labels = column.repeats and column.values & label.values
        field = "label" if holds_labels else "score"
        return {"columns": {field: column.header}}
    keys = system_named(interview.project, text)
    if "python" in keys:
        return keys | ask_how_it_runs(interview, str(keys["python"]), "--baseline-interpreter")
    if text.endswith(".json") and re.search(rb'"accuracy"\s*:', read_bytes(Path(text), text)):
        return {"summary": keys["answers"]}
    if label is None:
        return keys
    return keys | _answer_columns(interview, label, keys)


def _git_baseline(interview: Interview, ref: str) -> Keys:
    repo.resolve(interview.project.root, ref)
    keys: Keys = {"git": ref}
    keys |= ask_environment(interview, None, "--baseline-interpreter")
    if interview.draft.candidate.get("paid"):
        keys["paid"] = True
    return keys


def _answer_columns(interview: Interview, label: ColumnProfile, keys: Keys) -> Keys:
    """The `columns` of a file of answers, if it is clear which hold its labels or scores."""
    columns = profile_answers(interview, keys)
    mapped = {}
    predictions = columns.predictions(label)
    if predictions:
        mapped["label"] = predictions[0].header
    score = columns.score({label.key})
    if score:
        mapped["score"] = score.header
    return {"columns": mapped} if mapped else {}
