"""What a piece of work will cost in calls, and the error that stops it until the user agrees."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from workbench.base.words import count

Bound = Literal["exactly", "up to", "at least"]
CALIBRATION = "calibration in "


class Calls(Struct, frozen=True):
    who: str
    """Such as `baseline` or `judge of 'polite'`."""
    number: int
    bound: Bound = "exactly"
    """A judge's calls depend on answers that are yet to come, and an analysis cannot tell how many runs it needs."""
    paid: bool = True
    """False for a system that is free, but slow."""


class Cost(Struct, frozen=True):
    parts: tuple[Calls, ...] = ()
    """One for each system or judge that must be asked."""

    @classmethod
    def of(cls, parts: Iterable[Calls]) -> Cost:
        """Adds up the calls to each system. Where any call is paid, the free ones are left out."""
        by_system: dict[str, list[Calls]] = {}
        for part in parts:
            if part.number:
                by_system.setdefault(part.who, []).append(part)
        totals = []
        for who, own in by_system.items():
            number = sum(part.number for part in own)
            totals.append(Calls(who, number, _loosest(own), own[0].paid))
        paid = [part for part in totals if part.paid]
        return cls(tuple(paid or totals))

    @classmethod
    def of_candidates(cls, costs: Iterable[Cost]) -> Cost:
        """The cost of running one suite on several candidates. They share the baseline and the judges' calibrations."""
        parts = [part for cost in costs for part in cost.parts]
        shared = {part.who: part for part in parts if part.who.startswith(("baseline", CALIBRATION))}
        own = [part for part in parts if part.who not in shared]
        return cls.of([*own, *shared.values()])

    @property
    def calls(self) -> int:
        return sum(part.number for part in self.parts)

    @property
    def paid(self) -> bool:
        return any(part.paid for part in self.parts)

    @property
    def bound(self) -> Bound:
        return _loosest(self.parts)

    @property
    def words(self) -> str:
        """Such as `120 paid calls (candidate 60, baseline 60)`."""
        noun = "paid call" if self.paid else "call"
        total = _prefix(self.bound) + count(self.calls, noun)
        if len(self.parts) == 1:
            return f"{total} to the {self.parts[0].who}"
        each = ", ".join(f"{part.who} {_prefix(part.bound)}{part.number:,}" for part in self.parts)
        return f"{total} ({each})"

    @property
    def statement(self) -> str:
        return f"This costs money: it makes {self.words}."


def _loosest(parts: Iterable[Calls]) -> Bound:
    bounds = {part.bound for part in parts}
    if "at least" in bounds:
        return "at least"
    return "up to" if "up to" in bounds else "exactly"


def _prefix(bound: Bound) -> str:
    return "" if bound == "exactly" else f"{bound} "


class NeedsApproval(Exception):
    """A paid or slow system must be asked, and the job may not spend."""

    def __init__(self, cost: Cost, changed: str = "") -> None:
        self.cost = cost
        self.role = cost.parts[0].who
        self.calls = cost.calls
        self.paid = cost.paid
        self.changed = changed
        """A file that has changed since the system answered, and that it may have read without our noticing."""

    @property
    def cause(self) -> str:
        """Such as `baseline costs money`."""
        if self.paid:
            return f"{self.role} costs money"
        return f"{self.role} is slow"
