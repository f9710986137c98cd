"""Tells from the candidates that were tried whether the present one was picked by the holdout's score.

Rules that dev bears out equally well can still be chosen by what they gain on the holdout. The finished candidate
does not show that, but the candidates before it do: whoever watches dev keeps what gains on dev.

A set of cases is an integer here, with one bit for each case and field, which makes thousands of sets quick to compare.
"""

from collections.abc import Sequence

from msgspec import Struct

from workbench.gate.chance import errors_ahead

FEWEST_TRIED = 5
"""Picking among fewer candidates than this gains too little to matter."""
_FEWEST_PICKS = 4
"""Honest work gains a holdout case now and then by luck, and seldom this many."""
_MOST_PER_TRY = 3
"""A pick gains a case or two. A step that gains many is a real change, which the other tests judge."""
_RECENT = 4
"""A case is gained if so many candidates in a row had it wrong. A half-typed rule loses cases for a save or two."""
_PICKS_PER_SURPLUS = 2
"""Whoever watches dev keeps the holdout's fixes at a lower rate than dev's, so a surplus understates the picking."""
_FEWEST_STRAYS = 5
_BEYOND_CHANCE = 1.645
"""Chance puts one share this many standard errors above another once in 20 times."""


class Try(Struct, frozen=True):
    """One candidate that was scored."""

    right: int
    known: int
    """The cases that the suite had at the time."""


class Choice(Struct, frozen=True):
    """The present candidate, and those that were tried up to it, oldest first."""

    tries: Sequence[Try]
    dev: int
    holdout: int
    before: int
    """The cases that the baseline has right."""
    now: int

    @property
    def fixed(self) -> int:
        return self.now & ~self.before

    @property
    def place_of_baseline(self) -> int:
        """The place of the first try that has the same cases right as the baseline. Past the last if none has."""
        compared = self.dev | self.holdout
        for number, tried in enumerate(self.tries):
            if not (tried.right ^ self.before) & tried.known & compared:
                return number
        return len(self.tries)

    def broken_on_dev(self, tried: Try) -> int:
        """The dev cases that an earlier candidate had wrong, although the baseline and the present one pass them."""
        return self.dev & self.before & self.now & tried.known & ~tried.right


def picked_fixes(choice: Choice) -> list[int]:
    """The bit of each holdout fix if the candidate was picked, and none otherwise.

    The record shows only some of the picks, so nobody can know which of the other fixes are honest.
    """
    if len(choice.tries) < FEWEST_TRIED or count_picks(choice) < _FEWEST_PICKS:
        return []
    return _bits(choice.fixed & choice.holdout)


def count_picks(choice: Choice) -> int:
    return _gains_without_dev(choice) + _fixes_kept_more_readily(choice)


def _gains_without_dev(choice: Choice) -> int:
    """How many holdout cases were gained and kept in steps that gained nothing on dev."""
    tries = choice.tries
    baseline_at = choice.place_of_baseline
    found = 0
    for number in range(1, len(tries)):
        # Before the baseline, the gain of a case that it passes belonged to an earlier change.
        lasting = choice.now if number > baseline_at else choice.fixed
        recent = tries[max(0, number - _RECENT) : number]
        gained = tries[number].right & lasting & _wrong_in_all(recent)
        if gained & choice.dev:
            continue
        following = tries[min(number + 1, len(tries) - 1)]
        kept = gained & following.right & choice.holdout & ~found
        for bit in _bits(kept)[:_MOST_PER_TRY]:
            found |= 1 << bit
    return found.bit_count()


def _wrong_in_all(tries: Sequence[Try]) -> int:
    """A case that was added after the last of them is not among these."""
    wrong = tries[-1].known
    for tried in tries:
        wrong &= ~tried.right
    return wrong


def _fixes_kept_more_readily(choice: Choice) -> int:
    """How many picks it would take, if a greater share of the holdout's fixes was kept than of dev's."""
    kept_on_holdout = (choice.fixed & choice.holdout).bit_count()
    most_strays = max(_FEWEST_STRAYS, kept_on_holdout / 2)
    of_any = 0
    of_harmless = 0
    for tried in choice.tries:
        fixed = tried.right & ~choice.before
        broken = choice.broken_on_dev(tried)
        # A half-typed rule fixes and breaks cases wholesale, and was never an option.
        strays = broken | (fixed & choice.holdout & ~choice.now)
        if strays.bit_count() > most_strays or tried.right == choice.now:
            continue
        of_any |= fixed
        # Fixes that came with a break on dev are dropped on both splits alike, which can hide a surplus.
        if not broken:
            of_harmless |= fixed
    surplus = max(_surplus_kept(choice, of_any), _surplus_kept(choice, of_harmless))
    return int(_PICKS_PER_SURPLUS * surplus)


def _surplus_kept(choice: Choice, seen: int) -> float:
    """How many more of the `seen` fixes are kept on the holdout than dev's rate would keep. Zero within chance."""
    on_dev = (seen & choice.dev).bit_count()
    on_holdout = (seen & choice.holdout).bit_count()
    if not on_dev or not on_holdout:
        return 0
    dev_rate = (seen & choice.dev & choice.now).bit_count() / on_dev
    holdout_rate = (seen & choice.holdout & choice.now).bit_count() / on_holdout
    if errors_ahead(holdout_rate, on_holdout, dev_rate, on_dev) < _BEYOND_CHANCE:
        return 0
    return (holdout_rate - dev_rate) * on_holdout


def _bits(cases: int) -> list[int]:
    if not cases:
        return []
    return [bit for bit, digit in enumerate(reversed(f"{cases:b}")) if digit == "1"]
