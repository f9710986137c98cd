"""Styled text in which users' words are never markup, and never drive the terminal."""

from textual.content import Content

from workbench.tui.widgets.tones import Tone
from workbench.words import printable

STYLES: dict[Tone, str] = {
    "plain": "",
    "good": "$text-success",
    "bad": "$text-error",
    "warn": "$text-warning",
    "muted": "$foreground 60%",
    "strong": "bold",
    "accent": "$text-primary",
}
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


def toned(text: str, tone: Tone = "plain") -> Content:
    return Content(printable(text)).stylize(STYLES[tone]) if tone != "plain" else Content(printable(text))


def content(text: str | Content) -> Content:
    return toned(text) if isinstance(text, str) else text


def spread(left: Content, right: Content, width: int) -> Content:
    """One line with a text at each end. The left one gives way."""
    room = max(0, width - right.cell_length - 2 * bool(right))
    left = left.truncate(room, ellipsis=True) if room else Content()
    return left + " " * max(0, width - left.cell_length - right.cell_length) + right
