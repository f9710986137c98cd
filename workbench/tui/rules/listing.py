"""Which rows the Rules view lists, and what it says about the row under the cursor."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct
from textual.content import Content

from workbench.analysis.rules.effects import Effect, Measurement, Section, listing_order
from workbench.base.words import count, one_line, some
from workbench.reports.rules import fold_words, folded, section_name, skipped_lines
from workbench.reports.tables.rules import STATUS_TONES, in_quotes, overlap_words, rule_words
from workbench.result.case_table import CaseTable
from workbench.result.result import Result
from workbench.tui.text import Tone, hanging, toned

FILTERS: dict[str, tuple[str, Callable[[Effect], bool]]] = {
    "all": ("every rule", lambda effect: True),
    "harmful": ("hurts more cases than it helps", lambda effect: effect.status == "harmful"),
    "useful": ("some case would fail without it", lambda effect: effect.status == "useful"),
    "redundant": ("matches cases, but none needs it", lambda effect: effect.status == "redundant"),
    "unused": ("matches no case", lambda effect: effect.status == "unused"),
    "unguarded": ("no case would fail if it were deleted", lambda effect: effect.unguarded),
}
FIRST_ORDER = "harmful, then useful"


def _share_right(effect: Effect) -> float:
    """A rule without that figure sorts after all others."""
    return math.inf if effect.right is None else effect.right


ORDERS: dict[str, Callable[[Effect], Any]] = {
    FIRST_ORDER: listing_order,
    "most hurts": lambda effect: -len(effect.hurts),
    "most helps": lambda effect: -len(effect.helps),
    "most matches": lambda effect: -len(effect.matches or ()),
    "least often right": _share_right,
    "place in the file": lambda effect: (effect.rule.file, effect.rule.span),
    "label": lambda effect: effect.label or "",
    "text": lambda effect: effect.rule.text.casefold(),
}
MOST_PARTS = 12


class Fold(Struct, frozen=True):
    """One row for many rules: those of a section that changes nothing, or with no section, the unused ones."""

    section: Section | None
    effects: list[Effect]
    is_open: bool

    @property
    def text(self) -> str:
        arrow = "▾" if self.is_open else "▸"
        return f"{arrow} {fold_words(self.section, self.effects)}"

    def details(self) -> list[Content]:
        if self.section is None:
            return [toned("No dev or must-pass case has the text of these rules, so no case protects them.")]
        return [toned(f"Every readable case was run without {section_name(self.section)}, and no answer changed.")]


class NotMeasured(Struct, frozen=True):
    lines: list[str]

    @property
    def text(self) -> str:
        return f"Not measured: {'; '.join(self.lines)}"

    def details(self) -> list[Content]:
        return [toned(line) for line in self.lines]


Item = Effect | Fold | NotMeasured


def listed(measurement: Measurement, kind: str, search: str, order: str, opened: set[Section | None]) -> list[Item]:
    """A search or a filter looks into the folds too, and lists single rules."""
    words = search.casefold().split()
    _, keeps = FILTERS[kind]

    def is_found(effect: Effect) -> bool:
        rule = effect.rule
        text = f"{rule.text} {rule.name} {effect.label or ''} {rule.place} {rule.section}".casefold()
        return all(word in text for word in words)

    def ordered(effects: list[Effect]) -> list[Item]:
        if order != FIRST_ORDER:
            effects = sorted(effects, key=ORDERS[order])
        return list(effects)

    if words or kind != "all":
        return ordered([effect for effect in measurement.effects if keeps(effect) and is_found(effect)])
    single, folds = folded(measurement)
    items = ordered(single)
    for section, effects in folds.items():
        items.append(Fold(section, effects, section in opened))
        if section in opened:
            items += ordered(effects)
    if measurement.skipped:
        items.append(NotMeasured(skipped_lines(measurement)))
    return items


def case_line(result: Result, verb: str, rows: Sequence[int], tone: Tone, width: int) -> list[Content]:
    """The first of some cases in its own words, and then their ids."""
    if not len(rows):
        return []
    [first] = CaseTable(result).views([rows[0]])
    text = one_line(first.text, max(width - 40, 40))
    first_ids = result.cases.ids.gather(list(rows[:2])).to_list()
    ids = one_line(some(first_ids, 2, len(rows)))
    line = toned(f"{verb} ", tone) + toned(text) + toned(f" · {ids}", "muted")
    return [line.truncate(width, ellipsis=True)]


def rule_title(effect: Effect) -> Content:
    rule = effect.rule
    return toned(f"{one_line(rule.name, 40) or in_quotes(rule.text)} · {one_line(rule.place)}")


def rule_details(result: Result, effect: Effect, parts: Sequence[Effect], width: int) -> list[Content]:
    lines = case_line(result, "✗ hurts", effect.hurts, "bad", width)
    lines += case_line(result, "✓ helps", effect.helps, "good", width)
    sentences = _sentences(effect)
    if sentences:
        lines.append(toned(" ".join(sentences)))
    if effect.unguarded:
        lines.append(toned("No case protects this rule. ", "warn") + toned("Press a to add one."))
    if parts:
        lines += _part_lines(parts, width)
    if len(effect.rule.text) > 40:
        lines.append(toned(one_line(effect.rule.text, 2000), "muted"))
    return lines


def _sentences(effect: Effect) -> list[str]:
    found = []
    if effect.status == "unused":
        found.append("It matches no dev or must-pass case.")
    elif effect.matches and effect.right is not None:
        right = round(effect.right * len(effect.matches))
        label = one_line(effect.label or "")
        found.append(f"It matches {count(len(effect.matches), 'case')}, and {label} is right for {right:,}.")
    if effect.takes_from:
        labels = [f"{label} ({cases:,})" for label, cases in effect.takes_from]
        found.append(f"It takes cases from {one_line(some(labels))}.")
    if effect.status == "redundant" and effect.decides:
        found.append("Removing it changes some answers, but not whether they pass.")
    elif effect.status == "redundant":
        found.append("Removing it changes no answer.")
    if effect.covered_by:
        found.append(f"It is covered by {rule_words(effect.covered_by)}.")
    if effect.overlaps:
        found.append(f"It overlaps {overlap_words(effect)}.")
    return found


def _part_lines(parts: Sequence[Effect], width: int) -> list[Content]:
    acting = [part for part in parts if not part.unguarded][:MOST_PARTS]
    lines = [toned(f"Its {count(len(parts), 'part')}, each removed alone:", "strong")]
    for part in acting:
        figures = f"  helps {len(part.helps):<3,} hurts {len(part.hurts):<3,} "
        lines += hanging(toned(figures, STATUS_TONES[part.status]), toned(one_line(part.rule.text, 200)), width)
    others = [in_quotes(part.rule.text) for part in parts if part.unguarded]
    if others:
        lines += hanging(toned("  no effect: ", "muted"), toned(some(others), "muted"), width)
    return lines
