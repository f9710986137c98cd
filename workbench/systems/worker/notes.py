"""What a system does with a file, and the notes in which its worker reports that."""

from __future__ import annotations

import os
from enum import Enum


class Use(Enum):
    LOOK = "asks whether it exists, or for its size or date"
    READ = "opens it to read"
    RUN = "runs it as a program"
    LIST = "lists the folder, in Python code other than an import"
    UPDATE = "opens it to read and perhaps to write, as SQLite does"
    APPEND = "adds to its end, as to a log"
    WRITE = "changes its content, date or mode"
    MAKE = "makes a file, a folder or a link there, unless something is there already"
    REMOVE = "deletes it"
    MOVE = "gives it another name"
    REPLACE = "gives its name to another file"


CHANGES = frozenset((Use.APPEND, Use.WRITE, Use.MAKE, Use.REMOVE, Use.MOVE, Use.REPLACE))
OF_THE_NAME = CHANGES - {Use.APPEND, Use.WRITE}
"""The uses that affect a link itself, and not the file that it leads to."""
_PATH_ONLY = getattr(os, "O_PATH", 0)


def use_of_open(flags: int) -> Use:
    if flags & _PATH_ONLY:
        return Use.LOOK
    if flags & os.O_CREAT and flags & os.O_EXCL:
        return Use.MAKE
    if flags & os.O_APPEND and flags & os.O_WRONLY and not flags & os.O_TRUNC:
        return Use.APPEND
    if flags & (os.O_WRONLY | os.O_TRUNC):
        return Use.WRITE
    return Use.UPDATE if flags & (os.O_RDWR | os.O_CREAT) else Use.READ


class Seen(Enum):
    """The kinds of note. A note is a line of JSON: its kind, a path, and for an input its stamp and digest."""

    READ = "read"
    LOOKED = "looked"
    """The file was looked at or looked for. Its date, or its absence, may matter as much as its content."""
    DATED = "dated"
    """The same for a file that is too large to hash for that, so that only its size and date count."""
    LISTED = "listed"
    """The folder was opened by native code or another program, perhaps only to find a module."""
    UPDATED = "updated"
    """The file is an input unless it turns out to have changed."""
    WRITTEN = "written"
    LIBRARY = "library"
    """The path is an entry of `site-packages` or `node_modules`."""
    NODE_PACKAGE = "node package"
    """The path is the folder of one package, however deep it lies in `node_modules`."""
    CALLED = "called"
    """It connected to a server. In place of a path there is a local TCP port, `socket NAME` or `other`."""
    DENIED = "denied"
    """A system in a tree tried to write to the project, or to replace a file of the user's elsewhere."""
    TOO_LARGE = "too large"
    """A system in a tree needed a file that is too large to copy."""
    HALTED = "halted"
    """The candidate had read a file of cases, and was about to write what it may have learnt from it."""


INPUTS = (Seen.READ, Seen.LOOKED, Seen.UPDATED)
