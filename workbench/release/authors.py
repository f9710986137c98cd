"""Whether the person at the keyboard wrote the change that a release decision is about."""

import re

from workbench.base import repo
from workbench.result.result import Result
from workbench.result.review import Review


def is_own_change(result: Result, review: Review | None) -> bool:
    """Goes by git's names and addresses, so it catches an oversight, and not somebody who changes them."""
    root, provenance = result.suite.root, result.provenance
    identity = re.match(r"(.*) <(.*)>", repo.git(root, "var", "GIT_AUTHOR_IDENT") or "")
    if identity is None or provenance.commit is None:
        return False
    files = [f":(literal){name}" for name in provenance.candidate.files if not name.startswith(("/", ".."))]
    if not files:
        # A hosted model has no files, and its settings are in the suite.
        files = [f":(literal){result.suite.path}"]
    tip = provenance.candidate.commit
    if tip is None and repo.git(root, "status", "--porcelain", "--", *files):
        return True
    starts = [review and review.commit, provenance.baseline and provenance.baseline.commit]
    start = next((commit for commit in starts if commit and commit != provenance.commit), None)
    # Once the change is merged there is no range left, and the last commit to its files stands for it.
    commits = [f"{start}..{tip or 'HEAD'}"] if start else ["-1", tip or "HEAD"]
    authors = repo.git(root, "log", "--no-show-signature", "--no-merges", "--format=%an%n%ae", *commits, "--", *files)
    known = set((authors or "").casefold().split("\n")) - {""}
    return any(part.casefold() in known for part in identity.groups())
