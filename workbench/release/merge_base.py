"""The project as it stood at the merge-base."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from workbench.base import repo
from workbench.base.errors import InputError
from workbench.suite.find import FOLDER, suite_files
from workbench.suite.load import load_suite

MAIN_REFS = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


def main_branch(root: Path) -> str | None:
    """What a pull request would most likely go into."""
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
        self.borrowed: set[Path] = set()
        self._scratch = tempfile.TemporaryDirectory(prefix="workbench-")

    @cached_property
    def tree(self) -> Path:
        """The commit's files."""
        return repo.export(self.top, self.commit, Path(self._scratch.name).resolve())

    def then(self, path: Path) -> Path:
        """Where a file of today's is, or would be, in the old tree."""
        return Path(os.path.normpath(self.tree / os.path.relpath(path, self.top)))

    def now(self, path: Path) -> Path:
        return Path(os.path.normpath(self.top / os.path.relpath(path, self.tree)))

    def borrow(self, paths: Iterable[Path]) -> None:
        """Files that git does not keep (ignored, outside, in a submodule) have no old version, so today's are used."""
        missing = [path for path in paths if path.is_file() and not os.path.lexists(self.then(path))]
        kept = self._listed("ls-files", "--cached", "--others", "--exclude-standard", "-z") if missing else set()
        for path in missing:
            # Git keeps a link or a submodule, and not what lies behind it. Behind a new one, all is new.
            if any(place in kept and not os.path.lexists(self.then(place)) for place in (path, *path.parents)):
                continue
            with suppress(OSError):
                self.then(path).parent.mkdir(parents=True, exist_ok=True)
                self.then(path).symlink_to(path)
                self.borrowed.add(path)

    def deleted(self) -> set[Path]:
        return self._listed("diff", "--name-only", "--no-renames", "--diff-filter=D", "-z", self.commit, "--")

    def _listed(self, *arguments: str) -> set[Path]:
        return {self.top / name for name in repo.run_git(self.top, *arguments).split("\0") if name}

    def pointed(self, ref: str) -> str:
        """Where a git baseline pointed then. It cannot have been at a commit that this branch has made since."""
        if ref.startswith(("HEAD", "@")) and (rest := ref.removeprefix("HEAD").removeprefix("@"))[:1] in ("", "~", "^"):
            return repo.commit_of(self.top, self.commit + rest) or ref
        now = repo.commit_of(self.top, ref)
        if now and repo.git(self.top, "merge-base", now, "HEAD") == now:
            return repo.git(self.top, "merge-base", now, self.commit) or now
        return now or ref

    def heirs(self) -> dict[Path, Path | None]:
        """Each suite file that is gone, with the new one that has the same cases or candidate, if there is one."""
        # The whole folder may have moved, which leaves no root to look under.
        roots = {self.root} | {path.parents[1] for path in self.deleted() if path.parent.name == FOLDER}
        roots = {root for root in roots if root == self.root or not (root / FOLDER).is_dir()}
        gone = [self.now(path) for root in sorted(roots) for path in suite_files(self.then(root))]
        fresh = [path for path in suite_files(self.root) if not self.then(path).exists()]
        found: dict[Path, Path | None] = {}
        for path in (path for path in gone if not path.is_file()):
            was = _marks(self.then(path))
            best = max(fresh, key=lambda new: len(was & _marks(new)), default=None)
            found[path] = best if best and was & _marks(best) else None
            fresh = [new for new in fresh if new != found[path]]
        return found

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()


def _marks(path: Path) -> set[str]:
    try:
        spec = load_suite(path).spec
    except InputError:
        return set()
    return {repr(spec.cases), repr(spec.candidate)}
