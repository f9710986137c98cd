"""Finds the commit that made each edit. `git blame` cannot, since it gives a whole line to its latest commit."""

from collections import Counter
from collections.abc import Iterable

import polars as pl

from workbench.analysis.blame.edits import EditPart, parts_of
from workbench.analysis.blame.since import EarlierVersion
from workbench.analysis.variants import Variants
from workbench.base import repo
from workbench.base.words import one_line
from workbench.result.blame import BlamedCommit
from workbench.systems.source import Job

_MOST_COMMITS = 100
"""How many commits of each file are searched. An older edit is shown without a commit."""


def commits_of(
    parts: list[EditPart], since: EarlierVersion, variants: Variants, job: Job
) -> dict[EditPart, BlamedCommit]:
    """Walks back through each file's commits. An edit belongs to the last commit on that walk that still has it."""
    found: dict[EditPart, BlamedCommit] = {}
    root, span = variants.suite.root, f"{since.commit}..HEAD" if since.commit else "HEAD"
    for file in dict.fromkeys(part.file for part in parts) if repo.top_of(root) else ():
        log = repo.git(root, "--literal-pathspecs", "log", f"-{_MOST_COMMITS + 1}", "--format=%H %s", span, "--", file)
        present = _numbered(part for part in parts if part.file == file)
        lines = [line.partition(" ") for line in (log.split("\n") if log else ())]
        # A commit's subject may quote a holdout case.
        subjects = variants.original.holdout.redacted(pl.Series([subject for _, _, subject in lines], dtype=pl.String))
        for age, ((id, _, _), subject) in enumerate(zip(lines, subjects, strict=True)):
            job.check()
            then = _numbered(parts_of(file, since.files[file], repo.blob(root, id, file)))
            if not (present := {key: part for key, part in present.items() if key in then}):
                break
            for part in present.values():
                found[part] = BlamedCommit(id, one_line(subject, 200))
                if age == _MOST_COMMITS:
                    del found[part]
    return found


def _numbered(parts: Iterable[EditPart]) -> dict[tuple[str, str, int], EditPart]:
    """The parts by the text that they remove and add, and by a count that tells equal parts apart."""
    seen: Counter[tuple[str, str]] = Counter()
    numbered = {}
    for part in parts:
        key = part.change.removed, part.change.phrase or part.change.added
        seen[key] += 1
        numbered[*key, seen[key]] = part
    return numbered
