"""A list of sliders, one to a row: a label, a track that shows where it passes, and a value."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import ClassVar

from msgspec import structs
from textual import events
from textual.binding import Binding, BindingType

from workbench.tui.text import Tone, TonedText, fit, widest
from workbench.tui.widgets.knob import Knob
from workbench.tui.widgets.rows import Rows

_VALUE_WIDTH = 9
_REDRAW_SECONDS = 0.03
_KEYS = [
    Binding("right", "nudge(1)"),
    Binding("left", "nudge(-1)"),
    Binding("shift+right", "nudge(10)"),
    Binding("shift+left", "nudge(-10)"),
    Binding("ctrl+right", "nudge(0.1)"),
    Binding("ctrl+left", "nudge(-0.1)"),
    Binding("home", "edge(0)"),
    Binding("end", "edge(1)"),
    Binding("enter", "type"),
    Binding("down,j", "step(1, 0)"),
    Binding("up,k", "step(-1, 0)"),
    Binding("pagedown", "page(1)"),
    Binding("pageup", "page(-1)"),
]
_ACTIONS = {key: binding.action for binding in _KEYS for key in binding.key.split(",")}


def _figure_tone(knob: Knob) -> Tone:
    if knob.value is None:
        return "warn"
    return "plain" if knob.value == knob.saved else "accent"


class Sliders(Rows, inherit_bindings=False):
    ALLOW_SELECT = False
    # With priority, each key acts as it arrives. Otherwise the digits of a quickly typed value would switch panes.
    BINDINGS: ClassVar[list[BindingType]] = [replace(binding, priority=True) for binding in _KEYS]

    def __init__(self, moved: Callable[[Hashable, float], object]) -> None:
        """`moved` is called at once, so that the very next key acts on the new value. It must be quick."""
        super().__init__()
        self.disable_messages(Rows.Highlighted)
        self.knobs: Sequence[Knob] = ()
        self._moved = moved
        self._typed: str | None = None
        self._refused = self._dragging = False
        self._label_width = 0
        self._redraw_due = False

    def show_knobs(self, knobs: Sequence[Knob], empty: str = "") -> None:
        labels = [knob.label for knob in knobs]
        cursor = None
        if labels != [knob.label for knob in self.knobs]:
            cursor = 0
            if self.current and self.current.label in labels:
                cursor = labels.index(self.current.label)
            self._label_width = widest(labels, 64)
            self._typed = None
        self.knobs = knobs
        self._redraw_due = False
        rows = range(len(knobs))
        self.show_items([], rows, lambda row: partial(self._draw, row), cursor=cursor, empty=empty)

    @property
    def current(self) -> Knob | None:
        return self.knobs[self.cursor] if self.knobs else None

    def _slide(self, value: float) -> None:
        current = self.knobs[self.cursor]
        if value == current.value:
            return

        def slid(knob: Knob) -> Knob:
            return structs.replace(knob, value=value) if knob.key == current.key else knob

        self.knobs = [slid(knob) for knob in self.knobs]
        self._moved(current.key, value)
        # The figures for the new value usually come within a frame, and drawing both at once is quicker.
        self._redraw_due = True
        self.set_timer(_REDRAW_SECONDS, self._redraw_if_due)

    def _redraw_if_due(self) -> None:
        if self._redraw_due:
            self.show_knobs(self.knobs)

    def action_nudge(self, steps: float) -> None:
        if self.current:
            self._slide(self.current.nudged(steps))

    def action_edge(self, last: int) -> None:
        if self.current:
            end = self.current.high if last else self.current.low
            self._slide(end)

    def action_type(self) -> None:
        if self.current:
            self._edit("")

    def _edit(self, typed: str | None, refused: bool = False) -> None:
        self._typed = typed
        self._refused = refused
        self.refresh()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._typed is None

    def check_consume_key(self, key: str, character: str | None) -> bool:
        is_text = character is not None and character.isprintable()
        return self._typed is not None and (is_text or key in ("enter", "escape"))

    async def on_key(self, event: events.Key) -> None:
        if self._typed is None:
            # This key was sent while a value was being typed, when the bindings were off.
            if event.key not in _ACTIONS:
                return
            await self.run_action(_ACTIONS[event.key])
        elif event.key == "enter":
            self._accept(self._typed.strip())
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

    def _accept(self, typed: str) -> None:
        value = self.knobs[self.cursor].parsed(typed)
        if value is not None:
            self._edit(None)
            self._slide(value)
        elif typed:
            self._edit(typed, refused=True)
        else:
            self._edit(None)

    def on_blur(self) -> None:
        self._edit(None)

    @property
    def _track(self) -> range:
        """The columns of the terminal in which the tracks are drawn."""
        width = self.scrollable_content_region.width
        start = min(self._label_width, width * 9 // 20) + 2
        return range(start, max(start + 2, width - _VALUE_WIDTH - 3))

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # `Rows` would open the row.

    def on_mouse_down(self, event: events.MouseDown) -> None:
        at = event.get_content_offset(self)
        if event.button != 1 or at is None or at.y + self.scroll_offset.y >= len(self.knobs):
            return
        self.cursor = at.y + self.scroll_offset.y
        is_on_value = at.x > self._track.stop
        typed = "" if is_on_value else None
        self._edit(typed)
        if at.x in self._track:
            self._dragging = True
            self.capture_mouse()
            self.on_mouse_move(event)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self._dragging and self.current:
            x = event.get_content_offset_capture(self).x
            track = self._track
            self._slide(self.current.along((x - track.start) / (len(track) - 1)))

    def on_mouse_up(self) -> None:
        if self._dragging:
            self._dragging = False
            self.release_mouse()

    def _draw(self, row: int, width: int) -> list[TonedText]:
        knob = self.knobs[row]
        track = self._track
        is_current = row == self.cursor
        label_tone: Tone = "strong" if is_current else "plain"
        parts: list[TonedText] = [(fit(knob.label, track.start - 2) + " ", label_tone)]
        if is_current and self._typed is not None:
            hint: TonedText = (f"✗ {knob.needs}", "bad") if self._refused else ("Enter sets, Esc cancels", "muted")
            return [*parts, (f"= {self._typed}█  ", "strong"), hint]

        for (character, tone), run in groupby(knob.track(len(track))):
            parts.append((character * len(list(run)), tone))
        figure = fit(knob.figure, _VALUE_WIDTH, "right") + " "
        return [*parts, (figure, _figure_tone(knob)), knob.sign]
