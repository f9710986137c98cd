"""Text that wraps and scrolls."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

from workbench.tui.text import content
from workbench.tui.widgets.part import Part

PageText = str | Content | Sequence[Content] | Callable[[int], Sequence[Content]]
"""It is plain text, paragraphs, or a function that lays paragraphs out for a width."""
_MARGINS = 3
"""The padding, a gap and the scrollbar."""


class Page(ScrollView, Part, can_focus=True):
    """Unlike a `Static`, it needs no new layout of the screen for new text, and styles only the visible lines."""

    DEFAULT_CSS = """
    Page {
        height: 1fr;
        padding-left: 1;
        overflow-x: hidden;
        scrollbar-gutter: stable;
        scrollbar-size: 1 1;
        scrollbar-background: $background;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down", show=False),
        Binding("k", "scroll_up", show=False),
        Binding("g", "scroll_home", show=False),
        Binding("G", "scroll_end", show=False),
    ]

    def __init__(self, text: PageText = "") -> None:
        super().__init__()
        self._text = text
        self._tallest = 0
        """The most lines that it has held at this width. It never shrinks, so the list above it does not jump."""
        self._width = 0
        self._blank = Strip([])
        self.lines: list[Content] = []

    def show(self, text: PageText, *, keep_place: bool = False) -> None:
        self._text = text
        self.rewrap()
        if not keep_place and self.scroll_y:
            self.scroll_to(y=0, animate=False, immediate=True)

    def describe(self, title: str | Content, text: PageText) -> None:
        """Show a text under a title. The scroll position stays while the title does."""
        title = content(title)
        self.show(text, keep_place=title.plain == self._heading.plain)
        self.set_heading(title)
        self.set_note("")

    def rewrap(self) -> None:
        if self._width < 1:
            return
        self.lines = []
        for paragraph in self._paragraphs():
            for line in paragraph.split(allow_blank=True):
                if line.cell_length <= self._width:
                    self.lines.append(line)
                else:
                    self.lines += line.wrap(self._width)
        self.virtual_size = Size(0, max(len(self.lines), self.size.height))
        self.refresh(layout=len(self.lines) > self._tallest)
        self._tallest = max(self._tallest, len(self.lines))

    def _paragraphs(self) -> Sequence[Content]:
        if isinstance(self._text, str | Content):
            return [content(self._text)]
        if callable(self._text):
            return self._text(self._width)
        return self._text

    def _wrap_at(self, outer_width: int) -> None:
        width = outer_width - _MARGINS
        if width != self._width:
            self._width = width
            self._tallest = 0
            self.rewrap()

    def needed_height(self, width: int) -> int:
        self._wrap_at(width)
        return self._tallest

    def allow_focus(self) -> bool:
        """Tab stops here only if there is something to scroll to."""
        return self.can_focus and (len(self.lines) > self.size.height or not self.size)

    def on_resize(self) -> None:
        self._wrap_at(self.outer_size.width)
        self.virtual_size = Size(0, max(len(self.lines), self.size.height))

    def render_lines(self, crop: Region) -> list[Strip]:
        self._blank = Strip.blank(self.size.width, self.rich_style)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        if y >= len(self.lines) or not self.lines[y]:
            return self._blank
        strips = Visual.to_strips(self, self.lines[y], self._width, 1, self.visual_style, apply_selection=False)
        return Strip.join([strips[0], self._blank]).crop(0, self._blank.cell_length)
