"""The lines at the top of the pane: the what-if's verdict, each split's counts, and where it passes."""

from textual.content import Content

from workbench.base.words import count, one_line
from workbench.reports.tables.what_if import counts_table
from workbench.tui.text import TONES, fit, plain_words, toned, verdict_word, widest
from workbench.tui.whatif.state import WhatIfState
from workbench.tui.whatif.view import WhatIfView

_MARK = Content(" what if ").stylize("reverse $foreground 80%") + " "


def summary_lines(state: WhatIfState, can_save: bool, width: int) -> list[Content]:
    view, advice = state.view, state.advice
    if view is None:
        return [_MARK + toned(state.progress, "muted")]
    exploration, summary = view.exploration, view.verdicts[-1].summary
    lines = [line.truncate(width, ellipsis=True) for line in (_heading(view, can_save, width), *_parts(view, width))]
    if exploration.narrowing:
        lines.append(toned(one_line(exploration.narrowing), "accent"))
    if summary.verdict == "undecided" and not summary.judgement.blocking:
        lines.append(toned(f"? {plain_words(one_line(summary.problems[0], 300))}", "warn"))
    if exploration.scored and advice:
        first, *others = (one_line(words, 300) for words in advice.ranges)
        lines.append(toned(first) + toned("".join(f" · {words}" for words in others), "muted"))
        words = toned(one_line(advice.words), "warn" if advice.tuning else "plain")
        hint = toned(" The . menu moves to it.", "muted")
        has_hint = advice.threshold is not None and (words + hint).cell_length <= width
        lines.append(words + hint if has_hint else words)
    elif exploration.scored:
        lines += [toned("Solving for the thresholds that pass…", "muted"), Content()]
    return lines


def _heading(view: WhatIfView, can_save: bool, width: int) -> Content:
    draft, result, verdict = view.draft, view.exploration.result, view.verdicts[-1].summary.verdict
    facts = []
    if view.exploration.scored:
        unchosen = draft.threshold is None and isinstance(result.provenance.candidate.threshold, str)
        facts.append(f"at threshold {view.threshold:.10g}" + (", which nobody has chosen" if unchosen else ""))
    if flips := sum(map(len, view.moved)):
        facts.append(count(flips, "answer changes", "answers change"))
    if draft.bounds:
        facts.append(f"{count(len(draft.bounds), 'bound')} moved")
    narrowed = bool(view.exploration.without)
    unsaved = "not saved" if can_save else "to save, use a checkout"
    state = toned(unsaved, "accent") if draft or narrowed else toned("no setting has been changed", "muted")
    word = verdict_word(verdict).stylize("bold")
    word += toned((", narrowed" if narrowed else "") + (", bound eased" if view.eased else ""), "warn")
    while facts[1:] and (_MARK + word + state).cell_length + sum(len(fact) + 3 for fact in facts) + 2 > width:
        facts.pop()
    return _MARK + word + toned("  " + "".join(f"{fact} · " for fact in facts)) + state


def _parts(view: WhatIfView, width: int) -> list[Content]:
    # The columns that a narrow screen can do without come last.
    columns = sorted(counts_table(view.draft.prices(view.exploration.result)), key=lambda column: -column.priority)
    parts = view.exploration.parts
    names, digits = widest((part.name for part in parts), 12), len(f"{max(part.size for part in parts):,}")
    words = max(len(outcome.summary.verdict) for outcome in view.verdicts)
    lines, said = [], set()
    for outcome in view.verdicts:
        verdict = outcome.summary.verdict
        line = toned(fit(outcome.part.name, names) + " ") + toned(verdict.upper().ljust(words), TONES[verdict])
        line = line if len(parts) > 1 else Content()
        if outcome.counts:
            for column in columns:
                figure = column.text(outcome)
                item = Content(f"  {figure:>{digits}}") + toned(f" {column.title}", "muted")
                if figure and line.cell_length + item.cell_length <= width:
                    line += item
        else:
            problem = plain_words(one_line(next(iter(outcome.summary.problems), ""), width))
            line += toned(f"  {count(outcome.part.size, 'case')}  ", "muted") + toned(
                "the same" if problem and problem in said else problem
            )
            said.add(problem)
        lines.append(line)
    return lines
