"""Faults that a change to many cases would bring into the set. No message quotes a case, since it may be veiled."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import polars as pl

from workbench.base.errors import InputError
from workbench.base.words import one_line, some
from workbench.cases.model import Cases
from workbench.editing.form import labels_for, unknown_labels
from workbench.editing.snapshot import CaseSnapshot
from workbench.grading.checks import applying
from workbench.hygiene.case_names import with_names
from workbench.hygiene.draft_check import DraftWarning
from workbench.hygiene.labels import likely_meant
from workbench.hygiene.repeats import comparable, exact_repeats, near_repeats, related_to
from workbench.suite.model import Suite

_FEW_CASES = 20  # For so few, searching for each one is quicker than auditing the whole set.
_LABELS_NAMED = 20
_LEAKS = {"leak": "leak", "near_leak": "nearly leak"}


def new_leaks(snapshot: CaseSnapshot, after: Cases, ids: Collection[str]) -> Iterator[DraftWarning]:
    """The leaks that these cases would be part of."""
    if not ids:
        return
    texts, changed = snapshot.checker.texts, set(ids)
    rows = comparable(texts, after.meta, after.values)
    if len(changed) <= _FEW_CASES:
        own = rows.filter(pl.col("id").is_in(changed))
        rows = rows.filter(pl.any_horizontal(related_to(rows, row) for row in own.iter_slices(1)))
    for finding in (*exact_repeats(rows), *near_repeats(rows, texts.all_prose)):
        if finding.kind in _LEAKS and (own_ids := [id for id in finding.cases if id in changed]):
            others = [id for id in finding.cases if id not in changed]
            message = f"{some(own_ids)} would {_LEAKS[finding.kind]}"
            message += f", with {some(others)} in the other split." if others else " across the splits."
            yield DraftWarning(finding.kind, with_names(after, [message])[0], "discard", tuple(others))


def new_labels(snapshot: CaseSnapshot, rows: Sequence[Mapping[str, object]]) -> Iterator[DraftWarning]:
    """A new label may be a typing slip, so somebody has to confirm it, unless its field has no labels yet."""
    unknown = unknown_labels(snapshot, rows)
    known = {field: labels_for(snapshot, field) for field in set(unknown.values())}
    for label in [label for label, field in unknown.items() if known[field]][:_LABELS_NAMED]:
        field = unknown[label]
        like = likely_meant(label, known[field])
        message = f"{one_line(label, 40)!r} is a new label{'' if snapshot.cases.is_label(field) else f' for {field}'}"
        yield DraftWarning("similar_label", f"{message}, and resembles {like!r}." if like else f"{message}.", "label")


def refuse_empty_requirements(suite: Suite, before: Cases, after: Cases) -> None:
    """A must-pass case that only the checks for every case apply to would pass whatever it was meant to test."""
    if after is before or not (ids := _empty_requirements(suite, after)):
        return
    if new := sorted(set(ids) - set(_empty_requirements(suite, before))):
        ways = [
            check.where or " and ".join(check.columns) for check in suite.spec.check if check.where or check.columns
        ]
        raise InputError(
            f"Nothing was written: {'this case' if len(new) == 1 else some(new)} has no expected behaviour, so it "
            f"cannot be must-pass. Fill in what one of the checks needs: {some(list(dict.fromkeys(ways)), 4)}."
        )


def _empty_requirements(suite: Suite, cases: Cases) -> list[str]:
    particular = [check.name for check in suite.spec.check if check.where or check.columns]
    if not (particular and cases.meta["must_pass"].any()):
        return []
    applies = applying(suite, cases)
    graded = [cases.meta["label"], *map(cases.truth, suite.spec.also or ())]
    expected = pl.select(
        pl.any_horizontal(*(applies[name] for name in particular), *(it.is_not_null() for it in graded))
    )
    return cases.ids.filter(cases.meta["must_pass"] & ~expected.to_series()).to_list()
