"""A patch that the search for a fix has found. It holds no veiled text, and no figure of the holdout."""

from typing import Literal

from msgspec import Struct

from workbench.gate.status import Verdict

StepKind = Literal["undo", "narrow", "move", "exception", "add", "remove", "number"]


class DevCounts(Struct, frozen=True):
    fixed: int
    broke: int


class FixStep(Struct, frozen=True):
    """Its figures are counted on the readable cases, with the steps before it in place."""

    kind: StepKind
    file: str
    line: int
    before: str
    """The rule or number as it is, or the edit that is undone. It is empty for a new phrase."""
    after: list[str]
    """What is written. For a move, this is the rule that it goes below."""
    about: str | None
    """The label that a new phrase gives, or the name of a number."""
    with_next: bool
    """Whether it was counted together with the next step, which then has the figures of both."""
    mends: list[str]
    """The must-pass cases that it makes pass."""
    dev: DevCounts
    helped: int
    """How many cases its rule helped before the step."""
    kept: int
    """How many of those still pass."""


class DevScore(Struct, frozen=True):
    """How many of the dev `cases` pass."""

    cases: int
    baseline: int | None
    candidate: int
    patched: int


class Fix(Struct, frozen=True, kw_only=True):
    format: int = 1
    verdict: Verdict | None
    """The gate's verdict with the patch. None if every line holds on dev, and the holdout has not judged it."""
    patch: str = ""
    steps: list[FixStep]
    dev: DevScore
    failing: list[str]
    """What still keeps the gate from passing."""
    notes: list[str]
    """Doubts about the cases themselves."""
    complete: bool
    """False while the search goes on, and if its time ran out."""
    applied: bool = False
