"""For `workbench rules` and `try`: what each rule does, and why a case got its answer."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from workbench.analysis.rules.effects import STATUSES, Effect, Measurement, RuleStatus, Section, section_of
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.rule_set import RuleSet
from workbench.analysis.rules.why import Reason
from workbench.base.words import count, one_line, some
from workbench.reports.layout import paint, paragraphs
from workbench.reports.tables.rules import RULES, in_quotes, rule_words
from workbench.reports.tables.table import report_table

NO_RULES = "No rules were found in the files that the candidate was seen to read."
NAME_THEM = "If they are elsewhere, name the file in the suite's `rules`, and under [candidate] in `watch`."
NO_REASON = "no rule decided this answer"
UNCHECKED = "The measuring was stopped. These figures were seen in one run, and not all were checked by another."
HEADINGS: dict[RuleStatus, tuple[str, str | None]] = {
    "harmful": ("Harmful: each hurts more cases than it helps", "fail"),
    "useful": ("Useful: some case would fail without each", "pass"),
    "redundant": ("Redundant: no case would pass or fail differently without one of these", "warn"),
    "unused": ("Unused: these match no case", "dim"),
    "waiting": ("Not yet measured", "dim"),
}
_FIRST_ROWS = 8
_NARROWEST_CELL = 24
_WIDEST_CELL = 60


def section_name(section: Section) -> str:
    """As the suite's `rules` key would name it."""
    name = f"{section.file}#{section.name}" if section.name else section.file
    return one_line(name)


def rules_summary(measurement: Measurement) -> str:
    idle = set(measurement.idle)
    counts = Counter(effect.status for effect in measurement.effects if section_of(effect.rule) not in idle)
    parts = [f"{counts[status]:,} {status}" for status in STATUSES if counts[status]]
    if idle:
        parts.append(f"{len(measurement.effects) - counts.total():,} idle")
    return " · ".join([count(len(measurement.effects), "rule"), *parts])


def folded(measurement: Measurement) -> tuple[list[Effect], dict[Section | None, list[Effect]]]:
    """The rules that get a row each, and those that share one: each idle section's, and under None the unused."""
    listed: list[Effect] = []
    folds: dict[Section | None, list[Effect]] = {section: [] for section in measurement.idle}
    for effect in measurement.effects:
        if section_of(effect.rule) in folds:
            folds[section_of(effect.rule)].append(effect)
        elif effect.status == "unused":
            folds.setdefault(None, []).append(effect)
        else:
            listed.append(effect)
    return listed, folds


def fold_words(section: Section | None, effects: Sequence[Effect]) -> str:
    if section is not None:
        return f"{section_name(section)} is idle: no answer changes without its {count(len(effects), 'rule')}"
    verb = "matches" if len(effects) == 1 else "match"
    texts = [in_quotes(one_line(effect.rule.text, 20)) for effect in effects[:3]]
    return f"{count(len(effects), 'unused rule')} {verb} no case: {some(texts, 3, len(effects))}"


def skipped_lines(measurement: Measurement) -> list[str]:
    """One line for each reason."""
    places = defaultdict(list)
    for skipped in measurement.skipped:
        place = f"{skipped.file}:{skipped.line}" if skipped.line else skipped.file
        places[skipped.reason].append(one_line(place))
    return [f"{some(names, 4)}: {one_line(reason)}" for reason, names in places.items()]


def whole_words_note(measurement: Measurement) -> str:
    names = some([section_name(section) for section in measurement.whole_words], 3)
    return f"In {names}, matches are whole words, since no rule there acted inside a longer word."


def varying_note(ids: list[str]) -> str:
    return f"The candidate's answers vary from run to run. These cases count for no rule: {one_line(some(ids, 5))}."


def _rule_data(rule: Rule) -> dict[str, object]:
    return {"file": rule.file, "line": rule.line, "text": rule.text}


def _effect_data(rule_set: RuleSet, effect: Effect, idle: list[Section]) -> dict[str, object]:
    matches = None if effect.matches is None else len(effect.matches)
    return _rule_data(effect.rule) | {
        "section": effect.rule.section,
        "label": effect.label,
        "status": effect.status,
        "idle": section_of(effect.rule) in idle,
        "matches": matches,
        "right": effect.right,
        "helps": rule_set.ids(effect.helps),
        "hurts": rule_set.ids(effect.hurts),
        "takes_from": dict(effect.takes_from),
        "overlaps": [_rule_data(rule) | {"cases": cases} for rule, cases in effect.overlaps],
        "covered_by": effect.covered_by and _rule_data(effect.covered_by),
        "unguarded": effect.unguarded,
    }


def rules_data(rule_set: RuleSet, measurement: Measurement, unguarded: bool = False) -> dict[str, object]:
    effects = measurement.effects
    if unguarded:
        effects = [effect for effect in effects if effect.unguarded]
    return {
        "format": 1,
        "complete": measurement.is_complete,
        "cases": rule_set.cases.height,
        "rules": [_effect_data(rule_set, effect, measurement.idle) for effect in effects],
        "idle": [{"file": section.file, "section": section.name} for section in measurement.idle],
        "skipped": measurement.skipped,
        "varying": rule_set.ids(measurement.varying),
    }


def _listing(effects: Sequence[Effect], limit: int, width: int | None) -> list[str]:
    """One table, with a heading above each status."""
    shown = effects[:limit]
    if not shown:
        return []
    longest_cell = _WIDEST_CELL
    if width:
        longest_cell = min(max(width // 4, _NARROWEST_CELL), _WIDEST_CELL)
    header, *rows = report_table(RULES, shown).lines(longest_cell, width)
    lines = []
    status = None
    for effect, row in zip(shown, rows, strict=True):
        if effect.status != status:
            status = effect.status
            lines += ["", paint(*HEADINGS[status]), header]
        lines.append(row)
    if len(effects) > limit:
        lines.append(paint(f"  and {len(effects) - limit:,} more, which --limit shows", "dim"))
    return lines[1:]


def first_rows(measurement: Measurement, width: int) -> list[str]:
    """What a terminal shows above the progress bar."""
    return _listing(measurement.effects[:_FIRST_ROWS], _FIRST_ROWS, width)


def _not_measured(measurement: Measurement) -> list[str]:
    lines = [paint(f"  {line}", "dim") for line in skipped_lines(measurement)]
    return [paint("Not measured", "bold"), *lines] if lines else []


def rules_text(rule_set: RuleSet, measurement: Measurement, limit: int, width: int | None = None) -> str:
    if not measurement.effects:
        return paragraphs([NO_RULES, NAME_THEM], _not_measured(measurement))
    cases = count(rule_set.cases.height, "dev or must-pass case", "dev and must-pass cases")
    top = [paint(f"{rules_summary(measurement)}, on {cases}", "bold")]
    if not measurement.is_complete:
        top.append(paint(UNCHECKED, "warn"))
    if measurement.varying:
        top.append(paint(varying_note(rule_set.ids(measurement.varying)), "warn"))
    listed, folds = folded(measurement)
    notes = [fold_words(section, effects) for section, effects in folds.items()]
    if folds:
        notes.append("--unguarded lists them.")
    if measurement.whole_words:
        notes.append(whole_words_note(measurement))
    lacks_labels = any(effect.label is None and effect.matches for effect in listed[:limit])
    if lacks_labels and measurement.is_complete:
        notes.append("`gives` and `right` are empty where neither the code nor the runs show one label for a rule.")
    measured = [effect for effect in listed if effect.status != "waiting"]
    return paragraphs(top, _listing(measured, limit, width), notes, _not_measured(measurement))


def unguarded_text(rule_set: RuleSet, measurement: Measurement, limit: int, width: int | None = None) -> str:
    effects = [effect for effect in measurement.effects if effect.unguarded]
    if not measurement.effects or not measurement.is_complete:
        return rules_text(rule_set, measurement, limit, width)
    if not effects:
        return "Every rule helps or hurts at least one case."
    advice = [
        "No case would fail if one of these were deleted. Protect a rule with a case that only it gets right:",
        "`workbench add`, or `a` in the screen's Rules pane.",
    ]
    top = f"{len(effects):,} of {count(len(measurement.effects), 'rule')} neither help nor hurt a case"
    return paragraphs([paint(top, "bold")], _listing(effects, limit, width), advice)


def deciding_words(reasons: Sequence[Reason]) -> re.Pattern[str] | None:
    """Finds the words of an input that the deciding rules match."""
    words = {word for reason in reasons for word in reason.words}
    if not words:
        return None
    longest_first = sorted(words, key=len, reverse=True)
    return re.compile("|".join(map(re.escape, longest_first)), re.IGNORECASE)


def reasons_text(text: str, reasons: Sequence[Reason]) -> str:
    """The deciding rules, and under them the input with the matching words in brackets."""
    lines = [f"  {line}" for line in reason_lines(reasons)]
    words = deciding_words(reasons)
    if words:
        marked = words.sub(lambda found: paint(f"[{found[0]}]", "bold"), one_line(text, 500))
        lines.append(f"  {marked}")
    return "\n".join(lines)


def reason_lines(reasons: Sequence[Reason]) -> list[str]:
    lines = []
    for reason in reasons:
        them = "it" if len(reason.rules) == 1 else "them"
        lines.append(f"decided by {rule_words(*reason.rules)}; without {them}: {one_line(reason.otherwise)}")
    return lines or [NO_REASON]


def reasons_data(reasons: Sequence[Reason]) -> list[dict[str, object]]:
    found: list[dict[str, object]] = []
    for reason in reasons:
        rules = [_rule_data(rule) for rule in reason.rules]
        found.append({"rules": rules, "otherwise": reason.otherwise, "words": reason.words})
    return found
