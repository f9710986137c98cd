"""The earlier version of the candidate that blame compares with: a commit, a save, or the baseline's own files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from msgspec import Struct
from rapidfuzz import fuzz

from workbench.analysis.history.store import History
from workbench.analysis.variants import CHANGEABLE_BYTES, Variants
from workbench.base import repo
from workbench.base.changeset import FileContents
from workbench.base.errors import InputError
from workbench.base.storage import read_bytes

NOTHING_EARLIER = (
    "There is no earlier version of the candidate to compare with: the baseline is not in git, has no files like the "
    "candidate's, and no save is kept yet. Name a commit with `workbench blame --since REF`."
)


class EarlierVersion(Struct, frozen=True):
    name: str
    files: FileContents
    """The files as they were then, under their present names. Unchanged files may be left out."""
    is_baseline: bool = False
    """Whether this version is the baseline, whose answers the run already has."""
    commit: str | None = None
    newer_files: list[str] = []
    """The files that did not exist then, and are left as they are now."""


def earlier_version(variants: Variants, given: str | None = None) -> EarlierVersion:
    """`given` names a git ref or a save. By default it is the baseline, or else the oldest save."""
    history = History(variants.suite)
    if not variants.files:
        raise InputError("The candidate reads no file of the working tree, so it has no edits to blame.")
    if given:
        digests_now = variants.original.answers["candidate"].identity.files
        save = history.source_named(given, now=digests_now)
        if save:
            title, files = save
            return EarlierVersion(title, dict(files))
        return _at_commit(variants, given, repo.resolve(variants.suite.root, given))
    baseline = _of_baseline(variants)
    if baseline:
        return baseline
    saves = history.saves()
    if saves:
        return earlier_version(variants, f"save:{saves[0].number}")
    raise InputError(NOTHING_EARLIER)


def _of_baseline(variants: Variants) -> EarlierVersion | None:
    """None unless the baseline is a commit, or is run from files that are like the candidate's."""
    baseline = variants.original.answers.get("baseline")
    if not baseline or not baseline.live:
        return None
    settings = variants.suite.spec.baseline
    commit = baseline.identity.commit
    if commit and settings and settings.git:
        return EarlierVersion(settings.git, _committed(variants, commit), is_baseline=True, commit=commit)
    files = _of_other_system(variants, baseline.identity.files)
    if not files:
        return None
    return EarlierVersion(baseline.identity.name, files, is_baseline=True)


def _at_commit(variants: Variants, name: str, commit: str) -> EarlierVersion:
    """A file that is newer than the commit stays, so that rules can be blamed from before the code that runs them."""
    files = _committed(variants, commit)
    existing: FileContents = {file: data for file, data in files.items() if data is not None}
    return EarlierVersion(name, existing, commit=commit, newer_files=sorted(files.keys() - existing.keys()))


def _committed(variants: Variants, commit: str) -> FileContents:
    """Files that git ignores have no earlier version, and count as unchanged."""
    root = variants.suite.root
    home = variants.home
    names = {(root / name).resolve(): name for name in variants.files}
    untracked = repo.git(root, "--literal-pathspecs", "ls-files", "-oz", "--exclude-standard", "--", *variants.files)
    new_files = [name for name in (untracked or "").split("\0") if name in variants.files]
    files: FileContents = dict.fromkeys(new_files)
    moves = {}
    gone = {}
    for status, old_path, new_path in _changed_since(home, commit):
        old_name = variants.suite.shown(home / old_path)
        name = names.get((home / new_path).resolve())
        if status == "D" or not name:
            if status[0] in "DR":
                gone[old_name] = old_path
            continue
        files[name] = repo.blob(home, commit, old_path)
        moves[old_name] = name
    files |= _in_submodules(variants, commit, names)

    old_source = b"\n".join(filter(None, files.values()))
    for name, old_path in gone.items():
        if _mentions(old_source, name) or _was_read(variants, name, commit):
            files[name] = repo.blob(home, commit, old_path)
    for old_name, name in list(moves.items()):
        is_only_moved = old_name != name and files[name] == variants.files[name]
        if is_only_moved and _was_read(variants, old_name, commit) and _is_found_by_listing(variants, name):
            files[old_name] = files[name]
            files[name] = None
            del moves[old_name]
    return _under_new_names(files, moves)


def _is_found_by_listing(variants: Variants, name: str) -> bool:
    """A system that finds its files by listing a folder may also use their names. Then a new name is an edit."""
    sources = [*variants.files.values(), repr(variants.suite.spec.candidate).encode()]
    return not any(_mentions(source, name) for source in sources)


def _mentions(source: bytes, file: str) -> bool:
    stem = PurePath(file).stem.encode(errors="replace")
    return re.search(_whole_word(stem), source) is not None


def _was_read(variants: Variants, name: str, commit: str) -> bool:
    """Whether the commit's system read a file that is gone now. Only the baseline has been seen to run."""
    baseline = variants.original.answers.get("baseline")
    return bool(baseline and baseline.identity.commit == commit and name in baseline.identity.files)


def _changed_since(home: Path, commit: str) -> Iterator[tuple[str, str, str]]:
    """Git's status of each changed file, its path then, and its path now. The paths differ only for a rename."""
    listing = repo.git(home, "diff-index", "-M", "--name-status", "-z", commit) or ""
    fields = iter(listing.split("\0"))
    for status in filter(None, fields):
        old_path = next(fields)
        new_path = next(fields) if status.startswith("R") else old_path
        yield status, old_path, new_path


def _whole_word(word: bytes) -> bytes:
    return rb"\b%s\b" % re.escape(word)


def _in_submodules(variants: Variants, commit: str, names: dict[Path, str]) -> FileContents:
    """The changed files of submodules, as they were in the version that the commit had."""
    files: FileContents = {}
    for submodule in {repo.top_of(path.parent) for path in names} - {variants.home}:
        then = submodule and repo.submodule_commit(variants.home, commit, submodule)
        if not (submodule and then):
            continue
        for path in repo.changed_since(submodule, then):
            if path in names:
                files[names[path]] = repo.blob(submodule, then, path.relative_to(submodule).as_posix())
    return files


def _of_other_system(variants: Variants, theirs: dict[str, str]) -> FileContents:
    """Pairs each file that only the candidate reads with the most similar one that only the baseline reads."""
    root = variants.suite.root
    spec = variants.suite.spec
    new = {name: data for name, data in variants.files.items() if name not in theirs}
    old = {}
    for name in theirs:
        if name not in variants.files and _fits(root / name):
            old[name] = read_bytes(root / name, name)
    renamed = _paired_by_likeness(old, new)
    files = _under_new_names({now: old[was] for was, now in renamed.items()}, renamed)

    # The suite calls the candidate's function by name, so the baseline's function must take that name.
    assert spec.baseline
    _, _, old_function = (spec.baseline.python or "").partition(":")
    file, _, new_function = (spec.candidate.python or "").partition(":")
    text = files.get(file)
    if old_function and new_function and text:
        old_name = _whole_word(old_function.encode())
        files[file] = re.sub(old_name, lambda _: new_function.encode(), text)
    return files


def _paired_by_likeness(old: dict[str, bytes], new: dict[str, bytes]) -> dict[str, str]:
    """Maps old file names to new ones of the same format. The most similar files are paired first."""

    def likeness(pair: tuple[str, str]) -> float:
        was, now = pair
        return fuzz.ratio(old[was][:20_000], new[now][:20_000])

    pairs = []
    for was in old:
        suffix = PurePath(was).suffix
        pairs += [(was, now) for now in new if PurePath(now).suffix == suffix]
    paired: dict[str, str] = {}
    for was, now in sorted(pairs, key=likeness, reverse=True):
        if was not in paired and now not in paired.values():
            paired[was] = now
    return paired


def _fits(path: Path) -> bool:
    return path.is_file() and path.stat().st_size <= CHANGEABLE_BYTES


def _under_new_names(files: FileContents, renamed: dict[str, str]) -> FileContents:
    """Replaces old file names in the old texts. Otherwise undoing one name would undo all the edits of that file."""
    paths = {PurePath(was): PurePath(now) for was, now in renamed.items() if was != now}
    swaps = [(rf"(?<![\w/]){re.escape(str(was))}", str(now)) for was, now in paths.items()]
    swaps += [(rf"\b{re.escape(was.name)}\b", now.name) for was, now in paths.items()]
    for was, now in paths.items():
        stem = re.escape(was.stem)
        if was.suffix == ".py":
            swaps.append((rf"(?:(?<=import )|(?<=from )){stem}\b|\b{stem}(?=\.\w)", now.stem))
    found = dict(files)
    for pattern, new in swaps:
        for name, data in found.items():
            if data and b"\0" not in data:
                # A backslash in a replacement would start an escape.
                replacement = new.replace("\\", r"\\")
                found[name] = re.sub(pattern.encode(), replacement.encode(), data)
    return found
