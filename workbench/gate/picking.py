"""Finds the fixes that were picked by the holdout's score, among the candidates that were tried.

Rules that dev bears out equally well can still be chosen by what they gain on the holdout. The finished candidate
does not show that, but the candidates before it do: whoever watches dev keeps what gains on dev.

A set of cases is an integer here, with one bit for each case and field, which makes thousands of sets quick to compare.
"""

from collections.abc import Sequence

from msgspec import Struct

FEWEST_TRIED = 5
"""Picking among fewer candidates than this gains too little to matter."""
_MOST_PER_TRY = 3
"""A pick gains a case or two. A step that gains many is a real change, which the other tests judge."""
_LASTING_LOSS = 5
"""A case is won back if so many candidates in a row had lost it. A half-typed rule loses cases for a save or two."""
_PICKS_PER_SURPLUS = 2
"""Whoever watches dev keeps the holdout's fixes at a lower rate than dev's, so a surplus understates the picking."""
_FEWEST_STRAYS = 5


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
    """The bit of each holdout fix that does not count."""
    if len(choice.tries) < FEWEST_TRIED:
        return []
    gains = _gains_without_dev(choice)
    picked = _bits(gains & choice.fixed)
    # A case that the baseline passes is no fix, so some other fix is taken back in its place.
    won_back = (gains & choice.before).bit_count()
    others = _bits(choice.fixed & choice.holdout & ~gains)
    return picked + others[: won_back + _fixes_kept_more_readily(choice)]


def _gains_without_dev(choice: Choice) -> int:
    """The holdout cases that a candidate was the first to fix, or won back, although it gained nothing on dev.

    Only the cases that the present candidate has right count as gains, on either split.
    """
    found = 0
    seen = 0
    baseline_at = choice.place_of_baseline
    for number, tried in enumerate(choice.tries):
        recent = choice.tries[max(0, number - _LASTING_LOSS) : number] or [Try(choice.before, tried.known)]
        previous = recent[-1]
        if choice.broken_on_dev(tried) & previous.right:
            continue  # This step broke a dev case, which is a reason to drop it.
        right = tried.right & choice.now
        first_fixed = right & choice.fixed & ~seen
        seen |= first_fixed
        # What was won back on the way to the baseline belongs to an earlier change.
        won_back = right & choice.before & _wrong_in_all(recent) if number > baseline_at else 0
        # A fix that an abandoned candidate had too is still a gain for someone who has started again.
        fixed_again = right & choice.fixed & ~previous.right
        if (first_fixed | won_back | fixed_again) & choice.dev:
            continue
        # A case that was added since the last try is new without any change.
        gains = (first_fixed | won_back) & choice.holdout & previous.known & ~found
        for bit in _bits(gains)[:_MOST_PER_TRY]:
            found |= 1 << bit
    return found


def _wrong_in_all(tries: Sequence[Try]) -> int:
    wrong = tries[-1].known
    for tried in tries:
        wrong &= ~tried.right
    return wrong


def _fixes_kept_more_readily(choice: Choice) -> int:
    """How many fixes to take back, if a greater share of the holdout's fixes was kept than of dev's."""
    kept_on_holdout = (choice.fixed & choice.holdout).bit_count()
    most_strays = max(_FEWEST_STRAYS, kept_on_holdout / 2)
    seen = 0
    for tried in choice.tries:
        fixed = tried.right & ~choice.before
        # A half-typed rule fixes and breaks cases wholesale, and was never an option.
        strays = choice.broken_on_dev(tried) | (fixed & choice.holdout & ~choice.now)
        if strays.bit_count() <= most_strays and tried.right != choice.now:
            seen |= fixed

    seen_on_dev = seen & choice.dev
    if not seen_on_dev:
        return 0
    dev_rate = (seen_on_dev & choice.now).bit_count() / seen_on_dev.bit_count()
    seen_on_holdout = seen & choice.holdout
    surplus = (seen_on_holdout & choice.now).bit_count() - dev_rate * seen_on_holdout.bit_count()
    return max(0, int(_PICKS_PER_SURPLUS * surplus))


def _bits(cases: int) -> list[int]:
    if not cases:
        return []
    return [bit for bit, digit in enumerate(reversed(f"{cases:b}")) if digit == "1"]
