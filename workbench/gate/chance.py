"""What chance alone could give: the tests and intervals for cases that two systems both answered.

The cases of one group are not independent, so each formula counts groups. A case with no group is a group of one.
"""

from math import exp, lgamma, log, sqrt

import polars as pl
from msgspec import Struct
from polars import col

from workbench.base.words import count
from workbench.gate.bounds import Z95


class Flips(Struct, frozen=True):
    """How a set of cases fared under an older and a newer system."""

    cases: int
    passed: int
    """How many the newer system passes."""
    fixed: int
    broken: int
    groups: float
    """How many groups of equal size would be as informative as these groups."""
    moved: float
    """The sum of the sizes of the groups' net changes. A group's net change is its fixed less its broken cases."""
    squares: float
    """The sum of the squares of the groups' net changes."""
    spread: float
    """The same, after taking from each group its share of the whole change."""

    @property
    def net(self) -> int:
        return self.fixed - self.broken

    @property
    def share(self) -> float:
        return self.passed / self.cases

    @property
    def share_before(self) -> float:
        return (self.passed - self.net) / self.cases

    @property
    def change(self) -> float:
        return self.net / self.cases

    @property
    def ungrouped(self) -> "Flips":
        return _without_groups(self.cases, self.passed, self.fixed, self.broken)

    def in_steps(self, step: float) -> tuple[int, int]:
        """The gains and the losses, where `step` cases that flip together count as one."""
        gains = (self.moved + self.net) / 2
        losses = (self.moved - self.net) / 2
        return round(gains / step), round(losses / step)

    @property
    def p(self) -> float:
        """The chance of so uneven a split of gains and losses, if neither system were better."""
        return paired_p(*self.in_steps(step_of(self)))

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval for `change`."""
        low, high = interval_around(self.change, self.spread / self.cases**2, self.groups, 1 / self.groups)
        return max(low, -1.0), min(high, 1.0)


def flips_between(before: pl.Series, now: pl.Series, groups: pl.Series | None = None) -> Flips | None:
    """`before` and `now` say whether each case passes. None if there is no case."""
    cases = len(now)
    if not cases:
        return None
    passed = int(now.sum())
    fixed = int((now & ~before).sum())
    broken = int((before & ~now).sum())
    if groups is None:
        return _without_groups(cases, passed, fixed, broken)
    change = (fixed - broken) / cases
    rows = pl.DataFrame({"group": groups, "net": now.cast(pl.Float64) - before.cast(pl.Float64)})
    each_group = rows.group_by("group").agg(col("net").sum(), size=pl.len().cast(pl.Float64))
    sums = each_group.select(
        groups=cases**2 / (col("size") ** 2).sum(),
        moved=col("net").abs().sum(),
        squares=(col("net") ** 2).sum(),
        spread=((col("net") - col("size") * change) ** 2).sum(),
    )
    return Flips(cases, passed, fixed, broken, *sums.row(0))


def _without_groups(cases: int, passed: int, fixed: int, broken: int) -> Flips:
    flipped = fixed + broken
    spread = flipped - (fixed - broken) ** 2 / cases
    return Flips(cases, passed, fixed, broken, groups=cases, moved=flipped, squares=flipped, spread=spread)


def step_of(*sets: Flips) -> float:
    """How many cases typically flip together. It is 1 without groups."""
    moved = sum(flips.moved for flips in sets)
    if not moved:
        return 1.0
    return sum(flips.squares for flips in sets) / moved


def paired_p(fixed: int, broken: int) -> float:
    """The exact two-sided McNemar test: the chance of so uneven a split if each flip were a coin toss."""
    n = fixed + broken
    fewer = min(fixed, broken)
    # The terms of the binomial tail, from the largest down, until they no longer count.
    term = total = exp(log_choose(n, fewer) - n * log(2))
    for k in range(fewer, 0, -1):
        term *= k / (n - k + 1)
        total += term
        if term <= total * 1e-17:
            break
    return min(1.0, 2 * total)


def errors_ahead(share: float, size: float, other_share: float, other_size: float) -> float:
    """By how many standard errors one share is above another."""
    pooled = (share * size + other_share * other_size) / (size + other_size)
    error = sqrt(pooled * (1 - pooled) * (1 / size + 1 / other_size))
    return (share - other_share) / error if error else 0.0


def log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def interval_around(change: float, variance: float, groups: float, one_flip: float) -> tuple[float, float]:
    """A 95% interval for a change. `one_flip` is how far the figure moves when one group goes from right to wrong.

    Few flips say little about how many there could have been, so one more is assumed in each direction.
    """
    half = _t95(groups - 1) * sqrt(variance + 2 * one_flip**2)
    return change - half, change + half


def _t95(freedom: float) -> float:
    """Student's t for a two-sided 95% interval, to within 1%."""
    freedom = max(freedom, 1)
    return Z95 + 2.37 / freedom + 2.82 / freedom**2 + 2.56 / freedom**3 + 3 / freedom**5


def flips_words(flips: Flips, suspect: bool = False) -> str:
    """Only a gain gets a p-value, since chance is no excuse for a broken case. A `suspect` gain gets none."""
    if not flips.fixed + flips.broken:
        return "No case was fixed or broken."
    low, high = flips.interval
    counts = f"{count(flips.fixed, 'case')} fixed against {flips.broken:,} broken"
    groups = ""
    if flips.groups < flips.cases:
        groups = f", as the cases count as {count(round(flips.groups), 'group')}"
    change = f"{flips.change * 100:+.1f} points (95% interval {low * 100:+.1f} to {high * 100:+.1f}{groups})"
    if flips.net <= 0 or suspect:
        return f"{counts}: {change}."
    p = flips.p
    chance = f"p = {p:.2g}" if p >= 0.001 else "p < 0.001"
    meaning = "too few to show a gain" if p >= 0.05 else "a gain that chance alone would rarely give"
    return f"{counts}: {change}, {meaning} ({chance})."
