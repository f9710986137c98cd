"""Warnings about a gate that says less than it seems to."""

from difflib import get_close_matches

from polars import col

from workbench.base.words import count, one_line, some
from workbench.gate.judge import Judgement
from workbench.gate.verdict import Gate
from workbench.grading import columns

_MOST_NAMED, _MOST_LABELS = 3, 5000


def gate_cautions(gate: Gate) -> list[str]:
    """These would be said of any candidate."""
    return [*_baseline_fails(gate), *_left_out(gate), *_small_groups(gate)]


def candidate_cautions(gate: Gate) -> list[str]:
    return [*_incomparable(gate), *_unscored(gate), *_unknown_labels(gate)]


def _incomparable(gate: Gate) -> list[str]:
    reason = gate.evidence.incomparable
    return [f"No line is compared with the baseline, since {reason}."] if reason else []


def _baseline_fails(gate: Gate) -> list[str]:
    measures = gate.measures
    if measures.table["baseline"].is_null().all():
        return []
    table = measures.table.with_columns(value="baseline", paired="baseline", n=col("baseline_n").fill_null(0))
    failing = Judgement(measures, table, gate.evidence.lines, gate.judgement.doubts).having("fail")
    if not failing:
        return []
    return [
        f"The baseline itself fails {some([row.title for row in failing], 3)}: what users have today would not ship."
    ]


def _left_out(gate: Gate) -> list[str]:
    if gate.baseline_cases is None:
        return []
    newer = int((gate.planned & ~gate.baseline_cases["present"]).sum())
    words = "Left out of comparisons, since they are new or changed and the baseline has no recorded answer"
    return [f"{words}: {count(newer, 'case')}."] if newer else []


def _small_groups(gate: Gate) -> list[str]:
    found = []
    small = gate.judgement.frame.filter(
        col("status").is_in(["pass", "fail"]), col("max_drop") > 0, col("n") * col("max_drop") < 1 - 1e-9
    )
    rows = [row for row in gate.judgement.described(small) if row.interval] if small.height else []
    for index in dict.fromkeys(row.index for row in rows):
        line, groups = gate.evidence.lines[index], [row.group for row in rows if row.index == index and row.group]
        where = f" for {some(groups, 5)}" if groups else ""
        found.append(
            f"{line.title}{where} has so few cases that one broken case exceeds its max_drop of {line.max_drop}."
        )
    return found


def _unscored(gate: Gate) -> list[str]:
    if not gate.unrun.any():
        return []
    rows = [row for row in gate.rows if row.metric.over == "scores" and row.group is None and not row.together]
    return [f"{row.title} covers only the {count(row.n, 'answered case')}." for row in rows]


def _unknown_labels(gate: Gate) -> list[str]:
    """Names the answers that no case has as a label, since the likeliest cause is a slip in the candidate."""
    evidence, found = gate.evidence, []
    classes, outcomes = evidence.classes, evidence.candidate.outcomes
    for field in (None, *classes.also):
        kind, given = classes.kind(field), outcomes[columns.given(field) if field else "answer"]
        if field and columns.expected(field) not in outcomes:
            continue
        known = kind.labels(outcomes[columns.expected(field)]).to_list() if field else classes.labels
        strange = kind.labels(given)
        strange = strange.filter(~strange.is_in([*known, classes.fallback]))
        if strange.is_empty() or not known or len(known) > _MOST_LABELS:
            continue
        answers = kind.items(given).filter(col("label").is_in(strange.implode()))
        counts = answers.group_by("label").agg((col("row") // evidence.attempts).n_unique())
        for label, cases in counts.sort("row", "label", descending=[True, False]).head(_MOST_NAMED).iter_rows():
            nearest = get_close_matches(label[:100], known, 1)
            hint = f" The nearest is {nearest[0]!r}." if nearest else ""
            answer = f"The candidate answers {one_line(label, 40)!r} for {count(cases, 'case')}"
            found.append(f"{answer}, and no case has that as its {field or 'label'}.{hint}")
    return found
