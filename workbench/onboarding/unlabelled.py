"""Plans a suite for rows that have no labels yet. Its case file starts empty, and the rows go to the queue."""

from collections.abc import Callable
from pathlib import Path

from workbench.hygiene.splitting import SHARE
from workbench.onboarding.interview import Interview
from workbench.onboarding.prompts import DECLINED, label_list, optional, share_of
from workbench.suite.reading import ReadOptions

QueueRows = Callable[[Path, Path, ReadOptions, dict[str, str]], str]
"""Imports a file into a suite, with some columns renamed. Returns a sentence on what became of the rows."""


def plan_labelling(interview: Interview) -> None:
    draft = interview.draft
    question = "Share of the labelled cases to put in the holdout"
    share = interview.ask("--holdout-share", question, f"{SHARE:.0%}", share_of)
    name = interview.new_case_file(".jsonl")
    interview.new_files[name] = b""
    interview.parts = []
    draft.top |= {"cases": name, "holdout_share": share}
    draft.reading = ReadOptions()
    draft.labels = _ask_labels(interview)


def _ask_labels(interview: Interview) -> dict[str, str]:
    """Each label with its meaning, which may be empty."""
    question = "Labels, if you know them (a,b,c, a file with one on each line, or none)"
    labels = interview.ask("--labels", question, DECLINED, optional(label_list)) or {}
    if interview.terminal.interactive and not interview.options.labels and len(labels) <= 12:
        for name in [name for name, meaning in labels.items() if not meaning]:
            labels[name] = interview.terminal.prompt(f"What {name} means", "").strip()
    return labels
