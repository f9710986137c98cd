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

    def broken_on_dev(self, tried: Try) -> int:
        """The dev cases that an earlier candidate had wrong, although the baseline and the present one pass them."""
        return self.dev & self.before & self.now & tried.known & ~tried.right


def picked_fixes(choice: Choice) -> list[int]:
    """The bit of each holdout fix that does not count."""
    if len(choice.tries) < FEWEST_TRIED:
        return []
    unprompted = _fixes_without_dev(choice)
    others = _bits(choice.fixed & choice.holdout & ~sum(1 << bit for bit in unprompted))
    return unprompted + others[: _fixes_kept_more_readily(choice)]


def _fixes_without_dev(choice: Choice) -> list[int]:
    """The holdout fixes that first came with a candidate which brought dev no lasting fix of its own."""
    found: list[int] = []
    seen = 0
    known = choice.tries[0].known
    previous = 0
    for tried in choice.tries:
        # A fix that an abandoned candidate had too is still a gain for someone who has started again.
        gained = tried.right & choice.fixed & ~previous
        previous = tried.right
        if choice.broken_on_dev(tried):
            continue  # Dev gave a reason to drop this candidate.
        new = tried.right & choice.fixed & ~seen
        if not (gained | new) & choice.dev:
            # A case that was added since the last try is new without any change.
            found += _bits(new & choice.holdout & known)[:_MOST_PER_TRY]
        seen |= new
        known = tried.known
    return found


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
