"""Keeps one suite's result current. One thread runs the pipeline, another watches, and both publish snapshots."""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from msgspec import structs

from workbench.base.errors import InputError, NoCandidate, NoCases, unexpected
from workbench.base.repo import top_of
from workbench.base.tracked_files import digests_of
from workbench.live.project_changes import ProjectChanges
from workbench.live.snapshot import Snapshot
from workbench.live.watcher import Watcher
from workbench.run.pipeline import Pipeline
from workbench.suite.find import FOLDER, project_root
from workbench.suite.load import NO_OVERRIDES
from workbench.suite.overrides import Overrides
from workbench.systems.cost import Calls, Cost, NeedsApproval
from workbench.systems.job import Cancelled, Job, Reuse
from workbench.systems.python import PythonSource
from workbench.systems.system_pool import setups_of

if TYPE_CHECKING:
    from workbench.result.result import Result
    from workbench.run.steps import CurrentRun

_T = TypeVar("_T")

MOST_OVERTAKEN = 20
"""After saves have cancelled this many runs in a row, a run may finish, since a system may write what it reads."""
_PROGRESS_SECONDS = 0.1
SCAN_SECONDS = 0.25
"""The whole project is scanned this often."""
SCAN_SHARE = 0.03
"""It is scanned less often if that would take more than this share of a core."""
NICENESS = 5
"""The workers' niceness, so that key presses come first when the workers fill every core."""


class Session:
    def __init__(self, path: Path, publish: Callable[[Snapshot], object], overrides: Overrides = NO_OVERRIDES) -> None:
        """`publish` is called from other threads, and must return at once."""
        self.pipeline = Pipeline(path, overrides, every_split=True)
        self.pipeline.workers.niceness = NICENESS
        self.snapshot = Snapshot()
        self._publish = publish
        self._state = threading.Condition()
        self._job = Job()
        self._hold: threading.Event | None = None
        self._cause: str | None = ""
        """Why a run is due, if one is."""
        self._noticed = time.perf_counter()
        """When the latest run was asked for."""
        self._reported = self._noticed
        """When its progress was last published."""
        self._tasks: deque[tuple[Callable[[Pipeline], Any], Future[Any]]] = deque()
        self._revealed: frozenset[str] = frozenset()
        self._read: set[Path] = set()
        """The files that were in use when the latest run began."""
        self._overtaken = 0
        """How many runs in a row a newer save has made useless."""
        self._spend = False
        """Whether the next run may ask paid and slow systems."""
        self._afresh = False
        """Whether the next run drops all earlier answers."""
        self._closed = False
        self._watcher = Watcher(self.pipeline.folders, self.look)
        self._runner = threading.Thread(target=self._serve, name="runner", daemon=True)
        root = project_root(path.parent)
        self._project = ProjectChanges(top_of(root) or root)
        self._scanning = threading.Lock()
        self._ended = threading.Event()

    def start(self, hold: threading.Event | None = None) -> None:
        """With `hold`, the first run starts its systems, and does nothing more until that event is set."""
        self._hold = hold
        self._runner.start()
        self._watcher.start()
        threading.Thread(target=self._keep_scanning, name="scanner", daemon=True).start()

    def look(self) -> None:
        """Reruns if a file has changed. The watcher calls this, and so may code that has just written a file."""
        with self._state:
            if self._cause is not None:
                return
            path = self.pipeline.changed()
            if path:
                # A relative path names a git ref, such as the baseline's branch.
                verb = "saved" if path.is_absolute() else "moved"
                self._request(f"{path.name} {verb}")

    def _keep_scanning(self) -> None:
        pause = SCAN_SECONDS
        with self._scanning:
            self._project.begin()
        while not self._ended.wait(pause):
            if not self.snapshot.running:
                started = time.thread_time()
                self._scan()
                pause = max(SCAN_SECONDS, (time.thread_time() - started) / SCAN_SHARE)

    def _scan(self) -> None:
        """Code may have read any changed file. A free, quick system is asked again, and any other waits for a key."""
        sources = self._code_sources()
        if not sources:
            return
        with self._scanning:
            outputs: set[Path] = set()
            for source in sources:
                outputs.update(source.outputs)
            changed = self._project.since_last_scan(outputs)
            if not changed:
                return
            # A run that has just begun has not yet noted the files that it will read again.
            in_use = self._read | self._tracked()
            for path, during_run in changed.items():
                if path not in in_use and not self._is_suite_file(path):
                    self._tell_sources(sources, path, during_run)
        self.look()
        self._show_awaited_approval()

    def _tell_sources(self, sources: list[PythonSource], changed: Path, during_run: bool) -> None:
        for source in sources:
            if not source.costly:
                source.outdated_by = changed
            elif not source.doubted_by:
                # An untracked file that changed during a run is probably the system's own output.
                if not during_run or self._project.is_in_git(changed):
                    source.doubted_by = changed

    def _show_awaited_approval(self) -> None:
        with self._state:
            if self.snapshot.running or self.snapshot.stale:
                return
            waiting = self._awaited_approval()
            if waiting:
                self._update(waiting=waiting)

    def _code_sources(self) -> list[PythonSource]:
        return [part for source in self.pipeline.sources() for part in source.code()]

    def _tracked(self) -> set[Path]:
        return set(digests_of(self.pipeline.tracked()))

    def _awaited_approval(self) -> NeedsApproval | None:
        """The approval that a paid or slow system needs if its answers are older than a change in the project."""
        for source in self._code_sources():
            if source.doubted_by and source.answer_count:
                setup = source.setup
                changed = setup.suite.shown(source.doubted_by)
                calls = Calls(setup.role, source.answer_count, "at least", setup.system.is_paid)
                return NeedsApproval(Cost.of([calls]), changed)
        return None

    def _is_suite_file(self, path: Path) -> bool:
        """Suites, ledgers and queues are not read by systems."""
        suite = self.pipeline.path
        if path.parent != suite.parent:
            return False
        return suite.parent.name == FOLDER or path.name.startswith(f"{suite.stem}.")

    def confirm(self, result: "Result") -> None:
        """Raises unless `gate` would give this verdict now. It may take as long as a run, and pays for nothing."""
        self._scan()
        doubt = self._awaited_approval()
        if result.passed and doubt:
            raise InputError(f"{doubt.changed} has changed since the {doubt.role} answered. Press r to ask it again.")
        if result.passed and result.answered:
            raise InputError("This pass rests on stored answers, which may be out of date. Press r to ask afresh.")
        with self.pipeline.sibling() as sibling, suppress(NeedsApproval):
            verdict = sibling.run(Job(spend=False)).verdict
            if verdict != result.verdict:
                self.rerun()
                raise InputError(f"Asked afresh, the verdict is {verdict.upper()}, so nothing was recorded.")

    def rerun(self) -> None:
        """Approves the system that is waiting. If none is, it asks every system afresh."""
        with self._state:
            self._spend = True
            has_doubted_answers = self._awaited_approval() is not None
            self._afresh = self.snapshot.waiting is None or has_doubted_answers
            self._request("rerun")

    def reveal(self, ids: Collection[str], purpose: Literal["review", "tuning"] = "review") -> None:
        """Records the reading in the ledger, and only then unveils the cases for the rest of this session."""
        from workbench.result.reveal import note_reading

        result = self.snapshot.result
        if result:
            noted = note_reading(result, ids, purpose)
            with self._state:
                self._revealed |= frozenset(noted)
                self._request("revealed")

    def submit(self, task: Callable[[Pipeline], _T]) -> Future[_T]:
        """Runs a task with the pipeline, between runs."""
        future: Future[_T] = Future()
        with self._state:
            self._tasks.append((task, future))
            self._state.notify()
        return future

    def close(self) -> None:
        with self._state:
            self._closed = True
            self._job.cancelled.set()
            self._state.notify()
        self._ended.set()
        self._watcher.close()
        self._runner.join(3)

    def _request(self, cause: str) -> None:
        self._cause = cause
        self._noticed = time.perf_counter()
        if self._overtaken < MOST_OVERTAKEN:
            self._job.cancelled.set()
        self._state.notify()

    def _update(self, **changes: Any) -> None:
        with self._state:
            self.snapshot = structs.replace(self.snapshot, **changes)
            if not self._closed:
                self._publish(self.snapshot)

    def _progress(self, role: str, done: int, total: int) -> None:
        now = time.perf_counter()
        if now - self._reported > _PROGRESS_SECONDS:
            self._reported = now
            self._update(progress=(role, done, total))

    def _serve(self) -> None:
        with self.pipeline:
            while not self._closed:
                with self._state:
                    self._state.wait_for(lambda: self._closed or self._cause is not None or self._tasks)
                if self._cause is not None and not self._closed:
                    self._run()
                elif self._tasks:
                    self._do_next_task()

    def _do_next_task(self) -> None:
        task, future = self._tasks.popleft()
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(task(self.pipeline))
        except Exception as error:
            future.set_exception(error)
        except BaseException as error:  # If this thread ended, an old verdict would stay on screen.
            future.set_exception(unexpected(error))

    def _run(self) -> None:
        with self._state:
            noticed = self._noticed
            job = self._begin_run()
        began = time.time_ns()
        outcome = self._outcome(job)
        self._project.ran(began, time.time_ns())
        self.look()
        overtaken = self._cause is not None
        is_worth_showing = not overtaken or self._overtaken >= MOST_OVERTAKEN
        if outcome is not None and is_worth_showing:
            printed = self.pipeline.printed()
            outcome["waiting"] = outcome["waiting"] or self._awaited_approval()
            seconds = time.perf_counter() - noticed
            self._update(**outcome, running=overtaken, progress=None, seconds=seconds, printed=printed)
        self._overtaken = self._overtaken + 1 if overtaken else 0
        self._pause(overtaken)
        self._watcher.refresh()
        if self._cause is None and not self._closed:
            self.pipeline.workers.restock()

    def _begin_run(self) -> Job:
        """Takes up the request for a run. The caller holds `_state`."""
        cause = self._cause
        self._cause = None
        self._job = Job(self._progress, spend=self._spend, reuse=Reuse.all_if(not self._afresh))
        self._read = self._tracked()
        if self._afresh:
            self.pipeline.forget()
        self._spend = False
        self._afresh = False
        self.pipeline.drop_stale()
        self._reported = time.perf_counter()
        self._update(running=True, cause=cause, progress=None)
        return self._job

    def _pause(self, overtaken: bool) -> None:
        """Lets the screen draw before a new worker takes a core, and keeps endless saves from taking both."""

        def should_go_on() -> bool:
            is_run_due = self._cause is not None and self._overtaken <= MOST_OVERTAKEN
            return is_run_due or self._closed

        seconds = 0.25 if overtaken else 0.03
        with self._state:
            self._state.wait_for(should_go_on, seconds)

    def _outcome(self, job: Job) -> dict[str, Any] | None:
        """Runs the gate, and gives the snapshot's fields that change. None if the run was cancelled.

        Errors are made anew, since their tracebacks would keep the run's data alive.
        """
        try:
            run, missing = self._gate(job)
        except Cancelled:
            return None
        except NeedsApproval as waiting:
            return {"error": None, "waiting": waiting.with_traceback(None)}
        except NoCandidate as error:
            return {"error": NoCandidate(error.message), "waiting": None}
        except NoCases as error:
            return {"error": NoCases(error.message, error.file, error.line), "waiting": None}
        except InputError as error:
            return {"error": InputError(error.message, error.file, error.line), "waiting": None}
        except BaseException as error:  # A Polars panic is not an Exception, and must not leave an old verdict up.
            return {"error": unexpected(error), "waiting": None}
        result = run.result
        return {
            "result": result,
            "run": run,
            "error": missing,
            "waiting": None,
            "calls": result.calls,
            "answered": result.answered,
        }

    def _gate(self, job: Job) -> tuple["CurrentRun", NoCandidate | None]:
        try:
            suite = self.pipeline.read_suite()
            if self._hold and not self._hold.is_set():
                self.pipeline.systems.start(setups_of(suite))
                self._hold.wait()
            return self.pipeline.gate(suite, job, self._revealed), None
        except NoCandidate as error:
            from workbench.run.without_candidate import run_without_candidate

            with suppress(NoCases):
                return run_without_candidate(self.pipeline, job), NoCandidate(error.message)
            raise
