"""Entries about the gate itself."""

from msgspec import Struct

from workbench.ledger.entry import Base


class Edit(Struct, frozen=True):
    what: str
    """The setting, such as `line recall: min` or `score.threshold`."""
    before: str | None
    after: str | None
    eased_while_failing: bool = False


class Change(Base, frozen=True, kw_only=True):
    """Somebody changed the gate, and said why."""

    edits: tuple[Edit, ...]
    reason: str
    role: str
    candidate: str | None = None
    """The fingerprint of the candidate whose result was known at the time."""


GateEntry = Change
