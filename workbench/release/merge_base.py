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


def main_or_error(root: Path) -> str:
    ref = repo.main_branch(root)
    if ref:
        return ref
    if repo.top_of(root) is None:
        raise InputError("This project is not in a git repository, so there is no older gate to compare with.")
    repo.check_readable(root)
    raise InputError("There is no branch `main` or `master`. Name the one to compare with: --against REF.")


def merge_base(root: Path, ref: str) -> str:
    commit = repo.git(root, "merge-base", repo.resolve(root, ref), "HEAD")
    if commit:
        return commit
    message = f"HEAD and {ref!r} have no commit in common, so there is no old gate."
    if repo.git(root, "rev-parse", "--is-shallow-repository") == "true":
        message += " The clone is shallow: run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout."
    raise InputError(message)


class MergeBase:
    def __init__(self, root: Path, ref: str) -> None:
        self.root = root
        self.ref = ref
        self.commit = merge_base(root, ref)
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
        missing = [path for path in files if self._is_new(path)]
        known_to_git = set(unignored_files(self.top)) if missing else set()
        for path in missing:
            # Git tracks a symbolic link, but not the files behind it. If it is new, so are those files.
            new = [place for place in (path, *path.parents) if self._is_new(place)]
            if known_to_git.isdisjoint(new):
                self.untracked.add(path)
        for path in self.untracked.intersection(files):
            with suppress(OSError):
                self.tree.copy_in(path)

    def _is_new(self, path: Path) -> bool:
        """Whether the old tree has nothing in this place, not even a symbolic link."""
        return not os.path.lexists(self.old_path(path))

    def deleted(self) -> set[Path]:
        return self._listed("diff", "--name-only", "--no-renames", "--diff-filter=D", "-z", self.commit, "--")

    def _listed(self, *arguments: str) -> set[Path]:
        names = repo.run_git(self.top, *arguments).split("\0")
        return {self.top / name for name in names if name}

    def baseline_commit(self, ref: str) -> str:
        """The commit that a git baseline named at the merge-base. It is never one that this branch made later."""
        steps_back = ref.removeprefix("HEAD").removeprefix("@")
        counts_from_head = ref.startswith(("HEAD", "@")) and steps_back[:1] in ("", "~", "^")
        if counts_from_head:
            return repo.commit_of(self.top, self.commit + steps_back) or ref
        now = repo.commit_of(self.top, ref)
        if not now:
            return ref
        is_ancestor_of_head = repo.git(self.top, "merge-base", now, "HEAD") == now
        if is_ancestor_of_head:
            return repo.git(self.top, "merge-base", now, self.commit) or now
        return now

    def successors(self) -> dict[Path, Path | None]:
        """Maps each deleted suite file to the new suite that has the same cases or candidate, or to None."""
        old_suites = self._old_suites()
        new_suites = [path for path in suite_files(self.root) if not self.old_path(path).exists()]
        found: dict[Path, Path | None] = {}
        for path in old_suites:
            if path.is_file():
                continue
            successor = _most_alike(self.old_path(path), new_suites)
            found[path] = successor
            new_suites = [new for new in new_suites if new != successor]
        return found

    def _old_suites(self) -> list[Path]:
        """The suite files at the merge-base, by the paths that they would have in the working tree."""
        roots = {self.root}
        # The whole project may have moved, so also look wherever a folder of suites was deleted.
        for path in self.deleted():
            folder = path.parent
            if folder.name == FOLDER and not folder.is_dir():
                roots.add(folder.parent)
        suites = []
        for root in sorted(roots):
            suites += [self.working_path(path) for path in suite_files(self.old_path(root))]
        return suites

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "tree" in vars(self):
            self.tree.close()


def _most_alike(old_suite: Path, new_suites: list[Path]) -> Path | None:
    """The new suite that shares most with the old one. None if none has its cases or its candidate."""
    was = _cases_and_candidate(old_suite)

    def shared(new_suite: Path) -> int:
        return len(was & _cases_and_candidate(new_suite))

    best = max(new_suites, key=shared, default=None)
    if best is None or not shared(best):
        return None
    return best


def _cases_and_candidate(path: Path) -> set[str]:
    try:
        spec = load_suite(path).spec
    except InputError:
        return set()
    return {repr(spec.cases), repr(spec.candidate)}
