"""Stores paid answers on disk as they arrive. An input is stored only as its hash, and a secret not at all.

Each system has a folder, named by the hash of its settings. A file there holds answers and head lines. A head lists
the project files that the system has read since the head before. An answer is valid while every file that is listed
above it is unchanged.
"""

import os
import re
import time
from collections.abc import Iterable, Iterator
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
from workbench.base.tracked_files import TrackedFiles, fingerprint
from workbench.suite.find import FOLDER
from workbench.systems.setup import Setup
from workbench.systems.worker.answer_rows import ERROR, AnswerRow
from workbench.systems.worker.project_paths import project_files

_FORMAT = 1
KEPT = "kept-1"
"""The folder of `kept_answers.py`, which stores the answers of slow systems that are free."""
STORED = ":stored"
"""When an answer that comes from the store was given."""
_READ_BY_LIBRARIES = re.compile(r"MODEL|BASE_URL|API_BASE|ENDPOINT|DEPLOYMENT")
_OF_THE_SHELL = {"PATH", "PWD", "OLDPWD", "HOME", "USER", "SHELL", "TERM", "COLUMNS", "LINES"}


class _Head(Struct, tag="head"):
    format: int
    files: dict[str, str]
    version: str | None
    others: list[str]
    unseen: dict[str, str] = {}
    """For a `command`: the files that it may have read."""
    environment: str = ""


class _Answer(Struct, tag="answer"):
    question: str
    at: str
    row: dict[str, str | None]


_DECODER: msgspec.json.Decoder[_Head | _Answer] = msgspec.json.Decoder(_Head | _Answer)


def question_key(text: str, structured: bool, attempt: int) -> str:
    return sha256(f"{structured:d} {attempt} {text}".encode()).hexdigest()


class Store:
    def __init__(self, setup: Setup, settings: object, tracked: TrackedFiles) -> None:
        self.setup, self.root, self.tracked = setup, setup.working_root, tracked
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
        found: dict[str, _Answer] = {}
        digest = cache(lambda name: digest_of(str(self.tracked.root / name)))
        mark, environment = cache(lambda name: _file_mark(self.tracked.root / name)), cache(self._environment)
        for path in sorted((self.root / NAME / self.folder).glob("*.jsonl")):
            for number, entry in enumerate(_entries(path)):
                if isinstance(entry, _Head):
                    changed = (
                        any(digest(name) != was for name, was in entry.files.items())
                        or any(mark(name) != was for name, was in entry.unseen.items())
                        or entry.environment != environment((*entry.files, *entry.unseen))
                    )
                    if changed:
                        break
                    self.version, self.others = entry.version, sorted({*self.others, *entry.others})
                    for name in entry.files:
                        self.tracked.note(name)
                elif number == 0:
                    break
                elif entry.question in questions:
                    found[entry.question] = max(entry, found.get(entry.question, entry), key=lambda each: each.at)
        return {question: entry.row | {STORED: entry.at[:19] + "+00:00"} for question, entry in found.items()}

    def _environment(self, files: tuple[str, ...]) -> str:
        return "" if self.setup.system.chat else environment_mark(self.tracked.root, files)

    def _program_files(self) -> dict[str, str]:
        """For a `command`, the mark of each project file that it may read: all but suites, cases and logs."""
        if not self.setup.system.command:
            return {}
        # With `.*` for their endings, these also match the side files and queues beside the cases.
        cases = (f"{os.path.splitext(os.path.normpath(it))[0]}[./]*" for it in self.setup.case_patterns)
        skipped, marks = ["*.log", "*.workbench", f"{FOLDER}/*", f"*/{FOLDER}/*", *cases], {}
        for path in project_files(str(self.tracked.root)):
            name, stamp = os.path.relpath(path, self.tracked.root), stamp_of(path)
            # A file that has changed since the asking began is the program's own output.
            if stamp and stamp[2] < self._began and not any(fnmatch(name, pattern) for pattern in skipped):
                marks[name] = _file_mark(Path(path))
        return marks

    def keep(self, answers: dict[str, AnswerRow], version: str | None, others: set[str]) -> None:
        """Failures are left out, so that the next run tries again. So is an answer that holds a secret."""
        at = datetime.now(UTC).isoformat(timespec="microseconds")
        lines = [
            msgspec.json.encode(_Answer(question, at, row))
            for question, row in answers.items()
            if not row.get(ERROR) and scrubbed(text := "\n".join(filter(None, row.values()))) == text
        ]
        if not lines:
            return
        state = len(self.tracked.files), version, len(others)
        try:
            read = self.tracked.files.copy() if state != self._state else None
            if self._file is None or not self._file.exists() or (read is not None and not self._listed <= set(read)):
                read, self._listed = self.tracked.files.copy(), set()
                self._file = cache_folder(self.root) / self.folder / f"{fingerprint(at, str(os.getpid()))}.jsonl"
                self._file.parent.mkdir(parents=True, exist_ok=True)
            if read is not None:
                files = {os.path.relpath(path, self.tracked.root): read[path][1] for path in set(read) - self._listed}
                unseen = {} if self._listed else self._program_files()
                head = _Head(_FORMAT, files, version, sorted(others), unseen, self._environment((*files, *unseen)))
                lines.insert(0, msgspec.json.encode(head))
                self._listed, self._state = set(read), state
            # A single write, so that a killed run can damage only the last line.
            with open(self._file, "ab", 0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(b"\n" + b"\n".join(lines))
        except OSError as error:
            self._file = None
            self.fault = f"Paid answers could not be stored in {NAME}/: {error.strerror}."


def _entries(path: Path) -> Iterator[_Head | _Answer]:
    """Stops at a damaged line, such as the last one of a run that was killed."""
    with suppress(InputError):
        yield from (entry for entry, _ in read_log(read_bytes(path, path.name), path.name, _DECODER, _FORMAT))


def environment_mark(root: Path, files: Iterable[str]) -> str:
    """A hash of the environment variables that the files name. Secrets change no answer, so they are left out."""
    named = set()
    for name in files:
        with suppress(OSError):
            if (root / name).is_file() and (root / name).stat().st_size <= limits.MB:
                named.update(re.findall(r"\b[A-Z][A-Z0-9_]{2,}\b", (root / name).read_text(errors="replace")))
    keys, settings = secrets(), sorted(os.environ.items())
    used = [(name, value) for name, value in settings if name in named or _READ_BY_LIBRARIES.search(name)]
    return fingerprint(repr([(name, value) for name, value in used if name not in _OF_THE_SHELL and value not in keys]))


def _file_mark(path: Path) -> str:
    """A large file, such as a model's weights, is identified by its size and date, since hashing it takes long."""
    stamp = stamp_of(str(path))
    return repr(stamp[:2]) if stamp and stamp[0] > 4 * limits.MB else digest_of(str(path))
