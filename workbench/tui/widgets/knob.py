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
        move = Decimal(str(self.step)) * Decimal(str(abs(steps)))
        move = max(Decimal(1), move.to_integral_value()) if self.whole else move
        grid = min(move, Decimal(str(self.step)))
        target = Decimal(str(self.value)) + (move if steps > 0 else -move)
        found = _snap(target, grid, ROUND_FLOOR if steps > 0 else ROUND_CEILING)
        return clamp(found, min(self.low, self.value), max(self.high, self.value))

    def along(self, share: float) -> float:
        value = Decimal(self.low + share * (self.high - self.low))
        return clamp(_snap(value, Decimal(str(self.step)), ROUND_HALF_UP), self.low, self.high)

    def parsed(self, typed: str) -> float | None:
        value = number(typed)
        if value is None or (self.whole and not value.is_integer()):
            return None
        return value + 0.0 if self.limits[0] <= value <= self.limits[1] else None

    @property
    def needs(self) -> str:
        low, high = self.limits
        within = "" if low == -inf else f", {low:g} or more" if high == inf else f", {low:g} to {high:g}"
        return f"needs a {'whole ' if self.whole else ''}number{within}"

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
        return ("✓", "good") if any(start <= self.value <= end for start, end in self.passing) else ("✗", "bad")

    def track(self, width: int) -> list[TonedText]:
        """━ where the gate passes, ─ where only this line holds, ╌ where it does not, and ┃ at the saved value."""

        def cell(value: float) -> int:
            return round((clamp(value, self.low, self.high) - self.low) / (self.high - self.low or 1) * (width - 1))

        cells: list[TonedText] = [("·" if self.passing is None else "╌", "muted")] * width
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
