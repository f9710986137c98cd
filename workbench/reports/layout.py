"""The notes, tables and sections that reports are made of, and how a terminal shows them.

They hold plain text, which each format escapes in its own way. A tone is a status, `warn`, `dim` or `bold`, and
chooses the sign and the colour. Rich's tables are not used, since importing and drawing them slows every gate.
"""

from collections.abc import Sequence
from itertools import zip_longest

from msgspec import Struct
from rich.cells import cell_len

from workbench.base.words import count, one_line, printable

_RED = "31"
_GREEN = "32"
_YELLOW = "33"
_TONES = {
    "pass": ("✓", _GREEN),
    "fail": ("✗", _RED),
    "undecided": ("?", _YELLOW),
    "skipped": ("–", None),
    "reported": ("·", None),
    "fixed": ("✓", _GREEN),
    "broken": ("✗", _RED),
    "changed": ("~", _YELLOW),
    "warn": ("!", _YELLOW),
    "dim": (None, "2"),
    "bold": (None, "1"),
}
"""Each tone's sign and ANSI code."""
SIGNS = {tone: sign for tone, (sign, _) in _TONES.items() if sign}
_COLOURS = {tone: code for tone, (_, code) in _TONES.items() if code}
_NARROWEST_COLUMN = 24


def paint(text: str, tone: str | None) -> str:
    """Adds ANSI colour. The command strips it again when the output is not a terminal."""
    if tone not in _COLOURS or not text:
        return text
    return f"\x1b[{_COLOURS[tone]}m{text}\x1b[0m"


def paragraphs(*groups: Sequence[str]) -> str:
    """Joins groups of lines, with a blank line between the groups that are not empty."""
    return "\n\n".join("\n".join(lines) for lines in groups if lines)


def patch_lines(patch: str) -> list[str]:
    def tone(line: str) -> str | None:
        if line.startswith(("--- ", "+++ ", "@@")):
            return "dim"
        return {"+": "pass", "-": "fail"}.get(line[:1])

    lines = printable_patch(patch).split("\n")[:-1]
    return [paint(line, tone(line)) for line in lines]


def printable_patch(patch: str) -> str:
    """Tabs stay, so that the patch can still be applied."""
    return "\t".join(map(printable, patch.split("\t")))


class Note(Struct, frozen=True):
    """A sentence, with an optional list of details under it."""

    text: str
    tone: str | None = None
    details: Sequence[str] = ()
    quoted: str = ""
    """The part of `text` that Markdown shows as code."""
    details_are_code: bool = False

    def lines(self) -> list[str]:
        sign = f"{SIGNS[self.tone]} " if self.tone in SIGNS else ""
        details = [paint(f"      {one_line(text, 200)}", "dim") for text in self.details]
        return [paint(f"  {sign}{one_line(self.text, 800)}", self.tone), *details]


class ReportTable(Struct, frozen=True):
    header: Sequence[str]
    """Empty for a table without a header."""
    rows: Sequence[Sequence[str]]
    tones: Sequence[str | None] = ()
    """The tones of the first rows. Any further rows have none."""
    numbers: Sequence[int] = ()
    """The columns that are aligned on the right."""
    quoted: Sequence[int] = ()
    """The columns of users' text, which Markdown shows as code."""
    long: Sequence[int] = ()
    """The columns that a terminal prints under their row."""
    longest_cell: int | None = None
    """A terminal cuts each cell but the last to this length, to leave room for the last."""

    @property
    def used(self) -> list[int]:
        """The columns with something in them. Every format leaves the others out."""
        return [at for at, cells in enumerate(zip(*self.rows, strict=True)) if any(cells)]

    def lines(self, longest_cell: int = 60, width: int | None = None) -> list[str]:
        """With `width`, the last column is cut to the room that the other columns leave."""
        used = [at for at in self.used if at not in self.long]
        if not used:
            return []
        longest_cell = self.longest_cell or longest_cell
        rows = [self.header, *self.rows] if self.header else self.rows
        columns: list[list[str]] = []
        for at in used:
            if width and at == used[-1]:
                taken = sum(cell_len(column[0]) + 2 for column in columns)
                longest_cell = max(_NARROWEST_COLUMN, width - taken - 2)
            cells = [one_line(row[at], longest_cell) for row in rows]
            columns.append(_aligned(cells, right=at in self.numbers))
        texts = ["  " + "  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
        lines = []
        if self.header:
            lines.append(paint(texts.pop(0), "dim"))
        for text, tone, row in zip_longest(texts, self.tones, self.rows):
            lines.append(paint(text, tone))
            for at in self.long:
                if row[at]:
                    lines.append(paint(f"      {self.header[at]}: {one_line(row[at], 200)}", "dim"))
        return lines


def _aligned(cells: list[str], right: bool) -> list[str]:
    width = max(map(cell_len, cells))

    def padded(cell: str) -> str:
        gap = " " * (width - cell_len(cell))
        return gap + cell if right else cell + gap

    return [padded(cell) for cell in cells]


Block = Note | ReportTable


class Section(Struct, frozen=True):
    title: str
    blocks: Sequence[Block]
    folded: bool = False
    """Markdown and HTML show only the title until the reader opens the section."""
    summary: str = ""
    """A terminal cannot open a folded section, so it prints this after the title."""
    patch: str = ""
    """A unified diff, which follows the blocks."""

    def lines(self, width: int | None = None) -> list[str]:
        lines = [paint(one_line(self.title), "bold")]
        for block in self.blocks:
            if isinstance(block, Note):
                lines += block.lines()
            else:
                lines += block.lines(width=width)
        return lines + patch_lines(self.patch)


def left_out(number: int, noun: str, advice: str = "The JSON report has them all.") -> list[Note]:
    """The note under a list that was cut short. There is none if nothing was left out."""
    if number <= 0:
        return []
    return [Note(f"Left out: {count(number, 'more ' + noun)}. {advice}", "dim")]
