"""The rows of the Rules pane, and the details of the rule or suggestion under the cursor."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl
from textual.content import Content

from workbench.analysis.rules.effects import Effect, RuleStatus, worst_first
from workbench.analysis.rules.suggest import FailureGroup, Suggestion
from workbench.base.words import count, one_line, some
from workbench.reports.rules import effect_note, in_quotes, rule_words
from workbench.result.result import Result
from workbench.tui.text import Tone, toned, widest
from workbench.tui.widgets.columns import Cell, Column, Row

Advice = Suggestion | FailureGroup

_STATUS_TONES: dict[RuleStatus, Tone] = {"harmful": "bad", "useful": "good", "redundant": "warn", "unused": "muted"}
_NOTHING = Cell("–", "muted")

FILTERS: dict[str, tuple[str, Callable[[Effect], bool]]] = {
    "all": ("every rule", lambda effect: True),
    "harmful": ("hurts more cases than it helps", lambda effect: effect.status == "harmful"),
    "useful": ("some case would fail without it", lambda effect: effect.status == "useful"),
    "redundant": ("its text occurs, yet removing it changes no outcome", lambda effect: effect.status == "redundant"),
    "unused": ("its text occurs in no case", lambda effect: effect.status == "unused"),
    "unguarded": ("no case would fail if it were deleted", lambda effect: effect.unguarded),
}
ORDERS: dict[str, Callable[[Effect], Any]] = {
    "most hurts": worst_first,
    "most helps": lambda effect: -len(effect.helps),
    "place in the file": lambda effect: (effect.rule.file, effect.rule.span),
    "label": lambda effect: effect.label or "",
    "text": lambda effect: effect.rule.text.casefold(),
}


def matching_effects(effects: Sequence[Effect], kind: str, search: str, order: str) -> list[Effect]:
    words, (_, keeps) = search.casefold().split(), FILTERS[kind]

    def found(effect: Effect) -> bool:
        return all(word in f"{effect.rule.text} {effect.label or ''} {effect.rule.place}".casefold() for word in words)

    return sorted((effect for effect in effects if keeps(effect) and found(effect)), key=ORDERS[order])


def _short(place: str) -> str:
    return place.rpartition("/")[2]


def _number(cases: pl.Series, tone: Tone) -> Cell:
    return Cell(f"{len(cases):,}", tone if len(cases) else "muted")


def rule_columns(effects: Sequence[Effect]) -> list[Column]:
    return [
        Column("", 1, priority=9),
        Column("where", widest((_short(it.rule.place) for it in effects), 28), priority=5),
        Column("rule", max(4, widest((it.rule.text for it in effects), 24)), priority=9),
        Column("gives", max(5, widest((it.label or "" for it in effects), 28)), priority=4),
        Column("helps", align="right", priority=9),
        Column("hurts", align="right", priority=9),
        Column("status", 9, priority=8),
        Column("", 10, flex=True, priority=1),
    ]


def rule_row(effect: Effect, marked: bool, up_to_date: bool) -> Row:
    status = Cell(effect.status, _STATUS_TONES[effect.status]) if up_to_date else Cell("…", "muted")
    return [
        Cell("●" if marked else "", "accent"),
        Cell(_short(effect.rule.place), "muted"),
        effect.rule.text,
        effect.label or "",
        _number(effect.helps, "good"),
        _number(effect.hurts, "bad"),
        status,
        Cell(effect_note(effect), "muted"),
    ]


def _cases(result: Result, verb: str, rows: pl.Series, tone: Tone) -> list[Content]:
    if not len(rows):
        return []
    text = result.cases.inputs[rows[0]] or ""
    ids = some(result.cases.ids.gather(rows.head(3)).to_list(), 3, len(rows))
    return [toned(f"{verb} ", tone) + toned(one_line(ids)) + toned(f" · {one_line(text, 300)}", "muted")]


def _about_rule(result: Result, effect: Effect) -> list[Content]:
    lines = _cases(result, "✗ hurts", effect.hurts, "bad") + _cases(result, "✓ helps", effect.helps, "good")
    if effect.takes_from:
        labels = [f"{label} ({cases:,})" for label, cases in effect.takes_from]
        lines.append(toned(f"It takes cases from {one_line(some(labels))}."))
    elif effect.status == "redundant":
        lines.append(toned(f"It occurs in {count(len(effect.occurs), 'case')}, yet removing it changes no outcome."))
        if why := effect_note(effect):
            lines.append(toned(f"{why[0].upper()}{why[1:]}."))
    elif effect.status == "unused":
        lines.append(toned("It occurs in no dev or must-pass case."))
    if effect.unguarded:
        lines.append(toned("No case protects this rule. ", "warn") + toned("Press a to add one."))
    return lines


def _group_of(item: Advice) -> FailureGroup:
    return item.group if isinstance(item, Suggestion) else item


def advice_columns(items: Sequence[Advice]) -> list[Column]:
    return [
        Column("phrase", max(6, widest((_group_of(it).phrase for it in items), 30)), priority=9),
        Column("should give", max(11, widest((_group_of(it).label for it in items), 36)), priority=9),
        Column("failing", align="right", priority=3),
        Column("fixes", align="right", priority=9),
        Column("breaks", align="right", priority=9),
        Column("where", 12, flex=True, priority=2),
    ]


def advice_row(item: Advice) -> Row:
    group = _group_of(item)
    start: list[Cell | str] = [group.phrase or _NOTHING, group.label, f"{len(group.cases):,}"]
    if isinstance(item, FailureGroup):
        return [*start, _NOTHING, _NOTHING, Cell("no place found" if group.phrase else "no shared phrase", "muted")]
    where = Cell(_short(f"{item.beside.file}:{item.line}"), "muted")
    return [*start, _number(item.fixes, "good"), _number(item.breaks, "bad"), where]


def _about_advice(result: Result, item: Advice) -> list[Content]:
    if isinstance(item, FailureGroup):
        advice = f"No rule that gives {one_line(item.label)} was found, so write this one by hand."
        if not item.phrase:
            advice = "No one phrase was found that fixes these. Enter shows why each fails."
        return [*_cases(result, "✗ failing", item.cases, "bad"), toned(advice)]
    how = toned(f"Enter writes it after {rule_words(item.beside)}.")
    return [*_cases(result, "✓ fixes", item.fixes, "good"), *_cases(result, "✗ breaks", item.breaks, "bad"), how]


def item_title(item: Effect | Advice) -> Content:
    if isinstance(item, Effect):
        return toned(f"{in_quotes(item.rule.text)} · {one_line(item.rule.place)}")
    group = _group_of(item)
    return toned(f"{in_quotes(group.phrase) if group.phrase else 'other failures'} → {one_line(group.label)}")


def item_details(result: Result, item: Effect | Advice, width: int) -> list[Content]:
    lines = _about_rule(result, item) if isinstance(item, Effect) else _about_advice(result, item)
    return [line.truncate(width, ellipsis=True) for line in lines]


def item_cases(item: Effect | Advice) -> tuple[str, pl.Series]:
    """A title, and the cases to list: those that the rule or phrase makes fail come first."""
    if isinstance(item, Effect):
        text, lists = item.rule.text, [item.hurts, item.helps, item.decides, item.occurs]
    elif isinstance(item, Suggestion):
        text, lists = item.phrase, [item.breaks, item.fixes, item.group.cases]
    else:
        text, lists = item.phrase or item.label, [item.cases]
    return in_quotes(text), pl.concat(rows.alias("case") for rows in lists).unique(maintain_order=True)
