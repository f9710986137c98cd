"""The base class of systems that are asked. It asks about each distinct input once, readable cases first."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from workbench.base.cache import NAME
from workbench.base.tracked_files import digests_of
from workbench.systems.answers import Identity
from workbench.systems.cost import Calls, Cost
from workbench.systems.job import Job, Reuse
from workbench.systems.known_answers import KnownAnswers
from workbench.systems.process import WorkerPool
from workbench.systems.questions import KEY, NEEDED, distinct_questions, rows_of, stored_keys
from workbench.systems.request import PRESENT, Request
from workbench.systems.setup import Setup
from workbench.systems.source import Source
from workbench.systems.store import KEPT, STORED, Store
from workbench.systems.worker.answer_rows import MODEL, as_columns

if TYPE_CHECKING:
    import polars as pl

    from workbench.cases.model import Cases

SLOW_SECONDS = 10
KEPT_SECONDS = 5
"""A free system's answers are kept on disk once it has taken this long."""

Deliver = Callable[[int, "pl.DataFrame"], None]
"""Receives answers as they arrive: the index of the first input that they answer, and their rows."""


def frame_of(columns: dict[str, list[str | None]]) -> pl.DataFrame:
    import polars as pl

    return pl.DataFrame([pl.Series(name, cells, pl.String) for name, cells in columns.items()])


class LiveSource(Source):
    live = True

    def __init__(self, setup: Setup, pool: WorkerPool) -> None:
        super().__init__(setup, pool)
        self._done = 0
        self._seconds = 0.0
        self._was_slow = False
        """Whether an earlier run has kept answers for it."""
        self.models: list[str] = []
        """The models that a server says gave the answers in use."""
        self._answered: str | None = None
        self._known = KnownAnswers()
        self._needed_keys: pl.Series | None = None
        """The keys of the questions that the latest verdict needed."""
        self._veiled_files: set[str] = set()
        """The files that a veiled input names, as when each case is a picture. No view may list them."""

    def start(self) -> None:
        for pattern in self.setup.system.watch:
            for name in self.tracked.matching(pattern):
                self.tracked.note(name)

    def call(self, inputs: pl.Series, structured: bool, veiled: bool, deliver: Deliver, job: Job) -> None:
        """Asks about every input. A failure on one input is a row from `failure`, never an exception."""
        raise NotImplementedError

    def keeps_state(self) -> bool:
        """Whether the inputs that it has seen since it started may change its next answers."""
        return False

    def restart(self) -> None:
        """Makes its next answers come from a fresh process."""

    def forget(self) -> None:
        """Drops the answers so far."""
        self.restart()
        self._known = KnownAnswers()
        self._needed_keys = None

    def take_answers_of(self, same: LiveSource) -> None:
        """Uses the answers of a source that is the same system, so that no question is asked twice."""
        self._known = KnownAnswers(same._known.table)
        self.remarks.other_fields |= same.remarks.other_fields

    @property
    def costly(self) -> bool:
        """Whether asking about every input again would cost money or a long wait."""
        return self._is_costly(self.answer_count)

    @property
    def answer_count(self) -> int:
        return len(self._known)

    def settings(self) -> object:
        """All that can change an answer, apart from the input and the content of the files that it has read."""
        setup = self.setup
        system = self.setup.system
        chat = system.chat and structs.replace(system.chat, key_env=None, retries=0)
        table = structs.replace(system, chat=chat, name=None, threshold=None, timeout=1, workers=None, paid=None)
        score = setup.suite.spec.score
        read = setup.adapter or (setup.fields, setup.suite.spec.label, score and [score.positive])
        return table, setup.fixed_inputs, read, self.tracked.patterns

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        import polars as pl

        rows = rows_of(request)
        self.remarks.warnings = []
        self.remarks.calls = rows[KEY].drop_nulls().n_unique() if self.setup.system.is_paid else 0
        keys = self._needed_keys
        same_needed = True
        if request.needed is not None:
            keys = rows[KEY].filter(rows[NEEDED])
            same_needed = self._needed_keys is not None and keys.equals(self._needed_keys)
        found = self._known.answers_if_repeated(rows) if same_needed else None
        if found is None:
            self._ask(rows, request.cases.structured, job, same_needed)
            self._needed_keys = keys
            found = self._known.answers_to(rows)
        self._veiled_files = self._files_named_by(request)
        self.models = sorted(found[MODEL].drop_nulls().unique()) if MODEL in found else []
        self._answered = None
        if STORED in found:
            self._answered = found.select(pl.col(STORED).min()).item()
        return found

    def answers_once(self, cases: Cases, rows: pl.Series, attempts: int, job: Job) -> pl.DataFrame:
        """Nothing need be remembered for a next request, so the system is called directly, which is quicker."""
        import polars as pl

        if rows.is_empty():
            return super().answers_once(cases, rows, attempts, job)
        inputs = cases.inputs[rows]
        if attempts > 1:
            inputs = inputs.gather(pl.int_range(len(inputs) * attempts, eager=True) // attempts)
        arrived: dict[int, pl.DataFrame] = {}
        self.call(inputs, cases.structured, True, arrived.__setitem__, job)
        frame = pl.concat([arrived[first] for first in sorted(arrived)], how="diagonal")
        frame = self.interpreted(frame, cases)
        return frame.hstack([pl.Series(PRESENT, [True]).new_from_index(0, frame.height)])

    def interpreted(self, answers: pl.DataFrame, cases: Cases) -> pl.DataFrame:
        """The answers that the raw replies of `call` stand for."""
        return answers

    def _files_named_by(self, request: Request) -> set[str]:
        read = digests_of([self.tracked])
        names = {path.name for path, digest in read.items() if digest and path.suffix != ".py"}
        if not names:
            return self._veiled_files
        inputs = request.cases.inputs.filter(request.veiled)
        found = inputs.str.extract_many(list(names), overlapping=True).explode().drop_nulls()
        return self._veiled_files | set(found.unique())

    def files_given(self) -> dict[Path, str]:
        given = super().files_given()
        return {path: digest for path, digest in given.items() if path.name not in self._veiled_files}

    def identity(self) -> Identity:
        found = super().identity()
        files = {}
        for name, digest in found.files.items():
            if name.rpartition("/")[2] not in self._veiled_files:
                files[name] = digest
        model = ", ".join(self.models) or None
        return structs.replace(found, files=files, model=model, answered=self._answered)

    def _ask(self, rows: pl.DataFrame, structured: bool, job: Job, same_needed: bool) -> None:
        """Asks the questions that have no answer yet.

        Code that keeps state gets the needed ones just as in `gate`: all of them, in order, in a fresh process.
        """
        import polars as pl

        repeated = self._known.repeated_rows(rows)
        questions = distinct_questions(rows.slice(repeated))
        if repeated:
            needed_count = rows[KEY].filter(rows[NEEDED] & rows[PRESENT]).n_unique()
        else:
            needed_count = int(questions[NEEDED].sum())
        # Asking about everything again for each new case would cost a paid or slow system too much.
        may_repeat = not same_needed and not self._is_costly(needed_count)
        questions, store = self._unanswered(questions, structured, job)
        with self._keeping(questions, structured, job), self._asking(questions.height, structured, job, store) as ask:
            ask(questions.filter(~pl.col(NEEDED) & ~pl.col("veiled")))
            due = questions.filter(NEEDED)
            can_start_afresh = may_repeat or due.height == needed_count
            if needed_count and can_start_afresh and self.keeps_state():
                self.restart()
                needed = distinct_questions(rows).filter(NEEDED)
                self._known.drop(needed[KEY])
                due = needed if may_repeat else due
            ask(due)
            ask(questions.filter(~pl.col(NEEDED) & pl.col("veiled")))

    def _is_costly(self, calls: int) -> bool:
        return self.setup.system.is_paid or self.remarks.pace * calls > SLOW_SECONDS

    def _unanswered(self, questions: pl.DataFrame, structured: bool, job: Job) -> tuple[pl.DataFrame, Store | None]:
        """The questions that must be asked, and the store for their answers if those are paid for."""
        questions = self._known.lacking(questions)
        paid = self.setup.system.is_paid
        store = None
        if paid and job.store and questions.height:
            store = Store(self.setup, self.settings(), self.tracked, self.use)
            questions = questions.with_columns(question=stored_keys(questions, structured))
            if job.reuse is not Reuse.NONE:
                questions = self._load_stored(store, questions)
        kept_pace = 0.0
        if not paid and job.store and job.reuse is Reuse.ALL and questions.height:
            questions, kept_pace = self._load_kept(questions, structured)
        if questions.height and self._is_costly(questions.height):
            job.pay(Cost.of([Calls(self.setup.role, questions.height, paid=paid)]))
        self.remarks.pace = self.remarks.pace or kept_pace
        return questions, store

    def _load_kept(self, questions: pl.DataFrame, structured: bool) -> tuple[pl.DataFrame, float]:
        """Loads the kept answers of a slow system. Returns the questions that are left, and its pace back then."""
        if not (self.setup.working_root / NAME / KEPT).exists():
            return questions, 0
        from workbench.systems.kept_answers import QUESTION, KeptAnswers

        pace = 0.0
        for answers, pace in KeptAnswers(self).valid():
            if QUESTION not in questions:
                questions = questions.with_columns(stored_keys(questions, structured).alias(QUESTION))
            found = answers.unique(QUESTION).join(questions.select(QUESTION, KEY), on=QUESTION)
            if found.height:
                self._known.add([found.drop(QUESTION)])
            self._was_slow = True
            questions = questions.filter(~questions[QUESTION].is_in(found[QUESTION].implode()))
            if questions.is_empty():
                self.restart()  # It need not finish loading.
                return questions, pace
        return questions, pace

    @contextmanager
    def _keeping(self, questions: pl.DataFrame, structured: bool, job: Job) -> Iterator[None]:
        """Keeps the answers that arrive in this block, if the system is free and turns out to be slow."""
        try:
            yield
        finally:
            is_slow = self._was_slow or self._seconds > KEPT_SECONDS
            may_keep = job.store and not self.setup.system.is_paid and not self.setup.is_variant
            known = self._known.table
            if is_slow and may_keep and questions.height and known is not None and not self.doubt():
                from workbench.systems.kept_answers import QUESTION, KeptAnswers

                keys = questions.select(KEY, stored_keys(questions, structured).alias(QUESTION))
                answers = known.join(keys, on=KEY).drop(KEY, STORED, strict=False)
                KeptAnswers(self).keep(answers)

    @contextmanager
    def _asking(
        self, total: int, structured: bool, job: Job, store: Store | None
    ) -> Iterator[Callable[[pl.DataFrame], None]]:
        """Provides a function that asks some questions, the readable ones first."""
        arrived: list[pl.DataFrame] = []
        done = 0
        started = time.perf_counter()

        def deliver(part: pl.DataFrame, first: int, rows: pl.DataFrame) -> None:
            nonlocal done
            arrived.append(rows.hstack([part[KEY].slice(first, rows.height)]))
            if store:
                answers = zip(part["question"].slice(first, rows.height), rows.to_dicts(), strict=True)
                store.keep(dict(answers), self.remarks.version, self.remarks.other_fields)
            done += rows.height
            job.progress(self.setup.role, done, max(done, total))

        def ask(questions: pl.DataFrame) -> None:
            if questions.is_empty():
                return
            for veiled in (False, True):
                part = questions.filter(questions["veiled"] == veiled)
                if part.height:
                    job.progress(self.setup.role, done, max(done, total))
                    self.call(part["input"], structured, veiled, partial(deliver, part), job)

        try:
            yield ask
        finally:
            # A cancelled run keeps the answers that have arrived.
            self._known.add(arrived)
            # A few calls are mostly start-up, so they must not outweigh many.
            self._done = self._done + done
            self._seconds = self._seconds + time.perf_counter() - started
            if self._done >= 10:
                self.remarks.pace = self._seconds / self._done
            if store and store.fault:
                self.remarks.warnings.append(store.fault)

    def _load_stored(self, store: Store, questions: pl.DataFrame) -> pl.DataFrame:
        """Loads the answers that the store has, and returns the questions that are left."""
        found = store.find(set(questions["question"]))
        if not found:
            return questions
        self.remarks.version = self.remarks.version or store.version
        self.remarks.other_fields.update(store.others)
        stored = questions["question"].is_in(list(found))
        known = questions.filter(stored)
        answers = frame_of(as_columns([found[name] for name in known["question"]]))
        self._known.add([answers.hstack([known[KEY]])])
        return questions.filter(~stored)
