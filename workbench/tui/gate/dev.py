"""The figures on dev, which the Gate pane shows beside those on the holdout."""

from msgspec import structs
from textual.content import Content

from workbench.base.words import one_line
from workbench.reports.content.cases import split_sentence
from workbench.reports.tables.lines import DevValues
from workbench.reports.tables.table import Tone
from workbench.result.result import Result
from workbench.result.splits import baseline_passes, dev_gate, passes, scores, split_cases
from workbench.tui.text import toned
from workbench.tui.timeline import HistoryState


def dev_values(result: Result) -> DevValues:
    """Lines that have a split of their own, or that reach beyond the gated cases, have no second value."""
    gate = dev_gate(result)
    if gate is None:
        return {}
    values = {}
    for row in gate.rows:
        if gate.evidence.scopes[row.index].split is None and row.metric.reach == "gated":
            values[row.index, row.group] = row.figure(row.value)
    return values


def since_save(result: Result, history: HistoryState) -> Content | None:
    """What the latest save of the candidate did to dev, or to all cases where there is no dev."""
    last_save = history.last_save(result)
    if last_save is None:
        return None
    by_split = scores(result, passes(result), last_save.passed)
    if not by_split:
        return None
    score = by_split[0]
    opening = f"since last save, {one_line(score.split, 20)}: " if result.split else "since last save: "
    if not (score.fixed or score.broken):
        return toned(f"{opening}no case changed")
    moved = toned(f"{opening}{score.share - score.change:.0%} → {score.share:.0%}, ")
    tone: Tone = "bad" if score.broken else "good"
    return moved + toned(score.flips, tone)


def against_baseline(result: Result) -> list[Content]:
    """A sentence on each split's flips, which together explain the counts in Diff."""
    now = passes(result)
    before = baseline_passes(result)
    splits = split_cases(result)
    lines = []
    for score in scores(result, now, before):
        first_broken = []
        if before is not None:
            broken = splits[score.split] & before & ~now
            first_broken = result.cases.ids.filter(broken).head(3).to_list()
        is_gated = score.split == result.split or len(splits) == 1
        named = score if result.split else structs.replace(score, split="")
        words = split_sentence(result, named, gated=is_gated, broken=first_broken)
        lines.append(toned(one_line(words, 400)))
    return lines
