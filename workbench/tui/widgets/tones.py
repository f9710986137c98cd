"""What the widgets share: the theme's colours by meaning, and users' text fitted to a width."""

import re
from collections.abc import Iterable
from typing import Literal

from rich.cells import cell_len, set_cell_size
from rich.style import Style
from textual.widget import Widget

from workbench.base.words import one_line

Tone = Literal["plain", "good", "bad", "warn", "muted", "strong", "accent"]
Align = Literal["left", "right", "center"]

STYLES: dict[Tone, str] = {
    "plain": "",
    "good": "$text-success",
    "bad": "$text-error",
    "warn": "$text-warning",
    "muted": "$foreground 60%",
    "strong": "bold",
    "accent": "$text-primary",
}

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]")
_EMOJI_JOINER = re.compile("\u200d(?=[\u2600-\u2bff\U0001f000-\U0001faff])")
"""Terminals disagree on the width of joined emoji, and agree on that of their parts."""
_LEFT_TO_RIGHT_MARK = "\u200e"


def palette(widget: Widget) -> dict[Tone, Style]:
    """Each tone on the widget's own background."""
    parse = widget.app.stylesheet.parse_style
    tones = {tone: (widget.visual_style + parse(style)).rich_style for tone, style in STYLES.items()}
    if widget.app.no_color:
        tones["bad"] += Style(bold=True)
    return tones


def _line(text: str, width: int) -> str:
    start = text[:width]
    # Combining marks take no cell, so more characters than cells may fit.
    return " " * (len(start) - len(start.lstrip(" "))) + _EMOJI_JOINER.sub("", one_line(text, width * 4))


def fit(text: str, width: int, align: Align = "left") -> str:
    """Users' text as exactly `width` terminal cells. Its indentation stays."""
    if width <= 0:
        return ""
    line = _line(text, width)
    if cell_len(line) > width:
        line = set_cell_size(line, width - 1) + "…"
    spare = width - cell_len(line)
    if _RIGHT_TO_LEFT.search(line):
        # Else a terminal that reorders such text would take the neighbouring columns along.
        line = _LEFT_TO_RIGHT_MARK + line + _LEFT_TO_RIGHT_MARK
    before = {"left": 0, "center": spare // 2, "right": spare}[align]
    return " " * before + line + " " * (spare - before)


def widest(texts: Iterable[str], most: int) -> int:
    """The cells that a column needs for these texts, up to `most`."""
    return max([1, *(min(most, cell_len(_line(text, most))) for text in texts)])
