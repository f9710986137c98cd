"""Dev beside the holdout, for the top row."""

from workbench.base.words import one_line
from workbench.result.result import Result
from workbench.result.splits import SplitScore, baseline_passes, is_widening, passes, scores
from workbench.tui.history.state import HistoryState


def top_scores(result: Result, history: HistoryState) -> tuple[str, str]:
    """Both scores, each with its change since the pinned point or the baseline, and a warning if they drift apart.

    With nothing to compare with, the drift is measured from the start of the history.
    """
    now, before, since = passes(result), baseline_passes(result), "the baseline"
    if history.pinned:
        pinned = history.pinned_step(result)
        before, since = pinned.passed if pinned else None, history.pinned.title
    found = drift = scores(result, now, before)
    if len(found) < 2:
        return "", ""
    if before is None and (first := next((step for step in history.steps(result) if step.scores), None)):
        drift, since = scores(result, now, first.passed), first.point.title
    moves = ", ".join(f"{score.split} {score.change:+.2f}" for score in drift)
    warning = f"The gap is widening: {moves} since {since}. The edits may fit {found[0].split} alone."
    return " · ".join(map(_text, found)), one_line(warning) if is_widening(drift) else ""


def _text(score: SplitScore) -> str:
    change = round(score.change, 2)
    moved = f" {'▲' if change > 0 else '▼'}{abs(change):.2f}" if change else ""
    return f"{one_line(score.split, 20)} {score.figure}{moved}"
