"""What every source of answers is and does. Imports no Polars, so that a system can start while that loads."""

from __future__ import annotations

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from workbench.errors import InputError
from workbench.seen import Seen, fingerprint
from workbench.suite.base import Undecided
from workbench.suite.model import Suite
from workbench.suite.system import System
from workbench.systems.process import Spares
from workbench.words import column_key

if TYPE_CHECKING:
    import polars as pl

    from workbench.cases.model import Cases

PRESENT = ":present"
"""Whether the system was asked about the case, or has a recorded row for it."""


class Cancelled(Exception):
    """A newer run has taken this one's place."""


class Held(Exception):
    """A paid or slow system needs asking, and nobody has said that it may be."""

    def __init__(self, role: str, calls: int, paid: bool) -> None:
        self.role, self.calls, self.paid = role, calls, paid


class Job:
    """One run's controls."""

    def __init__(self, progress: Callable[[str, int, int], None] | None = None, *, spend: bool = True) -> None:
        self.progress = progress or (lambda what, done, total: None)
        self.spend = spend
        """Whether paid and slow systems may be asked."""
        self.cancelled = threading.Event()

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled


class Setup(Struct, frozen=True):
    role: str
    system: System
    suite: Suite
    home: Path
    """The folder whose files count as the project's: the repository, or else the project root."""
    shielded: Path | None = None
    """For a system exported from git: the working tree, from which it may load no code."""

    @property
    def fields(self) -> list[str]:
        """The keys of the fields that are read from an answer."""
        spec = self.suite.spec
        names = [
            "label",
            "score",
            "output",
            "trace",
            "tokens",
            spec.label,
            *(spec.also or ()),
            *self.system.columns.values(),
        ]
        return sorted({column_key(name) for name in names if name})

    @property
    def timed(self) -> bool:
        return any(line.metric.startswith("latency") for line in self.suite.spec.line)

    def error(self, message: str) -> InputError:
        return self.suite.error(message, self.role, self.system.kind)


class Request(Struct, frozen=True):
    cases: Cases
    wanted: pl.Series
    """The cases to ask about."""
    veiled: pl.Series
    """The cases whose text may show nowhere, so neither in what the system prints."""
    attempts: int = 1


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


class Source:
    """One system, for as long as its table and its files stay as they are."""

    live = False
    """It is asked, and can so be asked about any input."""

    def __init__(self, setup: Setup, spares: Spares) -> None:
        self.setup, self.spares = setup, spares
        self.seen = Seen(setup.suite.root)
        self.version: str | None = None
        self.other_fields: set[str] = set()
        """Fields of its answers that the suite does not read."""
        self.warnings: list[str] = []
        self.printed = ""
        """What it printed while no veiled case was in its hands."""

    def key(self, setup: Setup) -> object:
        """All of a set-up that can change the answers. While that is equal, the answers are kept."""
        from msgspec.structs import replace

        return replace(setup.system, threshold=None, name=None), setup.fields, setup.suite.root

    def follow(self, setup: Setup) -> bool:
        """Take on a newer set-up, if the answers so far hold under it."""
        if self.key(setup) != self.key(self.setup):
            return False
        self.setup = setup
        return True

    def start(self) -> None:
        """Begin what takes time and needs no cases, without waiting for it."""

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        """One row for each attempt at each case, in the cases' order: `PRESENT`, and the text of `worker.shape`."""
        raise NotImplementedError

    def changed(self) -> Path | None:
        return self.seen.changed()

    def folders(self) -> set[Path]:
        return self.seen.folders()

    @property
    def columns(self) -> dict[str, str]:
        """The fields that answers hold under other names."""
        return {column_key(field): name for field, name in self.setup.system.columns.items()}

    def identity(self) -> Identity:
        system = self.setup.system
        target = getattr(system, system.kind) or sorted(system.columns.items())
        name = system.name or self.version or (target if isinstance(target, str) else self.setup.role)
        mark = fingerprint(repr(target), self.seen.fingerprint())
        return Identity(name, system.kind, mark, self.seen.digests(), self.setup.suite.spec.threshold_of(system))

    def close(self) -> None:
        """End its processes."""
