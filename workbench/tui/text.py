"""Styled text in which users' words are never markup, and never drive the terminal."""

from collections.abc import Mapping, Sequence

from textual.content import Content
from textual.keys import format_key

from workbench.base.words import printable
from workbench.tui.widgets.tones import STYLES, Tone

TONES: dict[str, Tone] = {
    "pass": "good",
    "fail": "bad",
    "undecided": "warn",
    "skipped": "muted",
    "reported": "muted",
    "fixed": "good",
    "broken": "bad",
    "changed": "warn",
}
"""For verdicts, lines' statuses and flips, whose signs are `reports.layout.SIGNS`."""
_BAR = 12
_KEY_NAMES = {"enter": "Enter", "escape": "Esc", "pagedown": "PgDn", "pageup": "PgUp"}


def toned(text: str, tone: Tone = "plain") -> Content:
    return Content(printable(text)).stylize(STYLES[tone]) if tone != "plain" else Content(printable(text))


def content(text: str | Content) -> Content:
    return toned(text) if isinstance(text, str) else text


def justified(left: Content, right: Content, width: int) -> Content:
    """One line with a text at each end. The left one gives way."""
    room = max(0, width - right.cell_length - (2 if right else 0))
    left = left.truncate(room, ellipsis=True) if room else Content()
    return left + " " * max(0, width - left.cell_length - right.cell_length) + right


def sections(parts: Mapping[str, Sequence[Content]]) -> list[Content]:
    """Lines under their headings. A part with no lines is left out, and one with no heading has none."""
    joined: list[Content] = []
    for heading, lines in parts.items():
        if lines:
            joined += [toned(heading, "strong"), *lines, Content()] if heading else [*lines, Content()]
    return joined[:-1]


def hanging(head: Content, text: Content, width: int) -> list[Content]:
    """The text beside its head, and wrapped clear of it."""
    room, indent = max(8, width - head.cell_length), Content(" " * head.cell_length)
    lines = [part.rstrip() for line in text.split(allow_blank=True) for part in line.wrap(room) or [line]]
    return [(indent if at else head) + line for at, line in enumerate(lines)]


def progress_bar(what: str, done: int, total: int) -> Content:
    filled = _BAR * done // max(1, total, done)
    bar = toned("━" * filled, "accent") + toned("╌" * (_BAR - filled), "muted")
    return toned(f"{what} ", "accent") + bar + toned(f" {done:,}/{total:,}", "accent")


def key_name(key: str) -> str:
    *modifiers, last = key.split("+")
    name = _KEY_NAMES.get(last) or format_key(last)
    return "+".join([*map(str.title, modifiers), name.title() if modifiers or len(name) > 1 else name])
