"""What every kind of check is given, and what it gives back."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import polars as pl
from msgspec import Struct, structs

from workbench.base.errors import InputError
from workbench.base.tracked_files import TrackedFiles
from workbench.cases.inputs import filled_template
from workbench.cases.model import Cases
from workbench.suite.check import Check
from workbench.suite.model import Suite
from workbench.suite.system import System
from workbench.systems.source import Job, Request, Source
from workbench.systems.worker.answer_rows import DETAIL, ERROR, OUTAGE

NOTHING = pl.lit(None, pl.String)


class CheckHost(Protocol):
    """Keeps files and other processes for the checks from run to run."""

    def source(self, rule: "SuiteCheck", system: System, use: str | None, given: dict[str, object]) -> Source: ...

    def tracked(self, root: Path) -> TrackedFiles: ...


class SuiteCheck(Struct, frozen=True):
    """One check of a suite."""

    suite: Suite
    number: int
    host: CheckHost

    @property
    def check(self) -> Check:
        return self.suite.spec.check[self.number]

    @property
    def role(self) -> str:
        return f"{'judge of' if self.check.judge else 'check'} {self.check.name!r}"

    def error(self, message: str) -> InputError:
        return self.suite.error(message, "check", self.number, self.check.kind)


class Batch(Struct, frozen=True):
    """The answers that a check is to mark."""

    rows: pl.DataFrame
    """`case`, `output`, `trace` and `veiled`."""
    cases: Cases
    job: Job

    def of_cases(self, per_case: pl.Series) -> pl.Series:
        return per_case.gather(self.rows["case"])

    def filled(self, text: str, each: Callable[[pl.Expr], pl.Expr] = lambda cells: cells) -> pl.Series:
        """A template for each answer, from its case."""
        return filled_template(
            text,
            lambda name: self.of_cases(self.cases.column(name)),
            self.rows.height,
            lambda cells: each(cells.str.strip_chars()),
        )

    def marks(self, holds: pl.Expr, why: pl.Expr, error: pl.Expr = NOTHING, detail: pl.Expr = NOTHING) -> pl.DataFrame:
        """`why` says what was found, whichever way. With an `error`, in words that quote nothing, the case is unrun."""
        return self.rows.with_columns(holds=holds, why=why, error=error, detail=detail).select(
            "holds", "why", "error", "detail"
        )

    def ask(self, source: Source, task: pl.Expr) -> pl.DataFrame:
        """The marks of a judge, or of code in another process. Equal tasks are asked once."""
        tasks = structs.replace(self.cases, inputs=self.rows.select(task).to_series(), structured=True)
        everyone = pl.repeat(True, self.rows.height, eager=True)
        found = source.answers(Request(tasks, everyone, self.rows["veiled"]), self.job)
        if OUTAGE in found and (lost := found[ERROR].filter(found[OUTAGE].is_not_null())).len():
            raise source.setup.error(
                f"The {source.setup.role} {lost[0]}, also when asked again, so nothing was scored."
            )
        label, why, error, detail = (
            pl.lit(found[name]) if name in found else NOTHING for name in ("label", "output", ERROR, DETAIL)
        )
        return self.marks(label == "pass", why, error, detail)


Marker = Callable[[Batch], pl.DataFrame]
