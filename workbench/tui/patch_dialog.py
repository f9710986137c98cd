"""The dialog that shows a patch before any key changes a system's source."""

from itertools import pairwise
from typing import ClassVar

from rapidfuzz import distance
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from workbench.tui.dialogs import Dialog
from workbench.tui.text import Tone, toned
from workbench.tui.widgets.page import Page

_INDENT = 4
_FRAME_ROWS = 4
"""The box's border and padding."""


class PatchDialog(Dialog[bool]):
    AUTO_FOCUS = "Page"
    DEFAULT_CSS = "PatchDialog > #box { width: 110; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "dismiss(True)")]

    def __init__(self, title: str, patch: str, message: str = "") -> None:
        super().__init__(title, message, "Enter writes it · Esc cancels")
        self._page = Page(lambda width: patch_lines(patch, width))

    def body(self) -> ComposeResult:
        yield self._page

    def on_mount(self) -> None:
        self._page.styles.height = 1
        self.call_after_refresh(self._fit)

    def on_resize(self) -> None:
        self.call_after_refresh(self._fit)

    def _fit(self) -> None:
        """Makes the box as tall as the patch, once the patch has been wrapped to the box's width."""
        message_rows = sum(message.outer_size.height + 1 for message in self.query("#message"))
        room = self.app.size.height - _FRAME_ROWS - message_rows
        self._page.styles.height = max(1, min(len(self._page.lines), room))
        if len(self._page.lines) > room:
            self.query_one("#box").border_subtitle = toned("↑↓ scroll · Enter writes it · Esc cancels")


def patch_lines(patch: str, width: int) -> list[Content]:
    """A changed line is shown whole, and an unchanged one is cut to the width."""
    texts = patch.removesuffix("\n").split("\n")
    lines = [toned(text.rstrip("\r"), _tone(text)) for text in texts]
    for index, (old, new) in enumerate(pairwise([line.plain for line in lines])):
        if _tone(old) == "bad" and _tone(new) == "good":
            # In a long line, the few characters that differ are easy to miss.
            start = 1 + distance.Prefix.similarity(old[1:], new[1:])
            same_end = distance.Postfix.similarity(old[start:], new[start:])
            lines[index] = lines[index].stylize("reverse", start, len(old) - same_end)
            lines[index + 1] = lines[index + 1].stylize("reverse", start, len(new) - same_end)
    fitted = []
    for line in lines:
        fitted += _fitted(line, width)
    return fitted


def _fitted(line: Content, width: int) -> list[Content]:
    """The rest of a long changed line is indented, so that it does not look like a line of its own."""
    if line.plain.startswith(" ") or line.cell_length <= width:
        return [line.truncate(width, ellipsis=True)]
    first, *rest = line.wrap(width - _INDENT)
    return [first, *(" " * _INDENT + part for part in rest)]


def _tone(line: str) -> Tone:
    if line.startswith(("--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null")):
        return "strong"
    tones: dict[str, Tone] = {"+": "good", "-": "bad", "@": "muted"}
    return tones.get(line[:1], "plain")
