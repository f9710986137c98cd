"""The edits between two versions of the candidate's files, and those files with some of the edits undone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from hashlib import sha256

from msgspec import Struct

from workbench.analysis.blame.split import Change, changes, undone
from workbench.analysis.rewrite import Files
from workbench.base.secrets import scrubbed
from workbench.base.words import printable

SHOWN_CHARACTERS = 2000


class Part(Struct, frozen=True):
    """One change to one file. An edit is one part, or several that the candidate cannot load without."""

    file: str
    change: Change
    """It has no splices where the whole file is the change: one that is new, removed or not text."""
    line: int
    before: str
    after: str

    @property
    def summary(self) -> str:
        removed, added = (_shown(text).partition("\n")[0].strip() for text in (self.change.removed, self.change.added))
        if not self.change.splices:
            return "changed file" if removed and added else "+ new file" if added else "− removed file"
        if self.change.removed == self.change.added and added:
            return f"moved {added}"
        return f"{removed} → {added}" if removed and added else f"− {removed}" if removed else f"+ {added or 'a space'}"


def _text(data: bytes) -> str:
    """Bytes that are not UTF-8 come back as they were when the text is encoded again."""
    return data.decode("utf-8", "surrogateescape")


def _shown(text: str) -> str:
    return printable(scrubbed(text)[:SHOWN_CHARACTERS])


@lru_cache(maxsize=16)
def parts_of(file: str, old: bytes | None, new: bytes | None) -> tuple[Part, ...]:
    if old == new:
        return ()
    if old is None or new is None or b"\0" in old + new:
        removed, added = ("" if data is None else sha256(data).hexdigest() for data in (old, new))
        return (Part(file, Change((), 0, removed, added), 1, "", ""),)
    # Git may store other line endings than the working tree has.
    old = old.replace(b"\r\n", b"\n")
    was, now = _text(old.replace(b"\n", b"\r\n") if b"\r\n" in new else old), _text(new)
    return tuple(
        Part(
            file,
            change,
            line=now.count("\n", 0, change.at) + 1,
            before=_shown("".join(splice.old for splice in change.splices)),
            after=_shown("".join(now[splice.start : splice.end] for splice in change.splices)),
        )
        for change in changes(file, was, now)
    )


class Undone(Mapping[str, bytes | None]):
    """The files that some parts touch, with those parts undone. Each is worked out when it is needed."""

    def __init__(self, then: Files, now: Mapping[str, bytes], parts: Iterable[Part]) -> None:
        self._then, self._now = then, now
        self._changes: dict[str, list[Change]] = {}
        for part in parts:
            self._changes.setdefault(part.file, []).append(part.change)

    def __getitem__(self, file: str) -> bytes | None:
        if splices := [splice for change in self._changes[file] for splice in change.splices]:
            return undone(_text(self._now[file]), splices).encode("utf-8", "surrogateescape")
        return self._then[file]

    def __iter__(self) -> Iterator[str]:
        return iter(self._changes)

    def __len__(self) -> int:
        return len(self._changes)
