"""Writes a commit's files, with those of its submodules, to a folder. Unlike `git archive`, this leaves out none."""

import os
import shutil
import stat
import tempfile
from pathlib import Path

from msgspec import Struct

from workbench.base.repo import git, run_git

# Git's modes for the entries that are not files.
_LINK = "120000"
_SUBMODULE = "160000"
_ATTRIBUTES = ":(glob)**/.gitattributes"
# An LFS object that cannot be fetched stays a pointer, which matters only if a system then reads it.
_SETTINGS = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "filter.lfs.required=false")


class Exported(Struct):
    """What was written, by the paths in the working tree."""

    files: list[str] = []
    links: list[Path] = []
    missing_submodules: list[Path] = []
    """The submodules whose commit this clone lacks. Their folders are empty."""


def export(top: Path, commit: str, into: Path) -> Exported:
    found = Exported()
    _export(top, {}, top, commit, into, found)
    return found


def _export(folder: Path, repository: dict[str, str], place: Path, commit: str, into: Path, found: Exported) -> None:
    """Git is run in `folder`, with the variables of `repository`. `place` is the working tree's folder for it."""
    into.mkdir(parents=True, exist_ok=True)
    has_todays_attributes = not repository and git(folder, "diff", "--quiet", commit, "--", _ATTRIBUTES) is not None
    with tempfile.TemporaryDirectory(prefix="workbench-") as scratch:
        index = os.path.join(scratch, "index")
        env = repository | {"GIT_INDEX_FILE": index, "GIT_LFS_SKIP_DOWNLOAD_ERRORS": "1"}
        run_git(folder, *_SETTINGS, "read-tree", commit, env=env)
        checkout = ["-c", "checkout.workers=0", "checkout-index", "--all", f"--prefix={into}/"]
        # Git converts files by the attributes in its working tree. In an empty one, it takes those of the commit.
        own_tree = [] if has_todays_attributes else [f"--work-tree={into}"]
        run_git(folder, *own_tree, *_SETTINGS, *checkout, env=env)
        listing = run_git(folder, "ls-files", "--stage", "-z", env=env)
    blobs = {}
    for entry in filter(None, listing.split("\0")):
        about, _, name = entry.partition("\t")
        mode, object_id, _ = about.split()
        if mode == _SUBMODULE:
            _export_submodule(folder, repository, commit, name, object_id, place, into, found)
        elif mode == _LINK:
            found.links.append(place / name)
        else:
            blobs[name] = object_id
    found.files += [f"{place}/{name}" for name in blobs]
    if has_todays_attributes:
        _copy_unchanged(folder, into, blobs)


def _export_submodule(
    folder: Path,
    repository: dict[str, str],
    commit: str,
    name: str,
    pinned: str,
    place: Path,
    into: Path,
    found: Exported,
) -> None:
    """The submodule may be checked out today. If it has moved or gone, git may still keep its history."""
    if (place / name / ".git").exists() and git(place / name, "cat-file", "-e", pinned) is not None:
        _export(place / name, {}, place / name, pinned, into / name, found)
        return
    listed = git(folder, "config", "-z", "--blob", f"{commit}:.gitmodules", "--get-regexp", r"\.path$", env=repository)
    for entry in (listed or "").split("\0"):
        key, _, path = entry.partition("\n")
        if path != name:
            continue
        module = key.removeprefix("submodule.").removesuffix(".path")
        kept = folder / run_git(folder, "rev-parse", "--git-path", f"modules/{module}", env=repository)
        env = {"GIT_DIR": str(kept), "GIT_WORK_TREE": str(into / name)}
        if git(into / name, "cat-file", "-e", pinned, env=env) is not None:
            _export(into / name, env, place / name, pinned, into / name, found)
            return
    found.missing_submodules.append(place / name)


def _copy_unchanged(top: Path, into: Path, blobs: dict[str, str]) -> None:
    """Copies unchanged files from the working tree. Line endings and filters could otherwise make them look edited."""
    names = [name for name in blobs if "\n" not in name and _differs_in_size(name, top, into)]
    if not names:
        return
    given = "".join(f"./{name}\n" for name in names)
    hashes = run_git(top, "-c", "filter.lfs.required=false", "hash-object", "--stdin-paths", given=given).split()
    for name, now in zip(names, hashes, strict=True):
        if now == blobs[name]:
            shutil.copyfile(top / name, into / name)


def _differs_in_size(name: str, top: Path, into: Path) -> bool:
    """Whether the working tree has this file, in another size than the exported one."""
    todays = _size(f"{top}/{name}")
    return todays is not None and todays != _size(f"{into}/{name}")


def _size(path: str) -> int | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    is_readable_file = stat.S_ISREG(found.st_mode) and found.st_mode & stat.S_IRUSR
    return found.st_size if is_readable_file else None
