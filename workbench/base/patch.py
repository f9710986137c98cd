"""A change to files as a unified diff, which people read and `git apply` takes."""

from collections.abc import Iterator
from difflib import unified_diff

from workbench.base.changeset import ChangeSet, Write
from workbench.base.storage import codec_of


def patch_of(change: ChangeSet) -> str:
    lines: list[str] = []
    for write in change.writes:
        if not write.permanent:
            lines += _file_patch(write)
    return "".join(lines)


def _file_patch(write: Write) -> Iterator[str]:
    old_name = "/dev/null" if write.before is None else f"a/{write.name}"
    new_name = "/dev/null" if write.after is None else f"b/{write.name}"
    old = _lines(write.before or b"")
    new = _lines(write.after or b"")
    if old is None or new is None or old == new:
        yield f"--- {old_name}\n+++ {new_name}\n"
        yield f"The whole file is replaced: {_size(write.before)} → {_size(write.after)}\n"
        return
    for line in unified_diff(old, new, old_name, new_name):
        yield line
        if not line.endswith("\n"):
            yield "\n\\ No newline at end of file\n"


def _lines(data: bytes) -> list[str] | None:
    """None for a binary file. Only a line feed ends a line, as in git."""
    text = data.decode(codec_of(data), "replace")
    if "\0" in text:
        return None
    *whole, last = text.split("\n")
    lines = [f"{line}\n" for line in whole]
    if last:
        lines.append(last)
    return lines


def _size(data: bytes | None) -> str:
    return "no file" if data is None else f"{len(data):,} bytes"
