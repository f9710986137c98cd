"""Guards against suites and answers whose grades would look fine and mean nothing."""

import polars as pl
from msgspec import structs

from workbench.cases.model import RESERVED, Cases
from workbench.cases.spelling import fold_all, folded
from workbench.grading.checks import applying
from workbench.grading.classes import Classes
from workbench.grading.outcomes import Fields
from workbench.suite.model import Suite
from workbench.suite.template import input_columns
from workbench.systems.answers import Answers


def gradable_checks(suite: Suite, cases: Cases) -> dict[str, pl.Series]:
    """The cases that each check applies to. A case that nothing grades is an error."""
    spec = suite.spec
    applies = applying(suite, cases, require_columns=True)
    gradable = cases.meta["label"].is_not_null()
    for mask in applies.values():
        gradable |= mask
    for name in spec.also or ():
        gradable |= cases.truth(name).is_not_null()
    if not gradable.any() and spec.label is None:
        raise suite.error("There is nothing to grade the cases by. Set `label`, or add a [[check]].", "cases")
    if not gradable.all():
        lacks = f"has no {spec.label!r}" if spec.label else "meets no check's `where`"
        raise cases.error(f"This case {lacks}, so there is nothing to grade it by.", (~gradable).arg_true()[0])
    return applies


def refuse_ungraded_fields(suite: Suite, cases: Cases, answers: Answers) -> None:
    if suite.spec.also is None:
        ignored = {*RESERVED, *input_columns(suite.spec.input), "rationale"}
        for name in sorted((answers.other_fields & set(cases.values.columns)) - ignored):
            raise suite.error(
                f"The {answers.role} answers with {name!r}, which the cases also have, but nothing grades it. "
                f'Add also = ["{name}"] to the suite, or also = [] to leave it ungraded.',
                "label",
            )


def refuse_third_class(suite: Suite, outcomes: pl.DataFrame, planned: pl.Series, classes: Classes, role: str) -> None:
    if classes.positive and len(classes.labels) == 2:
        third = planned & ~outcomes["answer"].is_in(classes.labels)
        if third.any():
            pair = " nor ".join(map(repr, classes.labels))
            raise suite.error(f"The {role} answers with a third class, neither {pair}.", "score", "positive")


def _labels_as_written(suite: Suite, cases: Cases, answers: Fields, field: str | None, planned: pl.Series) -> pl.Series:
    kind = cases.kind(field)
    cells = answers.get(field) if field else answers.label(suite)
    cells = cells.filter(planned)
    if not kind.single:
        cells = structs.replace(cases, match_case=True).spelled(cells.unique(), field)
    return kind.labels(cells)


def _with_keys(name: str, labels: pl.Series) -> pl.DataFrame:
    """Labels that differ only in letter case get the same `key`."""
    return pl.DataFrame({name: labels}).with_columns(key=folded(pl.col(name), False))


def spelling_change(suite: Suite, cases: Cases, planned: pl.Series, candidate: Fields, baseline: Fields) -> str | None:
    """Describes a label that the candidate and the baseline write in different letter case, if there is one."""
    for field in (None, *(suite.spec.also or ())):
        new = _labels_as_written(suite, cases, candidate, field, planned)
        old = _labels_as_written(suite, cases, baseline, field, planned)
        is_number = new.cast(pl.Float64, strict=False).is_not_null()
        new = new.filter(~new.is_in(old.implode()) & ~is_number)
        if new.is_empty():
            continue
        old_keys = fold_all(old, False)
        new = new.filter(fold_all(new, False).is_in(old_keys.implode()))
        if new.is_empty():
            continue
        known = _with_keys("label", cases.kind(field).labels(cases.truth(field)))
        both = _with_keys("now", new).join(_with_keys("was", old), on="key", maintain_order="left")
        both = both.join(known, on="key", how="semi")
        if both.height:
            return (
                f"the candidate answers {both['now'][0]!r} where the baseline answers {both['was'][0]!r}, "
                "and callers may compare exactly: set match_case = true or false in the suite"
            )
    return None
