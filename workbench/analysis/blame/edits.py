"""The edits between two versions of the candidate's files, and those files with some of the edits undone."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache
from hashlib import sha256

from msgspec import Struct

from workbench.analysis.blame.smallest import EditSet, Test, smallest, solved
from workbench.analysis.blame.split import TextChange, changes, undone
from workbench.base.changeset import FileContents
from workbench.base.secrets import scrubbed
from workbench.base.words import printable

SHOWN_CHARACTERS = 2000


class EditPart(Struct, frozen=True, dict=True):
    """One change to one file. An edit is one part, or several that the candidate cannot load without."""

    file: str
    change: TextChange
    """It has no splices if the whole file is the change, because the file is new, removed or binary."""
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
    """Leaves out the dash of a YAML list item, which would read as a minus."""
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
            after=_shown("".join(change.added if it.member else now[it.start : it.end] for it in change.splices)),
        )
        for change in changes(file, was, now)
    )


def joined_edits(parts: list[EditPart], failing: list[int], runs: Test) -> tuple[dict[int, EditSet], set[int]]:
    """Joins each `failing` part, which cannot be undone alone, with the parts that it needs, such as a name's uses.

    Returns the parts of each edit by the index of its main part, and the edits that cannot be undone at all.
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


def undone_files(then: FileContents, now: Mapping[str, bytes], parts: Collection[EditPart]) -> FileContents:
    """The files that some parts touch, with those parts undone."""
    files = {}
    for file in sorted({part.file for part in parts}):
        splices = [splice for part in parts if part.file == file for splice in part.change.splices]
        files[file] = undone(_text(now[file]), splices).encode("utf-8", "surrogateescape") if splices else then[file]
    return files
