"""The edits between two versions of the candidate's files, and those files with some of the edits undone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from hashlib import sha256

import polars as pl
from msgspec import Struct

from workbench.analysis.blame.smallest import Chosen, Test, smallest, solved
from workbench.analysis.blame.split import TextChange, changes, undone
from workbench.analysis.rewrite import FileContents
from workbench.analysis.variants import Variants
from workbench.base.secrets import scrubbed
from workbench.base.words import printable

SHOWN_CHARACTERS = 2000


class EditPart(Struct, frozen=True, dict=True):
    """One change to one file. An edit is one part, or several that the candidate cannot load without."""

    file: str
    change: TextChange
    """It has no splices where the whole file is the change: one that is new, removed or not text."""
    line: int
    before: str
    after: str

    @cached_property
    def summary(self) -> str:
        removed, added = (_first_line(text) for text in (self.change.removed, self.change.added))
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


def _first_line(text: str) -> str:
    """Without the dash of a list's item, which would read as a minus."""
    return _shown(text).partition("\n")[0].strip().removeprefix("- ")


@lru_cache(maxsize=16)
def parts_of(file: str, old: bytes | None, new: bytes | None) -> tuple[EditPart, ...]:
    if old == new:
        return ()
    if old is None or new is None or b"\0" in old + new:
        removed, added = ("" if data is None else sha256(data).hexdigest() for data in (old, new))
        return (EditPart(file, TextChange((), 0, removed, added), 1, "", ""),)
    # Git may store other line endings than the working tree has.
    old = old.replace(b"\r\n", b"\n")
    was, now = _text(old.replace(b"\n", b"\r\n") if b"\r\n" in new else old), _text(new)
    return tuple(
        EditPart(
            file,
            change,
            line=now.count("\n", 0, change.at) + 1,
            before=_shown("".join(splice.old for splice in change.splices)),
            after=_shown("".join(now[splice.start : splice.end] for splice in change.splices)),
        )
        for change in changes(file, was, now)
    )


def shown_words(parts: list[EditPart], variants: Variants) -> dict[str, str]:
    """Each text of the parts as it may be shown. An edit can quote a holdout case, as a new example in a prompt may."""
    texts = pl.Series([text for part in parts for text in (part.before, part.after, part.summary)], dtype=pl.String)
    return dict(zip(texts, variants.holdout.redacted(texts), strict=True))


def joined_edits(parts: list[EditPart], failing: list[int], runs: Test) -> tuple[dict[int, Chosen], set[int]]:
    """Gives each `failing` part the parts that must be undone with it, such as a new name's uses.

    It returns each edit's parts under the number of its main one, and the edits without which nothing runs.
    """
    edits = {at: frozenset([at]) for at in range(len(parts))}

    def nearest_first(at: int) -> list[int]:
        return sorted(edits.keys() - {at}, key=lambda other: abs(other - at))

    found = solved({at: smallest(nearest_first(at), always=edits[at]) for at in failing}, runs)
    for at in sorted(failing, key=lambda at: -len(parts[at].before + parts[at].after)):
        if (group := found[at]) and at in edits:
            edits[at] = group
            # Several uses of one new name stay edits of their own as well, since each can be undone alone.
            for other in group - {at}:
                if found.get(other) == group or (other not in found and len(group) == 2):
                    edits.pop(other, None)
    return edits, {at for at in failing if found[at] is None}


class Undone(Mapping[str, bytes | None]):
    """The files that some parts touch, with those parts undone. Each is worked out when it is needed."""

    def __init__(self, then: FileContents, now: Mapping[str, bytes], parts: Iterable[EditPart]) -> None:
        self._then, self._now = then, now
        self._changes: dict[str, list[TextChange]] = {}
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
