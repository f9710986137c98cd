"""The question about the baseline."""

import os
import re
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
    options, project, draft = interview.options, interview.project, interview.draft
    if (draft.baseline or interview.fixtures or not draft.has_candidate) and options.baseline is None:
        return False
    candidate = draft.candidate
    target = candidate.get("python") or candidate.get("answers") or defining_file(candidate)
    file = project.file_of(str(target or interview.tables[0].name)) if target or not draft.is_asked else None
    # Without ids or inputs, nothing would match that commit's rows with today's.
    matched = "python" in candidate or "id" in interview.columns.all or "input" in draft.top
    ref = project.release(file) if matched and options.baseline is None else None

    def read(text: str) -> Keys:
        if text.startswith("git:"):
            repo.resolve(project.root, text[4:])
            own = ask_environment(interview, None, "--baseline-interpreter")
            return {"git": text[4:]} | own | ({"paid": True} if candidate.get("paid") else {})
        if label and not os.path.exists(text) and interview.holds_answers and ":" not in text:
            column = interview.columns.named(text)
            return {"columns": {"label" if column.values & label.values and column.repeats else "score": column.header}}
        keys = system_named(project, text)
        if "python" in keys:
            return keys | ask_how_it_runs(interview, str(keys["python"]), "--baseline-interpreter")
        if text.endswith(".json") and re.search(rb'"accuracy"\s*:', read_bytes(Path(text), text)):
            return {"summary": keys["answers"]}
        if label is None:
            return keys
        columns = profile_answers(interview, keys)
        found = {"label": next(iter(columns.predictions(label)), None), "score": columns.score({label.key})}
        mapped = {field: column.header for field, column in found.items() if column}
        return keys | ({"columns": mapped} if mapped else {})

    question, proposal = "Baseline that users have (git:REF, a system, or none)", f"git:{ref}" if ref else DECLINED
    chosen = interview.ask("--baseline", question, proposal, optional(read), sure=True)
    draft.baseline = chosen or {}
    return ref is not None and draft.baseline.get("git") == ref
