"""What one system answered, and which system that was. Grading needs only these records."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from workbench.suite.base import Undecided
from workbench.suite.system import SOURCES, SourceKind

if TYPE_CHECKING:
    import polars as pl

    from workbench.cases.model import Cases


class ShippedScoring(Struct, frozen=True):
    """How a system's scores became labels when it shipped. If both are None, it used no threshold."""

    positive: str | None = None
    fallback: str | None = None


class Identity(Struct, frozen=True):
    """Which system gave a run's answers."""

    name: str
    kind: str
    fingerprint: str
    files: dict[str, str]
    threshold: float | Undecided | None = None
    commit: str | None = None
    model: str | None = None
    """The model that a remote server says it ran."""
    answered: str | None = None
    """When the oldest answer in use was given, if it comes from a store."""

    @property
    def traits(self) -> SourceKind:
        return SOURCES[self.kind]


class Summary(Struct, frozen=True):
    """A baseline that is known only by its totals."""

    split: str
    cases: int
    classifier: str | None = None
    accuracy: float | None = None
    recall: dict[str, float | None] = {}
    decimals: int = 0
    """The most decimal places in the file. The candidate's figures are rounded to as many before comparing."""


class Build(Struct, frozen=True):
    """Ignored files that the baseline made and the candidate read, and the changed files that they may come from."""

    outputs: frozenset[Path]
    sources: frozenset[Path]


class UnseenChange(Struct, frozen=True):
    """A change since the baseline's commit that the run cannot show, since both systems ran with one version."""

    what: str
    before: str | None
    after: str | None
    """A reason covers the change only while these three stay the same."""
    words: str
    """What happened, and the remedy."""
    role: str
    """The system that did not run with its own version."""


class Answers(Struct, frozen=True):
    role: str
    identity: Identity
    frame: pl.DataFrame
    """One row for each attempt at each case, as `Source.answers` describes. It is empty for a summary."""
    columns: dict[str, str]
    """The fields that the answers hold under other names."""
    live: bool
    """Whether the system was asked. Otherwise its answers were read from a file."""
    other_fields: frozenset[str]
    warnings: tuple[str, ...]
    printed: str
    calls: int
    """The paid calls that these answers would take, if asked afresh."""
    pace: float
    """Seconds per call, or 0 where that is not known."""
    doubt: str | None
    """Why these may not be the answers of the commit that was named."""
    files_given: dict[Path, str] = {}
    """The digest of each file whose real bytes the system read, unless it made that file."""
    shipped: ShippedScoring | None = None
    """It is known only for a commit, and for answers that `workbench baseline` recorded."""
    summary: Summary | None = None
    earlier_cases: Callable[[], Cases | None] | None = None
    """For a system from git, this loads the cases as that commit has them."""
    build: Build | None = None
    """For a baseline from git: what it built from its sources, where the candidate used a ready file."""
    unseen: tuple[UnseenChange, ...] = ()
    """It is known only for a baseline from git."""
