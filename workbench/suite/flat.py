"""The flat thresholds.json format, and its conversion to the keys of a suite."""

from typing import Any

from workbench.suite.base import SuiteTable
from workbench.suite.line import Bound


class Flat(SuiteTable, frozen=True):
    split: str = "holdout"
    baseline: str | None = None
    min_accuracy: Bound = None
    min_recall_per_category: Bound = None
    max_accuracy_drop: Bound = None
    max_recall_drop: Bound = None
    must_pass_all: bool = True

    def as_suite_keys(self) -> dict[str, Any]:
        wanted: list[tuple[dict[str, Any], Bound, Bound]] = [
            ({"metric": "accuracy"}, self.min_accuracy, self.max_accuracy_drop),
            ({"metric": "recall", "per": "label"}, self.min_recall_per_category, self.max_recall_drop),
        ]
        lines = [
            line | {key: bound for key, bound in (("min", floor), ("max_drop", drop)) if bound is not None}
            for line, floor, drop in wanted
            if floor is not None or drop is not None
        ]
        if not self.must_pass_all:
            lines.append({"metric": "must_pass_failures", "report": True})
        return {"split": self.split, "line": lines} | (
            {"baseline": {"summary": self.baseline}} if self.baseline else {}
        )
