"""A number on one row: its label, a track that shows where it passes, and its value."""

import re
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import clamp
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from workbench.tui.widgets.tones import TONE_CLASSES, TONE_CSS, Tone, fit, palette

_VALUE_WIDTH = 8
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)%?")


class Slider(Widget, can_focus=True):
    """The track reads ━ where it passes, ╌ where it does not, and ┃ at the saved value."""

    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar[set[str]] = TONE_CLASSES
    DEFAULT_CSS = f"""
    Slider {{
        height: 1;
        {TONE_CSS}
        &:focus {{ background: $primary 20%; }}
    }}
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,l", "nudge(1)", "A step up", show=False),
        Binding("left,h", "nudge(-1)", "A step down", show=False),
        Binding("shift+right,L", "nudge(10)", "Ten steps up", show=False),
        Binding("shift+left,H", "nudge(-10)", "Ten steps down", show=False),
        Binding("full_stop,ctrl+right", "nudge(0.1)", "A fine step up", show=False),
        Binding("comma,ctrl+left", "nudge(-0.1)", "A fine step down", show=False),
        Binding("home", "edge(0)", "Lowest", show=False),
        Binding("end", "edge(1)", "Highest", show=False),
        Binding("enter,equals_sign", "type", "Type a value", show=False),
    ]

    class Changed(Message):
        """The user moved the slider. Moves within one frame give one message, with the latest value."""

        def __init__(self, slider: "Slider") -> None:
            super().__init__()
            self.slider, self.value = slider, slider.value

        @property
        def control(self) -> "Slider":
            return self.slider

    def __init__(
        self,
        label: str,
        value: float,
        *,
        low: float = 0.0,
        high: float = 1.0,
        step: float = 0.01,
        whole: bool = False,
        saved: float | None = None,
        passing: Sequence[tuple[float, float]] | None = None,
        label_width: int = 18,
        id: str | None = None,
    ) -> None:
        """`whole` is for counts. `passing` holds closed ranges: empty where nothing passes, None where unknown."""
        super().__init__(id=id)
        self.label, self.label_width = label, label_width
        self.value, self.saved, self.passing = value, saved, passing
        self.low, self.high, self.whole = low, high, whole
        self.step = max(1, round(step)) if whole else step
        self._typed: str | None = None
        self._refusal = ""
        self._unannounced = False
        self._dragging = False

    def set_value(self, value: float) -> None:
        """Move the knob without a Changed message."""
        self.value = value
        self.refresh()

    def mark(self, passing: Sequence[tuple[float, float]] | None, saved: float | None) -> None:
        self.passing, self.saved = passing, saved
        self.refresh()

    def _slide(self, value: float) -> None:
        value = clamp(value, self.low, self.high) + 0.0  # never -0.0
        if value != self.value:
            self.set_value(value)
            if not self._unannounced:
                self._unannounced = self.call_after_refresh(self._announce)

    def _announce(self) -> None:
        self._unannounced = False
        self.post_message(self.Changed(self))

    def action_nudge(self, steps: float) -> None:
        # In decimals, since a bound of 0.8 must not turn out as 0.8000000000000002.
        move = Decimal(str(self.step)) * Decimal(str(abs(steps)))
        move = max(Decimal(1), move.to_integral_value()) if self.whole else move
        grid = min(move, Decimal(str(self.step)))
        target = Decimal(str(self.value)) + (move if steps > 0 else -move)
        self._slide(_snap(target, grid, ROUND_FLOOR if steps > 0 else ROUND_CEILING))

    def action_edge(self, highest: int) -> None:
        self._slide(self.high if highest else self.low)

    def action_type(self) -> None:
        self._edit("")

    def _edit(self, typed: str | None, refusal: str = "") -> None:
        self._typed, self._refusal = typed, refusal
        self.refresh()

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return self._typed is not None and character is not None and character.isprintable()

    def on_key(self, event: events.Key) -> None:
        if self._typed is None:
            return
        if event.key == "enter":
            self._accept(self._typed.strip())
        elif event.key == "escape":
            self._edit(None)
        elif event.key == "backspace":
            self._edit(self._typed[:-1])
        elif event.is_printable:
            self._edit(f"{self._typed}{event.character}"[:24])
        elif event.key not in ("left", "right", "home", "end"):
            return
        event.stop()
        event.prevent_default()

    def _accept(self, typed: str) -> None:
        if re.fullmatch(r"[-+]?\d+" if self.whole else _NUMBER, typed):
            value = float(Decimal(typed.rstrip("%").replace(",", ".")) / (100 if typed.endswith("%") else 1))
            if self.low <= value <= self.high:
                self._slide(value)
                typed = ""
        if typed:
            self._edit(typed, f"✗ needs {'a whole number, ' * self.whole}{self.low:g} to {self.high:g}")
        else:
            self._edit(None)

    def on_blur(self) -> None:
        self._edit(None)

    @property
    def _track(self) -> range:
        """The cells that the track takes."""
        start = min(self.label_width, self.size.width // 3) + 2
        return range(start, max(start + 2, self.size.width - _VALUE_WIDTH - 3))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button == 1 and event.get_content_offset_capture(self).x in self._track:
            self._edit(None)
            self._dragging = True
            self.capture_mouse()
            self._drag(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._dragging:
            self._drag(event)

    def on_mouse_up(self) -> None:
        if self._dragging:
            self._dragging = False
            self.release_mouse()

    def _drag(self, event: events.MouseEvent) -> None:
        along = (event.get_content_offset_capture(self).x - self._track.start) / (len(self._track) - 1)
        value = Decimal(self.low + along * (self.high - self.low))
        self._slide(_snap(value, Decimal(str(self.step)), ROUND_HALF_UP))

    def _cell(self, value: float) -> int:
        along = (clamp(value, self.low, self.high) - self.low) / (self.high - self.low or 1)
        return round(along * (len(self._track) - 1))

    def render_line(self, y: int) -> Strip:
        tones = palette(self)
        segments = [
            Segment("▌" if self.has_focus else " ", tones["accent"]),
            Segment(fit(self.label, self._track.start - 2) + " ", tones["strong" if self.has_focus else "plain"]),
        ]
        if self._typed is None:
            segments += [Segment(text, tones[tone]) for text, tone in self._draw_track()]
        else:
            segments += [
                Segment(f"= {self._typed}", tones["strong"]),
                Segment(" ", tones["plain"] + Style(reverse=True)),
                Segment(f"  {self._refusal or 'Enter sets, Esc cancels'}", tones["bad" if self._refusal else "muted"]),
            ]
        return Strip(segments).adjust_cell_length(self.size.width, self.rich_style)

    def _draw_track(self) -> list[tuple[str, Tone]]:
        cells: list[tuple[str, Tone]] = [("─" if self.passing is None else "╌", "muted")] * len(self._track)
        sign: tuple[str, Tone] = ("", "plain") if self.passing is None else (" ✗", "bad")
        for start, end in self.passing or ():
            if start <= self.value <= end:
                sign = (" ✓", "good")
            if start <= self.high and end >= self.low:
                for cell in range(self._cell(start), self._cell(end) + 1):
                    cells[cell] = ("━", "good")
        if self.saved is not None:
            cells[self._cell(self.saved)] = ("┃", "plain")
        cells[self._cell(self.value)] = ("●", "strong")
        places = len(f"{self.step:.10f}".rstrip("0").partition(".")[2])
        figure = f"{self.value:.{places}f}"
        if float(figure) != self.value:
            figure = f"{self.value:.5g}"
        return [*cells, (fit(figure, _VALUE_WIDTH, "right"), "strong"), sign]


def _snap(value: Decimal, grid: Decimal, rounding: str) -> float:
    return float((value / grid).to_integral_value(rounding) * grid)
