"""Finds the gains on the holdout that dev does not account for: those that it could not have taught, and those that
were picked by the holdout's score."""

from collections.abc import Callable, Mapping
from functools import partial

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.gate.evidence import Evidence
from workbench.gate.fitting import compared_cases, fixed_on_holdout, passes_in, rows_needing_gain
from workbench.gate.picking import Choice, picked_fixes
from workbench.gate.verdict import Gate
from workbench.ledger.file import append, ledger_name, of_kind, read_ledger
from workbench.ledger.gate_entries import Picking
from workbench.ledger.scored import scored
from workbench.ledger.tried import Tried
from workbench.run.plan import Plan
from workbench.systems.answers import Answers
from workbench.systems.job import Job
from workbench.systems.source import Source

MOST_RECORDED = 20_000
"""With more cases than this, the candidates that were tried are not recorded, since that would slow each save."""
_MANY_SCORED = 20
"""Among this many candidates, chance alone is expected to give one a p of 0.05."""


def with_unsupported_gains(
    evidence: Evidence, plan: Plan, gate: Gate, answers: Mapping[str, Answers], sources: Mapping[str, Source], job: Job
) -> Evidence | None:
    """The evidence with those gains listed, or None if there are none. They are sought only if a pass needs a gain."""
    if gate.verdict != "pass" or "dev" not in evidence.cases or evidence.baseline is None or evidence.gain_reason:
        return None
    fields = _fields_needing_gain(plan, gate)
    if not fields or not compared_cases(gate.measures, "dev").any():
        return None

    pickings = [*of_kind(plan.facts.ledger, Picking), *filter(None, [_picking_here(plan, gate)])]
    free = {role: sources[role] for role, each in answers.items() if each.live and not each.calls}
    unsupported = {}
    picked_among = 0
    for field in fields:
        name = _name_of(plan, field)
        is_picked = plan.cases.ids.is_in(_ids_in(pickings, name))
        rows = set((is_picked & fixed_on_holdout(gate.measures, field)).arg_true())
        if rows:
            picked_among = max(picking.tried for picking in pickings)
        if "candidate" in free:
            # Few runs come this far, so a plain gate does not import it.
            from workbench.run.untaught import untaught_fixes

            rows.update(untaught_fixes(plan, gate.measures, field, free, job))
        if rows:
            unsupported[name] = plan.cases.ids[sorted(rows)].to_list()
    if not unsupported:
        return None
    return structs.replace(evidence, unsupported=unsupported, picked_among=picked_among)


def note_picking(plan: Plan, gate: Gate) -> list[str]:
    """If picked fixes stop a pass, adds them to the ledger for other checkouts. It returns warnings that say so."""
    if not gate.gain_needs_reason or not gate.evidence.picked_among:
        return []
    picking = _picking_here(plan, gate)
    if picking is None:
        return []
    # The plan's ledger may be older than an entry that an earlier run has just added.
    earlier = of_kind(read_ledger(plan.suite), Picking)
    if all(set(ids) <= set(_ids_in(earlier, name)) for name, ids in picking.fixes.items()):
        return []
    ledger = ledger_name(plan.suite)
    try:
        append(plan.suite, picking)
    except (OSError, InputError):
        return [f"{ledger} could not be written, so other checkouts will not know which fixes were picked."]
    return [f"The picked fixes were added to {ledger}, so that every checkout gives this verdict. Commit that file."]


def many_scored(plan: Plan, gate: Gate) -> list[str]:
    """Warnings for a pass that needs its gain after many tries. A search can hide its picks, but not its length."""
    if gate.verdict != "pass":
        return []
    candidates = len(scored(plan.suite))
    if candidates < _MANY_SCORED or not rows_needing_gain(gate.judgement):
        return []
    return [
        f"This pass needs its gain on the holdout, where {candidates:,} candidates have been scored in this checkout. "
        "The p and the intervals do not allow for that. Judge it on new holdout cases or a sealed set to be sure."
    ]


def note_tried(plan: Plan, gate: Gate) -> None:
    """Records what each system got right, if it answered both splits. A report shows the baseline's score too."""
    if not _is_recorded(plan) or not plan.cases.dev.any():
        return
    in_either_split = plan.cases.dev | plan.cases.meta["holdout"]
    record = record_of(plan)
    for tally in (gate.measures.baseline, gate.measures.candidate):
        if tally and tally.cases()["present"].filter(in_either_split).all():
            record.add(_for_each_field(plan, partial(passes_in, tally)))


def _picking_here(plan: Plan, gate: Gate) -> Picking | None:
    """The picked fixes that this checkout's record shows, if there are any."""
    measures = gate.measures
    baseline = measures.baseline
    if not _is_recorded(plan) or baseline is None:
        return None

    record = record_of(plan)
    right = _for_each_field(plan, partial(passes_in, measures.candidate))
    choice = Choice(
        tries=record.tries(right),
        dev=record.as_bits(_for_each_field(plan, lambda _: compared_cases(measures, "dev"))),
        holdout=record.as_bits(_for_each_field(plan, lambda _: compared_cases(measures, "holdout"))),
        before=record.as_bits(_for_each_field(plan, partial(passes_in, baseline))),
        now=record.as_bits(right),
    )
    fields = _fields(plan)
    fixes: dict[str, tuple[str, ...]] = {}
    for bit in sorted(picked_fixes(choice)):
        field_number, row = divmod(record.places[bit], len(plan.cases))
        name = _name_of(plan, fields[field_number])
        fixes[name] = (*fixes.get(name, ()), plan.cases.ids[row])
    if not fixes:
        return None
    return Picking(fixes=fixes, tried=len(choice.tries))


def _ids_in(pickings: list[Picking], field_name: str) -> list[str]:
    ids: list[str] = []
    for picking in pickings:
        ids += picking.fixes.get(field_name, ())
    return ids


def _name_of(plan: Plan, field: str | None) -> str:
    return field or str(plan.suite.spec.label)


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
        # A case that is relabelled or moved counts as a new one. So does every case if an upgrade of Polars changes
        # its hash, which costs only the record, since findings are in the ledger under their ids.
        facts = plan.cases.meta.select("id", "holdout", field=pl.lit(field or ""), truth=plan.cases.truth(field))
        return facts.hash_rows()

    return Tried(plan.suite, _for_each_field(plan, keys))
