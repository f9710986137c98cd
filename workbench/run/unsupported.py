"""Finds the gains on the holdout that dev does not account for: those that it could not have taught, and those that
were picked by the holdout's score."""

from collections.abc import Callable, Mapping
from functools import partial

import polars as pl
from msgspec import structs

from workbench.gate.evidence import Evidence
from workbench.gate.fitting import compared_cases, passes_in, rows_needing_gain
from workbench.gate.picking import Choice, picked_fixes
from workbench.gate.verdict import Gate
from workbench.ledger.tried import Tried
from workbench.run.plan import Plan
from workbench.systems.answers import Answers
from workbench.systems.job import Job
from workbench.systems.source import Source

MOST_RECORDED = 20_000
"""With more cases than this, the candidates that were tried are not recorded, since that would slow each save."""


def with_unsupported_gains(
    evidence: Evidence, plan: Plan, gate: Gate, answers: Mapping[str, Answers], sources: Mapping[str, Source], job: Job
) -> Evidence | None:
    """The evidence with those gains listed, or None if there are none. They are sought only if a pass needs a gain."""
    if gate.verdict != "pass" or "dev" not in evidence.cases or evidence.baseline is None or evidence.gain_reason:
        return None
    fields = _fields_needing_gain(plan, gate)
    if not fields or not compared_cases(gate.measures, "dev").any():
        return None

    rows, picked_among = _picked(plan, gate)
    free = {role: sources[role] for role, each in answers.items() if each.live and not each.calls}
    if "candidate" in free:
        # Few runs come this far, so a plain gate does not import it.
        from workbench.run.untaught import untaught_fixes

        for field in fields:
            rows[field].update(untaught_fixes(plan, gate.measures, field, free, job))

    unsupported = {}
    for field in fields:
        if rows[field]:
            unsupported[field or str(plan.suite.spec.label)] = plan.cases.ids[sorted(rows[field])].to_list()
    if not unsupported:
        return None
    return structs.replace(evidence, unsupported=unsupported, picked_among=picked_among)


def note_tried(plan: Plan, gate: Gate) -> None:
    """Records what each system got right, if it answered both splits. A report shows the baseline's score too."""
    if not _is_recorded(plan) or not plan.cases.dev.any():
        return
    in_either_split = plan.cases.dev | plan.cases.meta["holdout"]
    record = record_of(plan)
    for tally in (gate.measures.baseline, gate.measures.candidate):
        if tally and tally.cases()["present"].filter(in_either_split).all():
            record.add(_for_each_field(plan, partial(passes_in, tally)))


def _picked(plan: Plan, gate: Gate) -> tuple[dict[str | None, set[int]], int]:
    """For each field, the rows of the picked fixes. If there are any, also the number of candidates that were tried."""
    fields = _fields(plan)
    rows: dict[str | None, set[int]] = {field: set() for field in fields}
    measures = gate.measures
    baseline = measures.baseline
    if not _is_recorded(plan) or baseline is None:
        return rows, 0

    record = record_of(plan)
    right = _for_each_field(plan, partial(passes_in, measures.candidate))
    choice = Choice(
        tries=record.tries(right),
        dev=record.as_bits(_for_each_field(plan, lambda _: compared_cases(measures, "dev"))),
        holdout=record.as_bits(_for_each_field(plan, lambda _: compared_cases(measures, "holdout"))),
        before=record.as_bits(_for_each_field(plan, partial(passes_in, baseline))),
        now=record.as_bits(right),
    )
    bits = picked_fixes(choice)
    if not bits:
        return rows, 0
    for bit in bits:
        field_number, row = divmod(record.places[bit], len(plan.cases))
        rows[fields[field_number]].add(row)
    return rows, len(choice.tries)


def _fields(plan: Plan) -> list[str | None]:
    """The graded fields, with None for the label. Entities are left out, since their answers quote the input."""
    if not plan.suite.spec.label:
        return []
    return [field for field in (None, *plan.classes.also) if not plan.cases.kind(field).quotes_input]


def _fields_needing_gain(plan: Plan, gate: Gate) -> list[str | None]:
    """The fields behind the rows that would miss a bound without the holdout's gain."""
    fields = _fields(plan)
    if not fields:
        return []
    needed = set()
    for row in rows_needing_gain(gate.judgement):
        if not row.line.field and row.metric.over not in ("labels", "scores"):
            return fields  # The row counts whole cases.
        needed.add(gate.evidence.field_of(row.index))
    return [field for field in fields if field in needed]


def _is_recorded(plan: Plan) -> bool:
    return len(plan.cases) <= MOST_RECORDED and bool(_fields(plan))


def _for_each_field(plan: Plan, values_of: Callable[[str | None], pl.Series]) -> pl.Series:
    """One field's value for every case, then the next field's, and so on."""
    return pl.concat([values_of(field) for field in _fields(plan)])


def record_of(plan: Plan) -> Tried:
    """The keys are those of every case for the label, and then of every case for each further field."""

    def keys(field: str | None) -> pl.Series:
        # A case that is relabelled or moved counts as a new one.
        facts = plan.cases.meta.select("id", "holdout", field=pl.lit(field or ""), truth=plan.cases.truth(field))
        return facts.hash_rows()

    return Tried(plan.suite, _for_each_field(plan, keys))
