"""Colours text, and fits it to a width. Users' text is never read as markup, and never controls the terminal."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal

from rich.cells import cell_len, set_cell_size
from rich.style import Style
from textual.content import Content
from textual.keys import format_key
from textual.widget import Widget

from workbench.base.words import one_line, printable
from workbench.reports.tables.table import TONES as TONES
from workbench.reports.tables.table import Tone as Tone

TonedText = tuple[str, Tone]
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

_BAR = 12
_KEY_NAMES = {"enter": "Enter", "escape": "Esc", "pagedown": "PgDn", "pageup": "PgUp"}


def toned(text: str, tone: Tone = "plain") -> Content:
    plain = Content(printable(text))
    return plain if tone == "plain" else plain.stylize(STYLES[tone])


def plain_words(sentence: str) -> str:
    """A problem or a note, without the terms that reports and the ledger keep for programs to read."""
    sentence = re.sub(r"^([\d,]+ cases?) unrun", r"\1 got no answer", sentence)
    sentence = re.sub(r"^unrun is ([\d,]+), over the limit of 0$", r"cases with no answer: \1", sentence)
    sentence = re.sub(
        r"^must_pass_failures is ([\d,]+), over the limit of 0$", r"must-pass cases that fail: \1", sentence
    )
    return re.sub(r"^line eased", "bound eased", sentence)


def verdict_word(verdict: str) -> Content:
    return toned(verdict.upper(), TONES[verdict])


def content(text: str | Content) -> Content:
    return toned(text) if isinstance(text, str) else text


def justified(left: Content, right: Content, width: int) -> Content:
    """One line with a text at each end. The left text is cut if both do not fit."""
    least_gap = 2 if right else 0
    room = width - right.cell_length - least_gap
    left = left.truncate(room, ellipsis=True) if room > 0 else Content()
    gap = max(0, width - left.cell_length - right.cell_length)
    return left + " " * gap + right


def sections(parts: Mapping[str, Sequence[Content]]) -> list[Content]:
    """Puts lines under their headings. A part with no lines is left out, and so is an empty heading."""
    joined: list[Content] = []
    for heading, lines in parts.items():
        if not lines:
            continue
        if joined:
            joined.append(Content())
        if heading:
            joined.append(toned(heading, "strong"))
        joined += lines
    return joined


def hanging(head: Content, text: Content, width: int) -> list[Content]:
    """Puts the text after `head`, and indents its further lines by the width of `head`."""
    room = max(8, width - head.cell_length)
    indent = Content(" " * head.cell_length)
    lines: list[Content] = []
    for paragraph in text.split(allow_blank=True):
        for line in paragraph.wrap(room) or [paragraph]:
            margin = indent if lines else head
            lines.append(margin + line.rstrip())
    return lines


def labelled(pairs: Collection[tuple[str, str]], width: int, tone: Tone = "muted") -> list[Content]:
    """Texts in a column beside their names."""
    room = widest((name for name, _ in pairs), 30) + 2
    lines = []
    for name, text in pairs:
        lines += hanging(toned(fit(name, room), tone), toned(text), width)
    return lines


def progress_bar(what: str, done: int, total: int) -> Content:
    filled = _BAR * done // max(1, total, done)
    bar = toned("━" * filled, "accent") + toned("╌" * (_BAR - filled), "muted")
    return toned(f"{what} ", "accent") + bar + toned(f" {done:,}/{total:,}", "accent")


def key_name(key: str) -> str:
    *modifiers, last = key.split("+")
    name = _KEY_NAMES.get(last) or format_key(last)
    # A letter alone keeps its case, since f and F are different keys.
    if modifiers or len(name) > 1:
        name = name.title()
    return "+".join([*map(str.title, modifiers), name])


def palette(widget: Widget) -> dict[Tone, Style]:
    """The style of each tone, on the widget's own background."""
    parse = widget.app.stylesheet.parse_style
    tones = {tone: (widget.visual_style + parse(style)).rich_style for tone, style in STYLES.items()}
    if widget.app.no_color:
        tones["bad"] += Style(bold=True)
    return tones


def _line(text: str, width: int) -> str:
    if text.isascii() and text.isprintable() and "  " not in text and len(text) <= width:
        return text.rstrip()  # Most cells are like this, and need no work.
    start = text[:width]
    indent = len(start) - len(start.lstrip(" "))
    # Combining marks take no cell, so more characters than cells may fit.
    return " " * indent + _EMOJI_JOINER.sub("", one_line(text, width * 4))


def fit(text: str, width: int, align: Align = "left") -> str:
    """Cuts or pads users' text to exactly `width` terminal cells. Its indentation stays."""
    if width <= 0:
        return ""
    line = _line(text, width)
    if cell_len(line) > width:
        line = set_cell_size(line, width - 1) + "…"
    spare = width - cell_len(line)
    if _RIGHT_TO_LEFT.search(line):
        # Without these marks, a terminal that reorders such text would move the neighbouring columns too.
        line = _LEFT_TO_RIGHT_MARK + line + _LEFT_TO_RIGHT_MARK
    before = {"left": 0, "center": spare // 2, "right": spare}[align]
    return " " * before + line + " " * (spare - before)


def widest(texts: Iterable[str], most: int) -> int:
    """The width that a column needs for these texts, up to `most`."""
    longest = max((cell_len(_line(text, most)) for text in set(texts)), default=0)
    return max(1, min(most, longest))
