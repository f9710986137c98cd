"""The project's files at the merge-base, in a tree."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from workbench.base import repo
from workbench.base.errors import InputError
from workbench.suite.find import FOLDER, suite_files
from workbench.suite.load import load_suite
from workbench.systems.tree import CommitTree
from workbench.systems.working_copy import unignored_files

MAIN_REFS = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


def main_branch(root: Path) -> str | None:
    """The branch that a pull request would most likely be merged into."""
    for ref in MAIN_REFS if repo.top_of(root) else ():
        if repo.commit_of(root, ref):
            return repo.git(root, "rev-parse", "--abbrev-ref", ref) or ref
    return None


def main_or_error(root: Path) -> str:
    if ref := main_branch(root):
        return ref
    if repo.top_of(root) is None:
        raise InputError("This project is not in a git repository, so there is no older gate to compare with.")
    repo.check_readable(root)
    raise InputError("There is no branch `main` or `master`. Name the one to compare with: --against REF.")


def merge_base(root: Path, ref: str) -> str:
    if commit := repo.git(root, "merge-base", repo.resolve(root, ref), "HEAD"):
        return commit
    shallow = repo.git(root, "rev-parse", "--is-shallow-repository") == "true"
    advice = " The clone is shallow: run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout."
    raise InputError(f"HEAD and {ref!r} have no commit in common, so there is no old gate.{advice if shallow else ''}")


class MergeBase:
    def __init__(self, root: Path, ref: str) -> None:
        self.root, self.ref, self.commit = root, ref, merge_base(root, ref)
        self.top = repo.top_of(root) or root
        self.untracked: set[Path] = set()
        """The files that git does not have, of which the tree has today's version."""

    @cached_property
    def tree(self) -> CommitTree:
        return CommitTree(self.top, self.commit)

    def old_path(self, path: Path) -> Path:
        """Where a file of the working tree is, or would be, in the old tree."""
        return self.tree.copy_of(path)

    def working_path(self, path: Path) -> Path:
        return self.tree.original_of(Path(os.path.normpath(path)))

    def copy_untracked(self, paths: Iterable[Path]) -> None:
        """Copies today's files into the old tree if git has none, because they are ignored or outside it."""
        files = [path for path in paths if path.is_file() and path.is_absolute()]
        missing = [path for path in files if not os.path.lexists(self.old_path(path))]
        known_to_git = set(unignored_files(self.top)) if missing else set()
        for path in missing:
            # Git tracks a symbolic link, but not the files behind it. If it is new, so are those files.
            new = (place for place in (path, *path.parents) if not os.path.lexists(self.old_path(place)))
            if known_to_git.isdisjoint(new):
                self.untracked.add(path)
        for path in self.untracked.intersection(files):
            with suppress(OSError):
                self.tree.copy_in(path)

    def deleted(self) -> set[Path]:
        return self._listed("diff", "--name-only", "--no-renames", "--diff-filter=D", "-z", self.commit, "--")

    def _listed(self, *arguments: str) -> set[Path]:
        return {self.top / name for name in repo.run_git(self.top, *arguments).split("\0") if name}

    def baseline_commit(self, ref: str) -> str:
        """The commit that a git baseline named at the merge-base. It is never one that this branch made later."""
        if ref.startswith(("HEAD", "@")) and (rest := ref.removeprefix("HEAD").removeprefix("@"))[:1] in ("", "~", "^"):
            return repo.commit_of(self.top, self.commit + rest) or ref
        now = repo.commit_of(self.top, ref)
        if now and repo.git(self.top, "merge-base", now, "HEAD") == now:
            return repo.git(self.top, "merge-base", now, self.commit) or now
        return now or ref

    def successors(self) -> dict[Path, Path | None]:
        """Maps each deleted suite file to the new suite that has the same cases or candidate, or to None."""
        # The whole project may have moved, so also look wherever a folder of suites was deleted.
        roots = {self.root} | {path.parents[1] for path in self.deleted() if path.parent.name == FOLDER}
        roots = {root for root in roots if root == self.root or not (root / FOLDER).is_dir()}
        old_suites = [self.working_path(path) for root in sorted(roots) for path in suite_files(self.old_path(root))]
        new_suites = [path for path in suite_files(self.root) if not self.old_path(path).exists()]
        found: dict[Path, Path | None] = {}
        for path in (path for path in old_suites if not path.is_file()):
            was = _cases_and_candidate(self.old_path(path))
            best = max(new_suites, key=lambda new: len(was & _cases_and_candidate(new)), default=None)
            found[path] = best if best and was & _cases_and_candidate(best) else None
            new_suites = [new for new in new_suites if new != found[path]]
        return found

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "tree" in vars(self):
            self.tree.close()


def _cases_and_candidate(path: Path) -> set[str]:
    try:
        spec = load_suite(path).spec
    except InputError:
        return set()
    return {repr(spec.cases), repr(spec.candidate)}
