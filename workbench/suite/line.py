"""The `[[line]]` tables. A line is one requirement: a metric and its bounds."""

from typing import Annotated

from msgspec import Meta

from workbench.suite.base import SuiteTable, Undecided, doc, listed

Bound = float | Undecided | None
BOUNDS = ("min", "max", "max_drop", "max_rise", "max_rise_percent", "max_gap")
TIMED = ("latency_median", "latency_p95")
"""The metrics that need each call timed. Systems start before the table of metrics, which needs Polars, is imported."""


class Line(SuiteTable, frozen=True):
    metric: Annotated[str, doc("What is measured")]
    name: Annotated[str | None, doc("What reports call this line. Defaults to the metric")] = None
    min: Annotated[Bound, doc("The lowest value that passes")] = None
    max: Annotated[Bound, doc("The highest value that passes")] = None
    max_drop: Annotated[Bound, doc("How far the value may fall below the baseline's")] = None
    max_rise: Annotated[Bound, doc("How far the value may rise above the baseline's")] = None
    max_rise_percent: Annotated[Bound, doc("The same in percent, for tokens, latency and cost")] = None
    max_gap: Annotated[Bound, doc("With `per`: the bound on best group minus worst group")] = None
    where: Annotated[str | None, doc("SQL over the cases' columns: the cases that count")] = None
    per: Annotated[str | tuple[str, ...] | None, doc('"label", a column or a list of columns: one row each')] = None
    bands: Annotated[tuple[float, ...], doc("Cut the first `per` column, which holds numbers, at these values")] = ()
    field: Annotated[str | None, doc("The graded field that is measured. Defaults to the label")] = None
    of: Annotated[str | None, doc("The label that precision, recall or F1 is about")] = None
    check: Annotated[str | None, doc("Count only this check, on the cases that it applies to")] = None
    split: Annotated[str | None, doc("Score this line on another split")] = None
    min_cases: Annotated[int, Meta(ge=0, description="Smaller groups are skipped")] = 0
    confidence: (
        Annotated[float, Meta(gt=0, lt=1, description="The worse end of this Wilson interval must meet the bound")]
        | None
    ) = None
    report: Annotated[bool, doc("Show the value and gate nothing")] = False

    @property
    def bounds(self) -> dict[str, float | Undecided]:
        bounds = {key: getattr(self, key) for key in BOUNDS}
        return {key: bound for key, bound in bounds.items() if bound is not None}

    @property
    def title(self) -> str:
        """The line's name, or else what it measures in words, so that two `recall` lines can be told apart."""
        if self.name:
            return self.name
        parts = {"of": self.of, "in": self.check, "on": self.split, "where": self.where}
        measured = f"{self.field} {self.metric}" if self.field else self.metric
        details = [f"{word} {value}" for word, value in parts.items() if value]
        return " ".join([measured, *details])

    @property
    def slices(self) -> tuple[str, ...]:
        return listed(self.per)

    @property
    def timed(self) -> bool:
        return self.metric in TIMED

    @property
    def unfiltered(self) -> bool:
        return not (self.where or self.split or self.check or self.per or self.field)


BUILT_IN = (Line("unrun", max=0), Line("must_pass_failures", max=0))
