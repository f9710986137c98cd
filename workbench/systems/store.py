"""Stores paid answers on disk as they arrive. An input is stored only as its hash, and a secret not at all.

Each system has a folder, named by the hash of its settings. A file there holds answers and head lines. A head lists
the project files that the system has read since the head before. An answer is valid while every file that is listed
above it is unchanged.
"""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from fnmatch import fnmatch
from functools import cache
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from workbench.base import limits
from workbench.base.cache import NAME, cache_folder
from workbench.base.errors import InputError
from workbench.base.json_log import read_log
from workbench.base.secrets import scrubbed, secrets
from workbench.base.stamps import digest_of, stamp_of
from workbench.base.storage import read_bytes
from workbench.base.tracked_files import TrackedFiles, digests_of, fingerprint
from workbench.suite.find import FOLDER
from workbench.systems.file_use import FileUse
from workbench.systems.setup import Setup
from workbench.systems.worker.answer_rows import ERROR, AnswerRow
from workbench.systems.worker.notes import Seen
from workbench.systems.worker.project_paths import project_files

_FORMAT = 1
KEPT = "kept-1"
"""The folder of `kept_answers.py`, which stores the answers of slow systems that are free."""
STORED = ":stored"
"""When an answer that comes from the store was given."""
_READ_BY_LIBRARIES = re.compile(r"MODEL|BASE_URL|API_BASE|ENDPOINT|DEPLOYMENT")
_BEYOND_FILES = (Seen.LIBRARY, Seen.NODE_PACKAGE, Seen.CALLED)
_OF_THE_SHELL = {"PATH", "PWD", "OLDPWD", "HOME", "USER", "SHELL", "TERM", "COLUMNS", "LINES"}


class _Head(Struct, tag="head"):
    format: int
    files: dict[str, str]
    version: str | None
    others: list[str]
    unseen: dict[str, str] = {}
    """For a `command`: the files that it may have read."""
    environment: str = ""
    uses: dict[str, list[str]] = {}
    """The packages that it loaded and the servers that it called, by the kind of note."""


class _Answer(Struct, tag="answer"):
    question: str
    at: str
    row: dict[str, str | None]


_DECODER: msgspec.json.Decoder[_Head | _Answer] = msgspec.json.Decoder(_Head | _Answer)


def question_key(text: str, structured: bool, attempt: int) -> str:
    return sha256(f"{structured:d} {attempt} {text}".encode()).hexdigest()


class Store:
    def __init__(self, setup: Setup, settings: object, tracked: TrackedFiles, use: FileUse) -> None:
        self.setup = setup
        self.root = setup.working_root
        self.tracked = tracked
        self.use = use
        self.folder = Path("answers", fingerprint(msgspec.json.encode(settings, order="sorted")))
        self.version: str | None = None
        self.others: list[str] = []
        """The system's version and its ungraded fields, as they were stored with the answers that `find` found."""
        self.fault: str | None = None
        self._file: Path | None = None
        self._listed: set[Path] = set()
        """The files that the heads of `_file` list so far."""
        self._state: object = None
        self._began = time.time_ns()

    def find(self, questions: set[str]) -> dict[str, AnswerRow]:
        """The newest answer to each question that has one."""
        newest: dict[str, _Answer] = {}
        still_holds = self._head_test()
        for path in sorted((self.root / NAME / self.folder).glob("*.jsonl")):
            for number, entry in enumerate(_entries(path)):
                if isinstance(entry, _Head):
                    if not still_holds(entry):
                        break
                    self._adopt(entry)
                elif number == 0:
                    break  # A file that lacks its first head does not say what its answers depend on.
                elif entry.question in questions:
                    earlier = newest.get(entry.question)
                    if earlier is None or entry.at >= earlier.at:
                        newest[entry.question] = entry
        rows = {}
        for question, entry in newest.items():
            to_the_second = entry.at[:19] + "+00:00"
            rows[question] = entry.row | {STORED: to_the_second}
        return rows

    def _head_test(self) -> Callable[[_Head], bool]:
        """A test of whether all that a head lists is unchanged. It reads each file only once."""
        root = self.tracked.root
        digest = cache(lambda name: digest_of(str(root / name)))
        mark = cache(lambda name: _file_mark(root / name))
        environment = cache(self._environment)

        def still_holds(head: _Head) -> bool:
            if any(digest(name) != was for name, was in head.files.items()):
                return False
            if any(mark(name) != was for name, was in head.unseen.items()):
                return False
            return head.environment == environment((*head.files, *head.unseen))

        return still_holds

    def _adopt(self, head: _Head) -> None:
        """The system counts as having read the files that its stored answers depend on."""
        self.version = head.version
        self.others = sorted({*self.others, *head.others})
        for name in head.files:
            self.tracked.note(name)
        for kind in _BEYOND_FILES:
            self.use[kind].update(map(Path, head.uses.get(kind.value, ())))

    def _environment(self, files: tuple[str, ...]) -> str:
        return "" if self.setup.system.chat else environment_mark(self.tracked.root, files)

    def _program_files(self) -> dict[str, str]:
        """For a `command`, the mark of each project file that it may read: all but suites, cases and logs."""
        if not self.setup.system.command:
            return {}
        # With `.*` for their endings, these also match the side files and queues beside the cases.
        patterns = map(os.path.normpath, self.setup.suite.spec.case_patterns)
        stems = [os.path.splitext(pattern)[0] for pattern in patterns]
        skipped = [f"{stem}[./]*" for stem in stems]
        skipped += ["*.log", "*.workbench", f"{FOLDER}/*", f"*/{FOLDER}/*"]
        marks = {}
        for path in project_files(str(self.tracked.root)):
            name = os.path.relpath(path, self.tracked.root)
            stamp = stamp_of(path)
            # A file that has changed since the asking began is the program's own output.
            if stamp and stamp[2] < self._began and not any(fnmatch(name, pattern) for pattern in skipped):
                marks[name] = _file_mark(Path(path))
        return marks

    def keep(self, answers: dict[str, AnswerRow], version: str | None, others: set[str]) -> None:
        """Failures are left out, so that the next run tries again. So is an answer that holds a secret."""
        at = datetime.now(UTC).isoformat(timespec="microseconds")
        lines = []
        for question, row in answers.items():
            if _may_be_stored(row):
                lines.append(msgspec.json.encode(_Answer(question, at, row)))
        if not lines:
            return
        try:
            self._append(lines, at, version, others)
        except OSError as error:
            self._file = None
            self.fault = f"Paid answers could not be stored in {NAME}/: {error.strerror}."

    def _append(self, lines: list[bytes], at: str, version: str | None, others: set[str]) -> None:
        state = len(self.tracked.files), version, len(others), [len(self.use[kind]) for kind in _BEYOND_FILES]
        needs_head = state != self._state
        # No later head can take back a file that an earlier one lists, so that takes a new file.
        has_dropped_a_file = needs_head and not self._listed <= set(self.tracked.files.copy())
        if self._file is None or not self._file.exists() or has_dropped_a_file:
            self._file = cache_folder(self.root) / self.folder / f"{fingerprint(at, str(os.getpid()))}.jsonl"
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._listed = set()
            needs_head = True
        if needs_head:
            lines = [msgspec.json.encode(self._next_head(version, others)), *lines]
            self._state = state
        # A single write, so that a killed run can damage only the last line.
        with open(self._file, "ab", buffering=0, opener=_open_privately) as file:
            file.write(b"\n" + b"\n".join(lines))

    def _next_head(self, version: str | None, others: set[str]) -> _Head:
        read = digests_of([self.tracked])
        new = read.keys() - self._listed
        files = {os.path.relpath(path, self.tracked.root): read[path] for path in new}
        unseen = {} if self._listed else self._program_files()
        self._listed = set(read)
        environment = self._environment((*files, *unseen))
        uses = {kind.value: sorted(map(str, self.use[kind].copy())) for kind in _BEYOND_FILES}
        return _Head(_FORMAT, files, version, sorted(others), unseen, environment, uses)


def _may_be_stored(row: AnswerRow) -> bool:
    if row.get(ERROR):
        return False
    text = "\n".join(filter(None, row.values()))
    return scrubbed(text) == text


def _open_privately(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def _entries(path: Path) -> Iterator[_Head | _Answer]:
    """Stops at a damaged line, such as the last one of a run that was killed."""
    with suppress(InputError):
        data = read_bytes(path, path.name)
        for entry, _ in read_log(data, path.name, _DECODER, _FORMAT):
            yield entry


def environment_mark(root: Path, files: Iterable[str]) -> str:
    """A hash of the environment variables that the files name. Secrets change no answer, so they are left out."""
    named = set()
    for name in files:
        with suppress(OSError):
            path = root / name
            if path.is_file() and path.stat().st_size <= limits.MB:
                named.update(re.findall(r"\b[A-Z][A-Z0-9_]{2,}\b", path.read_text(errors="replace")))
    keys = secrets()
    used = []
    for name, value in sorted(os.environ.items()):
        is_read = name in named or _READ_BY_LIBRARIES.search(name)
        if is_read and name not in _OF_THE_SHELL and value not in keys:
            used.append((name, value))
    return fingerprint(repr(used))


def _file_mark(path: Path) -> str:
    """A large file, such as a model's weights, is identified by its size and date, since hashing it takes long."""
    stamp = stamp_of(str(path))
    if stamp and stamp[0] > 4 * limits.MB:
        return repr(stamp[:2])
    return digest_of(str(path))
