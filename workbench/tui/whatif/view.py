"""What the pane shows, worked out off the screen's thread."""

import polars as pl
from msgspec import Struct, structs

from workbench.gate.judge import Judgement
from workbench.gate.rows import LineResult
from workbench.gate.status import RANK
from workbench.gate.verdict import VerdictSummary
from workbench.gate.whatif import BoundRange
from workbench.ledger.gate_entries import EASED
from workbench.release.setting_edits import setting_edits
from workbench.release.what_if import WhatIfSettings
from workbench.release.write_ledger import not_passing
from workbench.result.explore import Exploration, SplitVerdict
from workbench.result.result import Result

_MOST_ROWS = 60
_POINTS = 200
_BINS = 50
_KEYS = ["line", "slice", "label"]


class WhatIfView(Struct, frozen=True):
    """One position of the sliders. Its lists have an item for each of the exploration's parts."""

    exploration: Exploration
    draft: WhatIfSettings
    verdicts: list[SplitVerdict]
    rows: list[list[LineResult]]
    """If there are many rows, only the gated ones that are nearest to failing, and dev's for the same groups."""
    ranges: dict[tuple[int, str], BoundRange]
    moved: list[pl.DataFrame]
    eased: bool

    @property
    def threshold(self) -> float:
        return self.exploration.gated.whatif.saved if self.draft.threshold is None else self.draft.threshold


def view_of(exploration: Exploration, draft: WhatIfSettings) -> WhatIfView:
    gated = exploration.gated.whatif
    lines = draft.lines(exploration.result)
    verdicts = [part.at(draft.threshold, lines) for part in exploration.parts]
    summaries = [outcome.summary for outcome in verdicts]
    now = gated.saved if draft.threshold is None else draft.threshold
    tradeoffs = [part.whatif.tradeoff for part in exploration.parts]
    return WhatIfView(
        exploration=exploration,
        draft=draft,
        verdicts=verdicts,
        rows=_rows(summaries),
        ranges=gated.bound_ranges(summaries[-1], draft.threshold),
        moved=[tradeoff.moved(gated.saved, now) for tradeoff in tradeoffs if tradeoff],
        eased=_is_eased(exploration.result, draft),
    )


def _is_eased(result: Result, draft: WhatIfSettings) -> bool:
    """Whether the draft eases a bound that the candidate fails, or a saved change already has."""
    if EASED in result.notes:
        return True
    if not draft.bounds:
        return False
    spec = result.suite.spec
    stated_lines = draft.lines(result)[: len(spec.line)]
    edits = setting_edits(spec, structs.replace(spec, line=tuple(stated_lines)), not_passing(result))
    return any(edit.eased_while_failing for edit in edits)


def _rows(summaries: list[VerdictSummary]) -> list[list[LineResult]]:
    if all(summary.judgement.frame.height <= _MOST_ROWS for summary in summaries):
        return [summary.rows for summary in summaries]
    rank = pl.col("status").replace_strict(RANK)
    grouped = pl.col("slice").is_not_null() | pl.col("label").is_not_null()
    gated_rows = summaries[-1].judgement.frame.with_columns(rank=rank)
    worst_first = gated_rows.sort("rank", grouped, maintain_order=True)
    # Take the lines' rows in turns, so that a line with many groups does not crowd out the others.
    place_in_line = pl.int_range(pl.len()).over("line")
    picked = worst_first.sort("rank", place_in_line, maintain_order=True).head(_MOST_ROWS).select(_KEYS)

    def picked_rows(judgement: Judgement) -> list[LineResult]:
        rows = judgement.frame.join(picked, on=_KEYS, how="semi", nulls_equal=True, maintain_order="left")
        return judgement.described(rows)

    return [picked_rows(summary.judgement) for summary in summaries]


class Charts(Struct, frozen=True):
    """The data of the plots, from the split on which a threshold is chosen."""

    source: str
    thresholds: list[float]
    curves: dict[str, list[float | None]]
    histograms: dict[str, list[int]]
    reliability: list[tuple[float, float]]


def charts_of(exploration: Exploration) -> Charts | None:
    part = exploration.parts[0]
    tradeoff = part.whatif.tradeoff
    if tradeoff is None:
        return None
    low, high = exploration.span
    thresholds = [low + (high - low) * at / _POINTS for at in range(_POINTS + 1)]
    counts = tradeoff.at(*thresholds)
    curves = {"precision": [each.precision for each in counts], "recall": [each.recall for each in counts]}
    points = [(score, share) for score, share, _ in tradeoff.reliability()]
    return Charts(part.name, thresholds, curves, tradeoff.histograms(low, high, _BINS), points)
