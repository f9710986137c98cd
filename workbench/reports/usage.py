"""Tokens, latency and cost, in the words that every report and the screen share."""

from collections.abc import Collection, Mapping
from math import floor, log10
from typing import Any

import msgspec
import polars as pl

from workbench.base.words import count, one_line
from workbench.reports.layout import Block, Note, ReportTable, Section
from workbench.result.result import Result
from workbench.result.usage import MEASURES, Amount, Usage, usage_by_case, usage_totals

_MOST_CASES = 3
_UNITS = {"latency": " s"}


def amount_text(measure: str, value: float | None) -> str:
    """Three significant digits, since a call may cost a thousandth of a cent."""
    if value is None:
        return "–"
    places = 0 if value == int(value) else max(0, 2 - floor(log10(abs(value))))
    return f"{value:,.{min(places, 8)}f}{_UNITS.get(measure, '')}"


def shown_measures(*systems: Collection[str]) -> list[str]:
    """Given each system's measures, picks those to show. `tokens` is left out if tokens in and out are known."""
    split = all("tokens_in" in known for known in systems if "tokens" in known)
    return [name for name in MEASURES if any(name in known for known in systems) and not (name == "tokens" and split)]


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
    return [amount_text(measure, amount.per_call), amount_text(measure, amount.total)] if amount else ["–", "–"]


def usage_section(result: Result) -> Section | None:
    blocks = [*_system_blocks(result), *_judge_blocks(result)]
    return Section("Usage", blocks) if blocks else None


def _judge_blocks(result: Result) -> list[Block]:
    rows = [
        [one_line(it.name), f"{it.calls:,}", amount_text("tokens", it.tokens), amount_text("cost", it.cost)]
        for it in result.judges
    ]
    return [ReportTable(["judging", "calls", "tokens", "cost"], rows, numbers=range(1, 4))] if rows else []


def _system_blocks(result: Result) -> list[Block]:
    totals = _shown(result)
    if not totals:
        return []
    compared = any(usage.baseline for usage in totals)
    rows = []
    for usage in totals:
        new = _figures(usage.measure, usage.candidate)
        old = _figures(usage.measure, usage.baseline) if compared else ["", ""]
        rows.append([MEASURES[usage.measure], new[0], old[0], _change(usage), new[1], old[1]])
    header = ["usage", "per call", "baseline", "change", "total", "baseline"]
    blocks: list[Block] = [ReportTable(header, rows, numbers=range(1, len(header)))]
    heaviest = _heaviest_cases(result)
    return [*blocks, Note(heaviest)] if heaviest else blocks


def _heaviest_cases(result: Result) -> str | None:
    """The cases whose tokens rose most, or without a baseline, those that take most."""
    if not any(usage.measure == "tokens" and usage.candidate for usage in usage_totals(result)):
        return None
    cases = usage_by_case(result)
    compared = "baseline_tokens" in cases
    rise = pl.col("tokens") - pl.col("baseline_tokens") if compared else pl.col("tokens")
    parts = []
    for case in cases.filter(rise > 0).sort(rise, descending=True, maintain_order=True).head(_MOST_CASES).to_dicts():
        was = f"{amount_text('tokens', case['baseline_tokens'])} → " if compared else ""
        parts.append(f"case {one_line(case['id'], 30)} ({was}{amount_text('tokens', case['tokens'])})")
    return f"{'Tokens rose most in' if compared else 'Most tokens:'} {', '.join(parts)}." if parts else None


def usage_sentences(result: Result) -> list[str]:
    """The same figures as the usage table, for a pane that is too narrow for a table."""
    sentences = []
    for usage in _shown(result):
        name, new, old = usage.measure, usage.candidate, usage.baseline
        each, total = _figures(name, new)
        if old:
            each = f"{amount_text(name, old.per_call)} → {each}"
            total = f"{amount_text(name, old.total)} → {total}"
        change = "" if usage.change is None else f" ({_change(usage)})"
        sentences.append(f"{MEASURES[name]}: {each} per call{change}, {total} in all")
    for judge in result.judges:
        known = {"tokens": judge.tokens, "cost": judge.cost}
        parts = [f"{name} {amount_text(name, value)}" for name, value in known.items() if value is not None]
        sentences.append(f"{one_line(judge.name)}: {', '.join([count(judge.calls, 'call'), *parts])}")
    return sentences


def case_usage(new: Mapping[str, float], old: Mapping[str, float]) -> list[str]:
    """One case's usage, such as `tokens 120 → 340`, with the baseline's figure first."""
    parts = []
    for name in shown_measures(new, old):
        was = f"{amount_text(name, old[name])} → " if name in old else ""
        parts.append(f"{MEASURES[name]} {was}{amount_text(name, new.get(name))}")
    return parts


def usage_data(result: Result) -> dict[str, Any] | None:
    totals = usage_totals(result)
    if not (totals or result.judges):
        return None
    data = {
        usage.measure: msgspec.to_builtins({"candidate": usage.candidate, "baseline": usage.baseline})
        | {"change": usage.change}
        for usage in totals
    }
    # A timed classifier may have a million cases, and its latencies alone are not worth a row each.
    cases = usage_by_case(result).to_dicts() if "tokens" in data else []
    return data | {"cases": cases, "judges": msgspec.to_builtins(result.judges)}
