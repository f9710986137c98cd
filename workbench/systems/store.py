"""Paid answers on disk, written as they arrive. No input and no key is kept: a question is known by its hash.

A system has a folder, named by the hash of its settings. Each file there opens with the project files that the
system had read by then, and its answers count only while those are as they were.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from workbench.cache import NAME, cache_folder
from workbench.scrub import scrubbed
from workbench.seen import Seen, fingerprint
from workbench.stamps import digest_of
from workbench.systems.worker.shape import ERROR, Row

FORMAT = 1
STORED = ":stored"
"""When an answer that comes from the store was given."""


class _Head(Struct, tag="head"):
    format: int
    files: dict[str, str]
    version: str | None
    others: list[str]


class _Answer(Struct, tag="answer"):
    question: str
    at: str
    row: dict[str, str | None]


_DECODER: msgspec.json.Decoder[_Head | _Answer] = msgspec.json.Decoder(_Head | _Answer)


def question_key(text: str, structured: bool, attempt: int) -> str:
    return sha256(f"{structured:d} {attempt} {text}".encode()).hexdigest()


class Store:
    def __init__(self, root: Path, settings: object, seen: Seen) -> None:
        self.root, self.seen = root, seen
        self.folder = Path("answers", fingerprint(msgspec.json.encode(settings, order="sorted")))
        self.version: str | None = None
        self.others: list[str] = []
        """Those two are what the system told of itself when it gave the answers that `find` found."""
        self.fault: str | None = None
        self._keys = [value for value in os.environ.values() if scrubbed(value) != value]
        self._file: tuple[object, Path] | None = None

    def find(self, questions: set[str]) -> dict[str, Row]:
        """The newest answer to each question that has one."""
        found: dict[str, _Answer] = {}
        for path in sorted((self.root / NAME / self.folder).glob("*.jsonl")):
            entries = _entries(path)
            head = next(entries, None)
            if not isinstance(head, _Head) or head.format != FORMAT:
                continue
            if any(digest_of(str(self.seen.root / name)) != digest for name, digest in head.files.items()):
                continue
            self.version, self.others = head.version, [*self.others, *head.others]
            for name in head.files:
                self.seen.note(name)
            for entry in entries:
                if isinstance(entry, _Answer) and entry.question in questions:
                    found[entry.question] = max(entry, found.get(entry.question, entry), key=lambda each: each.at)
        return {question: entry.row | {STORED: entry.at[:19] + "+00:00"} for question, entry in found.items()}

    def keep(self, answers: dict[str, Row], version: str | None, others: set[str]) -> None:
        """Failures are left out, so that the next run tries again. So is an answer that holds a key of ours."""
        at = datetime.now(UTC).isoformat(timespec="microseconds")
        lines = [
            msgspec.json.encode(_Answer(question, at, row))
            for question, row in answers.items()
            if not row.get(ERROR) and not any(key in text for text in row.values() if text for key in self._keys)
        ]
        if not lines:
            return
        state = len(self.seen.files), version, len(others)
        try:
            if self._file is None or self._file[0] != state or not self._file[1].exists():
                files = {os.path.relpath(path, self.seen.root): it[1] for path, it in self.seen.files.copy().items()}
                head = msgspec.json.encode(_Head(FORMAT, files, version, sorted(others)), order="sorted")
                self._file = state, cache_folder(self.root) / self.folder / f"{fingerprint(head)}.jsonl"
                self._file[1].parent.mkdir(parents=True, exist_ok=True)
                lines.insert(0, head)
            # One write, which starts a fresh line: neither a killed run nor a parallel one spoils another's answers.
            with open(self._file[1], "ab", 0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(b"\n" + b"\n".join(lines))
        except OSError as error:
            self.fault = f"Paid answers could not be stored in {NAME}/: {error.strerror}."


def _entries(path: Path) -> Iterator[_Head | _Answer]:
    with suppress(OSError), path.open("rb") as file:
        for line in file:
            with suppress(msgspec.DecodeError, ValueError):
                yield _DECODER.decode(line)
