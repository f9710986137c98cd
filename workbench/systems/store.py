"""Paid answers on disk, written as they arrive. No input and no key is kept: a question is known by its hash.

A system has a folder, named by the hash of its settings. In each file there, heads list the project files that the
system has read since the head before. An answer counts only while all those above it are as they were.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from workbench.base.cache import NAME, cache_folder
from workbench.base.secrets import scrubbed
from workbench.base.stamps import digest_of, stamp_of
from workbench.base.tracked_files import TrackedFiles, fingerprint
from workbench.systems.source import Setup
from workbench.systems.surroundings import environment_mark, file_mark, program_files
from workbench.systems.worker.answer_rows import ERROR, AnswerRow

_FORMAT = 1
STORED = ":stored"
"""When an answer that comes from the store was given."""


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
        """Those two are what the system told of itself when it gave the answers that `find` found."""
        self.fault: str | None = None
        self._file: Path | None = None
        self._told: set[Path] = set()
        self._state: object = None
        self._began = time.time_ns()

    def find(self, questions: set[str]) -> dict[str, AnswerRow]:
        """The newest answer to each question that has one."""
        found: dict[str, _Answer] = {}
        digest = cache(lambda name: digest_of(str(self.tracked.root / name)))
        mark, environment = cache(lambda name: file_mark(self.tracked.root / name)), cache(self._environment)
        for path in sorted((self.root / NAME / self.folder).glob("*.jsonl")):
            for number, entry in enumerate(_entries(path)):
                if isinstance(entry, _Head):
                    changed = (
                        any(digest(name) != was for name, was in entry.files.items())
                        or any(mark(name) != was for name, was in entry.unseen.items())
                        or entry.environment != environment((*entry.files, *entry.unseen))
                    )
                    if entry.format != _FORMAT or changed:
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

    @cached_property
    def _unseen(self) -> dict[str, str]:
        names = program_files(self.setup.suite) if self.setup.system.command else ()
        # A file that has changed since the asking began is the program's own output.
        older = (
            name for name in names if (stamp := stamp_of(str(self.tracked.root / name))) and stamp[2] < self._began
        )
        return {name: file_mark(self.tracked.root / name) for name in older}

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
            if self._file is None or not self._file.exists() or (read is not None and not self._told <= set(read)):
                read, self._told = self.tracked.files.copy(), set()
                self._file = cache_folder(self.root) / self.folder / f"{fingerprint(at, str(os.getpid()))}.jsonl"
                self._file.parent.mkdir(parents=True, exist_ok=True)
            if read is not None:
                files = {os.path.relpath(path, self.tracked.root): read[path][1] for path in set(read) - self._told}
                unseen = {} if self._told else self._unseen
                head = _Head(_FORMAT, files, version, sorted(others), unseen, self._environment((*files, *unseen)))
                lines.insert(0, msgspec.json.encode(head))
                self._told, self._state = set(read), state
            # One write, which starts a fresh line, so that a killed run spoils no answer but its last.
            with open(self._file, "ab", 0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(b"\n" + b"\n".join(lines))
        except OSError as error:
            self._file = None
            self.fault = f"Paid answers could not be stored in {NAME}/: {error.strerror}."


def _entries(path: Path) -> Iterator[_Head | _Answer]:
    with suppress(OSError), path.open("rb") as file:
        for line in file:
            with suppress(msgspec.DecodeError, ValueError):
                yield _DECODER.decode(line)
