"""`shared`: files that git does not track, and that a system in a tree reads in place."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from workbench.base import repo
from workbench.base.errors import InputError
from workbench.suite.model import Suite


def shared_by_both(suite: Suite) -> list[Path]:
    """A copy of the working tree gets what either system shares."""
    found: list[Path] = []
    for role, system in (("candidate", suite.spec.candidate), ("baseline", suite.spec.baseline)):
        if system:
            with suite.at(role, "shared"):
                found += shared_paths(suite.root, system.shared)
    return found


def shared_paths(root: Path, patterns: Iterable[str]) -> list[Path]:
    """The files and folders that `shared` names. What git tracks belongs to each commit, so it is never shared."""
    found: list[Path] = []
    for pattern in map(os.path.expanduser, patterns):
        names = {pattern, *glob.glob(pattern, root_dir=root, recursive=True, include_hidden=True)}
        paths = [Path(os.path.normpath(root / name)) for name in sorted(names)]
        paths = [path for path in paths if path.exists()]
        tracked = _tracked(root, paths)
        untracked = [part for path in paths for part in _untracked_parts(path, tracked)]
        if paths and not untracked:
            raise InputError(
                f"`shared` names {pattern}, which git tracks. Each commit has its own version of it, so remove it here."
            )
        found += untracked
    return found


def _untracked_parts(path: Path, tracked: set[Path]) -> Iterator[Path]:
    """`tracked` has each tracked file, and each folder above one."""
    if path not in tracked:
        yield path
    elif path.is_dir() and not path.is_symlink():
        for child in sorted(path.iterdir()):
            if child.name != ".git":
                yield from _untracked_parts(child, tracked)


def _tracked(root: Path, paths: list[Path]) -> set[Path]:
    top = repo.top_of(root)
    inside = [str(path) for path in paths if top and path.is_relative_to(top)]
    if not (top and inside):
        return set()
    # Their common folder keeps the command short, however many files a glob has matched.
    listing = ("--literal-pathspecs", "ls-files", "-z", "--recurse-submodules", "--", os.path.commonpath(inside))
    files = {top / name for name in repo.run_git(top, *listing).split("\0") if name}
    return files | {folder for file in files for folder in file.parents}
