"""The earlier version of the candidate that blame compares with: a commit, a save, or the baseline's own files."""

from __future__ import annotations

import re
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
    run, history = variants.original, History(variants.suite)
    if not variants.files:
        raise InputError("The candidate reads no file of the working tree, so it has no edits to blame.")
    now = run.answers["candidate"].identity.files
    if given:
        if save := history.source_named(given, now=now):
            return EarlierVersion(save[0], dict(save[1]))
        return _at_commit(variants, given, repo.resolve(variants.suite.root, given))
    if (baseline := run.answers.get("baseline")) and baseline.live:
        table, commit_then = variants.suite.spec.baseline, baseline.identity.commit
        if commit_then and table and table.git:
            return EarlierVersion(table.git, _committed(variants, commit_then), is_baseline=True, commit=commit_then)
        if files := _of_other_system(variants, baseline.identity.files):
            return EarlierVersion(baseline.identity.name, files, is_baseline=True)
    if saves := history.saves():
        return earlier_version(variants, f"save:{saves[0].number}")
    raise InputError(NOTHING_EARLIER)


def _at_commit(variants: Variants, name: str, commit: str) -> EarlierVersion:
    """A file that is newer than the commit stays, so that rules can be blamed from before the code that runs them."""
    files = _committed(variants, commit)
    existing: FileContents = {file: data for file, data in files.items() if data is not None}
    return EarlierVersion(name, existing, commit=commit, newer_files=sorted(files.keys() - existing.keys()))


def _committed(variants: Variants, commit: str) -> FileContents:
    """Files that git ignores have no earlier version, and count as unchanged."""
    root, home = variants.suite.root, variants.home
    names = {(root / name).resolve(): name for name in variants.files}
    listed = repo.git(home, "diff-index", "-M", "--name-status", "-z", commit) or ""
    untracked = repo.git(root, "--literal-pathspecs", "ls-files", "-oz", "--exclude-standard", "--", *variants.files)
    files: FileContents = dict.fromkeys(name for name in (untracked or "").split("\0") if name in variants.files)
    renamed, removed = {}, {}
    fields = iter(listed.split("\0"))
    for status in filter(None, fields):
        then = next(fields)
        path = home / (next(fields) if status[0] == "R" else then)
        if status == "D":
            removed[variants.suite.shown(path)] = then
        elif name := names.get(path.resolve()):
            files[name] = repo.blob(home, commit, then)
            renamed[variants.suite.shown(home / then)] = name
    files |= _in_submodules(variants, commit, names)
    # A removed file is put back only if the old source mentions its name.
    texts = b"\n".join(filter(None, files.values()))
    for name, then in removed.items():
        if re.search(rb"\b%s\b" % re.escape(PurePath(name).stem.encode(errors="replace")), texts):
            files[name] = repo.blob(home, commit, then)
    return _under_new_names(files, renamed)


def _in_submodules(variants: Variants, commit: str, names: dict[Path, str]) -> FileContents:
    """The changed files of submodules, as they were in the version that the commit had."""
    files: FileContents = {}
    for submodule in {repo.top_of(path.parent) for path in names} - {variants.home}:
        then = submodule and repo.submodule_commit(variants.home, commit, submodule)
        if not (submodule and then):
            continue
        changed = repo.git(submodule, "diff", "--name-only", "--no-renames", "-z", then, "--") or ""
        for file in changed.split("\0"):
            if submodule / file in names:
                files[names[submodule / file]] = repo.blob(submodule, then, file)
    return files


def _of_other_system(variants: Variants, theirs: dict[str, str]) -> FileContents:
    """Pairs each file that only the candidate reads with the most similar one that only the baseline reads."""
    root, spec = variants.suite.root, variants.suite.spec
    new = {name: data for name, data in variants.files.items() if name not in theirs}
    old = {name: read_bytes(root / name, name) for name in theirs if name not in variants.files and _fits(root / name)}
    pairs = [(was, now) for was in old for now in new if PurePath(was).suffix == PurePath(now).suffix]
    renamed: dict[str, str] = {}
    for was, now in sorted(pairs, key=lambda pair: -fuzz.ratio(old[pair[0]][:20_000], new[pair[1]][:20_000])):
        if was not in renamed and now not in renamed.values():
            renamed[was] = now
    files = _under_new_names({now: old[was] for was, now in renamed.items()}, renamed)
    assert spec.baseline
    (_, _, was), (target, _, now) = ((it.python or "").partition(":") for it in (spec.baseline, spec.candidate))
    if was and now and (text := files.get(target)):
        files[target] = re.sub(rb"\b%s\b" % re.escape(was.encode()), lambda _: now.encode(), text)
    return files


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
                found[name] = re.sub(pattern.encode(), new.replace("\\", r"\\").encode(), data)
    return found
