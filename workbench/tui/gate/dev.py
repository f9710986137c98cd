"""The figures on dev, which the Gate pane shows beside those on the holdout."""

from msgspec import structs
from textual.content import Content

from workbench.base.words import one_line
from workbench.reports.content.cases import split_sentence
from workbench.reports.tables.lines import DevValues
from workbench.result.result import Result
from workbench.result.splits import baseline_passes, dev_gate, passes, scores, split_cases
from workbench.tui.text import toned
from workbench.tui.timeline import HistoryState


def dev_values(result: Result) -> DevValues:
    """Lines that have a split of their own, or that reach beyond the gated cases, have no second value."""
    if (gate := dev_gate(result)) is None:
        return {}
    rows = [row for row in gate.rows if gate.evidence.scopes[row.index].split is None]
    return {(row.index, row.group): row.figure(row.value) for row in rows if row.metric.reach == "gated"}


def since_save(result: Result, history: HistoryState) -> Content | None:
    """What the latest save of the candidate did to dev, or to all cases where there is no dev."""
    if (last := history.last_save(result)) is None or not (found := scores(result, passes(result), last.passed)):
        return None
    score = found[0]
    opening = f"since last save, {one_line(score.split, 20)}: " if result.split else "since last save: "
    if not (score.fixed or score.broken):
        return toned(f"{opening}no case changed")
    moved = toned(f"{opening}{score.share - score.change:.0%} → {score.share:.0%}, ")
    return moved + toned(score.flips, "bad" if score.broken else "good")


def against_baseline(result: Result) -> list[Content]:
    """A sentence on each split's flips, which together explain the counts in Diff."""
    now, before, lines = passes(result), baseline_passes(result), []
    splits = split_cases(result)
    for score in scores(result, now, before):
        broken = (
            [] if before is None else result.cases.ids.filter(splits[score.split] & before & ~now).head(3).to_list()
        )
        named = score if result.split else structs.replace(score, split="")
        words = split_sentence(result, named, gated=score.split == result.split or len(splits) == 1, broken=broken)
        lines.append(toned(one_line(words, 400)))
    return lines
