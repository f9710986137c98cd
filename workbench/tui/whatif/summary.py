"""The lines at the top of the pane: the what-if's verdict, each split's counts, and where it passes."""

from textual.content import Content

from workbench.base.words import count, one_line
from workbench.reports.tables.table import Tone
from workbench.reports.tables.what_if import counts_table
from workbench.result.explore import SplitVerdict, ThresholdAdvice
from workbench.tui.text import TONES, fit, plain_words, toned, verdict_word, widest
from workbench.tui.whatif.state import WhatIfState
from workbench.tui.whatif.view import WhatIfView

_MARK = Content(" what if ").stylize("reverse $foreground 80%") + " "


def summary_lines(state: WhatIfState, can_save: bool, width: int) -> list[Content]:
    view = state.view
    if view is None:
        return [_MARK + toned(state.progress, "muted")]
    exploration = view.exploration
    summary = view.verdicts[-1].summary
    top = [_heading(view, can_save, width), *_split_lines(view, width)]
    lines = [line.truncate(width, ellipsis=True) for line in top]
    if exploration.narrowing:
        lines.append(toned(one_line(exploration.narrowing), "accent"))
    if summary.verdict == "undecided" and not summary.judgement.blocking:
        lines.append(toned(f"? {plain_words(one_line(summary.problems[0], 300))}", "warn"))
    if exploration.scored:
        lines += _advice_lines(state.advice, width)
    return lines


def _advice_lines(advice: ThresholdAdvice | None, width: int) -> list[Content]:
    """Where the gate passes, and which threshold to take."""
    if advice is None:
        return [toned("Solving for the thresholds that pass…", "muted"), Content()]
    first, *others = (one_line(words, 300) for words in advice.ranges)
    ranges = toned(first) + toned("".join(f" · {words}" for words in others), "muted")
    tone: Tone = "warn" if advice.tuning else "plain"
    recommendation = toned(one_line(advice.words), tone)
    with_hint = recommendation + toned(" The . menu moves to it.", "muted")
    if advice.threshold is not None and with_hint.cell_length <= width:
        return [ranges, with_hint]
    return [ranges, recommendation]


def _heading(view: WhatIfView, can_save: bool, width: int) -> Content:
    is_narrowed = bool(view.exploration.without)
    verdict = verdict_word(view.verdicts[-1].summary.verdict).stylize("bold")
    if is_narrowed:
        verdict += toned(", narrowed", "warn")
    if view.eased:
        verdict += toned(", bound eased", "warn")

    if not view.draft and not is_narrowed:
        state = toned("no setting has been changed", "muted")
    elif can_save:
        state = toned("not saved", "accent")
    else:
        state = toned("to save, use a checkout", "accent")

    def heading(facts: list[str]) -> Content:
        return _MARK + verdict + toned("  " + "".join(f"{fact} · " for fact in facts)) + state

    facts = _facts(view)
    while len(facts) > 1 and heading(facts).cell_length > width:
        facts.pop()
    return heading(facts)


def _facts(view: WhatIfView) -> list[str]:
    """What the what-if changes, with the most important first."""
    facts = []
    if view.exploration.scored:
        at_threshold = f"at threshold {view.threshold:.10g}"
        saved = view.exploration.result.provenance.candidate.threshold
        if view.draft.threshold is None and isinstance(saved, str):
            at_threshold += ", which nobody has chosen"
        facts.append(at_threshold)
    flips = sum(map(len, view.moved))
    if flips:
        facts.append(count(flips, "answer changes", "answers change"))
    if view.draft.bounds:
        facts.append(f"{count(len(view.draft.bounds), 'bound')} moved")
    return facts


def _split_lines(view: WhatIfView, width: int) -> list[Content]:
    """A line for each split: its verdict, and then its counts, or without scores its first problem."""
    lines = []
    problems_shown = set()
    for outcome in view.verdicts:
        line = _name_and_verdict(view, outcome)
        if outcome.counts:
            lines.append(_with_counts(line, view, outcome, width))
            continue
        first_problem = next(iter(outcome.summary.problems), "")
        problem = plain_words(one_line(first_problem, width))
        words = "the same" if problem and problem in problems_shown else problem
        problems_shown.add(problem)
        lines.append(line + toned(f"  {count(outcome.part.size, 'case')}  ", "muted") + toned(words))
    return lines


def _name_and_verdict(view: WhatIfView, outcome: SplitVerdict) -> Content:
    """It is empty if there is only one split, since the heading has that verdict."""
    if len(view.verdicts) == 1:
        return Content()
    name_width = widest((part.name for part in view.exploration.parts), 12)
    verdict_width = max(len(each.summary.verdict) for each in view.verdicts)
    verdict = outcome.summary.verdict
    name = toned(fit(outcome.part.name, name_width) + " ")
    return name + toned(verdict.upper().ljust(verdict_width), TONES[verdict])


def _with_counts(line: Content, view: WhatIfView, outcome: SplitVerdict, width: int) -> Content:
    table = counts_table(view.draft.prices(view.exploration.result))
    digits = len(f"{max(part.size for part in view.exploration.parts):,}")
    # The columns that a narrow screen can do without come last.
    for column in sorted(table, key=lambda column: -column.priority):
        figure = column.text(outcome)
        item = Content(f"  {figure:>{digits}}") + toned(f" {column.title}", "muted")
        if figure and line.cell_length + item.cell_length <= width:
            line += item
    return line
