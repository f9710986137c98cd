"""`python = "file.py:name"` and `command = […]`: the user's code, which always runs in worker processes."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from workbench.base.errors import InputError
from workbench.base.secrets import scrubbed, system_secrets
from workbench.base.tracked_files import digests_of
from workbench.systems.code_files import CodeFiles
from workbench.systems.file_use import Note
from workbench.systems.job import Job
from workbench.systems.live import Deliver, LiveSource, frame_of
from workbench.systems.pending import Worker, chunks_of, wait_for
from workbench.systems.process import Answered, Failed, Inspected, Ready, Started, WorkerPool
from workbench.systems.request import Request
from workbench.systems.setup import Setup
from workbench.systems.source import Source
from workbench.systems.worker.answer_rows import as_columns, failure
from workbench.systems.worker.notes import Seen
from workbench.systems.worker_setup import interpreter_of, settings_of

if TYPE_CHECKING:
    import polars as pl

# We stop asking a system that has crashed on this many cases in a row, if that has also taken this many seconds.
GIVE_UP_CASES = 10
GIVE_UP_SECONDS = 30
INSPECT_SECONDS = 2
_PRINTED_VEILED = "What it printed is veiled, since it reads a file that holds holdout cases."


class StartAgain(Exception):
    """The candidate may have read holdout cases, so nothing that this process answers may count."""


class PythonSource(LiveSource):
    """Drives the workers. `CodeFiles` keeps account of the files that they use."""

    def __init__(self, setup: Setup, pool: WorkerPool) -> None:
        super().__init__(setup, pool)
        self._code_files = CodeFiles(self.tracked, self.use, pool)
        self._workers: list[Worker] = []
        self._batch = False
        self._interrupted = False
        """Whether its workers were ended in the middle of a run, so that they can no longer be inspected."""
        self._stateless = False
        """Whether it has answered some cases and was then found to keep no state."""
        self._installation = pool.installed.version()
        self._is_working = True
        """Whether it is loading or answering, and so may be changing a file that it has read."""
        self.outdated_by: Path | None = None
        """A changed file that it may have read without our noticing. It must then be asked again."""
        self.doubted_by: Path | None = None
        """The same for a paid or slow system, which is asked again only on a key press."""

    def key(self, setup: Setup) -> object:
        score = setup.suite.spec.score
        return super().key(setup), setup.timed, score and (score.positive,)

    def start(self) -> None:
        super().start()
        settings = self.worker_settings()
        while len(self._workers) < (self.setup.system.workers or 1):
            try:
                process = self.pool.take(interpreter_of(self.setup), self.setup.role)
            except OSError as error:
                raise self.setup.error(f"Cannot start {interpreter_of(self.setup)}: {error.strerror}.") from None
            process.send("load", msgspec.json.encode(settings))
            self._workers.append(Worker(process))

    def check_ready(self, job: Job) -> None:
        # A worker that crashes or hangs while it loads is reported when it is asked.
        if not self._workers:
            return
        worker = self._workers[0]
        while not (worker.ready or self._failure_of(worker)):
            job.check()
            worker.process.flush()
            wait_for(self._workers)
            self._receive(worker)

    def _failure_of(self, worker: Worker) -> str | None:
        """How a worker has crashed or hung, if it has."""
        return worker.process.ended or worker.overdue(self.setup.system.timeout, self._batch)

    def worker_settings(self) -> dict[str, Any]:
        return settings_of(self.setup)

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        cases = request.cases if request.own_cases is None else request.own_cases
        if cases.tables:  # Inputs that come from no file do not tell us which files hold the holdout.
            self._code_files.cases = cases
        self._is_working = True
        try:
            found = super().answers(request, job)
        finally:
            self._find_outputs()
            self._is_working = False
        self._code_files.track_packages(self.setup)
        return found

    def code(self) -> list[PythonSource]:
        return [self]

    def doubt(self, inputs: pl.Series | None = None, candidate: Source | None = None) -> str | None:
        if self.setup.tree:
            return super().doubt(inputs, candidate)
        return self._code_files.doubt(self.setup)

    def files_found(self) -> set[Path]:
        found = self._code_files.found()
        if self._answered:
            # A kept run does not say whether a database that it changed was there before.
            found |= self.use[Seen.UPDATED] & self.use[Seen.WRITTEN]
        return found

    def forget_files(self, is_forgotten: Callable[[Path], bool]) -> None:
        self._code_files.forget(is_forgotten)

    def has_read_holdout(self) -> bool:
        return self._code_files.has_read_holdout()

    def files_given(self) -> dict[Path, str]:
        return self._code_files.given(super().files_given())

    def all_that_it_saw(self) -> object | None:
        # A file that it changed is not tracked, although it may have read what was there before.
        if not self.pool.observes or self.use.changed:
            return None
        home = self.setup.home

        def named(path: Path) -> Path:
            return path.relative_to(home) if path.is_relative_to(home) else path

        files = {named(path): digest for path, digest in digests_of(self.files()).items()}
        given = {named(path) for path in self.files_given()}
        return self.settings(), self.setup.suite.spec.input, files, given

    def call(self, inputs: pl.Series, structured: bool, veiled: bool, deliver: Deliver, job: Job) -> None:
        for worker in list(self._workers):
            self._receive(worker)
            if worker.process.ended and worker.ready:
                self._end(worker)
        try:
            self._ask_workers(inputs, structured, veiled, deliver, job)
        except BaseException:
            self.restart()
            self._interrupted = not self._stateless
            raise

    def _ask_workers(self, inputs: pl.Series, structured: bool, veiled: bool, deliver: Deliver, job: Job) -> None:
        def fail(chunk: range, cause: str) -> None:
            rows = [failure(cause)] * len(chunk)
            deliver(chunk.start, frame_of(as_columns(rows)))

        workers = self.setup.system.workers or 1
        queue = chunks_of(inputs, workers)
        crashes = 0
        answered_at = time.monotonic()
        while queue or any(worker.pending for worker in self._workers):
            job.check()
            if len(self._workers) < workers:
                self.start()
            for worker in self._workers:
                # With a second chunk waiting, a worker need not pause between two.
                while worker.ready and queue and len(worker.pending) < 2:
                    self._send(worker, queue.popleft(), inputs, structured, veiled)
            wait_for(self._workers)
            for worker in list(self._workers):
                for first, reply in self._receive(worker):
                    deliver(first, frame_of(reply.columns))
                    crashes = 0
                    answered_at = time.monotonic()
                cause = self._failure_of(worker)
                if cause:
                    lost = self._end_failed(worker, cause, queue)
                    if lost:
                        fail(lost, cause)
                    crashes += 1
            if crashes >= GIVE_UP_CASES and time.monotonic() - answered_at > GIVE_UP_SECONDS:
                while queue:
                    fail(queue.popleft(), "was not asked: it kept crashing or hanging")

    def keeps_state(self) -> bool:
        if self._interrupted:
            self._interrupted = False
            return True
        used = [worker for worker in self._workers if worker.answered]
        for worker in used:
            worker.keeps_state = None
            worker.process.send("inspect", b"null")
        deadline = time.monotonic() + INSPECT_SECONDS
        for worker in used:
            while worker.keeps_state is None and not worker.process.ended and time.monotonic() < deadline:
                wait_for(self._workers)
                self._receive(worker)
        keeps_state = any(worker.keeps_state is not False for worker in used)
        if used:
            self._stateless = not keeps_state
        return keeps_state

    def _send(self, worker: Worker, chunk: range, inputs: pl.Series, structured: bool, veiled: bool) -> None:
        texts = inputs.slice(chunk.start, len(chunk)).to_list()
        if veiled and not worker.veiled:
            self._keep_printed(worker)
            worker.veiled = True
        if not worker.pending:
            worker.last_progress = time.monotonic()
        worker.pending.append(chunk)
        if structured:  # Each of these inputs is JSON already.
            worker.process.send("ask", f"[{','.join(texts)}]".encode())
        else:
            worker.process.send("ask", msgspec.json.encode(texts))

    def _receive(self, worker: Worker) -> list[tuple[int, Answered]]:
        """Handles a worker's replies. Returns its answers, each with the index of its first input."""
        answers = []
        worker.process.flush()
        replies = worker.process.receive()
        for reply in replies:
            if isinstance(reply, Started):
                self.pool.kernel = reply
                worker.started = True
        # What a note means depends on whether the kernel observes the worker. A variant does not say so again.
        if worker.started or self.setup.is_variant:
            self.note_files(worker.process.new_notes())
        if replies:
            self._find_outputs()
        for reply in replies:
            worker.last_progress = time.monotonic()
            if reply.secrets.keys() - system_secrets.keys():
                system_secrets.update(reply.secrets)
                self.remarks.printed = scrubbed(self.remarks.printed)
            if isinstance(reply, Failed):
                raise self._failed_to_load(worker, reply)
            if isinstance(reply, Ready):
                self._note_ready(worker, reply)
            elif isinstance(reply, Inspected):
                worker.keeps_state = reply.keeps_state
            elif isinstance(reply, Answered):
                first = worker.mark_answered(reply.count)
                if first is not None:
                    self.remarks.other_fields.update(reply.others)
                    answers.append((first, reply))
        self._keep_printed(worker)
        return answers

    def _failed_to_load(self, worker: Worker, reply: Failed) -> InputError:
        """Ends the workers, and gives the error to raise."""
        self._keep_printed(worker, reply.trace)
        self.restart()
        cause = reply.brief if self.has_read_holdout() else reply.message
        if reply.lacks_module and not self.setup.system.interpreter:
            cause += ". If it lives in another environment, name that with `interpreter`."
        return self._load_error(cause, reply.file, reply.line)

    def _note_ready(self, worker: Worker, reply: Ready) -> None:
        worker.ready = True
        self.remarks.version = reply.version
        self._batch = reply.batch
        if not (self.pool.observes or self.setup.is_variant):
            self.note_files(self._code_files.mentioned(self.setup))
        own = self._code_files.package_modules(self.setup)
        libraries = [name for name in reply.libraries if name.partition(".")[0] not in own]
        self.pool.note_libraries(interpreter_of(self.setup), self.setup.role, libraries)

    def note_files(self, notes: list[Note]) -> None:
        self._code_files.note(notes)

    def _find_outputs(self) -> None:
        if not self.setup.is_variant:
            self._code_files.find_outputs()

    @property
    def outputs(self) -> set[Path]:
        """The files that its code has written, or that of the systems before it. It is safe to ask during a run."""
        return self.use[Seen.WRITTEN] | self.pool.earlier_outputs

    def changed(self) -> Path | None:
        if self.pool.installed.version() != self._installation:
            return self.pool.installed.last_changed
        own: set[Path] = set()
        path = self.tracked.changed()
        while path and self._is_working and self._is_changing(path):
            own.add(path)
            path = self.tracked.changed(ignored=own)
        return path or self.outdated_by

    def _is_changing(self, path: Path) -> bool:
        """Whether its own code has just written a file. The note of that may not have been read yet."""
        if any(worker.process.may_have_changed(path) for worker in list(self._workers)):
            return True
        return path in self.use.changed

    def folders(self) -> set[Path]:
        return super().folders() | self.pool.installed.folders()

    def _keep_printed(self, worker: Worker, more: str = "") -> None:
        """A process that has seen a veiled case may quote it at any later time, so its output is dropped."""
        new = worker.process.printed.decode(errors="replace") + more
        worker.process.printed = b""
        if self.remarks.printed == _PRINTED_VEILED:
            return
        if (self.remarks.printed or new) and self.has_read_holdout():
            self.remarks.printed = _PRINTED_VEILED
        elif new and not worker.veiled:
            self.remarks.printed = scrubbed(self.remarks.printed + new)[-64_000:]

    def _end_failed(self, worker: Worker, cause: str, queue: deque[range]) -> range:
        """Ends a worker that crashed or hangs, and returns the inputs that it was working on."""
        lost = worker.give_up(queue, self._batch)
        self._end(worker)
        if not worker.ready:
            last = self.remarks.printed.strip().rpartition("\n")[2]
            if last:
                cause += f" after printing: {last[:200]}"
            raise self._load_error(f"it {cause}")
        return lost

    def _load_error(self, cause: str, file: str | None = None, line: int | None = None) -> InputError:
        if self.setup.tree:
            cause = cause.replace(str(self.setup.tree.base), "")
        message = f"The {self.setup.role} does not load: {cause}"
        if file:
            return InputError(message, self.setup.suite.shown(Path(file)), line)
        return self.setup.error(message)

    def _end(self, worker: Worker) -> None:
        self._workers.remove(worker)
        worker.process.stop()
        self._code_files.note_last_writes(worker.process.new_notes())
        worker.process.close()

    def close(self) -> None:
        self.restart()
        if self.setup.tree is None:
            self.pool.earlier_outputs |= self.use[Seen.WRITTEN]

    def restart(self) -> None:
        for worker in list(self._workers):
            self._end(worker)
