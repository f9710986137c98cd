"""Warnings that a verdict is weaker evidence than it seems to be."""

from collections.abc import Iterator

from polars import col

from workbench.base.words import count, one_line, some
from workbench.gate.evidence import Evidence
from workbench.gate.judge import Judgement
from workbench.gate.verdict import Gate
from workbench.grading import columns

UNKNOWN_ANSWER = "The candidate answers"
"""How a warning about an answer that is no label begins."""
_MOST_NAMED = 3
_MOST_LABELS = 5000


def gate_cautions(gate: Gate) -> Iterator[str]:
    """The warnings about the lines, the cases and the baseline, which hold for any candidate."""
    yield from _failing_baseline(gate)
    yield from _cases_new_to_baseline(gate)
    yield from _too_few_for_max_drop(gate)


def _failing_baseline(gate: Gate) -> Iterator[str]:
    table = gate.measures.table
    if gate.verdict == "pass" or table["baseline"].null_count() == table.height:
        return
    as_candidate = table.with_columns(value="baseline", paired="baseline", n=col("baseline_n").fill_null(0))
    failing = Judgement(gate.measures, as_candidate, gate.evidence.lines, gate.judgement.doubts).having("fail")
    if failing:
        titles = some([row.title for row in failing], 3)
        yield f"The baseline itself fails {titles}: what users have today would not ship."


def _cases_new_to_baseline(gate: Gate) -> Iterator[str]:
    if gate.baseline_cases is None:
        return
    unanswered = int((gate.planned & ~gate.baseline_cases["present"]).sum())
    if unanswered:
        words = "Left out of comparisons, since they are new or changed and the baseline has no recorded answer"
        yield f"{words}: {count(unanswered, 'case')}."


def _too_few_for_max_drop(gate: Gate) -> Iterator[str]:
    if not any(line.max_drop for line in gate.evidence.lines):
        return
    is_judged = col("status").is_in(["pass", "fail"])
    allows_less_than_a_case = col("n") * col("max_drop") < 1 - 1e-9
    small = gate.judgement.frame.filter(is_judged, col("max_drop") > 0, allows_less_than_a_case)
    shares = [row for row in gate.judgement.described(small) if row.interval]
    for index in dict.fromkeys(row.index for row in shares):
        line = gate.evidence.lines[index]
        groups = [row.group for row in shares if row.index == index and row.group]
        where = f" for {some(groups, 5)}" if groups else ""
        yield f"{line.title}{where} has so few cases that one broken case exceeds its max_drop of {line.max_drop}."


def candidate_cautions(gate: Gate) -> Iterator[str]:
    """The warnings about this run's answers."""
    evidence = gate.evidence
    if evidence.incomparable:
        yield f"No line is compared with the baseline, since {evidence.incomparable}."
    if gate.unrun.any():
        for row in gate.rows:
            if row.metric.over == "scores" and row.group is None and not row.together:
                yield f"{row.title} covers only the {count(row.n, 'answered case')}."
    for field in (None, *evidence.classes.also):
        yield from _unknown_labels(evidence, field)


def _unknown_labels(evidence: Evidence, field: str | None) -> Iterator[str]:
    """Names the answers that no case has as a label, since the likeliest cause is a slip in the candidate.

    One that the baseline gives too is a fallback, which the team already knows about.
    """
    outcomes = evidence.candidate.outcomes
    kind = evidence.classes.kind(field)
    column = columns.given(field) if field else "answer"
    known = _known_labels(evidence, field)
    if not known or len(known) > _MOST_LABELS:
        return
    given = outcomes[column]
    answered = kind.labels(given)
    unknown = answered.filter(~answered.is_in([*known, evidence.classes.fallback]))
    if unknown.is_empty():
        return
    if evidence.baseline and column in evidence.baseline.outcomes:
        baseline_answers = kind.labels(evidence.baseline.outcomes[column])
        unknown = unknown.filter(~unknown.is_in(baseline_answers.implode()))
    if unknown.is_empty():
        return

    answers = kind.items(given).filter(col("label").is_in(unknown.implode()))
    counts = answers.group_by("label").agg(cases=(col("row") // evidence.attempts).n_unique())
    commonest = counts.sort("cases", "label", descending=[True, False]).head(_MOST_NAMED)
    for label, cases in commonest.iter_rows():
        answer = f"{UNKNOWN_ANSWER} {one_line(label, 40)!r} for {count(cases, 'case')}"
        yield f"{answer}, and no case has that as its {field or 'label'}.{_nearest_words(label, known)}"


def _known_labels(evidence: Evidence, field: str | None) -> list[str]:
    if not field:
        return evidence.classes.labels
    outcomes = evidence.candidate.outcomes
    if columns.expected(field) not in outcomes:
        return []
    return evidence.classes.kind(field).labels(outcomes[columns.expected(field)]).to_list()


def _nearest_words(label: str, known: list[str]) -> str:
    from difflib import get_close_matches

    nearest = get_close_matches(label[:100], known, 1)
    return f" The nearest is {nearest[0]!r}." if nearest else ""
