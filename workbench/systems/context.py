"""A system that is sent a context with each input, and also a rubric if it is a judge.

Its input is `{"rubric": …, "context": …, "case": INPUT}`. What a retriever found is thus part of the input, so a
stored answer is reused only for the same passages.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from msgspec import structs

from workbench.base.tracked_files import TrackedFiles, fingerprint
from workbench.base.words import some
from workbench.cases.json_columns import as_json, json_object
from workbench.cases.model import Cases
from workbench.suite.base import listed
from workbench.suite.system import System
from workbench.systems.answers import Identity
from workbench.systems.file_use import FileUse
from workbench.systems.job import Job
from workbench.systems.kinds import plain_source
from workbench.systems.process import WorkerPool
from workbench.systems.request import PRESENT, Request
from workbench.systems.setup import Setup
from workbench.systems.source import Source
from workbench.systems.worker.adapters import VERDICTS
from workbench.systems.worker.answer_rows import DETAIL, ERROR

if TYPE_CHECKING:
    from workbench.systems.live import LiveSource
    from workbench.systems.python import PythonSource


class ContextSource(Source):
    """Its `parts` are the system itself, and then its retriever if it has one."""

    live = True

    def __init__(self, setup: Setup, pool: WorkerPool) -> None:
        super().__init__(setup, pool)
        self.parts: list[Source] = []

    def key(self, setup: Setup) -> object:
        return super().key(setup), setup.timed

    def reuse_for(self, setup: Setup) -> bool:
        if not super().reuse_for(setup):
            return False
        for part in self.parts:
            key = setup.suite_key or part.setup.suite_key
            part.setup = structs.replace(part.setup, suite=setup.suite, suite_key=key)
        return True

    def start(self) -> None:
        system = self.setup.system
        fixed_inputs = {"context": ""}
        if not system.retriever:
            fixed_inputs["context"] = self._context()
        if system.rubric is not None:
            fixed_inputs["rubric"] = self.text_of(system.rubric, "rubric")
        adapter = "judge" if system.is_judge else None
        setups = [structs.replace(self.setup, adapter=adapter, fixed_inputs=fixed_inputs)]
        if system.retriever:
            setups.append(self._retriever_setup())
        self.parts = [plain_source(setup, self.pool) for setup in setups]
        for part in self.parts:
            part.start()

    def _retriever_setup(self) -> Setup:
        setup = self.setup
        system = setup.system
        return structs.replace(
            setup,
            role=f"retriever of the {setup.role}",
            system=System(python=system.retriever, interpreter=system.interpreter, timeout=system.timeout),
            adapter="retriever",
            suite_key=setup.suite_key or (setup.role,),
        )

    @property
    def _retriever(self) -> Source | None:
        return self.parts[1] if len(self.parts) == 2 else None

    def drop_stale(self) -> None:
        retriever = self._retriever
        if retriever and retriever.changed():
            retriever.close()
            self.parts[1] = plain_source(retriever.setup, self.pool)

    def _context(self) -> str:
        names: list[str] = []
        for pattern in listed(self.setup.system.context):
            found = self.tracked.matching(pattern)
            if not found:
                raise self.setup.error(f"No file matches {pattern!r}.", "context")
            names += found
        return "\n\n".join(self.text_of(name, "context") for name in dict.fromkeys(names))

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        system = self.parts[0]
        retrieved = None
        try:
            self._check_calibration(request.cases)
            if self._retriever:
                retrieved = self._retrieve(self._retriever, request, job)
                # Only now is it known which files the retriever reads.
                self._check_calibration(request.cases)
            answers = system.answers(_with_context(request, retrieved), job)
        finally:
            self.remarks.printed = "".join(part.remarks.printed for part in self.parts)
        self.remarks = structs.replace(system.remarks, printed=self.remarks.printed, pace=self.remarks.pace)
        if retrieved is None or not retrieved[ERROR].count():
            return answers
        return _with_retrievers_failures(answers, retrieved, request.attempts)

    def _retrieve(self, retriever: Source, request: Request, job: Job) -> pl.DataFrame:
        """A judge's retriever gets only the first column, which is the question that the candidate's retriever got."""
        cases = request.cases
        if self.setup.system.is_judge and cases.structured:
            firsts = [json.dumps(_first(json.loads(text))) for text in cases.inputs]
            cases = structs.replace(cases, inputs=pl.Series(firsts, dtype=pl.String))
        found = retriever.answers(structs.replace(request, cases=cases, attempts=1), job)
        missing = [name for name in ("output", ERROR, DETAIL) if name not in found]
        return found.with_columns(pl.lit(None, pl.String).alias(name) for name in missing)

    def _check_calibration(self, cases: Cases) -> None:
        """If this is a judge under test, its labels must be verdicts, and it may not read them."""
        if not self.setup.system.is_judge or self.setup.suite_key:
            return
        others = [label for label in cases.labels() if label.lower() not in VERDICTS]
        if others:
            message = f"A judge answers pass or fail, so the labels must be those, and not {some(others, 3)}."
            raise self.setup.suite.error(message, "label")
        read = set(self.tracked.digests())
        if self._retriever:
            read.update(self._retriever.tracked.digests())
        names = sorted(read.intersection(table.name for table in cases.tables))
        if names:
            message = f"The judge may not read {names[0]}, which holds the verdicts that it is tested on."
            raise self.setup.error(message, "context")

    def check_ready(self, job: Job) -> None:
        for part in self.parts:
            part.check_ready(job)

    def close(self) -> None:
        for part in self.parts:
            part.close()

    def files(self) -> list[TrackedFiles]:
        return [self.tracked, *(part.tracked for part in self.parts)]

    def file_use(self) -> FileUse:
        return FileUse.merged([self.use, *(part.use for part in self.parts)])

    def files_given(self) -> dict[Path, str]:
        given = super().files_given()
        for part in self.parts:
            given |= part.files_given()
        return given

    def changed(self) -> Path | None:
        changed = super().changed()
        for part in self.parts:
            changed = changed or part.changed()
        return changed

    def endpoint(self) -> LiveSource | None:
        return self.parts[0].endpoint() if self.parts else None

    def code(self) -> list[PythonSource]:
        return [source for part in self.parts for source in part.code()]

    def identity(self) -> Identity:
        own = super().identity()
        parts = [part.identity() for part in self.parts]
        files = dict(own.files)
        for part in parts:
            files |= part.files
        marks = [part.fingerprint for part in parts]
        return structs.replace(
            parts[0],
            name=self.setup.system.name or parts[0].name,
            threshold=own.threshold,
            fingerprint=fingerprint(self.tracked.fingerprint(), *marks),
            files=files,
        )


def _with_context(request: Request, retrieved: pl.DataFrame | None) -> Request:
    """Wraps each input with its passages. A case whose retriever failed is not asked."""
    cases = request.cases
    case = pl.lit(cases.inputs)
    if not cases.structured:
        case = as_json(case)
    fields = {"case": case}
    wanted = request.wanted
    if retrieved is not None:
        fields["context"] = as_json(pl.lit(retrieved["output"]).fill_null(""))
        wanted = wanted & retrieved[ERROR].is_null()
    inputs = pl.select(json_object(fields)).to_series()
    tasks = structs.replace(cases, inputs=inputs, structured=True)
    return structs.replace(request, cases=tasks, wanted=wanted)


def _with_retrievers_failures(answers: pl.DataFrame, retrieved: pl.DataFrame, attempts: int) -> pl.DataFrame:
    per_attempt = retrieved[pl.int_range(answers.height, eager=True) // attempts]
    failures = {ERROR: "has no context: its retriever " + per_attempt[ERROR], DETAIL: per_attempt[DETAIL]}
    merged = {}
    for name, cells in failures.items():
        merged[name] = pl.coalesce(cells, answers.get_column(name, default=None))
    return answers.with_columns(per_attempt[PRESENT], **merged)


def _first(case: object) -> object:
    return next(iter(case.values()), None) if isinstance(case, dict) else case
