"""The candidate's outcomes at every threshold at once.

Only the distinct scores matter, so thresholds are numbered: at step j, exactly the j lowest scores are under it.
"""

import polars as pl
from polars import col

from workbench.gate.decide import attempt_rows, decided
from workbench.gate.evidence import Evidence
from workbench.gate.measure import Measures
from workbench.gate.tally import Tally
from workbench.grading import columns
from workbench.grading.outcomes import per_attempt

Steps = list[tuple[int, int]]
"""Ranges of steps, each as a start and an exclusive end."""


def in_score_order(evidence: Evidence, among: pl.Series) -> pl.DataFrame:
    """The `row`, `case` and `score` of the candidate's attempts that a threshold decides, lowest score first."""
    outcomes = evidence.candidate.outcomes
    is_decided = per_attempt(among, evidence.attempts) & ~outcomes["unrun"] & outcomes["score"].is_not_null()
    rows = outcomes.select("case", "score").with_row_index("row").filter(is_decided)
    return rows.sort("score", maintain_order=True).rechunk()


def stepped_tally(measures: Measures, among: pl.Series, ordered: pl.DataFrame, scores: pl.Series) -> Tally:
    """A tally with a timeline, for the cases `among`. `ordered` is their `in_score_order`, and `scores` give the steps.

    A case changes once for each of its attempts, as the threshold passes that attempt's score. So it has one stretch
    of steps more than it has such `turn`s, and the tally holds its attempts once for each stretch. Cases that differ
    only in their score change in the same way, so the first of them stands in for all.
    """
    evidence = measures.evidence
    size = evidence.attempts
    if size == 1:
        ordered = ordered.with_columns(turn=pl.lit(1, pl.UInt32))
    else:
        ordered = ordered.with_columns(turn=col("case").cum_count().over("case"))
    rows = attempt_rows(evidence, evidence.candidate)
    # Any other column is left out, so that a metric cannot read one in which a case differs from its stand-in.
    rows = rows.select("case", "label", "answer", "unrun", "must_pass", *columns.graded(rows.columns))
    no_turns = pl.repeat(None, rows.height, dtype=pl.UInt32, eager=True)
    rows = rows.with_columns(turn=no_turns.scatter(ordered["row"], ordered["turn"]))

    stand_ins = _stand_ins(measures, rows, among)
    stretches = _stretches(stand_ins.filter(among), rows, size)
    attempts = rows[stretches["row"]].hstack(stretches.drop("row"))
    above = col("turn") > col("turns_past")
    attempts = decided(attempts, evidence, above)

    step = scores.search_sorted(ordered["score"]) + 1
    change = _change_number(stand_ins[ordered["case"]], col("turn"), size)
    changes = ordered.select(step=step, change=change)
    start = pl.DataFrame({"step": [0], "change": [0]}, changes.schema)
    return Tally(evidence, attempts, measures.baseline, timeline=pl.concat([start, changes], rechunk=True))


def _change_number(case: pl.Series | pl.Expr, turn: pl.Expr, size: int) -> pl.Expr:
    """A number for each turn of each case. Turns count from 1, which leaves 0 for the start."""
    return turn + case * size


def _stand_ins(measures: Measures, rows: pl.DataFrame, among: pl.Series) -> pl.Series:
    """For each case `among`, the first case that no line could tell from it, were their scores the same."""
    evidence = measures.evidence
    own_numbers = pl.int_range(len(among), dtype=pl.UInt32, eager=True)
    if evidence.attempts > 1:
        return own_numbers
    traits = rows.drop("case").get_columns()
    for index in range(len(evidence.lines)):
        if evidence.follows_threshold(index):
            traits += _traits_for_line(measures, index)
    named = {f"trait {number}": trait for number, trait in enumerate(_without_repeats(traits))}
    cases = pl.DataFrame({"case": own_numbers, **named}).filter(among)
    firsts = cases.select(col("case").first().over(*named)).to_series()
    return own_numbers.scatter(cases["case"], firsts)


def _traits_for_line(measures: Measures, index: int) -> list[pl.Series]:
    """All that a line knows about each case, besides the candidate's outcome."""
    evidence = measures.evidence
    metric = evidence.metric_of(index)
    traits = [measures.inside[index], measures.comparable(index), evidence.scopes[index].slices]
    if metric.over == "cases":
        traits.append(measures.candidate.for_line(index).cases(evidence.lines[index].check)["baseline_ok"])
    if metric.of_answers:
        traits.append(evidence.groups)
    return [trait for trait in traits if trait is not None]


def _without_repeats(traits: list[pl.Series]) -> list[pl.Series]:
    kept: list[pl.Series] = []
    for trait in traits:
        if not any(trait.equals(other, check_dtypes=True) for other in kept):
            kept.append(trait)
    return kept


def _stretches(stand_ins: pl.Series, rows: pl.DataFrame, size: int) -> pl.DataFrame:
    """For each stretch of each stand-in, the `row` of each attempt, with `turns_past`, `step`, `until` and `w`."""
    cases = stand_ins.alias("case").value_counts(name="copies")
    has_turn = rows["turn"].is_not_null().cast(pl.UInt32)
    turns_by_case = has_turn.reshape((rows.height // size, size))
    cases = cases.with_columns(turns=turns_by_case[cases["case"]].arr.sum())
    from_none_to_all = pl.int_ranges(col("turns") + 1, dtype=pl.UInt32)
    stretches = cases.with_columns(turns_past=from_none_to_all).explode("turns_past")
    past = col("turns_past")
    is_first = past == 0
    stretches = stretches.select(
        "turns_past",
        row=pl.int_ranges(col("case") * size, (col("case") + 1) * size, dtype=pl.UInt32),
        step=pl.when(is_first).then(0).otherwise(_change_number(col("case"), past, size)),
        until=pl.when(past < col("turns")).then(_change_number(col("case"), past + 1, size)),
        # All the copies are there from the start, and then they change one at a time.
        w=pl.when(is_first).then("copies").otherwise(1).cast(pl.Int32),
    )
    return stretches.explode("row")
