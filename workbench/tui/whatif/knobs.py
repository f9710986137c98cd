"""A slider for the threshold, and one for each bound that the file states."""

from collections.abc import Sequence
from math import ceil, floor, inf, nextafter

import polars as pl
from msgspec import structs

from workbench.base.words import one_line
from workbench.gate.bounds import TOLERANCE
from workbench.gate.metrics import metric_named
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
    step = max(round_step(high - low, 100), 1 if whole else 0)
    return float(f"{floor(low / step + 1e-9) * step:.12g}"), float(f"{ceil(high / step - 1e-9) * step:.12g}"), step


def threshold_knobs(exploration: Exploration) -> list[Knob]:
    """The threshold is one number, with a track for each split."""
    if not exploration.scored:
        return []
    saved, parts = _number(exploration.result.provenance.candidate.threshold), exploration.parts
    first = f"threshold, {parts[0].name}" if len(parts) > 1 else "threshold"
    labels = [first, *(f"check on {part.name}" for part in parts[1:])]
    low, high, step = _scale(*exploration.span)
    return [Knob(_THRESHOLD, label, saved, low, high, step, saved=saved) for label in labels]


def bound_knobs(result: Result) -> list[Knob]:
    """A built-in line has no knob, since the file has no bound to change."""
    sizes = pl.max_horizontal(pl.col("value", "baseline").abs()).max()
    largest = dict(result.gate.measures.table.group_by("line").agg(sizes).iter_rows())
    knobs = []
    for index, line in enumerate(result.suite.spec.line):
        metric = metric_named(line.metric)
        for key, bound in line.bounds.items():
            saved, (low, high) = _number(bound), bound_range(metric, key)
            end = high if high < inf else 2 * max(saved or 0, largest.get(index) or 0, 5 if metric.count else 0) or 1
            left, right, step = _scale(low, end, metric.count)
            label = f"{one_line(line_name(line), 50)} {key}"
            knobs.append(Knob((index, key), label, saved, left, right, step, (low, high), metric.count, saved))
    return knobs


def knobs_at_draft(thresholds: Sequence[Knob], bounds: Sequence[Knob], state: WhatIfState) -> list[Knob]:
    """The knobs at the draft's values, with what is known of where they pass."""
    draft, view, advice = state.draft, state.view, state.advice
    knobs = []
    for at, knob in enumerate(thresholds):
        ranges = advice.passing[at].ranges if advice and len(advice.passing) == len(thresholds) else None
        passing = None if ranges is None else [(nextafter(found.above, inf), found.up_to) for found in ranges]
        value = knob.saved if draft.threshold is None else draft.threshold
        knobs.append(structs.replace(knob, value=value, passing=passing))
    known = view is not None and view.exploration.result is state.result
    for knob in bounds:
        assert isinstance(knob.key, tuple)
        found = view.ranges.get(knob.key) if view and known else None
        passing = [(found.low - TOLERANCE, found.high + TOLERANCE)] if found else [] if known else None
        value = draft.bounds.get(knob.key, knob.saved)
        knobs.append(structs.replace(knob, value=value, passing=passing, gate_passes=bool(found and found.enough)))
    return knobs
