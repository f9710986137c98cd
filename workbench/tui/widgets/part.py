"""The parts of a view, and how they share its height. Parts stand above one another, so each has the whole width."""

import asyncio
from collections.abc import Sequence

from textual.content import Content
from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.strip import Strip
from textual.widget import Widget

from workbench.tui.text import content

_RULE_ENDS = 6
_BETWEEN = " · "


def backdrop(widget: Widget, crop: Region) -> list[Strip]:
    """The lines of a widget that only holds others. Textual would style each line anew, although they are covered."""
    line = Strip.blank(crop.width, widget.rich_style)
    for line_filter in widget.get_line_filters():
        line = line.apply_filter(line_filter, widget.background_colors[1])
    return [line] * crop.height


async def caught_up(widget: Widget | None) -> None:
    """Waits until a widget has handled the keys sent to it. Otherwise a quick typist's next key could overtake them."""
    done = asyncio.Event()
    if widget and widget.call_later(done.set):
        await done.wait()


class Part(Widget):
    """It has a rule on top, with a heading on the left and a note on the right."""

    weight = 2
    """Its share of the height, where the parts need more than there is."""
    spare = False
    """It is shown only in the room that the other parts leave."""
    least_height = 5
    """A spare part is left out if it would get fewer rows than this."""
    stretches = True
    """As the last part, it also covers the rows that no part needs."""
    _heading = _note = _rule = Content()
    _note_is_urgent = False

    def needed_height(self, width: int) -> int:
        """The rows of content that it has at this width. By default, it takes all that it can get."""
        return 1000

    def set_heading(self, heading: str | Content) -> None:
        self._heading = content(heading)
        self._draw_rule()

    def set_note(self, note: str | Content, *, urgent: bool = False) -> None:
        """Where both do not fit, the heading gives way to an `urgent` note, and any other note to the heading."""
        self._note = content(note)
        self._note_is_urgent = urgent
        self._draw_rule()

    def _draw_rule(self) -> None:
        heading = self._heading
        note = self._note
        width = self.outer_size.width - _RULE_ENDS
        if self._note_is_urgent:
            heading = heading.truncate(max(1, width - note.cell_length - 3), ellipsis=True)
        title = " " + heading + " " if heading else Content()
        room = width - title.cell_length
        # A note that does not fit loses its first parts.
        while note.cell_length >= room and _BETWEEN in note.plain:
            note = note[note.plain.index(_BETWEEN) + len(_BETWEEN) :]
        if note and note.cell_length < room:
            title += Content.styled("─" * (room - note.cell_length), "$foreground 20% not bold")
            title += (" " + note + " ").stylize_before("$foreground 60% not bold")
        # Setting the title draws the whole part again, and every visit to a view gets here.
        if not title.is_same(self._rule):
            self._rule = title
            self.border_title = title or None

    def on_resize(self) -> None:
        self._draw_rule()


def share_height(needs: Sequence[int], weights: Sequence[int], room: int) -> list[int]:
    """Each part gets what it needs, up to its share of what the more modest parts leave."""
    heights = [0] * len(needs)
    weight_left = sum(weights)
    modest_first = sorted(range(len(needs)), key=lambda index: needs[index] / weights[index])
    for index in modest_first:
        share = room * weights[index] // weight_left
        heights[index] = min(needs[index], share)
        room -= heights[index]
        weight_left -= weights[index]
    return heights


def _shared(needs: dict[Part, int], room: int) -> dict[Part, int]:
    weights = [part.weight for part in needs]
    heights = share_height(list(needs.values()), weights, room)
    return dict(zip(needs, heights, strict=True))


def _heights(parts: list[Part], size: Size) -> dict[Part, int]:
    """The main parts share the height first, and the spare ones share what is left."""
    needs = {part: part.needed_height(size.width) + part.styles.gutter.height for part in parts}
    main = [part for part in parts if not part.spare]
    has_room_for_blank_rows = sum(needs[part] + 1 for part in main) <= size.height
    if has_room_for_blank_rows:
        needs = {part: need + 1 for part, need in needs.items()}
    heights = _shared({part: needs[part] for part in main}, size.height)

    left = size.height - sum(heights.values())
    further_needs = {}
    for part in parts:
        least = min(part.least_height, needs[part])
        if part.spare and least <= left:
            heights[part] = least
            further_needs[part] = needs[part] - least
            left -= least
    for part, rows in _shared(further_needs, left).items():
        heights[part] += rows
    return heights


class Stack(Layout):
    """Gives each part the height of its content. The last one also gets the rest, so it can grow without a layout."""

    name = "stack"

    def arrange(self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True) -> ArrangeResult:
        parts = [child for child in children if isinstance(child, Part)]
        heights = _heights(parts, size)
        placed = [part for part in parts if heights.get(part)]
        placements = []
        top = 0
        for part in placed:
            height = heights[part]
            if part is placed[-1] and part.stretches:
                height = size.height - top
            region = Region(0, top, size.width, height)
            placements.append(WidgetPlacement(region, NULL_OFFSET, NULL_SPACING, part))
            top += height
        return placements
