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
        setup, system = self.setup, self.setup.system
        fixed_inputs = {"context": "" if system.retriever else self._context()}
        if system.rubric is not None:
            fixed_inputs["rubric"] = self.text_of(system.rubric, "rubric")
        setups = [structs.replace(setup, adapter="judge" if system.is_judge else None, fixed_inputs=fixed_inputs)]
        if system.retriever:
            retriever = System(python=system.retriever, interpreter=system.interpreter, timeout=system.timeout)
            role, key = f"retriever of the {setup.role}", setup.suite_key or (setup.role,)
            setups.append(structs.replace(setup, role=role, system=retriever, adapter="retriever", suite_key=key))
        self.parts = [plain_source(each, self.pool) for each in setups]
        for part in self.parts:
            part.start()

    def drop_stale(self) -> None:
        if len(self.parts) == 2 and (retriever := self.parts[1]).changed():
            retriever.close()
            self.parts[1] = plain_source(retriever.setup, self.pool)

    def _context(self) -> str:
        names: list[str] = []
        for pattern in listed(self.setup.system.context):
            if not (found := self.tracked.matching(pattern)):
                raise self.setup.error(f"No file matches {pattern!r}.", "context")
            names += found
        return "\n\n".join(self.text_of(name, "context") for name in dict.fromkeys(names))

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        cases, (system, *retriever) = request.cases, self.parts
        fields = {"case": pl.lit(cases.inputs) if cases.structured else as_json(pl.lit(cases.inputs))}
        try:
            self._check_calibration(cases)
            found = self._retrieve(retriever[0], request, job) if retriever else None
            wanted = request.wanted
            if found is not None:
                self._check_calibration(cases)
                fields["context"] = as_json(pl.lit(found["output"]).fill_null(""))
                wanted = wanted & found[ERROR].is_null()
            tasks = structs.replace(cases, inputs=pl.select(json_object(fields)).to_series(), structured=True)
            answers = system.answers(structs.replace(request, cases=tasks, wanted=wanted), job)
        finally:
            self.remarks.printed = "".join(part.remarks.printed for part in self.parts)
        self.remarks = structs.replace(system.remarks, printed=self.remarks.printed, pace=self.remarks.pace)
        if found is None or not found[ERROR].count():
            return answers
        retrieved = found[pl.int_range(answers.height, eager=True) // request.attempts]
        failures = {ERROR: "has no context: its retriever " + retrieved[ERROR], DETAIL: retrieved[DETAIL]}
        merged = {name: pl.coalesce(cells, answers.get_column(name, default=None)) for name, cells in failures.items()}
        return answers.with_columns(retrieved[PRESENT], **merged)

    def _retrieve(self, retriever: Source, request: Request, job: Job) -> pl.DataFrame:
        """A judge's retriever gets only the first column, which is the question that the candidate's retriever got."""
        cases = request.cases
        if self.setup.system.is_judge and cases.structured:
            firsts = [json.dumps(_first(json.loads(text))) for text in cases.inputs]
            cases = structs.replace(cases, inputs=pl.Series(firsts, dtype=pl.String))
        found = retriever.answers(structs.replace(request, cases=cases, attempts=1), job)
        return found.with_columns(
            pl.lit(None, pl.String).alias(name) for name in ("output", ERROR, DETAIL) if name not in found
        )

    def _check_calibration(self, cases: Cases) -> None:
        """If this is a judge under test, its labels must be verdicts, and it may not read them."""
        if not self.setup.system.is_judge or self.setup.suite_key:
            return
        if others := [label for label in cases.labels() if label.lower() not in VERDICTS]:
            message = f"A judge answers pass or fail, so the labels must be those, and not {some(others, 3)}."
            raise self.setup.suite.error(message, "label")
        read = {name for part in (self, *self.parts[1:]) for name in part.tracked.digests()}
        if names := sorted(read & {table.name for table in cases.tables}):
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
        own, parts = super().identity(), [part.identity() for part in self.parts]
        return structs.replace(
            parts[0],
            name=self.setup.system.name or parts[0].name,
            threshold=own.threshold,
            fingerprint=fingerprint(self.tracked.fingerprint(), *(part.fingerprint for part in parts)),
            files={name: digest for each in (own, *parts) for name, digest in each.files.items()},
        )


def _first(case: object) -> object:
    return next(iter(case.values()), None) if isinstance(case, dict) else case
