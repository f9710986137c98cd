"""Rows that keep a spent failure in the holdout's lines once its case was moved, deleted or changed.

They follow the real rows, have no text, and no system is asked about them.
"""

import polars as pl
from msgspec import structs

from workbench.cases.model import Cases
from workbench.cases.nesting import nested
from workbench.editing.debts import Debt
from workbench.editing.spending import filter_of
from workbench.gate.evidence import Scope
from workbench.grading.outcomes import spread
from workbench.ledger.cases import Given
from workbench.suite.model import Suite

SUFFIX = " (spent)"


class StandIns:
    def __init__(self, suite: Suite, cases: Cases, debts: list[Debt]) -> None:
        self.suite, self.real, self.debts = suite, cases, debts
        self.absent = [debt for debt in debts if not debt.in_place]
        rows = iter(range(len(cases), len(cases) + len(self.absent)))
        self.rows = [debt.row if debt.in_place and debt.row is not None else next(rows) for debt in debts]
        """The row that counts for each debt."""
        self.displaced = [debt.row for debt in self.absent if debt.row is not None and cases.meta["holdout"][debt.row]]
        """A changed case that is still in the holdout gives way to its stand-in, or it would count twice."""

    def padded(self, cells: pl.Series, value: bool | None) -> pl.Series:
        return cells.extend_constant(value, len(self.absent)) if self.absent else cells

    def cases(self) -> Cases:
        real = self.real
        if not self.debts:
            return real
        meta = real.meta
        name = meta["split"].filter(meta["holdout"]).first() or self.suite.spec.split
        added = pl.DataFrame(
            [(debt.case.id + SUFFIX, debt.label, name, True, False, 0, 0) for debt in self.absent],
            schema={key: meta.schema[key] for key in ("id", "label", "split", "holdout", "must_pass", "file", "row")},
            orient="row",
        )
        meta = pl.concat([meta, added], how="diagonal")
        # While the case itself is must-pass, that requirement is judged on its answer.
        unflagged = [
            row
            for row, debt in zip(self.rows, self.debts, strict=True)
            if debt.case.must_pass and (debt.row is None or not real.meta["must_pass"][debt.row])
        ]
        meta = meta.with_columns(
            _set(meta["split"], self.displaced, "spent"),
            _set(meta["holdout"], self.displaced, False),
            _set(meta["must_pass"], unflagged, True),
        )
        schema = dict.fromkeys(real.values.columns, pl.String)
        cells = pl.DataFrame([nested(debt.case.slices, real.values.columns) for debt in self.absent], schema=schema)
        values = pl.concat([real.values, cells])
        return structs.replace(real, meta=meta, values=values, inputs=self.padded(real.inputs, None))

    def scopes(self, scopes: tuple[Scope, ...]) -> tuple[Scope, ...]:
        """A spent case stays in the lines that it counted towards, whatever their filters would need to know of it."""
        found = []
        for line, scope in zip(self.suite.spec.lines, scopes, strict=True):
            name = filter_of(line)
            rows = [row for row, debt in zip(self.rows, self.debts, strict=True) if name in debt.case.filters]
            found.append(structs.replace(scope, matches=_set(scope.matches, rows, True)))
        return tuple(found)

    def outcomes(self, outcomes: pl.DataFrame, role: str) -> pl.DataFrame:
        """One system's outcomes with the stand-ins'. The candidate's gain `stuck` and `stuck_label`."""
        attempts = self.suite.spec.attempts
        if self.absent:
            graded = [name for name in outcomes.columns if name.startswith(("also_ok:", "check:"))]
            rows = [
                {"case": row, **_outcome(debt, role, graded)} for row, debt in enumerate(self.absent, len(self.real))
            ]
            outcomes = pl.concat([outcomes, spread(pl.DataFrame(rows, schema=outcomes.schema), attempts)], rechunk=True)
        if role != "candidate":
            return outcomes
        none = pl.repeat(False, len(self.real) + len(self.absent), eager=True)
        on_label = [row for row, debt in zip(self.rows, self.debts, strict=True) if debt.case.on_label]
        return outcomes.with_columns(
            stuck=spread(_set(none, self.rows, True), attempts),
            stuck_label=spread(_set(none, on_label, True), attempts),
        )


def _set(cells: pl.Series, rows: list[int], value: bool | str) -> pl.Series:
    return cells.clone().scatter(sorted(set(rows)), value) if rows else cells


def _outcome(debt: Debt, role: str, graded: list[str]) -> dict[str, object]:
    case = debt.case
    given: Given = case.candidate if role == "candidate" else case.baseline
    right = case.baseline_passed if role == "baseline" else not case.on_label
    return {
        "present": True,
        "asked": True,
        "said": 0,
        "unrun": given.unrun,
        "error": "had no answer when it was spent" if given.unrun else None,
        "answer": debt.label if right else given.answer,
        "score": given.score,
        **{name: name not in given.faults for name in graded},
    }
