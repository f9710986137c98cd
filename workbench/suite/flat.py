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
        lines: list[dict[str, Any]] = []
        accuracy = _bounds(self.min_accuracy, self.max_accuracy_drop)
        if accuracy:
            lines.append({"metric": "accuracy", **accuracy})
        recall = _bounds(self.min_recall_per_category, self.max_recall_drop)
        if recall:
            lines.append({"metric": "recall", "per": "label", **recall})
        if not self.must_pass_all:
            lines.append({"metric": "must_pass_failures", "report": True})
        keys: dict[str, Any] = {"split": self.split, "line": lines}
        if self.baseline:
            keys["baseline"] = {"summary": self.baseline}
        return keys


def _bounds(floor: Bound, drop: Bound) -> dict[str, Bound]:
    bounds = {"min": floor, "max_drop": drop}
    return {key: bound for key, bound in bounds.items() if bound is not None}
