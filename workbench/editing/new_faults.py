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
from workbench.suite.check import Check
from workbench.suite.model import Suite

_FEW_CASES = 20  # For so few, searching for each one is quicker than auditing the whole set.
_LABELS_NAMED = 20
_LEAKS = {"leak": "leak", "near_leak": "nearly leak"}


def new_leaks(snapshot: CaseSnapshot, after: Cases, ids: Collection[str]) -> Iterator[DraftWarning]:
    """The leaks that these cases would be part of."""
    if not ids:
        return
    texts = snapshot.checker.texts
    changed = set(ids)
    rows = comparable(texts, after.meta, after.values)
    if len(changed) <= _FEW_CASES:
        own = rows.filter(pl.col("id").is_in(changed))
        rows = rows.filter(pl.any_horizontal(related_to(rows, row) for row in own.iter_slices(1)))
    for finding in (*exact_repeats(rows), *near_repeats(rows, texts.all_prose)):
        if finding.kind not in _LEAKS:
            continue
        own_ids = [id for id in finding.cases if id in changed]
        if not own_ids:
            continue
        others = [id for id in finding.cases if id not in changed]
        message = f"{some(own_ids)} would {_LEAKS[finding.kind]}"
        if others:
            message += f", with {some(others)} in the other split."
        else:
            message += " across the splits."
        [message] = with_names(after, [message])
        yield DraftWarning(finding.kind, message, "discard", tuple(others))


def new_labels(snapshot: CaseSnapshot, rows: Sequence[Mapping[str, object]]) -> list[DraftWarning]:
    """A warning for each new label in these rows' cells."""
    return new_label_cautions(snapshot, unknown_labels(snapshot, rows))


def new_label_cautions(snapshot: CaseSnapshot, unknown: Mapping[str, str]) -> list[DraftWarning]:
    """A new label may be a typing slip, so somebody has to confirm it, unless its field has no labels yet.

    `unknown` is what `unknown_labels` gives.
    """
    known = {field: labels_for(snapshot, field) for field in set(unknown.values())}
    to_confirm = [label for label, field in unknown.items() if known[field]]
    cautions = []
    for label in to_confirm[:_LABELS_NAMED]:
        field = unknown[label]
        message = f"{one_line(label, 40)!r} is a new label"
        if not snapshot.cases.is_label(field):
            message += f" for {field}"
        meant = likely_meant(label, known[field])
        if meant:
            message += f", and resembles {meant!r}"
        cautions.append(DraftWarning("similar_label", f"{message}.", "label"))
    return cautions


def refuse_empty_requirements(suite: Suite, before: Cases, after: Cases) -> None:
    """A must-pass case that only the checks for every case apply to would pass whatever it was meant to test."""
    if after is before:
        return
    empty = _empty_requirements(suite, after)
    if not empty:
        return
    newly_empty = sorted(set(empty) - set(_empty_requirements(suite, before)))
    if not newly_empty:
        return
    which = "this case" if len(newly_empty) == 1 else some(newly_empty)
    needs = dict.fromkeys(check.where or " and ".join(check.columns) for check in _particular_checks(suite))
    raise InputError(
        f"Nothing was written: {which} has no expected behaviour, so it "
        f"cannot be must-pass. Fill in what one of the checks needs: {some(list(needs), 4)}."
    )


def _particular_checks(suite: Suite) -> list[Check]:
    """The checks that apply only to some cases."""
    return [check for check in suite.spec.check if check.where or check.columns]


def _empty_requirements(suite: Suite, cases: Cases) -> list[str]:
    checks = _particular_checks(suite)
    if not (checks and cases.meta["must_pass"].any()):
        return []
    applies = applying(suite, cases)
    graded = [cases.meta["label"], *map(cases.truth, suite.spec.also or ())]
    expectations = [applies[check.name] for check in checks]
    expectations += [values.is_not_null() for values in graded]
    expects_something = pl.select(pl.any_horizontal(expectations)).to_series()
    return cases.ids.filter(cases.meta["must_pass"] & ~expects_something).to_list()
