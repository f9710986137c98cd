"""From measured values to each row's status, and the verdict."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from workbench.gate import bounds
from workbench.gate.measure import Measures
from workbench.gate.metrics import metric_named
from workbench.gate.rows import MISSING, Row, Verdict
from workbench.gate.scopes import JOINT
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.line import BUILT_IN, Line

col = pl.col
UNCHOSEN = "nobody has chosen the threshold"
_EXTREMES = bounds.extremes("value") | bounds.extremes("baseline")
_TOGETHER = [getattr(term, bounds.combined(name))().alias(name) for name, term in _EXTREMES.items()]


def line_doubts(measures: Measures) -> list[str | None]:
    """For each line, why its values cannot be trusted."""
    evidence, found = measures.evidence, []
    for index, line in enumerate(evidence.lines):
        metric, doubt = metric_named(line.metric), None
        if metric.moves and metric.over == "cases":
            inside = measures.inside[index] & (evidence.cases["must_pass"] | (line.metric != "must_pass_failures"))
            for name, why in evidence.doubted_checks.items():
                applies = measures.candidate.cases()[f"check:{name}"].is_not_null()
                doubt = why if line.check in (None, name) and (applies & inside).any() else doubt
        if line.metric == "regressions":
            doubt = measures.obstacles[index] or doubt
        found.append(UNCHOSEN if metric.moves and evidence.candidate.threshold == NEEDS_OWNER else doubt)
    return found


class Judgement:
    """A table of `Measures` held against bounds. A what-if passes another table, or other lines."""

    def __init__(
        self, measures: Measures, table: pl.DataFrame, lines: Sequence[Line], doubts: Sequence[str | None]
    ) -> None:
        self.measures, self.lines, self.doubts = measures, lines, doubts
        rules = bounds.rules_of(lines, doubts, measures.evidence.attempts)
        rows = bounds.with_rules(table, rules).with_columns(together=False)
        if grouped := [index for index, line in enumerate(lines) if line.per]:
            found = rows.filter("grouped").group_by("line").agg(_TOGETHER)
            together = pl.DataFrame({"line": grouped}).join(found, on="line", how="left")
            together = together.select(
                "line", value=bounds.gap(), baseline=bounds.gap("baseline"), n=col("value_groups").fill_null(0)
            )
            rows = pl.concat(
                [bounds.with_rules(together, rules, True).with_columns(together=True), rows], how="diagonal"
            )
        self.frame = rows.with_columns(status=bounds.STATUS).filter(
            ~col("together") | col("max").is_not_null() | col("unowned") | (col("n") == 0)
        )
        bad = self.frame.select("line", "status").filter(col("status").is_in(["fail", "undecided"]))
        statuses = set(bad["status"])
        self.blocking = set(bad["line"])
        """The places of the lines that fail or are undecided."""
        self.verdict: Verdict = "fail" if "fail" in statuses else "undecided" if "undecided" in statuses else "pass"
        self.gates_nothing = all(line.report or any(line is built_in for built_in in BUILT_IN) for line in lines)

    @cached_property
    def rows(self) -> list[Row]:
        """In the order of the suite's lines."""
        return self.described(self.frame)

    def having(self, *statuses: str) -> list[Row]:
        return self.described(self.frame.filter(col("status").is_in(statuses)))

    def described(self, frame: pl.DataFrame) -> list[Row]:
        low, high = bounds.wilson(col("value"), col("n") / col("per_case"), col("z").fill_null(bounds.Z95))
        frame = frame.sort("line", maintain_order=True).select(
            *("line", "slice", "label", "together", "status", "value", "baseline", "paired", col("n").cast(pl.Int64)),
            *(bounds.MARGIN.alias("margin"), low.alias("low"), high.alias("high")),
            *(slack.alias(key) for key, slack in bounds.SLACK.items()),
        )
        shares = [metric_named(line.metric).share for line in self.lines]
        rows = []
        for index, cut, label, together, status, value, was, paired, n, margin, low, high, *slacks in frame.iter_rows():
            line, doubt = self.lines[index], self.doubts[index]
            slack = {key: room for key, room in zip(bounds.SLACK, slacks, strict=True) if room is not None}
            parts = [] if cut is None else cut.split(JOINT)
            if label is not None:
                parts.insert(self.measures.evidence.scopes[index].label_at, label)
            if doubt == UNCHOSEN or (doubt and line.metric == "regressions"):
                value = paired = margin = None
            rows.append(
                Row(
                    *(line, index, "/".join(part or MISSING for part in parts) or None, cut, label, together, status),
                    *(value, was, paired, n, margin),
                    (low, high) if shares[index] and value is not None and not together else None,
                    {"max_gap": slack["max"]} if together and slack else slack,
                    doubt,
                    self.measures.obstacles[index],
                )
            )
        return rows
