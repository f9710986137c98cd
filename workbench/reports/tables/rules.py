"""The table of rules, and the words for what each rule does."""

from itertools import groupby
from math import log2

from workbench.analysis.rules.effects import Effect, RuleStatus
from workbench.analysis.rules.model import Rule
from workbench.base.words import one_line, some
from workbench.reports.tables.table import ESSENTIAL, EXTRA, Cell, Table, TableColumn, Tone, balance, tally

_FULL_BAR = 6
"""A rule's bar is full at two to this power of cases."""
STATUS_TONES: dict[RuleStatus, Tone] = {
    "harmful": "bad",
    "useful": "good",
    "redundant": "warn",
    "unused": "muted",
    "waiting": "muted",
}


def in_quotes(text: str) -> str:
    return f'"{one_line(text, 40)}"'


def short_place(place: str) -> str:
    return one_line(place.rpartition("/")[2])


def rule_words(*rules: Rule) -> str:
    """Such as `"fee" or "bill", rules.py:9`. Rules on the same line share one file and line number."""
    parts = []
    for place, same_line in groupby(rules, key=lambda rule: rule.place):
        texts = " or ".join(in_quotes(rule.text) for rule in same_line)
        parts.append(f"{texts}, {short_place(place)}")
    return "; or ".join(parts)


def overlap_words(effect: Effect) -> str:
    return ", ".join(f"{in_quotes(rule.text)} on {cases:,}" for rule, cases in effect.overlaps)


def effect_note(effect: Effect) -> str:
    """The one thing most worth knowing about a rule, besides its figures."""
    if effect.takes_from:
        return "takes from " + some([f"{label} {number:,}" for label, number in effect.takes_from], 3)
    if effect.covered_by:
        return f"covered by {rule_words(effect.covered_by)}"
    if effect.status == "redundant" and effect.decides:
        return "changes answers, but not whether they pass"
    return f"overlaps {overlap_words(effect)}" if effect.overlaps else ""


def _cases(effect: Effect, cases: list[int], tone: Tone) -> Cell:
    return Cell("…", "muted") if effect.status == "waiting" else tally(len(cases), tone)


def _matches(effect: Effect) -> Cell:
    return Cell("–", "muted") if effect.matches is None else tally(len(effect.matches), "plain")


def _right(effect: Effect) -> str:
    """A share is shown as 100% only if every match is right."""
    if effect.right is None:
        return ""
    return "100%" if effect.right == 1 else f"{min(effect.right, 0.99):.0%}"


def _effect(effect: Effect) -> Cell:
    """The bars grow with the logarithm of the cases, so that they keep their length while rules are being measured."""
    hurts = log2(1 + len(effect.hurts)) / _FULL_BAR
    helps = log2(1 + len(effect.helps)) / _FULL_BAR
    return Cell(balance(hurts, helps), STATUS_TONES[effect.status])


def _status(effect: Effect) -> Cell:
    return Cell(effect.status, STATUS_TONES[effect.status])


RULES: Table[Effect] = [
    TableColumn("rule", lambda effect: effect.rule.text, priority=ESSENTIAL, most=40, quoted=True),
    TableColumn("gives", lambda effect: effect.label or "", priority=7, most=20),
    TableColumn("matches", _matches, "number", priority=8),
    TableColumn("right", _right, "number", priority=6),
    TableColumn("helps", lambda effect: _cases(effect, effect.helps, "good"), "number", ESSENTIAL),
    TableColumn("hurts", lambda effect: _cases(effect, effect.hurts, "bad"), "number", ESSENTIAL),
    TableColumn("", _effect, "bar", 5, only="screen"),
    TableColumn("status", _status, priority=8, only="screen"),
    TableColumn("where", lambda effect: Cell(short_place(effect.rule.place), "muted")),
    TableColumn("", lambda effect: Cell(effect_note(effect), "muted"), "text", EXTRA),
]
