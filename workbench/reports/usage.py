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
    places = 0
    if value != int(value):
        places = max(0, 2 - floor(log10(abs(value))))
    return f"{value:,.{min(places, 8)}f}{_UNITS.get(measure, '')}"


def shown_measures(*systems: Collection[str]) -> list[str]:
    """Given each system's measures, picks those to show. `tokens` is left out if tokens in and out are known."""
    measured = {name for known in systems for name in known}
    if all("tokens_in" in known for known in systems if "tokens" in known):
        measured.discard("tokens")
    return [name for name in MEASURES if name in measured]


def _shown(result: Result) -> list[Usage]:
    totals = usage_totals(result)
    of_candidate = [usage.measure for usage in totals if usage.candidate]
    of_baseline = [usage.measure for usage in totals if usage.baseline]
    names = shown_measures(of_candidate, of_baseline)
    return [usage for usage in totals if usage.measure in names]


def _change(usage: Usage) -> str:
    if usage.change is None:
        return ""
    return f"{usage.change:+,.0%}" if round(usage.change, 2) else "0%"


def _figures(measure: str, amount: Amount | None) -> tuple[str, str]:
    """Per call, and in total."""
    if not amount:
        return "–", "–"
    return amount_text(measure, amount.per_call), amount_text(measure, amount.total)


def usage_section(result: Result) -> Section | None:
    blocks = [*_system_blocks(result), *_judge_blocks(result)]
    return Section("Usage", blocks) if blocks else None


def _judge_blocks(result: Result) -> list[Block]:
    if not result.judges:
        return []
    rows = []
    for judge in result.judges:
        tokens = amount_text("tokens", judge.tokens)
        cost = amount_text("cost", judge.cost)
        rows.append([one_line(judge.name), f"{judge.calls:,}", tokens, cost])
    return [ReportTable(["judging", "calls", "tokens", "cost"], rows, numbers=range(1, 4))]


def _system_blocks(result: Result) -> list[Block]:
    totals = _shown(result)
    if not totals:
        return []
    compared = any(usage.baseline for usage in totals)
    rows = []
    for usage in totals:
        per_call, total = _figures(usage.measure, usage.candidate)
        old_per_call, old_total = _figures(usage.measure, usage.baseline) if compared else ("", "")
        rows.append([MEASURES[usage.measure], per_call, old_per_call, _change(usage), total, old_total])
    header = ["usage", "per call", "baseline", "change", "total", "baseline"]
    blocks: list[Block] = [ReportTable(header, rows, numbers=range(1, len(header)))]
    heaviest = _heaviest_cases(result)
    if heaviest:
        blocks.append(Note(heaviest))
    return blocks


def _heaviest_cases(result: Result) -> str | None:
    """The cases whose tokens rose most, or without a baseline, those that take most."""
    if not any(usage.measure == "tokens" and usage.candidate for usage in usage_totals(result)):
        return None
    cases = usage_by_case(result)
    compared = "baseline_tokens" in cases
    rise = pl.col("tokens") - pl.col("baseline_tokens") if compared else pl.col("tokens")
    heaviest = cases.filter(rise > 0).sort(rise, descending=True, maintain_order=True).head(_MOST_CASES)
    if heaviest.is_empty():
        return None
    parts = []
    for case in heaviest.to_dicts():
        was = f"{amount_text('tokens', case['baseline_tokens'])} → " if compared else ""
        parts.append(f"case {one_line(case['id'], 30)} ({was}{amount_text('tokens', case['tokens'])})")
    lead = "Tokens rose most in" if compared else "Most tokens:"
    return f"{lead} {', '.join(parts)}."


def usage_sentences(result: Result) -> list[str]:
    """The same figures as the usage table, for a pane that is too narrow for a table."""
    sentences = []
    for usage in _shown(result):
        name = usage.measure
        old = usage.baseline
        each, total = _figures(name, usage.candidate)
        if old:
            each = f"{amount_text(name, old.per_call)} → {each}"
            total = f"{amount_text(name, old.total)} → {total}"
        change = "" if usage.change is None else f" ({_change(usage)})"
        sentences.append(f"{MEASURES[name]}: {each} per call{change}, {total} in all")
    for judge in result.judges:
        parts = [count(judge.calls, "call")]
        for name, value in (("tokens", judge.tokens), ("cost", judge.cost)):
            if value is not None:
                parts.append(f"{name} {amount_text(name, value)}")
        sentences.append(f"{one_line(judge.name)}: {', '.join(parts)}")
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
    data = {}
    for usage in totals:
        amounts = msgspec.to_builtins({"candidate": usage.candidate, "baseline": usage.baseline})
        data[usage.measure] = amounts | {"change": usage.change}
    # A timed classifier may have a million cases, and its latencies alone are not worth a row each.
    cases = usage_by_case(result).to_dicts() if "tokens" in data else []
    return data | {"cases": cases, "judges": msgspec.to_builtins(result.judges)}
