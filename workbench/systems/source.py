"""The base class of all sources of answers. It imports no Polars, so that a system can start while Polars loads."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.secrets import scrubbed
from workbench.base.storage import decode
from workbench.base.tracked_files import TrackedFiles, fingerprint
from workbench.base.words import column_key
from workbench.suite.base import listed
from workbench.suite.field import ONE_LABEL
from workbench.suite.model import Suite, shown_from
from workbench.suite.system import System
from workbench.systems.answers import Build, Identity, ShippedScoring, Summary
from workbench.systems.cost import Cost
from workbench.systems.cost import NeedsApproval as NeedsApproval
from workbench.systems.file_use import FileUse
from workbench.systems.process import WorkerPool
from workbench.systems.worker.answer_rows import BARE

if TYPE_CHECKING:
    import polars as pl

    from workbench.cases.model import Cases
    from workbench.systems.live import LiveSource
    from workbench.systems.tree import Tree

PRESENT = ":present"
"""Whether the system was asked about the case, or has a recorded row for it."""


class Cancelled(Exception):
    """A newer run has taken this one's place."""


class _Allowance:
    """The paid calls that the user has agreed to, and that have not been made yet. The copies of a job share it."""

    def __init__(self) -> None:
        self.calls = 0.0
        self.lock = threading.RLock()


class Job:
    """Reports one run's progress, cancels it, and says what it may spend."""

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
        """Whether the stored answers of a paid or slow system may be used in place of calls."""
        self.reuse_only_paid = False
        """Set where a verdict is given, which is worth a wait."""
        self.store = store
        """Whether the answer store is used at all. It is not for sealed cases."""
        self.cancelled = threading.Event()
        self.consent: Callable[[Cost], None] | None = None
        """Tells the user of paid calls before they are made. It raises if the user does not agree."""
        self._allowance = _Allowance()

    def without_spending(self) -> Job:
        free = copy(self)
        free.spend = False
        return free

    def approve(self, cost: Cost) -> None:
        """Call this before costly work. The user hears of its calls unless they have agreed to that many already."""
        if cost.calls and not self.spend:
            raise NeedsApproval(cost)
        if not (cost.paid and self.consent):
            return
        with self._allowance.lock:
            if cost.calls > self._allowance.calls:
                self.consent(cost)
                self._allowance.calls = float("inf") if cost.bound == "at least" else cost.calls

    def pay(self, cost: Cost) -> None:
        """Every costly call passes through here, so a command never makes more paid calls than it has stated."""
        with self._allowance.lock:
            self.approve(cost)
            if cost.paid and self.consent:
                self._allowance.calls -= cost.calls

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled


class Setup(Struct, frozen=True):
    """All that is needed to start one system."""

    role: str
    system: System
    suite: Suite
    home: Path
    """The folder whose files count as the project's: the repository, or else the project root."""
    tree: Tree | None = None
    """Set for a system that runs in a copy of the project. `home` and the suite's root are then in that copy."""
    adapter: str | None = None
    """Set for a judge, a check or a retriever: a key of `worker.adapters.ADAPTERS`."""
    fixed_inputs: dict[str, Any] = {}
    """What the system is sent with every input, such as a judge's rubric."""
    suite_key: tuple[str | int, ...] = ()
    """Where the suite file defines the system, if not in the table of its role."""
    owns_tree: bool = False
    """Whether nothing else reads its tree, so that the holdout may be taken out of the case files there."""
    is_variant: bool = False
    """A variant is asked once and then ends, so nobody needs the digests of its files, or the state that it keeps."""

    def moved_to(self, tree: Tree) -> Setup:
        """The same system, as it would run in a tree."""
        suite = structs.replace(self.suite, root=tree.copy_of(self.suite.root))
        return structs.replace(self, suite=suite, home=tree.home, tree=tree)

    @property
    def project(self) -> Path:
        """The top of the working tree."""
        return self.tree.project if self.tree else self.home

    @property
    def working_root(self) -> Path:
        """The project root in the working tree, which holds the virtual environments and the answer store."""
        return self.tree.original_of(self.suite.root) if self.tree else self.suite.root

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
        return self.adapter is None and spec.kinds.get(column_key(spec.label or ""), ONE_LABEL).takes_lists

    @property
    def timed(self) -> bool:
        return any(line.timed for line in self.suite.spec.line)

    @property
    def case_patterns(self) -> list[str]:
        cases = self.suite.spec.cases
        return [name for names in (cases.values() if isinstance(cases, dict) else [cases]) for name in listed(names)]

    def error(self, message: str, *key: str) -> InputError:
        return self.suite.error(message, *(self.suite_key or [self.role]), *(key or [self.system.kind]))


class Request(Struct, frozen=True):
    cases: Cases
    wanted: pl.Series
    """The cases to ask about."""
    veiled: pl.Series
    """The cases whose text must stay hidden, also in what the system prints."""
    attempts: int = 1
    needed: pl.Series | None = None
    """The wanted cases that `gate` would ask about. None if no verdict depends on the answers."""
    own_cases: Cases | None = None
    """The suite's own cases, if `cases` are other inputs. A candidate must not read their holdout."""


def digests_of(read: Iterable[TrackedFiles]) -> dict[Path, str]:
    """Every path that was read or looked for, with its digest. The digest of a missing file is empty."""
    return {path: digest for tracked in read for path, (_, digest) in tracked.files.copy().items()}


class Source:
    """One running system. It is replaced when its settings or its files change."""

    live = False
    """Whether it can be asked about any input. Recorded answers cannot."""

    def __init__(self, setup: Setup, pool: WorkerPool) -> None:
        self.setup, self.pool = setup, pool
        self.tracked = TrackedFiles(setup.suite.root)
        self.use = FileUse()
        self.started = False
        self.parts: list[Source] = []
        """The sources that it is made of, such as a chat endpoint and its retriever."""
        self.version: str | None = None
        self.shipped: ShippedScoring | None = None
        """It is known only for a commit, and for answers that `workbench baseline` recorded."""
        self.other_fields: set[str] = set()
        """Fields of its answers that the suite does not read."""
        self.warnings: list[str] = []
        self.printed = ""
        """What the system printed before it was given a veiled case."""
        self.calls = 0
        """The paid calls that its last answers would take, if asked afresh."""
        self.pace = 0.0
        """Seconds per call, or 0 if that is not known."""
        self.summary: Summary | None = None

    @property
    def remote(self) -> bool:
        """Whether asking it sends cases off this machine. It must have been started."""
        return self.setup.system.remote

    def key(self, setup: Setup) -> object:
        """The parts of a set-up that can change the answers. The answers are kept while these stay equal."""
        system = structs.replace(setup.system, threshold=None, name=None)
        return system, setup.fields, setup.suite.root, setup.fixed_inputs

    def reuse_for(self, setup: Setup) -> bool:
        """Switches to a newer set-up if the answers so far are valid under it, and says whether it did."""
        if not self.started or self.key(setup) != self.key(self.setup):
            return False
        self.setup = setup
        return True

    def text_of(self, name: str, *key: str) -> str:
        """Reads a file that is sent to the system, such as a prompt. The file is watched from now on."""
        try:
            text = decode(self.tracked.read(name, limits.ANSWER_BYTES), name).replace("\r\n", "\n").strip()
        except InputError as error:
            raise self.setup.error(str(error), *key) from None
        if not text:
            raise self.setup.error(f"{name} is empty.", *key)
        return text

    def start(self) -> None:
        """Begins the slow work that needs no cases, such as loading code, and does not wait for it."""

    def check_ready(self, job: Job) -> None:
        """Raises now any error that would stop it later, so that no other system is paid in vain."""
        for part in self.parts:
            part.check_ready(job)

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        """One row for each attempt at each case, in the cases' order: `PRESENT`, and the columns of `answer_rows`."""
        raise NotImplementedError

    def interpreted(self, answers: pl.DataFrame, cases: Cases) -> pl.DataFrame:
        """What `answers` makes of the raw answers. Whoever calls the system directly must apply it too."""
        return answers

    def doubt(self, inputs: pl.Series | None = None, candidate: Source | None = None) -> str | None:
        """Why its answers to `inputs` may not be those of the system that the suite names."""
        tree = self.setup.tree
        for path in tree.bypassed(digests_of(self.files()), self.file_use()) if tree else ():
            name = shown_from(self.setup.working_root, path)
            return f"the {self.setup.role} read today's {name} from the working tree. Use a relative path"
        return None

    def build(self, candidate: Source | None) -> Build | None:
        """For a baseline from git: what it built from its sources, where the candidate used a ready file."""
        return None

    def earlier_cases(self) -> Cases | None:
        """For a system from git, the cases as that commit has them."""
        return None

    def files(self) -> list[TrackedFiles]:
        return [self.tracked, *(part.tracked for part in self.parts)]

    def file_use(self) -> FileUse:
        return FileUse.merged([self.use, *(part.use for part in self.parts)]) if self.parts else self.use

    def files_given(self) -> dict[Path, str]:
        """The digest of each file to search for the holdout: it read the real bytes, and did not create the file."""
        given = {path: digest for path, digest in digests_of([self.tracked]).items() if digest}
        for part in self.parts:
            given |= part.files_given()
        return given

    def all_that_it_saw(self) -> object | None:
        """Equal for two systems whose answers so far can differ only by chance. None where that cannot be known."""
        return None

    def endpoint(self) -> LiveSource | None:
        """The part of it that calls an endpoint. All that this part sends is known before it is asked."""
        return self.parts[0].endpoint() if self.parts else None

    def changed(self) -> Path | None:
        return self.tracked.changed() or next(filter(None, (part.changed() for part in self.parts)), None)

    def drop_stale(self) -> None:
        """Replaces an outdated part, if that can be done without losing the other answers."""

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
        """Ends its processes."""
        for part in self.parts:
            part.close()
