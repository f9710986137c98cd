"""What every kind of check is given, and what it gives back."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import polars as pl
from msgspec import Struct, structs

from workbench.base.errors import InputError
from workbench.base.repo import top_of
from workbench.base.tracked_files import TrackedFiles
from workbench.cases.model import Cases
from workbench.suite.check import Check
from workbench.suite.model import Suite
from workbench.suite.system import System
from workbench.systems.job import Job
from workbench.systems.request import Request
from workbench.systems.setup import Setup
from workbench.systems.source import Source
from workbench.systems.system_pool import SystemPool
from workbench.systems.worker.answer_rows import DETAIL, ERROR, OUTAGE

if TYPE_CHECKING:
    from workbench.systems.tree import Tree

NULL = pl.lit(None, pl.String)


class CheckSetup(Struct, frozen=True):
    """One check of a suite, with what it needs to read files and to start processes."""

    suite: Suite
    number: int
    tracked: TrackedFiles
    systems: SystemPool
    tree: "Tree | None"
    """Set if the checks are those of an earlier commit."""

    @property
    def check(self) -> Check:
        return self.suite.spec.check[self.number]

    @property
    def role(self) -> str:
        kind = "judge of" if self.check.judge else "check"
        return f"{kind} {self.check.name!r}"

    def error(self, message: str) -> InputError:
        return self.suite.error(message, "check", self.number, self.check.kind)

    def start(self, system: System, adapter: str | None, fixed_inputs: dict[str, object]) -> Source:
        """Starts the judge or the code that this check asks, unless it is running already."""
        root = self.suite.root
        tree = self.tree
        key = ("check", self.number, "judge") if self.check.judge else ("check", self.number)
        home = tree.home if tree else (top_of(root) or root)
        setup = Setup(self.role, system, self.suite, home, tree, adapter, fixed_inputs, key)
        return self.systems.start({self.check.name: setup})[self.role]


class Batch(Struct, frozen=True):
    """The answers that a check is applied to."""

    rows: pl.DataFrame
    """The columns `case`, `output`, `trace` and `veiled`, with one row for each answer."""
    cases: Cases
    job: Job

    def of_cases(self, per_case: pl.Series) -> pl.Series:
        return per_case.gather(self.rows["case"])

    def results(self, holds: pl.Expr, why: pl.Expr, error: pl.Expr = NULL, detail: pl.Expr = NULL) -> pl.DataFrame:
        """`why` says what the check found. An `error` makes the case unrun, and must not quote the case."""
        return self.rows.with_columns(holds=holds, why=why, error=error, detail=detail).select(
            "holds", "why", "error", "detail"
        )

    def ask(self, source: Source, task: pl.Expr) -> pl.DataFrame:
        """Gets the results from a judge, or from code in another process. `task` is the JSON that it is sent."""
        return self.verdicts(self.replies(source, self.rows.select(task).to_series()))

    def replies(self, source: Source, inputs: pl.Series) -> pl.DataFrame:
        tasks = structs.replace(self.cases, inputs=inputs, structured=True)
        all_rows = pl.repeat(True, self.rows.height, eager=True)
        found = source.answers(Request(tasks, all_rows, self.rows["veiled"]), self.job)
        doubt = source.doubt() if source.setup.tree else None
        if doubt:
            raise source.setup.error(f"At the merge-base, {doubt}.")
        if OUTAGE in found and found[OUTAGE].count():
            cause = found[ERROR].filter(found[OUTAGE].is_not_null())[0]
            raise source.setup.error(f"The {source.setup.role} {cause}, also when asked again, so nothing was scored.")
        return found

    def verdicts(self, found: pl.DataFrame) -> pl.DataFrame:
        def column(name: str) -> pl.Expr:
            return pl.lit(found[name]) if name in found else NULL

        return self.results(column("label") == "pass", column("output"), column(ERROR), column(DETAIL))


CheckFunction = Callable[[Batch], pl.DataFrame]
