"""A list of sliders, one to a row: a label, a track that shows where it passes, and a value."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import ClassVar

from msgspec import structs
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size, clamp
from textual.scroll_view import ScrollView
from textual.strip import Strip

from workbench.tui.text import Tone, fit, palette, widest
from workbench.tui.widgets.canvas import Ink
from workbench.tui.widgets.knob import Knob

_VALUE_WIDTH, _PATIENCE = 9, 0.03
_KEYS = [
    Binding("right,l", "nudge(1)", "A step up", show=False),
    Binding("left,h", "nudge(-1)", "A step down", show=False),
    Binding("shift+right,L", "nudge(10)", "Ten steps up", show=False),
    Binding("shift+left,H", "nudge(-10)", "Ten steps down", show=False),
    Binding("full_stop,ctrl+right", "nudge(0.1)", "A fine step up", show=False),
    Binding("comma,ctrl+left", "nudge(-0.1)", "A fine step down", show=False),
    Binding("home", "edge(0)", "Lowest", show=False),
    Binding("end", "edge(1)", "Highest", show=False),
    Binding("enter,equals_sign", "type", "Type a value", show=False),
    Binding("down,j", "step(1)", "Next slider", show=False),
    Binding("up,k", "step(-1)", "Previous slider", show=False),
    Binding("pagedown", "step(10)", show=False),
    Binding("pageup", "step(-10)", show=False),
]
_ACTIONS = {key: binding.action for binding in _KEYS for key in binding.key.split(",")}


class Sliders(ScrollView, can_focus=True):
    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar[set[str]] = {"sliders--cursor"}
    DEFAULT_CSS = """
    Sliders {
        overflow-x: hidden;
        scrollbar-size: 1 1;
        scrollbar-background: $background;
        &:focus > .sliders--cursor { background: $primary 20%; }
    }
    """
    # With priority they act as a key arrives, so the digits of a quick "=0.3" are known not to be pane numbers.
    BINDINGS: ClassVar[list[BindingType]] = [replace(binding, priority=True) for binding in _KEYS]

    def __init__(self, moved: Callable[[Hashable, float], object], *, classes: str | None = None) -> None:
        """`moved` is called at once, so that the very next key acts on the new value. It must be quick."""
        super().__init__(classes=classes)
        self.knobs: Sequence[Knob] = ()
        self.cursor = 0
        self._moved = moved
        self._empty = ""
        self._typed: str | None = None
        self._refused = self._dragging = False
        self._label_width = 0
        self._late = False
        self._tones: dict[Tone, Style] = {}

    def show(self, knobs: Sequence[Knob], empty: str = "") -> None:
        labels = [knob.label for knob in knobs]
        if labels != [knob.label for knob in self.knobs]:
            was = self.current.label if self.current else None
            self.cursor = labels.index(was) if was in labels else 0
            self._label_width, self._typed = widest(labels, 40), None
            self.virtual_size = Size(0, len(knobs))
            self.call_after_refresh(self.action_step, 0)
        self.knobs, self._empty = knobs, empty
        self._late = False
        self.refresh()

    @property
    def current(self) -> Knob | None:
        return self.knobs[self.cursor] if self.knobs else None

    def _slide(self, value: float) -> None:
        key = self.knobs[self.cursor].key
        if value != self.knobs[self.cursor].value:
            self.knobs = [structs.replace(knob, value=value) if knob.key == key else knob for knob in self.knobs]
            self._moved(key, value)
            # What follows from a move usually comes within a frame, and one frame for both is quicker than two.
            self._late = True
            self.set_timer(_PATIENCE, self._catch_up)

    def _catch_up(self) -> None:
        if self._late:
            self._late = False
            self.refresh()

    def action_nudge(self, steps: float) -> None:
        if self.current:
            self._slide(self.current.nudged(steps))

    def action_edge(self, highest: int) -> None:
        if self.current:
            self._slide(self.current.high if highest else self.current.low)

    def action_step(self, rows: int) -> None:
        self.cursor = clamp(self.cursor + rows, 0, max(0, len(self.knobs) - 1))
        top = clamp(self.scroll_offset.y, self.cursor - max(1, self.size.height) + 1, self.cursor)
        self.scroll_to(y=top, animate=False, force=True, immediate=True)
        self.refresh()

    def action_type(self) -> None:
        self._edit("" if self.current else None)

    def _edit(self, typed: str | None, refused: bool = False) -> None:
        self._typed, self._refused = typed, refused
        self.refresh()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._typed is None

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return self._typed is not None and character is not None and character.isprintable()

    async def on_key(self, event: events.Key) -> None:
        if self._typed is None:
            # It was sent while a value was still being typed.
            if event.key not in _ACTIONS:
                return
            await self.run_action(_ACTIONS[event.key])
        elif event.key == "enter":
            value = self.knobs[self.cursor].parsed(typed := self._typed.strip())
            self._edit(typed if typed and value is None else None, refused=value is None)
            if value is not None:
                self._slide(value)
        elif event.key == "escape":
            self._edit(None)
        elif event.key == "backspace":
            self._edit(self._typed[:-1])
        elif event.is_printable:
            self._edit(f"{self._typed}{event.character}"[:24])
        elif event.key not in _ACTIONS:
            return
        event.stop()
        event.prevent_default()

    def on_blur(self) -> None:
        self._edit(None)

    @property
    def _track(self) -> range:
        """The cells that the tracks take."""
        width = self.scrollable_content_region.width
        start = min(self._label_width, width * 2 // 5) + 2
        return range(start, max(start + 2, width - _VALUE_WIDTH - 3))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        at = event.get_content_offset(self)
        if event.button != 1 or at is None or at.y + self.scroll_offset.y >= len(self.knobs):
            return
        self.cursor = at.y + self.scroll_offset.y
        self._edit("" if at.x > self._track.stop else None)
        if at.x in self._track:
            self._dragging = True
            self.capture_mouse()
            self.on_mouse_move(event)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self._dragging and self.current:
            x, track = event.get_content_offset_capture(self).x, self._track
            self._slide(self.current.along((x - track.start) / (len(track) - 1)))

    def on_mouse_up(self) -> None:
        if self._dragging:
            self._dragging = False
            self.release_mouse()

    def render_lines(self, crop: Region) -> list[Strip]:
        self._tones = {}
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        if not self._tones:
            self._tones = palette(self)
        row, width = y + self.scroll_offset.y, self.size.width
        if row >= len(self.knobs):
            text = fit(self._empty if row == 0 else "", width, "center")
            return Strip([Segment(text, self._tones["muted"])], width)
        knob, here, track = self.knobs[row], row == self.cursor, self._track
        inks: list[Ink] = [
            (("▌" if self.has_focus else "▏") if here else " ", "accent"),
            (fit(knob.label, track.start - 2) + " ", "strong" if here else "plain"),
        ]
        if here and self._typed is not None:
            hint: Ink = (f"✗ {knob.needs}", "bad") if self._refused else ("Enter sets, Esc cancels", "muted")
            inks += [(f"= {self._typed}█  ", "strong"), hint]
        else:
            inks += [(text * len(list(run)), tone) for (text, tone), run in groupby(knob.track(len(track)))]
            tone: Tone = "warn" if knob.value is None else "plain" if knob.value == knob.saved else "accent"
            inks += [(fit(knob.figure, _VALUE_WIDTH, "right") + " ", tone), knob.sign]
        shade = Style(bgcolor=self.get_component_rich_style("sliders--cursor").bgcolor) if here else Style()
        segments = [Segment(text, self._tones[tone] + shade) for text, tone in inks]
        return Strip(segments).adjust_cell_length(width, self._tones["plain"] + shade)
