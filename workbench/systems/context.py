"""A system that is told more than its input: a context, and if it is a judge, a rubric.

It is asked `{"rubric": …, "context": …, "case": INPUT}`, so that what a retriever found is part of the question,
and a stored answer is found again only for the same passages.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from msgspec import structs

from workbench.base.tracked_files import TrackedFiles, fingerprint
from workbench.base.words import some
from workbench.suite.base import listed
from workbench.suite.system import System
from workbench.systems.kinds import plain_source
from workbench.systems.process import WorkerPool
from workbench.systems.source import PRESENT, Identity, Job, Request, Setup, Source
from workbench.systems.worker.adapters import VERDICTS
from workbench.systems.worker.answer_rows import DETAIL, ERROR

if TYPE_CHECKING:
    import polars as pl

    from workbench.cases.model import Cases


class ContextSource(Source):
    live = True

    def __init__(self, setup: Setup, pool: WorkerPool) -> None:
        super().__init__(setup, pool)
        self.parts: list[Source] = []
        """The system itself, and then its retriever if it has one."""

    def key(self, setup: Setup) -> object:
        return super().key(setup), setup.timed

    def follow(self, setup: Setup) -> bool:
        if not super().follow(setup):
            return False
        for part in self.parts:
            part.setup = structs.replace(part.setup, suite=setup.suite, place=setup.place or part.setup.place)
        return True

    def start(self) -> None:
        setup, system = self.setup, self.setup.system
        if self.parts:
            return
        given = {"context": "" if system.retriever else self._context()}
        if system.rubric is not None:
            given["rubric"] = self.text_of(system.rubric, "rubric")
        setups = [structs.replace(setup, use="judge" if system.is_judge else None, given=given)]
        if system.retriever:
            finder = System(python=system.retriever, interpreter=system.interpreter, timeout=system.timeout)
            role, place = f"retriever of the {setup.role}", setup.place or (setup.role,)
            setups.append(structs.replace(setup, role=role, system=finder, use="retriever", place=place))
        self.parts = [plain_source(each, self.pool) for each in setups]
        try:
            for part in self.parts:
                part.start()
        except BaseException:
            self._keep_files()
            self.close()
            raise

    def check_ready(self, job: Job) -> None:
        for part in self.parts:
            part.check_ready(job)

    def _context(self) -> str:
        names: list[str] = []
        for pattern in listed(self.setup.system.context):
            if not (found := self.tracked.matching(pattern)):
                raise self.setup.error(f"No file matches {pattern!r}.", "context")
            names += found
        return "\n\n".join(self.text_of(name, "context") for name in dict.fromkeys(names))

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        import polars as pl

        from workbench.cases.wrapping import as_json, json_object

        self.start()
        cases, (system, *retriever) = request.cases, self.parts
        fields = {"case": pl.lit(cases.inputs) if cases.structured else as_json(pl.lit(cases.inputs))}
        try:
            self._check(cases)
            found = self._retrieve(retriever[0], request, job) if retriever else None
            wanted = request.wanted
            if found is not None:
                self._check(cases)
                fields["context"] = as_json(pl.lit(found["output"]).fill_null(""))
                wanted = wanted & found[ERROR].is_null()
            tasks = structs.replace(cases, inputs=pl.select(json_object(fields)).to_series(), structured=True)
            answers = system.answers(structs.replace(request, cases=tasks, wanted=wanted), job)
        finally:
            self.printed = "".join(part.printed for part in self.parts)
        self.warnings, self.calls, self.version = system.warnings, system.calls, system.version
        self.other_fields = system.other_fields
        if found is None or not found[ERROR].count():
            return answers
        lost = found[pl.int_range(answers.height, eager=True) // request.attempts]
        said = {ERROR: "has no context: its retriever " + lost[ERROR], DETAIL: lost[DETAIL]}
        return answers.with_columns(
            *(pl.coalesce(cells, answers.get_column(name, default=None)).alias(name) for name, cells in said.items()),
            lost[PRESENT],
        )

    def _retrieve(self, retriever: Source, request: Request, job: Job) -> pl.DataFrame:
        """A judge's retriever gets the first thing that the judge sees: the question, as the candidate's does."""
        import polars as pl

        cases = request.cases
        if self.setup.system.is_judge and cases.structured:
            firsts = [json.dumps(_first(json.loads(text))) for text in cases.inputs]
            cases = structs.replace(cases, inputs=pl.Series(firsts, dtype=pl.String))
        found = retriever.answers(structs.replace(request, cases=cases, attempts=1), job)
        return found.with_columns(
            pl.lit(None, pl.String).alias(name) for name in ("output", ERROR, DETAIL) if name not in found
        )

    def _check(self, cases: Cases) -> None:
        """For a judge that is being calibrated."""
        if not self.setup.system.is_judge or self.setup.place:
            return
        if strange := [label for label in cases.labels() if label.lower() not in VERDICTS]:
            message = f"A judge answers pass or fail, so the labels must be those, and not {some(strange, 3)}."
            raise self.setup.suite.error(message, "label")
        told = {name for part in (self, *self.parts[1:]) for name in part.tracked.digests()}
        for name in sorted(told & {table.name for table in cases.tables}):
            raise self.setup.error(
                f"{name} holds the verdicts that the judge is tested on, so it may not read it.", "context"
            )

    def _keep_files(self) -> None:
        for part in self.parts:
            self.tracked.files |= part.tracked.files

    def files(self) -> list[TrackedFiles]:
        return [self.tracked, *(part.tracked for part in list(self.parts))]

    def identity(self) -> Identity:
        own, parts = super().identity(), [part.identity() for part in self.parts]
        return structs.replace(
            parts[0],
            name=self.setup.system.name or parts[0].name,
            threshold=own.threshold,
            fingerprint=fingerprint(self.tracked.fingerprint(), *(part.fingerprint for part in parts)),
            files={name: digest for each in (own, *parts) for name, digest in each.files.items()},
        )

    def close(self) -> None:
        while self.parts:
            self.parts.pop().close()


def _first(case: object) -> object:
    return next(iter(case.values()), None) if isinstance(case, dict) else case
