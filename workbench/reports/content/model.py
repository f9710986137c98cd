"""The parts of a report. Their text is plain, and each layout escapes it in its own way."""

from collections.abc import Sequence

from msgspec import Struct

from workbench.base.words import count


class Note(Struct, frozen=True):
    """A sentence."""

    text: str
    tone: str | None = None
    """A status, `warn` or `dim`."""
    details: Sequence[str] = ()
    quoted: str = ""
    """A part of the text that is code, or users' text."""


class ReportTable(Struct, frozen=True):
    """Layouts leave out a column that has nothing in it."""

    header: Sequence[str]
    rows: Sequence[tuple[str | None, Sequence[str]]]
    """Each row's tone and cells."""
    numbers: Sequence[int] = ()
    """The columns that are aligned on the right."""
    quoted: Sequence[int] = ()
    """The columns of users' text."""
    long: Sequence[int] = ()
    """The columns that a terminal puts under their row."""

    @property
    def used(self) -> list[int]:
        return [at for at in range(len(self.header)) if any(cells[at] for _, cells in self.rows)]


Block = Note | ReportTable


class Section(Struct, frozen=True):
    title: str
    blocks: Sequence[Block]
    folded: bool = False
    """It is closed until the reader opens it."""
    gist: str = ""
    """What a terminal, which cannot open a folded section, adds to its title."""


class Content(Struct, frozen=True):
    """What follows the verdict and its cause."""

    scores: list[Note]
    sections: list[Section]
    footer: list[str]


def left_out(number: int, noun: str, where: str = "The JSON report has them all.") -> list[Note]:
    return [Note(f"Left out: {count(number, f'more {noun}')}. {where}", "dim")] if number > 0 else []
