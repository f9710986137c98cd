"""One slider's number: how it steps, what may be typed for it, and how its track is drawn."""

from collections.abc import Hashable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from math import inf

from msgspec import Struct
from textual.geometry import clamp

from workbench.cases.cells import number
from workbench.tui.text import TonedText


class Knob(Struct, frozen=True):
    key: Hashable
    """Knobs with the same key are one number on several tracks."""
    label: str
    value: float | None
    """None while nobody has chosen one."""
    low: float = 0.0
    high: float = 1.0
    step: float = 0.01
    limits: tuple[float, float] = (-inf, inf)
    """The least and the most that may be typed. They can lie past the ends of the track."""
    whole: bool = False
    saved: float | None = None
    passing: Sequence[tuple[float, float]] | None = None
    """The closed ranges in which the line holds. Empty where nothing passes, and None where that is not known."""
    gate_passes: bool = True
    """Whether the whole gate passes in those ranges, and not only this knob's line."""

    def nudged(self, steps: float) -> float:
        if self.value is None:
            return self.along(0.5)
        # Calculate in decimals, since a bound of 0.8 must not turn out as 0.8000000000000002.
        value = Decimal(str(self.value))
        step = Decimal(str(self.step))
        move = step * Decimal(str(abs(steps)))
        if self.whole:
            move = max(Decimal(1), move.to_integral_value())
        grid = min(move, step)
        if steps > 0:
            nudged = _snap(value + move, grid, ROUND_FLOOR)
        else:
            nudged = _snap(value - move, grid, ROUND_CEILING)
        return clamp(nudged, min(self.low, self.value), max(self.high, self.value))

    def along(self, share: float) -> float:
        value = Decimal(self.low + share * (self.high - self.low))
        return clamp(_snap(value, Decimal(str(self.step)), ROUND_HALF_UP), self.low, self.high)

    def parsed(self, typed: str) -> float | None:
        value = number(typed)
        if value is None or (self.whole and not value.is_integer()):
            return None
        least, most = self.limits
        return value + 0.0 if least <= value <= most else None

    @property
    def needs(self) -> str:
        least, most = self.limits
        needs = "needs a whole number" if self.whole else "needs a number"
        if least == -inf:
            return needs
        if most == inf:
            return f"{needs}, {least:g} or more"
        return f"{needs}, {least:g} to {most:g}"

    @property
    def figure(self) -> str:
        if self.value is None:
            return "choose"
        places = len(f"{self.step:.12f}".rstrip("0").partition(".")[2])
        figure = f"{self.value:.{places}f}"
        return figure if float(figure) == self.value and len(figure) <= 8 else f"{self.value:.5g}"

    @property
    def sign(self) -> TonedText:
        if self.passing is None or self.value is None:
            return " ", "plain"
        if any(start <= self.value <= end for start, end in self.passing):
            return "✓", "good"
        return "✗", "bad"

    def track(self, width: int) -> list[TonedText]:
        """━ where the gate passes, ─ where only this line holds, ╌ where it does not, and ┃ at the saved value."""

        def cell(value: float) -> int:
            span = self.high - self.low or 1
            share = (clamp(value, self.low, self.high) - self.low) / span
            return round(share * (width - 1))

        background = "·" if self.passing is None else "╌"
        cells: list[TonedText] = [(background, "muted")] * width
        for start, end in self.passing or ():
            if start <= self.high and end >= self.low:
                for at in range(cell(start), cell(end) + 1):
                    cells[at] = ("━", "good") if self.gate_passes else ("─", "plain")
        if self.saved is not None:
            cells[cell(self.saved)] = ("┃", "plain")
        if self.value is not None:
            cells[cell(self.value)] = ("●", "strong")
        return cells


def _snap(value: Decimal, grid: Decimal, rounding: str) -> float:
    return float((value / grid).to_integral_value(rounding) * grid) + 0.0  # Adding 0.0 turns -0.0 into 0.0.
