"""Tokens, latency and cost, in the words that every report and the screen share."""

from collections.abc import Collection, Mapping
from math import floor, log10
from typing import Any

import msgspec
import polars as pl

from workbench.base.words import one_line
from workbench.reports.layout import table
from workbench.result.result import Result
from workbench.result.usage import MEASURES, Amount, Usage, usage_by_case, usage_totals

_MOST_CASES = 3
_UNITS = {"latency": " s"}


def figure(measure: str, value: float | None) -> str:
    """Three significant digits, since a call may cost a thousandth of a cent."""
    if value is None:
        return "–"
    places = 0 if value == int(value) else max(0, 2 - floor(log10(abs(value))))
    return f"{value:,.{min(places, 8)}f}{_UNITS.get(measure, '')}"


def shown_measures(*sides: Collection[str]) -> list[str]:
    """Of the measures that each system has, those worth a row: the sum of tokens only if one lacks its parts."""
    split = all("tokens_in" in side for side in sides if "tokens" in side)
    return [name for name in MEASURES if any(name in side for side in sides) and not (name == "tokens" and split)]


def _shown(result: Result) -> list[Usage]:
    totals = usage_totals(result)
    names = shown_measures([it.measure for it in totals if it.candidate], [it.measure for it in totals if it.baseline])
    return [usage for usage in totals if usage.measure in names]


def _change(usage: Usage) -> str:
    if usage.change is None:
        return ""
    return f"{usage.change:+,.0%}" if round(usage.change, 2) else "0%"


def _figures(measure: str, amount: Amount | None) -> list[str]:
    """Per call, and in total."""
    return [figure(measure, amount.per_call), figure(measure, amount.total)] if amount else ["–", "–"]


def usage_rows(result: Result) -> list[list[str]]:
    """A header and a row for each measure, or nothing where no system says what it took."""

    totals = _shown(result)
    compared = any(usage.baseline for usage in totals)
    rows = [
        ["usage", "per call", "baseline", "change", "total", "baseline"] if compared else ["usage", "per call", "total"]
    ]
    for usage in totals:
        new, old = _figures(usage.measure, usage.candidate), _figures(usage.measure, usage.baseline)
        cells = [new[0], old[0], _change(usage), new[1], old[1]] if compared else new
        rows.append([MEASURES[usage.measure], *cells])
    return rows if totals else []


def heaviest_cases(result: Result) -> str | None:
    """The cases whose tokens rose most, or without a baseline, those that take most."""
    if not any(usage.measure == "tokens" and usage.candidate for usage in usage_totals(result)):
        return None
    cases = usage_by_case(result)
    compared = "baseline_tokens" in cases
    rise = pl.col("tokens") - pl.col("baseline_tokens") if compared else pl.col("tokens")
    parts = []
    for case in cases.filter(rise > 0).sort(rise, descending=True, maintain_order=True).head(_MOST_CASES).to_dicts():
        was = f"{figure('tokens', case['baseline_tokens'])} → " if compared else ""
        parts.append(f"case {one_line(case['id'], 30)} ({was}{figure('tokens', case['tokens'])})")
    return f"{'Tokens rose most in' if compared else 'Most tokens:'} {', '.join(parts)}." if parts else None


def usage_text(result: Result) -> list[str]:
    if not (rows := usage_rows(result)):
        return []
    lines = table(rows[0], [(None, row) for row in rows[1:]], right=range(1, len(rows[0])))
    return [*lines, f"  {heaviest}"] if (heaviest := heaviest_cases(result)) else lines


def usage_sentences(result: Result) -> list[str]:
    """For a narrow pane."""
    sentences = []
    for usage in _shown(result):
        name, new, old = usage.measure, usage.candidate, usage.baseline
        each, total = _figures(name, new)
        if old:
            each = f"{figure(name, old.per_call)} → {each}"
            total = f"{figure(name, old.total)} → {total}"
        change = "" if usage.change is None else f" ({_change(usage)})"
        sentences.append(f"{MEASURES[name]}: {each} per call{change}, {total} in all")
    return sentences


def case_usage(new: Mapping[str, float], old: Mapping[str, float]) -> list[str]:
    """What one case's answer took, after what the baseline's took."""
    parts = []
    for name in shown_measures(new, old):
        was = f"{figure(name, old[name])} → " if name in old else ""
        parts.append(f"{MEASURES[name]} {was}{figure(name, new.get(name))}")
    return parts


def usage_data(result: Result) -> dict[str, Any] | None:
    if not (totals := usage_totals(result)):
        return None
    data = {
        usage.measure: msgspec.to_builtins({"candidate": usage.candidate, "baseline": usage.baseline})
        | {"change": usage.change}
        for usage in totals
    }
    # A timed classifier may have a million cases, and its latencies alone are not worth a row each.
    return data | {"cases": usage_by_case(result).to_dicts() if "tokens" in data else []}
