"""Plans a suite for rows that have no labels yet. Its case file starts empty, and the rows go to the queue."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.storage import decode, read_bytes
from workbench.hygiene.splitting import SHARE
from workbench.onboarding.interview import Interview
from workbench.onboarding.prompts import DECLINED, optional, share_of
from workbench.suite.reading import ReadOptions

QueueRows = Callable[[Path, Path, ReadOptions, dict[str, str]], str]
"""Imports a file into a suite, with some columns renamed. Returns a sentence on what became of the rows."""


def plan_labelling(interview: Interview) -> None:
    draft = interview.draft
    question = "Share of the labelled cases to put in the holdout"
    share = interview.ask("--holdout-share", question, f"{SHARE:.0%}", share_of)
    name = interview.new_case_file(".jsonl")
    interview.new_files[name], interview.parts = b"", []
    draft.top |= {"cases": name, "holdout_share": share}
    draft.reading = ReadOptions()
    draft.labels = _ask_labels(interview)


def _ask_labels(interview: Interview) -> dict[str, str]:
    """Each label with its meaning, which may be empty."""
    question = "Labels, if you know them (a,b,c, a file with one on each line, or none)"
    labels = interview.ask("--labels", question, DECLINED, optional(_label_list)) or {}
    if interview.terminal.interactive and not interview.options.labels and len(labels) <= 12:
        for name in [name for name, meaning in labels.items() if not meaning]:
            labels[name] = interview.terminal.prompt(f"What {name} means", "").strip()
    return labels


def _label_list(text: str) -> dict[str, str]:
    """In a file, a label's meaning may follow it after a colon, an equals sign or a tab."""
    if os.path.isfile(text):
        lines = decode(read_bytes(Path(text), text, limits.SUITE_BYTES), text).splitlines()
    elif text.endswith((".txt", ".csv", ".tsv")):
        raise InputError("no such file", text)
    else:
        lines = text.split(",")
    pairs = [[*re.split(r": |=|\t", line, maxsplit=1), ""] for line in lines if line.strip()]
    labels = {name.strip(): meaning.strip() for name, meaning, *_ in pairs}
    if "" in labels or len({name.casefold() for name in labels}) < len(pairs):
        raise InputError("Each label needs a name, and may be listed only once.")
    return labels
