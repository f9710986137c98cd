"""Summarises a rewording run by kind of rewording."""

import polars as pl
from msgspec import Struct

from workbench.cases.kinds import NONE
from workbench.cases.rewordings import REWORDINGS
from workbench.result.veil import holdout_texts
from workbench.run.pipeline import Pipeline
from workbench.run.plan import Plan
from workbench.run.rewordings import RewordingRun, run_rewordings
from workbench.run.traffic import input_texts
from workbench.run.try_inputs import askable
from workbench.run.unlabelled import NO_ANSWER
from workbench.systems.job import Job


class Reworded(Struct, frozen=True):
    """One rewording that changed the candidate's answer."""

    case: str
    kind: str
    text: str
    field: str
    old: str
    new: str
    row: int
    """The rewording's row in `RewordingRun.values`."""


class KindResult(Struct, frozen=True):
    kind: str
    tried: int
    changed: int
    examples: list[Reworded]


class RewordingSummary(Struct, frozen=True):
    readable: int
    cases: int
    """How many cases were reworded. For a sample, it is less than `readable`."""
    tried: int
    changed: int
    kinds: list[KindResult]
    """The kinds that changed the largest share of answers come first."""


def rewording_run(pipeline: Pipeline, own: Plan, job: Job, most: int | None = None) -> RewordingRun:
    candidate = askable(own.suite)["candidate"]
    sources = pipeline.systems.start({"candidate": candidate})
    return run_rewordings(own, sources, job, most)


def _change(own: Plan, field: str, old: str, new: str) -> tuple[str | None, str | None]:
    """Formats an old and a new answer. For sets and entities, it shows only the items that differ."""
    kind = own.cases.kind(field)
    if NO_ANSWER not in (old, new):
        lost, gained = kind.difference(old, new)
        if lost or gained:
            return ", ".join(lost) or NONE, ", ".join(gained) or NONE
    return kind.shown(old), kind.shown(new)


def summarise_rewordings(own: Plan, run: RewordingRun, examples: int = 3) -> RewordingSummary:
    rows = run.origins.hstack(run.comparison.rows).with_row_index("row")
    place_in_kind = pl.int_range(pl.len()).over("kind")
    shown = rows.filter("changed").filter(place_in_kind < examples)
    changes = [_change(own, *row) for row in shown.select("field", "old", "new").rows()]
    texts = {
        "text": input_texts(own.suite, run.values[shown["row"]]),
        "old": pl.Series([old for old, _ in changes], dtype=pl.String),
        "new": pl.Series([new for _, new in changes], dtype=pl.String),
    }
    holdout = holdout_texts(own.suite, own.cases)
    redacted = {name: holdout.redacted(column) for name, column in texts.items()}
    shown = shown.with_columns(case=own.cases.ids[shown["case"]], **redacted)
    found = [Reworded(**row) for row in shown.select(Reworded.__struct_fields__).iter_rows(named=True)]
    kinds = []
    for kind in REWORDINGS:
        changed = rows["changed"].filter(rows["kind"] == kind)
        if changed.is_empty():
            continue
        own_examples = [example for example in found if example.kind == kind]
        kinds.append(KindResult(kind, len(changed), int(changed.sum()), own_examples))
    kinds.sort(key=lambda result: -result.changed / result.tried)
    all_changed = int(rows["changed"].sum())
    return RewordingSummary(run.readable, run.asked, rows.height, all_changed, kinds)
