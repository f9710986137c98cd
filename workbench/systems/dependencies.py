"""Finds the packages whose change since a commit a comparison with that commit cannot show.

A git baseline runs with the packages that are installed now. So if anything that the dependency files say about a
package that it loads has changed, nobody knows how the commit's own version would answer.
"""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import msgspec
from msgspec import Struct, field

from workbench.base import repo
from workbench.base.stamps import digest_of
from workbench.base.tracked_files import digests_of, fingerprint
from workbench.base.words import some
from workbench.suite.model import shown_from
from workbench.systems.answers import UnseenChange
from workbench.systems.packages import direct_url, installed_entries
from workbench.systems.pins import (
    ANY_PACKAGE,
    INTERPRETERS,
    Entry,
    Language,
    PinFormat,
    format_of,
    formats_of_changed,
    plain_name,
)
from workbench.systems.source import Source
from workbench.systems.tree import CommitTree
from workbench.systems.worker.notes import Seen
from workbench.systems.worker.project_paths import library_of
from workbench.systems.worker_setup import interpreter_of

_COMPARE_THEM = "To compare the two, record the baseline where the old version is installed, with `workbench baseline`"
_NODE_SOURCE = re.compile(r"\.[cm]?[jt]sx?")
_IMPORTED = re.compile(r"""(?:\b(?:import|from) +|(?:import_module|find_spec|__import__)\(["'])(\w+)""")

Said = set[tuple[str, Entry]]
"""Entries, each with the path that its file has in the working tree."""


class _ChangedPackage(Struct):
    language: Language
    name: str
    removed: Said = field(default_factory=set)
    added: Said = field(default_factory=set)

    @property
    def versions_asked_now(self) -> set[str]:
        return {_comparable(entry.version) for _, entry in self.added if entry.version}

    @property
    def versions_asked_before(self) -> set[str]:
        return {_comparable(entry.version) for _, entry in self.removed if entry.version}

    @property
    def is_replaced(self) -> bool:
        """Whether the files said something about it before, and say something else now."""
        before = {entry.text for _, entry in self.removed}
        now = {entry.text for _, entry in self.added}
        return bool(before and now) and before != now

    def files_from(self, root: Path) -> str:
        return some(sorted({shown_from(root, Path(file)) for file, _ in self.removed | self.added}), 3)


class _Installed(Struct, frozen=True):
    folder: Path
    """The `site-packages`, or the outermost `node_modules`, that holds it."""
    version: str
    origin: str = ""
    """Where it came from, if not from an index. It may hold a token."""


class _NodeManifest(Struct):
    version: str = ""


class _Loaded:
    """The installed packages that one system has loaded."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._use = source.file_use()

    def uses(self, language: Language, name: str) -> bool:
        """Whether the system has loaded a package or tried to, or may have."""
        # Only the kernel can tell which packages a command loads.
        is_unobserved = self._source.setup.system.command and not self._source.pool.observes
        if is_unobserved or self.installations(language, name):
            return True
        if name == "Python":
            return bool(self._read or self._python_packages)
        if name == "Node":
            return bool(self._node_packages) or any(_NODE_SOURCE.fullmatch(path.suffix) for path in self._all_read)
        return language == "python" and name in self._missing_modules

    def installations(self, language: Language, name: str) -> set[_Installed]:
        """Node can load several versions of one package."""
        packages = self._python_packages if language == "python" else self._node_packages
        if name == ANY_PACKAGE:
            return set().union(*packages.values())
        return packages.get(name, set())

    @cached_property
    def _libraries(self) -> set[Path]:
        """`pip install --target` also puts packages into a plain folder, whose files are read as the system's own."""
        folders = {folder for path in self._read for folder in path.parents}
        targets = {folder for folder in folders if any(folder.glob("*.dist-info"))}
        return self._use[Seen.LIBRARY] | {path for path in folders | self._read if path.parent in targets}

    @cached_property
    def _all_read(self) -> set[Path]:
        return {path for path, digest in digests_of(self._source.files()).items() if digest}

    @cached_property
    def _read(self) -> set[Path]:
        """The Python source files that it has read."""
        return {path for path in self._all_read if path.suffix == ".py"}

    @cached_property
    def does_without_a_module(self) -> bool:
        """Whether its own code imports a module that is not installed. Nobody can know which package had that."""
        found = {plain_name(path.name.partition(".")[0]) for path in self._libraries}
        found |= {plain_name(name) for path in self._read for name in (*path.parent.parts, path.stem)}
        found |= set(map(plain_name, sys.stdlib_module_names | self._source.preloaded()))
        imported = {name for path in self._read for name in _IMPORTED.findall(path.read_text(errors="replace"))}
        return bool(set(map(plain_name, imported)) & self._missing_modules - found)

    @cached_property
    def _python_packages(self) -> dict[str, set[_Installed]]:
        from importlib.metadata import Distribution

        libraries = self._libraries
        modules = {path.name.partition(".")[0] for path in libraries} | self._source.preloaded()
        packages: dict[str, set[_Installed]] = {}
        for folder in {path.parent for path in libraries}:
            for record in folder.glob("*-info"):
                if any(path.name.partition(".")[0] in modules for path in installed_entries(record)):
                    version = Distribution.at(record).version or ""
                    installed = _Installed(folder.resolve(), version, repr(direct_url(record)))
                    name = plain_name(record.stem.partition("-")[0])
                    packages.setdefault(name, set()).add(installed)
        return packages

    @cached_property
    def _node_packages(self) -> dict[str, set[_Installed]]:
        packages: dict[str, set[_Installed]] = {}
        for folder in self._use[Seen.NODE_PACKAGE].copy():
            # A package that it looked for in vain counts too, with no version.
            manifest = _NodeManifest()
            with suppress(OSError, msgspec.DecodeError):
                manifest = msgspec.json.decode((folder / "package.json").read_bytes(), type=_NodeManifest)
            outermost = Path(library_of(str(folder)) or folder).parent
            name = plain_name(str(folder).rpartition("/node_modules/")[2])
            packages.setdefault(name, set()).add(_Installed(outermost.resolve(), manifest.version))
        return packages

    @cached_property
    def _missing_modules(self) -> set[str]:
        looked_for = digests_of(self._source.files())
        return {plain_name(path.stem) for path, digest in looked_for.items() if path.suffix == ".py" and not digest}


class DependencyChanges:
    def __init__(self, tree: CommitTree, candidate_tree: CommitTree | None) -> None:
        """`candidate_tree` is given for a candidate that is a commit too."""
        self._tree = tree
        self.candidate_tree = candidate_tree
        self._formats: dict[Path, PinFormat] = {}
        for each in filter(None, (tree, candidate_tree)):
            self._formats |= formats_of_changed(each.changed_files(), tree.project)
            options = ("-z", "--cached", "--others", "--exclude-standard", f"--with-tree={each.commit}")
            listing = repo.git(tree.project, "ls-files", *options) or ""
            for name in listing.split("\0"):
                pin_format = format_of(name)
                if pin_format and not library_of(f"/{name}"):
                    self._formats[tree.project / name] = pin_format

    def unseen(self, baseline: Source, candidate: Source, ref: str) -> Iterator[UnseenChange]:
        """`baseline` is the system that ran in the tree."""
        root = candidate.setup.working_root
        old = _Loaded(baseline)
        new = _Loaded(candidate)
        for package in self._changed_packages(old, new):
            if package.name in INTERPRETERS.values():
                if package.is_replaced and old.uses(package.language, package.name):
                    yield from _new_interpreter(package, baseline, candidate, ref)
                continue
            old_copies = old.installations(package.language, package.name)
            new_copies = new.installations(package.language, package.name)
            files = package.files_from(root)
            has_own_installation = _are_apart(old_copies, new_copies)
            was_asked = package.versions_asked_before
            had_its_own = has_own_installation and (not was_asked or was_asked & _versions(old_copies))
            was_dropped = package.language == "python" and not package.added and not old_copies
            may_lack_it = was_dropped and old.does_without_a_module
            if may_lack_it or (old.uses(package.language, package.name) and not had_its_own):
                used = _shown(package.name, old_copies)
                words = f"the baseline at {ref} ran with {used}, but an entry for it in {files} has changed"
                yield _unseen(package, "baseline", f"{words}. {_COMPARE_THEM}")

            asked = package.versions_asked_now
            is_as_asked = asked <= _versions(new_copies) if asked else has_own_installation
            if package.added and new.uses(package.language, package.name) and not is_as_asked:
                yield _not_installed(package, new_copies, files)

    def _changed_packages(self, old: _Loaded, new: _Loaded) -> list[_ChangedPackage]:
        packages: dict[tuple[Language, str], _ChangedPackage] = {}
        for language, removed, added in self._changed_entries():
            for file, entry in removed | added:
                if entry.inside and not (old.uses(language, entry.inside) or new.uses(language, entry.inside)):
                    continue
                key = language, entry.package
                package = packages.setdefault(key, _ChangedPackage(*key))
                side = package.added if (file, entry) in added else package.removed
                side.add((file, entry))
        return [packages[key] for key in sorted(packages)]

    def _changed_entries(self) -> Iterator[tuple[Language, Said, Said]]:
        """What each file no longer says, and what it says anew."""
        before: dict[Path, Said] = {}
        now: dict[Path, Said] = {}
        for path, pin_format in self._formats.items():
            old_path = self._tree.copy_of(path)
            new_path = self.candidate_tree.copy_of(path) if self.candidate_tree else path
            if pin_format.has_includes or digest_of(str(old_path)) != digest_of(str(new_path)):
                before[path] = _read(pin_format, old_path, self._tree)
                now[path] = _read(pin_format, new_path, self.candidate_tree)
        all_before: Said = set().union(*before.values())
        all_now: Said = set().union(*now.values())
        steady = _with_one_pin(all_before, all_now)
        for path in before:
            # A file that is added or deleted does not change the other files that it includes.
            removed = before[path] - (now[path] or all_now)
            added = now[path] - (before[path] or all_before)
            repeated = {
                (file, entry) for file, entry in removed | added if entry.is_only_pin and entry.package in steady
            }
            yield self._formats[path].language, removed - repeated, added - repeated


def _with_one_pin(before: Said, now: Said) -> set[str]:
    """The packages that were pinned and still are, always to one version. Moving or repeating that pin is no change."""
    versions = defaultdict(set)
    for _, entry in before | now:
        if entry.version:
            versions[entry.package].add(entry.version)
    pinned_before = {entry.package for _, entry in before if entry.is_only_pin}
    pinned_now = {entry.package for _, entry in now if entry.is_only_pin}
    return {package for package in pinned_before & pinned_now if len(versions[package]) == 1}


def uninstalled_pins(candidate: Source) -> Iterator[UnseenChange]:
    """For a suite without a git baseline: the pins that this branch has changed, and that the candidate ran without."""
    top = repo.top_of(candidate.root)
    commit = top and repo.git(top, "merge-base", _main_branch(top), "HEAD")
    if not top or not commit:
        return
    loaded = _Loaded(candidate)
    packages: dict[tuple[Language, str], _ChangedPackage] = {}
    for path, pin_format in formats_of_changed(repo.changed_since(top, commit), top).items():
        pins = {entry for file, entry in pin_format.read(path) if file == path and entry.version and not entry.inside}
        pins = {entry for entry in pins if loaded.installations(pin_format.language, entry.package)}
        if pins:
            pins -= pin_format.entries_in(repo.blob(top, commit, path.relative_to(top).as_posix()) or b"")
        for entry in pins:
            key = pin_format.language, entry.package
            packages.setdefault(key, _ChangedPackage(*key)).added.add((str(path), entry))
    for key, package in sorted(packages.items()):
        copies = loaded.installations(*key)
        if not package.versions_asked_now <= _versions(copies):
            yield _not_installed(package, copies, package.files_from(candidate.root))


@cache
def _main_branch(top: Path) -> str:
    return repo.main_branch(top) or "HEAD"


def _new_interpreter(package: _ChangedPackage, baseline: Source, candidate: Source, ref: str) -> Iterator[UnseenChange]:
    pythons = {os.path.realpath(interpreter_of(source.setup)) for source in (baseline, candidate)}
    if package.name == "Python" and len(pythons) > 1:
        return
    files = package.files_from(candidate.setup.working_root)
    words = f"the baseline at {ref} ran with today's {package.name}, but its version in {files} has changed"
    yield _unseen(package, "baseline", f"{words}. {_COMPARE_THEM}")


def _not_installed(package: _ChangedPackage, copies: set[_Installed], files: str) -> UnseenChange:
    words = f"the candidate ran with {_shown(package.name, copies)}, which may not be what {files} now asks for"
    return _unseen(package, "candidate", f"{words}. Pin one version, and install it")


def _versions(copies: set[_Installed]) -> set[str]:
    return {_comparable(copy.version) for copy in copies}


def _read(pin_format: PinFormat, path: Path, tree: CommitTree | None) -> Said:
    entries = list(pin_format.read(path))
    originals = {}
    for file in {file for file, _ in entries}:
        originals[file] = str(tree.original_of(file) if tree else file)
    return {(originals[file], entry) for file, entry in entries}


def _are_apart(old: set[_Installed], new: set[_Installed]) -> bool:
    """Whether the two systems loaded a package from different installations, which hold different versions of it."""
    if not old or not new:
        return False
    share_a_folder = {copy.folder for copy in old} & {copy.folder for copy in new}
    old_versions = {(copy.version, copy.origin) for copy in old}
    new_versions = {(copy.version, copy.origin) for copy in new}
    return not share_a_folder and old_versions != new_versions


def _comparable(version: str) -> str:
    """A pin of `2.1` is met by `2.1.0+cpu`."""
    return re.sub(r"(\.0)*(\+.*)?$", "", version, count=1)


def _shown(name: str, copies: set[_Installed]) -> str:
    if name == ANY_PACKAGE:
        return "today's installation"
    versions = sorted({copy.version for copy in copies if copy.version})
    if not versions:
        return f"today's {name} or without it"
    return f"{name} {' and '.join(versions)}"


def _unseen(package: _ChangedPackage, role: str, words: str) -> UnseenChange:
    """One reason covers both roles. Entries are recorded as hashes, since an address may hold a token."""
    what = f"package {package.name}" if package.name else f"{package.language} packages"
    return UnseenChange(what, _hashed(package.removed), _hashed(package.added), words, role)


def _hashed(said: Said) -> str | None:
    texts = sorted({entry.text for _, entry in said})
    return f"entry {fingerprint(*texts)}" if texts else None
