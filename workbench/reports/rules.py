"""For `workbench rules` and `try`: what each rule does, which phrases to add, and why a case got its answer."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import get_args

from workbench.analysis.rules.effects import Effect, RuleStatus
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.redundancy import RedundancyKind
from workbench.analysis.rules.rule_set import RuleSet
from workbench.analysis.rules.suggest import PhraseAdvice
from workbench.analysis.rules.why import Reason
from workbench.base.words import count, one_line, some
from workbench.reports.layout import ReportTable, paint, paragraphs

NO_RULES = "No rules were found in the files that the candidate reads."
NO_REASON = "no rule decided this answer"
_TONES = {"harmful": "fail", "redundant": "warn", "unused": "dim"}
_WHY_REDUNDANT: dict[RedundancyKind, str] = {
    "rule": "covered by {}",
    "other label": "its cases go to {}, for another label",
    "default": "its cases get the default answer even without it",
    "several rules": "covered by several rules",
    "same outcome": "it changes answers, but not whether they pass",
}


def in_quotes(text: str) -> str:
    return f'"{one_line(text, 40)}"'


def rule_words(*rules: Rule) -> str:
    """Such as `"fee" or "bill", rules.py:9`. Rules on the same line share one file and line number."""
    return "; or ".join(
        f"{' or '.join(in_quotes(rule.text) for rule in same_line)}, {one_line(place.rpartition('/')[2])}"
        for place, same_line in groupby(rules, key=lambda rule: rule.place)
    )


def effect_note(effect: Effect) -> str:
    if why := effect.redundancy:
        return _WHY_REDUNDANT[why.kind].format(why.rule and rule_words(why.rule))
    labels = [f"{label} {number}" for label, number in effect.takes_from]
    return f"takes from {some(labels, 3)}" if labels else ""


def rules_summary(effects: Sequence[Effect]) -> str:
    counts = Counter(effect.status for effect in effects)
    return " · ".join(
        [count(len(effects), "rule"), *(f"{counts[it]:,} {it}" for it in get_args(RuleStatus) if counts[it])]
    )


def _rule_data(rule: Rule) -> dict[str, object]:
    return {"file": rule.file, "line": rule.line, "text": rule.text}


def rules_data(rule_set: RuleSet, effects: Sequence[Effect]) -> dict[str, object]:
    rules = [
        _rule_data(effect.rule)
        | {
            "label": effect.label,
            "helps": rule_set.ids(effect.helps),
            "hurts": rule_set.ids(effect.hurts),
            "status": effect.status,
            "takes_from": dict(effect.takes_from),
            "cover": effect.redundancy and effect.redundancy.kind,
            "covered_by": _rule_data(effect.redundancy.rule) if effect.redundancy and effect.redundancy.rule else None,
            "unguarded": effect.unguarded,
        }
        for effect in effects
    ]
    return {"format": 1, "rules": rules}


def rules_text(rule_set: RuleSet, effects: Sequence[Effect], limit: int) -> str:
    if not effects:
        return NO_RULES
    cases = count(rule_set.cases.height, "dev or must-pass case", "dev and must-pass cases")
    header = ["where", "rule", "gives", "helps", "hurts", "status", ""]
    rows, tones = [], []
    for it in effects[:limit]:
        counts = f"{len(it.helps):,}", f"{len(it.hurts):,}"
        rows.append([it.rule.place, it.rule.text, it.label or "", *counts, it.status, effect_note(it)])
        tones.append(_TONES.get(it.status))
    lines = ReportTable(header, rows, tones, numbers=(3, 4)).lines()
    if len(effects) > limit:
        lines.append(paint(f"  and {len(effects) - limit:,} more, which --limit shows", "dim"))
    return paragraphs([paint(f"{rules_summary(effects)}, on {cases}", "bold")], lines)


def unguarded_text(rule_set: RuleSet, effects: Sequence[Effect], limit: int) -> str:
    if not effects:
        return "Every rule helps or hurts at least one case." if rule_set.rules else NO_RULES
    advice = "No case would fail if one of these were deleted. Protect a rule with a case that only it gets right:"
    return f"{rules_text(rule_set, effects, limit)}\n\n{advice}\n`workbench add`, or `a` in the screen's Rules pane."


def advice_data(rule_set: RuleSet, advice: PhraseAdvice, applied: bool) -> dict[str, object]:
    suggestions = [
        {
            "phrase": it.phrase,
            "label": it.group.label,
            "fixes": len(it.fixes),
            "breaks": len(it.breaks),
            "file": it.beside.file,
            "line": it.line,
            "fixed": rule_set.ids(it.fixes),
            "broken": rule_set.ids(it.breaks),
        }
        for it in advice.suggestions
    ]
    groups = [{"phrase": it.phrase, "label": it.label, "cases": rule_set.ids(it.cases)} for it in advice.unplaced]
    return {"format": 1, "suggestions": suggestions, "unplaced": groups, "applied": applied}


def advice_text(rule_set: RuleSet, advice: PhraseAdvice, applied: bool) -> str:
    groups = []
    if found := advice.suggestions:
        heading = "Added these phrases" if applied else "Phrases to add"
        rows = [
            [it.phrase, it.group.label, f"{len(it.fixes):,}", f"{len(it.breaks):,}", f"{it.beside.file}:{it.line}"]
            for it in found
        ]
        groups.append([paint(f"{heading}, each counted on dev with those above it in place", "bold")])
        groups.append(ReportTable(["phrase", "gives", "fixes", "breaks", "where"], rows, numbers=(2, 3)).lines())
        groups.append(["`workbench gate` shows what they do on the holdout." if applied else "--apply writes them."])
    if advice.unplaced:
        rows = [[it.phrase, it.label, f"{len(it.cases):,}", some(rule_set.ids(it.cases), 3)] for it in advice.unplaced]
        groups.append([paint("Phrases to add by hand, since no rule gives their label yet", "bold")])
        groups.append(ReportTable(["phrase", "expected", "failing", "cases"], rows, numbers=(2,)).lines())
    return paragraphs(*groups) or "No phrase was found that would fix dev cases."


def deciding_words(reasons: Sequence[Reason]) -> re.Pattern[str] | None:
    """Finds the words of an input that the deciding rules match."""
    words = sorted({word for reason in reasons for word in reason.words}, key=len, reverse=True)
    return re.compile("|".join(map(re.escape, words)), re.IGNORECASE) if words else None


def reasons_text(text: str, reasons: Sequence[Reason]) -> str:
    """The deciding rules, and under them the input with the matching words in brackets."""
    lines = [f"  {line}" for line in reason_lines(reasons)]
    if words := deciding_words(reasons):
        lines.append("  " + words.sub(lambda found: paint(f"[{found[0]}]", "bold"), one_line(text, 500)))
    return "\n".join(lines)


def reason_lines(reasons: Sequence[Reason]) -> list[str]:
    lines = []
    for reason in reasons:
        them = "it" if len(reason.rules) == 1 else "them"
        lines.append(f"decided by {rule_words(*reason.rules)}; without {them}: {one_line(reason.otherwise)}")
    return lines or [NO_REASON]


def reasons_data(reasons: Sequence[Reason]) -> list[dict[str, object]]:
    return [
        {"rules": [_rule_data(rule) for rule in it.rules], "otherwise": it.otherwise, "words": it.words}
        for it in reasons
    ]
