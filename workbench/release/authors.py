"""Whether the person at the keyboard wrote the change that a release decision is about."""

import re

from workbench.base import repo
from workbench.result.result import Result
from workbench.result.review import Review


def is_own_change(result: Result, review: Review | None) -> bool:
    """Goes by git's names and addresses, so it catches an oversight, and not somebody who changes them."""
    root = result.suite.root
    provenance = result.provenance
    identity = re.match(r"(.*) <(.*)>", repo.git(root, "var", "GIT_AUTHOR_IDENT") or "")
    if identity is None or provenance.commit is None:
        return False
    files = _candidate_pathspecs(result)
    is_from_working_tree = provenance.candidate.commit is None
    if is_from_working_tree and repo.git(root, "status", "--porcelain", "--", *files):
        # A change that is not committed yet can only be this person's.
        return True
    commits = _commits_of_change(result, review)
    log = repo.git(root, "log", "--no-show-signature", "--no-merges", "--format=%an%n%ae", *commits, "--", *files)
    authors = set((log or "").casefold().split("\n")) - {""}
    name, address = identity.groups()
    return name.casefold() in authors or address.casefold() in authors


def _candidate_pathspecs(result: Result) -> list[str]:
    names = [name for name in result.provenance.candidate.files if not name.startswith(("/", ".."))]
    if not names:
        # A hosted model has no files, and its settings are in the suite.
        names = [str(result.suite.path)]
    return [f":(literal){name}" for name in names]


def _commits_of_change(result: Result, review: Review | None) -> list[str]:
    """The arguments with which `git log` lists the change's commits."""
    provenance = result.provenance
    tip = provenance.candidate.commit or "HEAD"
    for earlier in (review, provenance.baseline):
        if earlier and earlier.commit and earlier.commit != provenance.commit:
            return [f"{earlier.commit}..{tip}"]
    # Once the change is merged there is no range left, and the last commit to its files stands for it.
    return ["-1", tip]
