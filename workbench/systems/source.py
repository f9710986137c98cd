"""What every source of answers is and does. Imports no Polars, so that a system can start while that loads."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.secrets import scrubbed
from workbench.base.tracked_files import TrackedFiles, fingerprint
from workbench.base.words import column_key
from workbench.suite.base import Undecided
from workbench.suite.field import ONE_LABEL
from workbench.suite.model import Suite
from workbench.suite.system import SOURCES, SourceKind, System
from workbench.systems.process import WorkerPool
from workbench.systems.worker.answer_rows import BARE

if TYPE_CHECKING:
    import polars as pl

    from workbench.cases.model import Cases

PRESENT = ":present"
"""Whether the system was asked about the case, or has a recorded row for it."""


class Cancelled(Exception):
    """A newer run has taken this one's place."""


class NeedsApproval(Exception):
    """A paid or slow system needs asking, and nobody has said that it may be."""

    def __init__(self, role: str, calls: int, paid: bool, further: str = "", changed: str = "") -> None:
        self.role, self.calls, self.paid = role, calls, paid
        self.changed = changed
        """A file that has changed since it answered, and that it may have read unseen."""
        self.further = further
        """Who else may be paid in the same run, in words. Their calls cannot be counted before these are made."""

    @property
    def cause(self) -> str:
        """Such as `baseline costs money`."""
        return f"{self.role} {'costs money' if self.paid else 'is slow'}"


class Job:
    """One run's controls."""

    def __init__(
        self,
        progress: Callable[[str, int, int], None] | None = None,
        *,
        spend: bool = True,
        reuse: bool = False,
        store: bool = True,
    ) -> None:
        self.progress = progress or (lambda what, done, total: None)
        self.spend = spend
        """Whether paid and slow systems may be asked."""
        self.reuse = reuse
        """Whether a paid system's stored answers may stand in for calls."""
        self.store = store
        """False for sealed cases: their answers neither reach the store nor come from it."""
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
    use: str | None = None
    """What it serves as, if not as a plain system: a key of `worker.adapters.USES`."""
    given: dict[str, Any] = {}
    """What it is told with every input, such as a judge's rubric."""
    place: tuple[str | int, ...] = ()
    """Where the suite file sets it, if not in the table of its role."""
    strict: bool = True
    """With `shielded`: opening the working tree's version of a file is refused, and not only noted."""

    @property
    def working_root(self) -> Path:
        """The project root in the working tree, which has what git lacks: environments, and the store."""
        return self.shielded / self.suite.root.relative_to(self.home) if self.shielded else self.suite.root

    @property
    def fields(self) -> list[str]:
        """The keys of the fields that are read from an answer."""
        own = ("label", "score", "output", "trace", "tokens", "tokens_in", "tokens_out")
        names = [*own, *self.suite.spec.graded, *self.system.columns.values()]
        return sorted({column_key(name) for name in (*names, self.takes_lists and BARE) if name})

    @property
    def takes_lists(self) -> bool:
        """Whether a list, or a table of entities, may be a whole answer."""
        spec = self.suite.spec
        return self.use is None and spec.kinds.get(column_key(spec.label or ""), ONE_LABEL).takes_lists

    @property
    def timed(self) -> bool:
        return any(line.timed for line in self.suite.spec.line)

    @property
    def paid_later(self) -> str:
        """Who else may be paid once this system has been: see `NeedsApproval.further`."""
        spec, old = self.suite.spec, self.suite.spec.baseline
        baseline = self.role == "candidate" and old and (old.is_paid or (old.git and self.system.is_paid))
        judges = sum(check.judge is not None for check in spec.check) * (2 if old else 1) > bool(self.place)
        return " and ".join(who for who, is_paid in (("the baseline", baseline), ("judging", judges)) if is_paid)

    def error(self, message: str, *key: str) -> InputError:
        return self.suite.error(message, *(self.place or [self.role]), *(key or [self.system.kind]))


class Request(Struct, frozen=True):
    cases: Cases
    wanted: pl.Series
    """The cases to ask about."""
    veiled: pl.Series
    """The cases whose text may show nowhere, so neither in what the system prints."""
    attempts: int = 1
    needed: pl.Series | None = None
    """Those of the wanted cases that `gate` would ask about. None where no verdict rests on the answers."""
    own_cases: Cases | None = None
    """The suite's own cases, where `cases` are other inputs. A candidate must not read their holdout."""


class ShippedScoring(Struct, frozen=True):
    """How a system's scores became labels when it shipped. With neither class, they did not."""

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


def digests_of(read: Iterable[TrackedFiles]) -> dict[Path, str]:
    """Every path that was read or looked for, with its digest. The digest of a missing file is empty."""
    return {path: digest for tracked in read for path, (_, digest) in tracked.files.copy().items()}


class Source:
    """One system, for as long as its table and its files stay as they are."""

    live = False
    """It is asked, and can so be asked about any input."""

    def __init__(self, setup: Setup, pool: WorkerPool) -> None:
        self.setup, self.pool = setup, pool
        self.tracked = TrackedFiles(setup.suite.root)
        self.version: str | None = None
        self.shipped: ShippedScoring | None = None
        """Known of a commit, and of answers that we recorded."""
        self.other_fields: set[str] = set()
        """Fields of its answers that the suite does not read."""
        self.warnings: list[str] = []
        self.printed = ""
        """What it printed while no veiled case was in its hands."""
        self.calls = 0
        """The paid calls that its last answers would take, if asked afresh."""
        self.pace = 0.0
        """Seconds per call, or 0 if that is not known."""
        self.summary: Summary | None = None

    @property
    def remote(self) -> bool:
        """Asking it sends cases off this machine. Known once it has started."""
        return self.setup.system.remote

    def key(self, setup: Setup) -> object:
        """All of a set-up that can change the answers. While that is equal, the answers are kept."""
        return structs.replace(setup.system, threshold=None, name=None), setup.fields, setup.suite.root, setup.given

    def follow(self, setup: Setup) -> bool:
        """Take on a newer set-up, if the answers so far hold under it."""
        if self.key(setup) != self.key(self.setup):
            return False
        self.setup = setup
        return True

    def text_of(self, name: str, *key: str) -> str:
        """A file that the system is told, such as a prompt. It is watched from now on."""
        from workbench.base.storage import decode

        try:
            text = decode(self.tracked.read(name, limits.ANSWER_BYTES), name).replace("\r\n", "\n").strip()
        except InputError as error:
            raise self.setup.error(str(error), *key) from None
        if not text:
            raise self.setup.error(f"{name} is empty.", *key)
        return text

    def start(self) -> None:
        """Begin what takes time and needs no cases, without waiting for it."""

    def check_ready(self, job: Job) -> None:
        """Refuses now what would stop it later, so that no other system is paid in vain."""

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        """One row for each attempt at each case, in the cases' order: `PRESENT`, and the columns of `answer_rows`."""
        raise NotImplementedError

    def doubt(self, inputs: pl.Series | None = None, candidate: Source | None = None) -> str | None:
        """Why its answers to `inputs` may not be those of the system that the suite names."""
        return None

    def earlier_cases(self) -> Cases | None:
        """For a system from git, the cases as that commit has them."""
        return None

    def files(self) -> list[TrackedFiles]:
        return [self.tracked]

    def changed(self) -> Path | None:
        return next(filter(None, (tracked.changed() for tracked in self.files())), None)

    def folders(self) -> set[Path]:
        return {folder for tracked in self.files() for folder in tracked.folders()}

    @property
    def columns(self) -> dict[str, str]:
        """The fields that answers hold under other names."""
        return {column_key(field): name for field, name in self.setup.system.columns.items()}

    def identity(self) -> Identity:
        system = self.setup.system
        target = getattr(system, system.kind) or sorted(system.columns.items())
        name = system.name or self.version or scrubbed(" ".join(system.command or ()))
        name = name or (target if isinstance(target, str) else self.setup.role)
        mark = fingerprint(repr(target), self.tracked.fingerprint())
        return Identity(name, system.kind, mark, self.tracked.digests(), self.setup.suite.spec.threshold_of(system))

    def close(self) -> None:
        """End its processes."""
