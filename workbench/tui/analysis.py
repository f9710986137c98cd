"""Background work on the latest run. A run holds holdout text, so the screen reads one in no other way."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from msgspec import structs

from workbench.base.errors import InputError, reportable
from workbench.live.session import Session
from workbench.live.snapshot import Snapshot
from workbench.systems.cost import NeedsApproval
from workbench.systems.job import Job, Reuse
from workbench.tui.background import Background
from workbench.tui.snapshot_source import SnapshotSource

if TYPE_CHECKING:
    from workbench.result.case_table import CaseTable
    from workbench.result.result import Result
    from workbench.run.pipeline import Pipeline
    from workbench.run.steps import CurrentRun
    from workbench.systems.forks import ForkPool

T = TypeVar("T")
STALE = "The files have changed since this result. See the message at the top."
READ_ONLY = "A saved run is read-only. Open the suite in a checkout to do that."
_MANY_CASES = 20_000
_DRAWING_SECONDS = 0.05
"""With many cases, work on a new result waits this long, since it would otherwise slow the drawing of that result."""


class ShownSnapshot(Snapshot, frozen=True):
    """A snapshot without its run."""

    with_answers: bool = True

    @property
    def has_answers(self) -> bool:
        return self.with_answers


class Study:
    """All that a piece of work may use. It exists only on the work's own thread."""

    def __init__(
        self, run: CurrentRun, job: Job, session: Session, kept: Kept, show: Callable[[Any], object] = lambda _: None
    ) -> None:
        self.run = run
        self.job = job
        self._session = session
        self._kept = kept
        self.show = show
        """Puts an early version of the outcome on the screen."""

    @property
    def forks(self) -> ForkPool:
        return self._session.pipeline.forks

    @property
    def pipeline(self) -> Pipeline:
        """A pipeline of the analysis's own, so that no verdict waits for it. Its systems outlast a save."""
        pipeline: Pipeline = self.kept(self._session.pipeline.sibling)
        pipeline.drop_stale()
        return pipeline

    def kept(self, make: Callable[[], Any]) -> Any:
        """What `make` gave the first time. It is a context manager, and is closed with the analysis."""
        if make not in self._kept.made:
            self._kept.made[make] = self._kept.enter_context(make())
        return self._kept.made[make]

    def between_runs(self, task: Callable[[Pipeline], T]) -> T:
        """Uses the systems that are running already. The next verdict waits, so the task must be short."""
        return self._session.submit(task).result()


class Kept(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.made: dict[Callable[[], Any], Any] = {}


Work = Callable[[Study], T]


def _veiled(value: T, run: CurrentRun) -> T:
    from workbench.result.veil_values import veiled

    return veiled(value, run.holdout, run.result)


class LatestRun:
    """The latest run. Views get its snapshot and its result, and only work on other threads gets the run itself."""

    def __init__(
        self,
        source: SnapshotSource,
        background: Background,
        changed: Callable[[], object],
        approve: Callable[[NeedsApproval], Awaitable[object]],
    ) -> None:
        """`changed` is called whenever any analysis has news. `approve` asks the user about a cost."""
        self._source = source
        self._approve = approve
        self._run: CurrentRun | None = None
        self._case_table: CaseTable | None = None
        self.background = background
        self.changed = changed
        self.snapshot = Snapshot()
        """It has no `run`."""

    def follow(self) -> None:
        """Move on to the source's latest snapshot."""
        snapshot = self._source.snapshot
        self._run = snapshot.run
        fields: dict[str, Any] = structs.asdict(snapshot) | {"run": None}
        self.snapshot = ShownSnapshot(**fields, with_answers=snapshot.has_answers)

    @property
    def result(self) -> Result | None:
        """The last good result. `snapshot.stale` says whether the files have changed since."""
        return self.snapshot.result

    @property
    def case_table(self) -> CaseTable:
        """The same result, case by case."""
        from workbench.result.case_table import CaseTable

        assert self.result
        if self._case_table is None or self._case_table.result is not self.result:
            self._case_table = CaseTable(self.result)
        return self._case_table

    async def study(self, work: Work[T]) -> T | None:
        """Do one action's work, as an `Analysis` would. None if the user declines its cost."""
        run = self._run
        session = self._source.session
        if run is None or session is None:
            raise InputError(READ_ONLY)

        def attempt(spend: bool) -> T:
            with Kept() as kept:
                study = Study(run, Job(spend=spend, reuse=Reuse.ALL), session, kept)
                return _veiled(work(study), run)

        try:
            return await asyncio.to_thread(attempt, False)
        except NeedsApproval as cost:
            if not await self._approve(cost):
                return None
        return await asyncio.to_thread(attempt, True)


class Analysis(Generic[T]):
    """One question about the latest run, and its answer.

    `value` is never out of date: it is None from the moment of a new result or another question. A save cancels the
    work. A paid or slow system is asked only after `approve`. Holdout text is taken out of whatever the work gives.
    """

    def __init__(
        self, latest: LatestRun, changed: Callable[[], object], *, asks_systems: bool = True, delay: float = 0
    ) -> None:
        """Work that asks no system goes on through a save, and may also be done on a stale result."""
        self._latest = latest
        self._changed = changed
        self._asks_systems = asks_systems
        self._delay = delay
        self._kept = Kept()
        self._asked_about: Result | None = None
        self._question: Hashable = None
        self._again: Callable[[bool], None] = lambda spend: None
        self._value: T | None = None
        self._error: BaseException | None = None
        self._progress: tuple[str, int, int] | None = None
        self.last: tuple[Result, T] | None = None
        """The latest value with its result, even if it is out of date. A list may show it while it is replaced."""

    def ask(self, work: Work[T], question: Hashable = None, *, again: bool = False, revealed: bool = False) -> None:
        """Starts the work, unless this question has been asked about this result. For a saved run, nothing happens.

        `revealed` leaves holdout text in the outcome. It is for a view whose reading the ledger has noted.
        """
        latest = self._latest
        run = latest._run
        session = latest._source.session
        if run is None or session is None or (latest.snapshot.stale and self._asks_systems):
            return
        is_new = not (self._is_current and self._question == question)
        was_cancelled = not self.running and self._value is None and self._error is None
        if not (is_new or again or was_cancelled):
            return

        def shown(value: T) -> T:
            return value if revealed else _veiled(value, run)

        def study(job: Job) -> T:
            def show(value: T) -> None:
                latest.background.send(job, take, shown(value))

            return shown(work(Study(run, job, session, self._kept, show)))

        def take(value: T) -> None:
            self._value = value
            self._progress = None
            self.last = (run.result, value)
            self._tell()

        delay = self._delay
        if not self._is_current and len(run.cases) > _MANY_CASES:
            delay = max(delay, _DRAWING_SECONDS)

        def start(spend: bool) -> None:
            self._error = self._progress = None
            latest.background.start(
                self,
                study,
                take,
                self._fail,
                progress=self._advance,
                until_save=self._asks_systems,
                delay=delay,
                spend=spend,
            )
            if latest._source.snapshot.running:
                latest.background.yield_to_run()

        if is_new:
            self._value = None
        self._asked_about = latest.result
        self._question = question
        self._again = start
        start(False)

    def approve(self) -> None:
        self._again(True)
        self._tell()

    @property
    def _is_current(self) -> bool:
        return self._asked_about is self._latest.result

    @property
    def value(self) -> T | None:
        """While the work is `running`, this is what it has shown so far."""
        return self._value if self._is_current else None

    @property
    def running(self) -> bool:
        return self._latest.background.busy(self)

    @property
    def progress(self) -> tuple[str, int, int] | None:
        return self._progress if self.running else None

    @property
    def approval(self) -> NeedsApproval | None:
        """What the work would cost, while it waits for `approve`."""
        if self._is_current and isinstance(self._error, NeedsApproval):
            return self._error
        return None

    @property
    def obstacle(self) -> str:
        """Why the work cannot finish, or an empty text."""
        if self._latest._source.session is None:
            return "A saved run does not hold this. Open the suite in a checkout."
        if self._latest.snapshot.stale and self._asks_systems:
            return STALE
        if self.approval:
            return f"The {self.approval.cause}, so this waits: r makes {self.approval.cost.words}."
        if self._error and self._is_current:
            return str(reportable(self._error))
        return ""

    def cancel(self) -> None:
        self._latest.background.cancel(self)

    def close(self) -> None:
        self._latest.background.close(self)
        self._kept.close()

    def _advance(self, what: str, done: int, total: int) -> None:
        self._progress = what, done, total
        self._tell()

    def _fail(self, error: BaseException) -> None:
        self._error = error
        self._progress = None
        self._tell()

    def _tell(self) -> None:
        self._changed()
        self._latest.changed()
