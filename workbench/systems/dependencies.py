"""Finds the dependencies that have changed since a commit, and whose change a comparison with it cannot show.

A git baseline runs with the packages that are installed now. That matters only for a package that a system loads, and
only if the installed version is not one that the system's own files ask for.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from workbench.base import repo
from workbench.base.stamps import Stamp, digest_of, stamp_of
from workbench.base.tracked_files import digests_of
from workbench.systems.answers import UnseenChange
from workbench.systems.packages import installed_entries
from workbench.systems.pins import Language, PinFormat, allows, format_of, is_exactly, python_name
from workbench.systems.source import Source
from workbench.systems.tree import CommitTree
from workbench.systems.worker.notes import Seen

_COMPARE_THEM = "To compare the two, record the baseline where the old version is installed, with `workbench baseline`"


class _ChangedPin(Struct, frozen=True):
    file: Path
    language: Language
    package: str
    old: set[str]
    new: set[str]
    """All that the file asked of the package at the commit, and all that it asks now."""


class _NodeManifest(Struct):
    version: str


class _Loaded:
    """The installed packages that one system has loaded."""

    def __init__(self, source: Source) -> None:
        use = source.file_use()
        entries = use[Seen.LIBRARY].copy()
        self._folders = {path.parent for path in entries}
        self._modules = {path.name.partition(".")[0] for path in entries}
        self._modules |= source.preloaded()
        self._node_packages = use[Seen.NODE_PACKAGE].copy()
        self._source = source

    def versions(self, pin: _ChangedPin) -> set[str]:
        """It is empty if the package was not loaded. Node can load several versions of one package."""
        from importlib.metadata import Distribution

        found = set()
        if pin.language == "python":
            for record in self._records(pin.package):
                if any(path.name.partition(".")[0] in self._modules for path in installed_entries(record)):
                    found.add(Distribution.at(record).version)
            return found
        for folder in self._node_packages:
            if str(folder).endswith(f"/node_modules/{pin.package}"):
                with suppress(OSError, msgspec.DecodeError):
                    manifest = (folder / "package.json").read_bytes()
                    found.add(msgspec.json.decode(manifest, type=_NodeManifest).version)
        return found

    def _records(self, package: str) -> Iterator[Path]:
        for folder in self._folders:
            for record in folder.glob("*-info"):
                if python_name(record.stem.partition("-")[0]) == package:
                    yield record

    def missed(self, pin: _ChangedPin) -> bool:
        """Whether it tried to import a Python package that is not installed, and did without."""
        if pin.language != "python" or any(self._records(pin.package)):
            return False
        file = pin.package.replace("-", "_") + ".py"
        looked_for = digests_of(self._source.files())
        return any(path.name == file and not digest for path, digest in looked_for.items())


class DependencyChanges:
    def __init__(self, tree: CommitTree) -> None:
        self._tree = tree
        self._formats: dict[Path, PinFormat] = {}
        listing = repo.git(tree.project, "ls-files", "-z", f"--with-tree={tree.commit}") or ""
        for name in listing.split("\0"):
            pin_format = format_of(name)
            if pin_format:
                self._formats[tree.project / name] = pin_format
        self._stamps: list[Stamp] = []
        self._pins: list[_ChangedPin] = []

    def unseen(self, baseline: Source, candidate: Source, ref: str) -> Iterator[UnseenChange]:
        """`baseline` is the system that ran in the tree. Each package is given once for each role."""
        pins = self._changed_pins()
        if not pins:
            return
        suite = candidate.setup.suite
        loaded = {"baseline": _Loaded(baseline), "candidate": _Loaded(candidate)}
        reported = set()
        for pin in pins:
            for role in loaded:
                if (pin.package, role) in reported:
                    continue
                problem = _problem(pin, role, loaded[role], suite.root)
                if problem:
                    reported.add((pin.package, role))
                    yield _described(pin, role, problem, suite.shown(pin.file), ref)

    def _changed_pins(self) -> list[_ChangedPin]:
        stamps = [stamp_of(str(path)) for path in self._formats]
        if stamps != self._stamps:
            self._pins = [pin for path in self._formats for pin in self._compare(path)]
            self._stamps = stamps
        return self._pins

    def _compare(self, path: Path) -> Iterator[_ChangedPin]:
        old_path = self._tree.copy_of(path)
        if digest_of(str(old_path)) == digest_of(str(path)):
            return
        pin_format = self._formats[path]
        before = pin_format.read(old_path)
        now = pin_format.read(path)
        for package in sorted(before.keys() | now.keys()):
            old = before.get(package, set())
            new = now.get(package, set())
            if old != new:
                yield _ChangedPin(path, pin_format.language, package, old, new)


def _problem(pin: _ChangedPin, role: str, loaded: _Loaded, root: Path) -> str | None:
    """What a system ran with in place of the version that it asks for, such as `with numpy 2.0`."""
    is_beside_suite = root.is_relative_to(pin.file.parent) or pin.file.parent == root / "requirements"
    if role == "baseline" and is_beside_suite and not pin.new and loaded.missed(pin):
        return f"without {pin.package}"
    asked = pin.old - pin.new if role == "baseline" else pin.new - pin.old
    if not asked:
        return None
    for version in sorted(loaded.versions(pin)):
        # A lock file may list several versions, such as one for each version of Python.
        is_unchanged = any(is_exactly(entry, version) for entry in pin.old & pin.new)
        if is_unchanged or _any_allows(asked, version):
            continue
        # A file elsewhere that fits neither before nor now is about another environment, such as that of the docs.
        if is_beside_suite or _any_allows(pin.old | pin.new, version):
            return f"with {pin.package} {version}"
    return None


def _any_allows(entries: Collection[str], version: str) -> bool:
    return any(allows(entry, version) for entry in entries)


def _described(pin: _ChangedPin, role: str, problem: str, file: str, ref: str) -> UnseenChange:
    before = _shown(pin.old - pin.new)
    after = _shown(pin.new - pin.old)
    if role == "baseline":
        words = f"the baseline at {ref} ran {problem}, but its {file} asks for {before}. {_COMPARE_THEM}"
    else:
        words = f"the candidate ran {problem}, but {file} now asks for {after}. Install that"
    return UnseenChange(f"{role}'s version of {pin.package}", before, after, words, role)


def _shown(entries: set[str]) -> str | None:
    """An address may hold a password, so only its end is shown, which names the revision."""
    ends = (entry.rpartition("/")[2].rstrip("\"',") for entry in entries)
    return " or ".join(sorted(ends)) or None
