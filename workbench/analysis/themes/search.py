"""Searches the conditions for those under which an outcome is more common than chance allows.

The best theme is taken, its rows are set aside, and the rest are searched again. So a theme that an earlier one
explains is never found.
"""

from collections.abc import Callable, Sequence
from math import exp, lgamma, log

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from workbench.analysis.themes.conditions import FEWEST_CASES, Condition, Counts, Family, Mask

MOST_THEMES = 5
_FALSE_ALARMS = 0.02
"""The chance that rows which were hit at random get a theme of one condition is at most this. So it is for two."""
_MOST_KEPT = 0.8
_TRIED_IN_PAIRS = 4
"""A second condition is sought for this many of the best single ones."""


class Found(Struct, frozen=True):
    conditions: tuple[Condition, ...]
    mask: Mask
    fit: float
    """The log likelihood that is gained by giving its rows a rate of their own."""


def search(families: Sequence[Family], hit: Mask, check: Callable[[], object]) -> list[tuple[Condition, ...]]:
    """`hit` marks the rows that had the outcome. `check` is called between steps, and may raise to stop."""
    left = np.ones(len(hit), dtype=bool)
    tried = sum(len(family.counts(left)) for family in families)
    themes: list[tuple[Condition, ...]] = []
    for _ in range(2 * MOST_THEMES):
        check()
        found = _best_theme(families, hit, left, tried)
        if found is None:
            break
        left &= ~found.mask
        same_scale = [at for at, earlier in enumerate(themes) if _same_scale(earlier, found.conditions)]
        if same_scale:
            # Where the rate rises gradually, as with a truncated input, the lower cut tells the whole story.
            themes[same_scale[0]] = found.conditions
        elif len(themes) < MOST_THEMES:
            themes.append(found.conditions)
        else:
            break
    return themes


def _same_scale(earlier: tuple[Condition, ...], later: tuple[Condition, ...]) -> bool:
    if len(earlier) != 1 or len(later) != 1:
        return False
    scale = earlier[0].scale
    return scale != "" and scale == later[0].scale


def _best_theme(families: Sequence[Family], hit: Mask, left: Mask, tried: int) -> Found | None:
    singles = _best_conditions(families, hit, left, left, _TRIED_IN_PAIRS)
    sound = [single for single in singles if _is_beyond_chance(single.mask, hit, left, tried)]
    for first in singles:
        for second in _best_conditions(families, hit, left, left & first.mask, 1):
            both = first.mask & second.mask
            each_is_needed = all(_narrows(both, left & one.mask, hit, tried) for one in (first, second))
            if each_is_needed and _is_beyond_chance(both, hit, left, tried**2):
                # A second condition must fit better by more than a search among so many gives for nothing.
                fit = second.fit - log(tried)
                sound.append(Found(first.conditions + second.conditions, both, fit))
    return max(sound, key=lambda found: found.fit, default=None)


def _narrows(both: Mask, one: Mask, hit: Mask, tried: int) -> bool:
    """Whether two conditions are worth saying in place of one. Leaving out a handful of odd cases is not."""
    keeps_nearly_all = _size(both & one) > _MOST_KEPT * _size(one)
    return not keeps_nearly_all and _is_beyond_chance(both, hit, one, tried)


def _size(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


def _best_conditions(families: Sequence[Family], hit: Mask, left: Mask, within: Mask, most: int) -> list[Found]:
    """The conditions that, applied to the rows `within`, best tell the hits among the rows `left` from the rest."""
    all_rows = _size(left)
    all_hits = _size(left & hit)
    ranked = []
    for family in families:
        fits = _fits(family.counts(within), family.counts(within & hit), all_rows, all_hits) + family.bonus
        for number in np.argsort(-fits, kind="stable")[:2]:
            if np.isfinite(fits[number]):
                ranked.append((float(fits[number]), family, int(number)))
    ranked.sort(key=lambda each: -each[0])
    best = []
    for fit, family, index in ranked[:most]:
        best.append(Found((family.condition(index),), family.mask(index), fit))
    return best


def _fits(rows: Counts, hits: Counts, all_rows: int, all_hits: int) -> NDArray[np.float64]:
    """Minus infinity for a condition with too few hits, or whose rows are hit no more often than the others."""
    together = _likelihood(np.array([all_rows]), np.array([all_hits]))
    gain = _likelihood(rows, hits) + _likelihood(all_rows - rows, all_hits - hits) - together
    is_raised = hits * all_rows > rows * all_hits
    return np.where(is_raised & (hits >= FEWEST_CASES), gain, -np.inf)


def _likelihood(rows: Counts, hits: Counts) -> NDArray[np.float64]:
    def times_log(counts: Counts) -> NDArray[np.float64]:
        return np.asarray(counts * np.log(np.maximum(counts, 1)), dtype=np.float64)

    return times_log(hits) + times_log(rows - hits) - times_log(rows)


def _is_beyond_chance(mask: Mask, hit: Mask, among: Mask, tried: int) -> bool:
    """Fisher's exact test, with Bonferroni's allowance for the number of themes that were tried."""
    inside = among & mask
    chance = chance_of_so_many(_size(inside), _size(inside & hit), _size(among), _size(among & hit))
    return chance * tried <= _FALSE_ALARMS


def chance_of_so_many(rows: int, hits: int, all_rows: int, all_hits: int) -> float:
    """The chance that so many rows, drawn at random, hold at least so many hits."""
    if hits * all_rows <= rows * all_hits:
        return 1.0
    all_misses = all_rows - all_hits
    term = exp(_log_ways(all_hits, hits) + _log_ways(all_misses, rows - hits) - _log_ways(all_rows, rows))
    total = term
    for drawn in range(hits, min(rows, all_hits)):
        # This turns the chance of `drawn` hits into the chance of one more.
        numerator = (all_hits - drawn) * (rows - drawn)
        denominator = (drawn + 1) * (all_misses - rows + drawn + 1)
        term *= numerator / denominator
        total += term
        if term <= total * 1e-9:
            break
    return total


def _log_ways(items: int, chosen: int) -> float:
    return lgamma(items + 1) - lgamma(chosen + 1) - lgamma(items - chosen + 1)
