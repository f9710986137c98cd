"""Ranges of thresholds, and their wording."""

from decimal import ROUND_FLOOR, Decimal
from math import floor, inf, log10

from msgspec import Struct

from workbench.base.words import count


class Range(Struct, frozen=True):
    """The thresholds over `above`, up to and including `up_to`. Either may be infinite."""

    above: float
    up_to: float

    def __contains__(self, threshold: float) -> bool:
        return self.above < threshold <= self.up_to

    def rounded(self) -> tuple[float, float]:
        """The range's ends, rounded inwards to few decimals."""
        for places in range(2, 16):
            low = _floor(self.above, places, ticks=1)
            high = _floor(self.up_to, places)
            if high - low >= 5 * 10**-places:
                return low, high
        return self.up_to, self.up_to

    def middle(self, low: float, high: float) -> float:
        """A round threshold near the range's middle. `low` and `high` replace infinite ends."""
        start = max(self.above, min(low, self.up_to))
        if high <= self.above:
            high = self.above + 0.02
        end = min(self.up_to, high)
        centre = (start + end) / 2
        for places in range(2, 16):
            rounded = round(centre, places)
            if rounded in self and abs(rounded - centre) <= (end - start) / 4:
                return rounded
        return end

    def __str__(self) -> str:
        low, high = self.rounded()
        if low == -inf and high == inf:
            return "at any threshold"
        if low == -inf:
            return f"up to {high}"
        if high == inf:
            return f"from {low} up"
        if low < high:
            return f"from {low} to {high}"
        return f"at {low}"


def _floor(value: float, places: int, ticks: int = 0) -> float:
    """A value rounded down to some decimals, and then raised by `ticks` in the last of them."""
    if abs(value) > 1e12:
        return value
    tick = Decimal(10) ** -places
    return float(Decimal(repr(value)).quantize(tick, ROUND_FLOOR) + ticks * tick)


def round_step(width: float, steps: int) -> float:
    """1, 2 or 5 times a power of ten, which crosses a width in about this many steps."""
    rough = width / steps or 1
    power = floor(log10(rough))
    round_steps = [float(f"{digit}e{power}") for digit in (1, 2, 5, 10)]
    return min(round_steps, key=lambda step: abs(log10(step / rough)))


class PassingRanges(Struct, frozen=True):
    ranges: list[Range]
    conflict: dict[str, list[Range]]
    """If no range passes: the fewest lines that together rule out every threshold, each with its own ranges."""
    doubts: list[str]
    """Reasons for not passing that hold at every threshold."""

    def __str__(self) -> str:
        if self.ranges:
            return f"passes {_listed(self.ranges)}"
        if self.doubts:
            return f"no threshold passes: {self.doubts[0]}"
        parts = []
        for title, ranges in self.conflict.items():
            if ranges:
                parts.append(f"{title} holds {_listed(ranges)}")
            else:
                parts.append(f"{title} fails whatever the threshold")
        return f"no threshold passes: {'; '.join(parts)}"


def _listed(ranges: list[Range]) -> str:
    widest = sorted(ranges, key=lambda found: found.above - found.up_to)[:3]
    named = [str(found) for found in ranges if found in widest]
    others = len(ranges) - len(named)
    if not others:
        return ", ".join(named)
    return f"{', '.join(named)} and {count(others, 'more narrower range')}"
