"""Finds the dependencies that have changed since a commit, and whose change a comparison with it cannot show.

A git baseline runs with the packages that are installed now. That matters only for a package that a system loads, and
only if the installed version is not one that the system's own files ask for.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from workbench.base import repo
from workbench.base.stamps import Stamp, digest_of, stamp_of
from workbench.base.tracked_files import digests_of
from workbench.systems.addresses import Address, address_of, name_in
from workbench.systems.answers import UnseenChange
from workbench.systems.packages import direct_url, installed_entries
from workbench.systems.pins import Asked, Language, PinFormat, format_of, python_name
from workbench.systems.ranges import allows, is_exactly
from workbench.systems.source import Source
from workbench.systems.tree import CommitTree
from workbench.systems.worker.notes import Seen

_COMPARE_THEM = "To compare the two, record the baseline where the old version is installed, with `workbench baseline`"


class _ChangedPin(Struct, frozen=True):
    file: Path
    language: Language
    package: str
    old: set[Asked]
    new: set[Asked]
    """All that the file asked of the package at the commit, and all that it asks now."""


class _Installed(Struct, frozen=True):
    version: str
    origins: tuple[Address, ...] = ()
    """Where it came from, if not from an index. A repository is named both by its commit and by what was asked for."""

    def came_from(self, entries: Collection[Asked]) -> bool:
        addresses = [entry for entry in entries if isinstance(entry, Address)]
        return any(address.is_same_as(origin) for address in addresses for origin in self.origins)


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

    def installations(self, pin: _ChangedPin) -> list[_Installed]:
        """It is empty if the package was not loaded. Node can load several versions of one package."""
        from importlib.metadata import Distribution

        found = []
        if pin.language == "python":
            for record in self._records.get(pin.package, ()):
                if any(path.name.partition(".")[0] in self._modules for path in installed_entries(record)):
                    found.append(_Installed(Distribution.at(record).version, _origins(record)))
            return found
        for folder in sorted(self._node_packages):
            if str(folder).endswith(f"/node_modules/{pin.package}"):
                with suppress(OSError, msgspec.DecodeError):
                    manifest = msgspec.json.decode((folder / "package.json").read_bytes(), type=_NodeManifest)
                    found.append(_Installed(manifest.version))
        return found

    @cached_property
    def _records(self) -> dict[str, list[Path]]:
        """Each `.dist-info` folder, under its package's name and under the name in the address that it came from."""
        records: dict[str, list[Path]] = {}
        for folder in sorted(self._folders):
            for record in folder.glob("*-info"):
                names = [record.stem.partition("-")[0]]
                origin = direct_url(record)
                if origin:
                    names.append(name_in(origin.url))
                for name in set(map(python_name, names)):
                    records.setdefault(name, []).append(record)
        return records

    def missed(self, pin: _ChangedPin) -> bool:
        """Whether it tried to import a Python package that is not installed, and did without."""
        if pin.language != "python" or pin.package in self._records:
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


def _origins(record: Path) -> tuple[Address, ...]:
    origin = direct_url(record)
    if origin is None:
        return ()
    if not origin.vcs_info:
        return (address_of(origin.url),)
    revisions = [origin.vcs_info.get(key) or "" for key in ("commit_id", "requested_revision")]
    return tuple(address_of(origin.url, revision) for revision in revisions)


def _problem(pin: _ChangedPin, role: str, loaded: _Loaded, root: Path) -> str | None:
    """What a system ran with in place of the version that it asks for, such as `with numpy 2.0`."""
    is_beside_suite = root.is_relative_to(pin.file.parent) or pin.file.parent == root / "requirements"
    if role == "baseline" and is_beside_suite and not pin.new and loaded.missed(pin):
        return f"without {pin.package}"
    asked = pin.old - pin.new if role == "baseline" else pin.new - pin.old
    if not asked:
        return None
    for installed in loaded.installations(pin):
        # A lock file may list several versions, such as one for each version of Python.
        is_unchanged = any(is_exactly(entry, installed.version) for entry in _ranges(pin.old & pin.new))
        if is_unchanged or _fits(installed, asked, pin):
            continue
        # A file elsewhere that fits neither before nor now is about another environment, such as that of the docs.
        if is_beside_suite or _fits(installed, pin.old | pin.new, pin):
            return f"with {pin.package} {installed.version}"
    return None


def _fits(installed: _Installed, entries: set[Asked], pin: _ChangedPin) -> bool:
    # A fork usually keeps the version of the release that it started from, so there only the address counts.
    if installed.came_from(pin.old | pin.new):
        return installed.came_from(entries)
    return any(allows(entry, installed.version) for entry in _ranges(entries))


def _ranges(entries: set[Asked]) -> list[str]:
    return [entry for entry in entries if isinstance(entry, str)]


def _described(pin: _ChangedPin, role: str, problem: str, file: str, ref: str) -> UnseenChange:
    before = _shown(pin.old - pin.new)
    after = _shown(pin.new - pin.old)
    if role == "baseline":
        words = f"the baseline at {ref} ran {problem}, but its {file} asks for {before}. {_COMPARE_THEM}"
    else:
        words = f"the candidate ran {problem}, but {file} now asks for {after}. Install that"
    return UnseenChange(f"{role}'s version of {pin.package}", before, after, words, role)


def _shown(entries: set[Asked]) -> str | None:
    return " or ".join(sorted(map(str, entries))) or None
