"""Finds the changes that reach both systems through a server, so that a comparison with a commit cannot show them.

A server that the baseline did not start runs today's files, and not that commit's. Nobody sees which files it has read.
So a changed file either counts, which leaves a pass undecided, or is named in a warning, until `watch` settles it.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from workbench.base import repo
from workbench.base.errors import InputError
from workbench.base.stamps import digest_of
from workbench.base.tracked_files import TrackedFiles, fingerprint
from workbench.base.words import some
from workbench.cases.load import side_file
from workbench.suite.find import suite_files
from workbench.suite.load import load_suite
from workbench.suite.model import shown_from
from workbench.systems.answers import UnseenChange
from workbench.systems.listeners import listeners_on
from workbench.systems.pins import formats_of_changed
from workbench.systems.source import Source
from workbench.systems.tree import CommitTree
from workbench.systems.worker.notes import Seen

_REMEDY = (
    "Record the baseline while the server has the old version, with `workbench baseline`, "
    "or let the system start its own server on a free port"
)
_SELDOM_SERVED = re.compile(
    r"""
    (^|/)(tests?|__tests__|\.github)/
    | (^|/)(test_[^/]*\.py | [^/]*(_test|\.test|\.spec)\.\w+ | conftest\.py)$
    | (^|/)\.(\w*ignore | gitattributes | editorconfig | gitlab-ci\.yml | pre-commit-config\.yaml)$
    | ^(README|CHANGELOG|LICENSE)(\.\w+)?$
    """,
    re.VERBOSE,
)


class ServedFiles:
    """The changed files that the servers which a baseline has called may use."""

    def __init__(self, trees: list[CommitTree], baseline: Source, candidate: Source) -> None:
        """`baseline` is the system that ran in the first tree. A candidate that is a commit too has the second."""
        self._trees = trees
        self._project = trees[0].project
        self._root = candidate.setup.working_root
        self._systems = baseline, candidate
        self._watch = {*baseline.setup.system.watch, *candidate.setup.system.watch}
        self._counted: set[Path] = set()
        self._unknown: set[Path] = set()
        self._taken: set[str] = set()
        """The addresses at which the baseline's own server answered the candidate too."""
        self._sort_files(baseline)

    def unseen(self, ref: str) -> Iterator[UnseenChange]:
        if not self._counted:
            return
        names = self._names(self._counted)
        digests = [digest_of(str(path)) for path in sorted(self._counted)]
        words = f"the baseline at {ref} called a server that may use today's {some(names, 3)}. {_REMEDY}"
        if not self._watch:
            words += ". If the server does not use that, list the files that it does use under `watch`"
        role = "baseline"
        if self._taken:
            role = "candidate"
            words = (
                f"the candidate called the server that the baseline had started at {some(sorted(self._taken), 3)}, "
                f"which lacks today's {some(names, 3)}. Let each system start its server on a free port"
            )
        today = f"today's files {fingerprint(*names, *digests)}"
        yield UnseenChange("baseline's server", "the commit's files", today, words, role)

    def warnings(self, ref: str) -> Iterator[str]:
        if self._unknown and not self._counted:
            yield (
                f"The baseline at {ref} called a server, and it is not known whether that server uses "
                f"{some(self._names(self._unknown), 3)}. If it does, the change there was not tested. "
                "To settle this, list the server's files under `watch`."
            )

    def _names(self, paths: set[Path]) -> list[str]:
        return [shown_from(self._root, path) for path in sorted(paths)]

    def _sort_files(self, baseline: Source) -> None:
        tree = self._trees[0]
        called = _called(baseline)
        listeners = listeners_on(called)
        own = [listener for listener in listeners if tree.holds(listener.folder)]
        self._taken = {listener.address for listener in own} & _called(self._systems[1])
        others = [listener for listener in listeners if listener not in own or listener.address in self._taken]
        if not others and called == {listener.address for listener in listeners}:
            return  # It started every server itself, in its own copy of the project.

        changed = {path for each in self._trees for path in each.changed_files()}
        named = {tree.original_of(path) for listener in others for path in listener.named}
        places = named | {tree.original_of(listener.folder) for listener in others}
        is_the_projects_server = any(place.is_relative_to(self._project) for place in places)
        self._counted = self._watched_changes() | (changed & named)
        if self._watch:
            # Few people think of the server's packages as files to watch.
            dependencies = self._with_changed_entries(changed)
            if is_the_projects_server:
                self._counted |= dependencies
            self._unknown = dependencies
            return

        self._unknown = (changed | self._untracked()) - self._sent_to_endpoints()
        if self._unknown:
            self._unknown -= self._of_the_gate(self._unknown)
        if is_the_projects_server:
            likely = (self._unknown & changed) - self._entry_files()
            self._counted |= {path for path in likely if not self._is_seldom_served(path)}

    def _with_changed_entries(self, changed: set[Path]) -> set[Path]:
        """The files among these that say something else about a package than they did."""
        found = set()
        for path, pin_format in formats_of_changed(changed, self._project).items():
            versions = [path, *(tree.copy_of(path) for tree in self._trees)]
            said = {frozenset(entry for _, entry in pin_format.read(version)) for version in versions}
            if len(said) > 1:
                found.add(path)
        return found

    def _is_seldom_served(self, path: Path) -> bool:
        return bool(_SELDOM_SERVED.search(path.relative_to(self._project).as_posix()))

    def _untracked(self) -> set[Path]:
        listing = repo.git(self._project, "ls-files", "-z", "--others", "--exclude-standard") or ""
        return {self._project / name for name in listing.split("\0") if name}

    def _watched_changes(self) -> set[Path]:
        """The files under `watch` that were edited, added or deleted since a commit."""
        changed = set()
        for tree in self._trees:
            watched = self._watched_in(self._root)
            watched |= set(map(tree.original_of, self._watched_in(tree.copy_of(self._root))))
            for path in watched:
                if not tree.is_shared(path) and digest_of(str(path)) != digest_of(str(tree.copy_of(path))):
                    changed.add(path)
        return changed

    def _watched_in(self, root: Path) -> set[Path]:
        """A folder stands for all the files in it. Bytecode is left out, since a server writes it as it starts."""
        files: set[Path] = set()
        for pattern in self._watch:
            for name in TrackedFiles(root).matching(pattern):
                path = Path(os.path.normpath(root / name))
                files.update(filter(Path.is_file, [path, *path.rglob("*")]))
        return {path for path in files if "__pycache__" not in path.parts}

    def _entry_files(self) -> set[Path]:
        """The files that the suite names as the systems. Each system runs its own version of them."""
        names: list[str] = []
        for source in self._systems:
            system = source.setup.system
            for target in filter(None, (system.python, system.retriever)):
                file = target.partition(":")[0]
                names += [file, file.replace(".", "/") + ".py"]
            scripts = [word for word in system.command or () if (self._root / word).is_file()]
            names += scripts[:1]
        return {Path(os.path.normpath(self._root / name)) for name in names}

    def _sent_to_endpoints(self) -> set[Path]:
        """A `chat` system's prompt and context are part of each request, so each system sends its own."""
        sent = set()
        for source in self._systems:
            endpoint = source.endpoint()
            if endpoint:
                sent |= source.use[Seen.READ] | endpoint.use[Seen.READ]
        for tree in self._trees:
            sent = set(map(tree.original_of, sent))
        return sent

    def _of_the_gate(self, paths: set[Path]) -> set[Path]:
        """The suites and their cases among these paths, and files that are named after one, such as a ledger."""
        suite = self._systems[1].setup.suite
        files = {suite.path, *suite_files(self._root)}
        patterns = list(suite.spec.case_patterns)
        for other in files - {suite.path}:
            with suppress(InputError):
                patterns += load_suite(other).spec.case_patterns
        cases = set()
        for pattern in patterns:
            for name in TrackedFiles(self._root).matching(pattern):
                cases.add(Path(os.path.normpath(self._root / name)))
                cases.add(Path(os.path.normpath(self._root / side_file(name))))

        def is_of_the_gate(path: Path) -> bool:
            is_named_after_suite = any(path.match(f"{file.with_suffix('')}.*.jsonl") for file in files)
            is_case_file = not cases.isdisjoint((path, *path.parents))
            return path in files or is_named_after_suite or is_case_file

        return set(filter(is_of_the_gate, paths))


def _called(source: Source) -> set[str]:
    """The addresses on this machine that a system has called, and `other` if it has called anything else."""
    called = {path.name for path in source.file_use()[Seen.CALLED].copy()}
    chat = source.setup.system.chat
    if chat:
        called.add(_local_port(chat.url) or "other")
    return called


def _local_port(url: str) -> str | None:
    with suppress(ValueError):
        address = urlsplit(url)
        if address.hostname in ("localhost", "127.0.0.1", "0.0.0.0", "::1") and address.port:
            return str(address.port)
    return None
