"""What a group of cases has in common. Like a `Result`, a theme holds no veiled text."""

from typing import Literal

from msgspec import Struct

Outcome = Literal["broken", "fixed", "failing", "changed"]


class Theme(Struct, frozen=True, kw_only=True):
    """One or two conditions under which an outcome, such as breaking, is more common than chance allows."""

    outcome: Outcome
    title: str
    """Such as `longer than 50 characters`."""
    sentence: str
    """Such as `Every broken case is longer than 50 characters`."""
    where: str
    """A filter that finds the theme's cases."""
    cases: int
    """How many of its cases could have had the outcome. A case can break only if the baseline passed it."""
    ids: list[str]
    """The cases among those that had the outcome. Traffic has no ids."""
    inside: int
    """How many had the outcome."""
    others: int
    outside: int
    """How many cases outside the theme could have had the outcome, and how many of those had it."""
    opposite: int = 0
    """How many of its cases went the other way, such as those that were fixed."""
    leaves_out_holdout: bool = False
    """Veiled cases had the outcome too, and are not counted since the theme is about their text."""

    @property
    def share_inside(self) -> float:
        return self.inside / self.cases

    @property
    def share_outside(self) -> float:
        return self.outside / self.others if self.others else 0.0
