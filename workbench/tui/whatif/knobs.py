"""A slider for the threshold, and one for each bound that the file states."""

from collections.abc import Sequence
from math import ceil, floor, inf, nextafter

import polars as pl
from msgspec import structs

from workbench.base.words import one_line
from workbench.gate.bounds import TOLERANCE
from workbench.gate.metrics import Metric, metric_named
from workbench.gate.ranges import round_step
from workbench.gate.scopes import bound_range
from workbench.release.setting_edits import line_name
from workbench.result.explore import Exploration
from workbench.result.result import Result
from workbench.tui.whatif.state import WhatIfState
from workbench.tui.widgets.knob import Knob

_THRESHOLD = "threshold"


def _number(value: object) -> float | None:
    return value if isinstance(value, int | float) else None


def _scale(low: float, high: float, whole: bool = False) -> tuple[float, float, float]:
    """The ends and the step of a track. The ends are round numbers that include `low` and `high`."""
    step = round_step(high - low, 100)
    if whole:
        step = max(step, 1)
    left = floor(low / step + 1e-9) * step
    right = ceil(high / step - 1e-9) * step
    # Twelve digits drop the error that the multiplication leaves.
    return float(f"{left:.12g}"), float(f"{right:.12g}"), step


def threshold_knobs(exploration: Exploration) -> list[Knob]:
    """The threshold is one number, with a track for each split."""
    if not exploration.scored:
        return []
    saved = _number(exploration.result.provenance.candidate.threshold)
    first, *others = exploration.parts
    first_label = f"threshold, {first.name}" if others else "threshold"
    labels = [first_label, *(f"check on {part.name}" for part in others)]
    low, high, step = _scale(*exploration.span)
    return [Knob(_THRESHOLD, label, saved, low, high, step, saved=saved) for label in labels]


def bound_knobs(result: Result) -> list[Knob]:
    """A built-in line has no knob, since the file has no bound to change."""
    size = pl.max_horizontal(pl.col("value", "baseline").abs()).max()
    largest_values = dict(result.gate.measures.table.group_by("line").agg(size).iter_rows())
    knobs = []
    for index, line in enumerate(result.suite.spec.line):
        metric = metric_named(line.metric)
        for key, bound in line.bounds.items():
            saved = _number(bound)
            low, high = bound_range(metric, key)
            end = high if high < inf else _open_end(metric, saved, largest_values.get(index))
            left, right, step = _scale(low, end, metric.count)
            label = f"{one_line(line_name(line), 50)} {key}"
            knobs.append(Knob((index, key), label, saved, left, right, step, (low, high), metric.count, saved))
    return knobs


def _open_end(metric: Metric, bound: float | None, largest_value: float | None) -> float:
    """Where a track ends if its metric has no highest value: well past both the bound and the values."""
    least = 5 if metric.count else 0
    return 2 * max(bound or 0, largest_value or 0, least) or 1


def knobs_at_draft(thresholds: Sequence[Knob], bounds: Sequence[Knob], state: WhatIfState) -> list[Knob]:
    """The knobs at the draft's values, with what is known of where they pass."""
    return [*_thresholds_at_draft(thresholds, state), *(_bound_at_draft(knob, state) for knob in bounds)]


def _thresholds_at_draft(thresholds: Sequence[Knob], state: WhatIfState) -> list[Knob]:
    advice = state.advice
    knobs = []
    for part, knob in enumerate(thresholds):
        passing = None
        if advice and len(advice.passing) == len(thresholds):
            passing = [(nextafter(found.above, inf), found.up_to) for found in advice.passing[part].ranges]
        value = knob.saved if state.draft.threshold is None else state.draft.threshold
        knobs.append(structs.replace(knob, value=value, passing=passing))
    return knobs


def _bound_at_draft(knob: Knob, state: WhatIfState) -> Knob:
    assert isinstance(knob.key, tuple)
    value = state.draft.bounds.get(knob.key, knob.saved)
    view = state.view
    if view is None or view.exploration.result is not state.result:
        return structs.replace(knob, value=value, passing=None, gate_passes=False)
    found = view.ranges.get(knob.key)
    if found is None:
        return structs.replace(knob, value=value, passing=[], gate_passes=False)
    passing = [(found.low - TOLERANCE, found.high + TOLERANCE)]
    return structs.replace(knob, value=value, passing=passing, gate_passes=found.enough)
