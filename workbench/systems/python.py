"""`python = "file.py:name"` and `command = […]`: the user's code, which always runs in worker processes."""

from __future__ import annotations

import os
import select
import time
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from workbench.base.errors import InputError
from workbench.base.secrets import scrubbed, system_secrets
from workbench.base.stamps import digest_of, stamp_of
from workbench.base.tracked_files import digests_of
from workbench.systems.file_use import Note
from workbench.systems.job import Job
from workbench.systems.live import Deliver, LiveSource, frame_of
from workbench.systems.packages import RepositoryPackage, packages_among
from workbench.systems.pending import Worker
from workbench.systems.process import Answered, Failed, Inspected, Ready, Started, WorkerPool
from workbench.systems.project_guard import doubtful_file
from workbench.systems.request import Request
from workbench.systems.setup import Setup
from workbench.systems.source import Source
from workbench.systems.worker.answer_rows import as_columns, failure
from workbench.systems.worker.notes import INPUTS, Seen
from workbench.systems.worker_setup import interpreter_of, settings_of

if TYPE_CHECKING:
    import polars as pl

    from workbench.cases.model import Cases

CHUNK_CASES, CHUNK_BYTES = 4096, 1 << 20
# We stop asking a system that has crashed on this many cases in a row, if that has also taken this many seconds.
GIVE_UP_CASES, GIVE_UP_SECONDS = 10, 30
INSPECT_SECONDS = 2
_PRINTED_VEILED = "What it printed is veiled, since it reads a file that holds holdout cases."


class StartAgain(Exception):
    """The candidate may have read holdout cases, so nothing that this process answers may count."""


class PythonSource(LiveSource):
    def __init__(self, setup: Setup, pool: WorkerPool) -> None:
        super().__init__(setup, pool)
        self._workers: list[Worker] = []
        self._batch = False
        self._read_then_changed: set[Path] = set()
        self._updated_then_changed: set[Path] = set()
        self._interrupted = False
        """Whether its workers were ended in the middle of a run, so that they can no longer be inspected."""
        self._stateless = False
        """Whether it has answered some cases and was then found to keep no state."""
        self._installation = pool.installed.version()
        self._packages: tuple[int, list[RepositoryPackage]] = 0, []
        """How many libraries it had used when they were last searched, and the repository's packages among them."""
        self._is_working = True
        """Whether it is loading or answering, and so may be changing a file that it has read."""
        self.outdated_by: Path | None = None
        """A changed file that it may have read without our noticing. It must then be asked again."""
        self.doubted_by: Path | None = None
        """The same for a paid or slow system, which is asked again only on a key press."""
        self._cases: Cases | None = None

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
        for worker in self._workers[:1]:
            while not (worker.ready or worker.process.ended or worker.overdue(self.setup.system.timeout, False)):
                job.check()
                worker.process.flush()
                self._wait()
                self._receive(worker)

    def worker_settings(self) -> dict[str, Any]:
        return settings_of(self.setup)

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        cases = request.cases if request.own_cases is None else request.own_cases
        if cases.tables:  # Inputs that come from no file do not tell us which files hold the holdout.
            self._cases = cases
        self._is_working = True
        try:
            found = super().answers(request, job)
        finally:
            self._find_outputs()
            self._is_working = False
        for package in self.packages():
            for source in package.files().values():
                self.tracked.note(self.setup.tree.copy_of(source) if self.setup.tree else source)
        return found

    def code(self) -> list[PythonSource]:
        return [self]

    def packages(self) -> list[RepositoryPackage]:
        """Those that it has imported and that were installed from the repository. Their source counts as read."""
        libraries = self.use[Seen.LIBRARY].copy()
        if len(libraries) != self._packages[0] and not self.setup.is_variant:
            self._packages = len(libraries), packages_among(self.setup.project, libraries)
        return self._packages[1]

    def doubt(self, inputs: pl.Series | None = None, candidate: Source | None = None) -> str | None:
        if self.setup.tree:
            return super().doubt(inputs, candidate)
        doubtful = doubtful_file(self.setup.suite.root)
        if doubtful:
            name = self.setup.suite.shown(doubtful)
            return f"{name} changed while a change was being tried, so it may be wrong. Rebuild it, or delete it"
        for package in self.packages():
            outdated = package.outdated_source()
            if outdated:
                file, folder = (self.setup.suite.shown(path) for path in (outdated, package.source))
                return (
                    f"the {self.setup.role} imports an installed copy of {file}, which has changed since. "
                    f"Install it again, or once and for all with `pip install -e {os.path.join('.', folder)}`"
                )
        return None

    def has_read_holdout(self) -> bool:
        """Whether it has read a file that holds holdout cases, as it does to learn from that file's dev cases."""
        if (cases := self._cases) is None:
            return False
        for number, table in enumerate(cases.tables):
            path = self.setup.suite.root / table.name
            if path.is_dir():  # The folder has a file for each case, which that case's id names.
                names = cases.ids.filter(cases.meta["holdout"] & (cases.meta["file"] == number))
                if not self.tracked.files.keys().isdisjoint(Path(os.path.normpath(path / name)) for name in names):
                    return True
            elif self._has_opened(path) and (cases.meta["holdout"] & (cases.meta["file"] == number)).any():
                return True
        return False

    def _has_opened(self, path: Path) -> bool:
        """Whether it has opened this file, a link to it or a copy of it."""
        return not self.use.only_looked_at.issuperset(self.tracked.copies_of(path))

    def files_given(self) -> dict[Path, str]:
        # Another Python only looks at a module whose bytecode it then reads.
        unread = {path for path in self.use.only_looked_at if path.suffix != ".py"}
        given = {path: digest for path, digest in super().files_given().items() if path not in unread}
        # A worker's notes can arrive before it has said whether the kernel observes it, so that is asked only now.
        changed = self._read_then_changed | (self._updated_then_changed if self.pool.observes else set())
        return given | {path: digest_of(str(path)) for path in changed if path.is_file()}

    def all_that_it_saw(self) -> object | None:
        # A file that it changed is not tracked, although it may have read what was there before.
        if not self.pool.observes or self.use.changed:
            return None
        home = self.setup.home

        def named(path: Path) -> Path:
            return path.relative_to(home) if path.is_relative_to(home) else path

        files = {named(path): digest for path, digest in digests_of(self.files()).items()}
        return self.settings(), self.setup.suite.spec.input, files, set(map(named, self.files_given()))

    def call(self, inputs: pl.Series, structured: bool, veiled: bool, deliver: Deliver, job: Job) -> None:
        def fail(chunk: range, cause: str) -> None:
            deliver(chunk.start, frame_of(as_columns([failure(cause)] * len(chunk))))

        workers = self.setup.system.workers or 1
        mean_bytes = inputs.estimated_size() // len(inputs) + 1
        chunks = 1 if workers == 1 else workers * 8
        size = max(1, int(min(CHUNK_CASES, CHUNK_BYTES // mean_bytes, len(inputs) // chunks)))
        queue = deque(range(at, min(at + size, len(inputs))) for at in range(0, len(inputs), size))
        crashes, since = 0, time.monotonic()
        for worker in list(self._workers):
            self._receive(worker)
            if worker.process.ended and worker.ready:
                self._end(worker)
        try:
            while queue or any(worker.pending for worker in self._workers):
                job.check()
                if len(self._workers) < workers:
                    self.start()
                for worker in self._workers:
                    while worker.ready and queue and len(worker.pending) < 2:
                        self._send(worker, queue.popleft(), inputs, structured, veiled)
                self._wait()
                for worker in list(self._workers):
                    for first, reply in self._receive(worker):
                        deliver(first, frame_of(reply.columns))
                        crashes, since = 0, time.monotonic()
                    if cause := worker.process.ended or worker.overdue(self.setup.system.timeout, self._batch):
                        if lost := self._end_failed(worker, cause, queue):
                            fail(lost, cause)
                        crashes += 1
                while queue and crashes >= GIVE_UP_CASES and time.monotonic() - since > GIVE_UP_SECONDS:
                    fail(queue.popleft(), "was not asked: it kept crashing or hanging")
        except BaseException:
            self.restart()
            self._interrupted = not self._stateless
            raise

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
                self._wait()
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
        worker.process.send("ask", f"[{','.join(texts)}]".encode() if structured else msgspec.json.encode(texts))

    def _wait(self) -> None:
        poll = select.poll()
        for process in (worker.process for worker in self._workers):
            poll.register(process.replies, select.POLLIN)
            poll.register(process.output, select.POLLIN)
            if process.unsent:
                poll.register(process.requests, select.POLLOUT)
        poll.poll(20)

    def _receive(self, worker: Worker) -> list[tuple[int, Answered]]:
        """Handles a worker's replies. Returns its answers, each with the index of its first input."""
        answers = []
        worker.process.flush()
        replies = worker.process.receive()
        self.note_files(worker.process.new_notes())
        if replies:
            self._find_outputs()
        for reply in replies:
            worker.last_progress = time.monotonic()
            if reply.secrets.keys() - system_secrets.keys():
                system_secrets.update(reply.secrets)
                self.remarks.printed = scrubbed(self.remarks.printed)
            if isinstance(reply, Failed):
                self._keep_printed(worker, reply.trace)
                self.restart()
                cause = reply.brief if self.has_read_holdout() else reply.message
                if reply.lacks_module and not self.setup.system.interpreter:
                    cause += ". If it lives in another environment, name that with `interpreter`."
                raise self._load_error(cause, reply.file, reply.line)
            if isinstance(reply, Started):
                self.pool.kernel = reply
            elif isinstance(reply, Ready):
                worker.ready, self.remarks.version, self._batch = True, reply.version, reply.batch
                self._note_mentioned_files()
                own = {top.stem for package in self.packages() for top in package.installed}
                libraries = [name for name in reply.libraries if name.partition(".")[0] not in own]
                self.pool.note_libraries(interpreter_of(self.setup), self.setup.role, libraries)
            elif isinstance(reply, Inspected):
                worker.keeps_state = reply.keeps_state
            elif (first := worker.mark_answered(reply.count)) is not None:
                self.remarks.other_fields.update(reply.others)
                answers.append((first, reply))
        self._keep_printed(worker)
        return answers

    def note_files(self, notes: list[Note]) -> None:
        for note in notes:
            path = Path(note.path)
            self.use[note.kind].add(path)
            if note.kind is Seen.WRITTEN:
                self._untrack(path)
            elif note.kind is Seen.LIBRARY:
                self.pool.installed.watch([path.parent])
            elif note.kind in INPUTS and path not in self.use[Seen.WRITTEN]:
                self.tracked.files.setdefault(path, (note.stamp, note.digest))

    def _note_mentioned_files(self) -> None:
        if self.pool.observes or self.setup.is_variant:
            return
        from workbench.systems.unobserved import holds_path, mentioned_files

        found = mentioned_files(self.setup.home, self.tracked.files, bool(self.setup.system.command))
        tree = self.setup.tree
        if tree and holds_path(tree.project, [*self.tracked.files, *found]):
            # Python's own `open` leads to the tree, but nothing else does.
            for path in map(tree.original_of, found - self.tracked.files.keys()):
                self.tracked.note(path)
        # It may write these files just as well as read them.
        self.note_files([Note(Seen.UPDATED, str(it), stamp_of(str(it)), digest_of(str(it))) for it in sorted(found)])

    def _find_outputs(self) -> None:
        """A database that has changed while the code had it open for update is the code's output, such as a log."""
        if self.setup.is_variant:
            return
        for path in self.use[Seen.UPDATED] & self.tracked.files.keys():
            if not self.tracked.is_unchanged(path, *self.tracked.files[path]):
                self.use[Seen.WRITTEN].add(path)
                self._untrack(path)

    def _untrack(self, path: Path) -> None:
        """What the code writes is not among its inputs. It may still have looked answers up in what was there."""
        stamp, _ = self.tracked.files.pop(path, ((), ""))
        if not stamp or not stamp[0]:
            return
        if path in self.use[Seen.READ]:
            self._read_then_changed.add(path)
        elif path in self.use[Seen.UPDATED]:
            self._updated_then_changed.add(path)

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
        return any(worker.process.may_have_changed(path) for worker in list(self._workers)) or path in self.use.changed

    def folders(self) -> set[Path]:
        return super().folders() | self.pool.installed.folders()

    def _keep_printed(self, worker: Worker, more: str = "") -> None:
        """A process that has seen a veiled case may quote it at any later time, so its output is dropped."""
        new, worker.process.printed = worker.process.printed.decode(errors="replace") + more, b""
        if self.remarks.printed == _PRINTED_VEILED or ((self.remarks.printed or new) and self.has_read_holdout()):
            self.remarks.printed = _PRINTED_VEILED
        elif new and not worker.veiled:
            self.remarks.printed = scrubbed(self.remarks.printed + new)[-64_000:]

    def _end_failed(self, worker: Worker, cause: str, queue: deque[range]) -> range:
        """Ends a worker that crashed or hangs, and returns the inputs that it was working on."""
        lost = worker.give_up(queue, self._batch)
        self._end(worker)
        if not worker.ready:
            last = self.remarks.printed.strip().rpartition("\n")[2]
            raise self._load_error(f"it {cause}" + (f" after printing: {last[:200]}" if last else ""))
        return lost

    def _load_error(self, cause: str, file: str | None = None, line: int | None = None) -> InputError:
        if self.setup.tree:
            cause = cause.replace(str(self.setup.tree.base), "")
        message = f"The {self.setup.role} does not load: {cause}"
        return InputError(message, self.setup.suite.shown(Path(file)), line) if file else self.setup.error(message)

    def _end(self, worker: Worker) -> None:
        self._workers.remove(worker)
        worker.process.stop()
        # It may have written files since its last reply.
        for note in worker.process.new_notes():
            if note.kind in (Seen.WRITTEN, Seen.UPDATED, Seen.DENIED, Seen.TOO_LARGE):
                self.use[note.kind].add(Path(note.path))
        worker.process.close()

    def close(self) -> None:
        self.restart()
        if self.setup.tree is None:
            self.pool.earlier_outputs |= self.use[Seen.WRITTEN]

    def restart(self) -> None:
        for worker in list(self._workers):
            self._end(worker)
