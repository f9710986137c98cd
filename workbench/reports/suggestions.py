"""For `workbench rules --suggest`: which phrases to add, and where."""

from workbench.analysis.fix.adding import FailureGroup
from workbench.analysis.fix.suggest import PhraseAdvice, Suggestion
from workbench.analysis.rules.rule_set import RuleSet
from workbench.base.changeset import ChangeSet
from workbench.base.patch import patch_of
from workbench.base.words import some
from workbench.reports.layout import ReportTable, paint, paragraphs, patch_lines
from workbench.reports.tables.suggestions import SUGGESTIONS
from workbench.reports.tables.table import report_table


def _suggestion_data(rule_set: RuleSet, suggestion: Suggestion) -> dict[str, object]:
    return {
        "phrase": suggestion.phrase,
        "label": suggestion.label,
        "fixes": len(suggestion.fixes),
        "breaks": len(suggestion.breaks),
        "file": suggestion.file,
        "line": suggestion.line,
        "fixed": rule_set.ids(suggestion.fixes),
        "broken": rule_set.ids(suggestion.breaks),
    }


def advice_data(rule_set: RuleSet, advice: PhraseAdvice, applied: bool) -> dict[str, object]:
    suggestions = [_suggestion_data(rule_set, suggestion) for suggestion in advice.suggestions]
    groups = []
    for group in advice.unplaced:
        groups.append({"phrase": group.phrase, "label": group.label, "cases": rule_set.ids(group.cases)})
    return {"format": 1, "suggestions": suggestions, "unplaced": groups, "applied": applied}


def advice_text(rule_set: RuleSet, advice: PhraseAdvice, change: ChangeSet, applied: bool) -> str:
    groups = []
    if advice.suggestions:
        if applied:
            heading = "Added these phrases"
            next_step = "`workbench gate` shows what they do on the holdout."
        else:
            heading = "Phrases to add"
            next_step = "--apply writes them."
        patch = rule_set.run.holdout.redacted_lines(patch_of(change))
        groups.append([paint(f"{heading}, each counted on dev with those above it in place", "bold")])
        groups.append(report_table(SUGGESTIONS, advice.suggestions).lines())
        groups.append(patch_lines(patch))
        groups.append([next_step])
    if advice.unplaced:
        groups.append([paint("Phrases to add by hand, since no rule gives their label yet", "bold")])
        groups.append(_unplaced_table(rule_set, advice.unplaced).lines())
    return paragraphs(*groups) or "No phrase was found that would fix dev cases."


def _unplaced_table(rule_set: RuleSet, unplaced: list[FailureGroup]) -> ReportTable:
    rows = []
    for group in unplaced:
        examples = some(rule_set.ids(group.cases), 3)
        rows.append([group.phrase, group.label, f"{len(group.cases):,}", examples])
    return ReportTable(["phrase", "expected", "failing", "cases"], rows, numbers=(2,))
