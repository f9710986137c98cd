"""Warnings that a verdict is weaker evidence than it seems to be."""

from collections.abc import Iterator
from difflib import get_close_matches

from polars import col

from workbench.base.words import count, one_line, some
from workbench.gate.judge import Judgement
from workbench.gate.verdict import Gate
from workbench.grading import columns

UNKNOWN_ANSWER = "The candidate answers"
"""How a warning about an answer that is no label begins."""
_MOST_NAMED, _MOST_LABELS = 3, 5000


def gate_cautions(gate: Gate) -> Iterator[str]:
    """The warnings about the lines, the cases and the baseline, which hold for any candidate."""
    measures, judgement = gate.measures, gate.judgement
    if measures.table["baseline"].is_not_null().any():
        table = measures.table.with_columns(value="baseline", paired="baseline", n=col("baseline_n").fill_null(0))
        if failing := Judgement(measures, table, gate.evidence.lines, judgement.doubts).having("fail"):
            titles = some([row.title for row in failing], 3)
            yield f"The baseline itself fails {titles}: what users have today would not ship."
    if gate.baseline_cases is not None and (newer := int((gate.planned & ~gate.baseline_cases["present"]).sum())):
        words = "Left out of comparisons, since they are new or changed and the baseline has no recorded answer"
        yield f"{words}: {count(newer, 'case')}."
    small = judgement.frame.filter(
        col("status").is_in(["pass", "fail"]), col("max_drop") > 0, col("n") * col("max_drop") < 1 - 1e-9
    )
    rows = [row for row in judgement.described(small) if row.interval]
    for index in dict.fromkeys(row.index for row in rows):
        line, groups = gate.evidence.lines[index], [row.group for row in rows if row.index == index and row.group]
        where = f" for {some(groups, 5)}" if groups else ""
        yield f"{line.title}{where} has so few cases that one broken case exceeds its max_drop of {line.max_drop}."


def candidate_cautions(gate: Gate) -> Iterator[str]:
    """The warnings about this run's answers."""
    if reason := gate.evidence.incomparable:
        yield f"No line is compared with the baseline, since {reason}."
    for row in gate.rows if gate.unrun.any() else ():
        if row.metric.over == "scores" and row.group is None and not row.together:
            yield f"{row.title} covers only the {count(row.n, 'answered case')}."
    yield from _unknown_labels(gate)


def _unknown_labels(gate: Gate) -> Iterator[str]:
    """Names the answers that no case has as a label, since the likeliest cause is a slip in the candidate.

    One that the baseline gives too is a fallback, which the team already knows about.
    """
    evidence = gate.evidence
    classes, outcomes = evidence.classes, evidence.candidate.outcomes
    for field in (None, *classes.also):
        name = columns.given(field) if field else "answer"
        kind, given = classes.kind(field), outcomes[name]
        if field and columns.expected(field) not in outcomes:
            continue
        known = kind.labels(outcomes[columns.expected(field)]).to_list() if field else classes.labels
        strange = kind.labels(given)
        strange = strange.filter(~strange.is_in([*known, classes.fallback]))
        if strange.is_empty() or not known or len(known) > _MOST_LABELS:
            continue
        if evidence.baseline and name in evidence.baseline.outcomes:
            strange = strange.filter(~strange.is_in(kind.labels(evidence.baseline.outcomes[name]).implode()))
        answers = kind.items(given).filter(col("label").is_in(strange.implode()))
        counts = answers.group_by("label").agg((col("row") // evidence.attempts).n_unique())
        for label, cases in counts.sort("row", "label", descending=[True, False]).head(_MOST_NAMED).iter_rows():
            nearest = get_close_matches(label[:100], known, 1)
            hint = f" The nearest is {nearest[0]!r}." if nearest else ""
            answer = f"{UNKNOWN_ANSWER} {one_line(label, 40)!r} for {count(cases, 'case')}"
            yield f"{answer}, and no case has that as its {field or 'label'}.{hint}"
