"""Guards against suites and answers whose grades would look fine and mean nothing."""

import polars as pl
from msgspec import structs

from workbench.cases.model import RESERVED, Cases
from workbench.cases.spelling import folded
from workbench.grading.checks import applying
from workbench.grading.classes import Classes
from workbench.grading.outcomes import Fields
from workbench.suite.model import Suite
from workbench.suite.template import input_columns
from workbench.systems.answers import Answers


def gradable_checks(suite: Suite, cases: Cases) -> dict[str, pl.Series]:
    """The cases that each check applies to. A case that nothing grades is an error."""
    spec, applies = suite.spec, applying(suite, cases, require_columns=True)
    gradable = cases.meta["label"].is_not_null()
    for mask in (*applies.values(), *(cases.truth(name).is_not_null() for name in spec.also or ())):
        gradable |= mask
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


def spelling_change(suite: Suite, cases: Cases, planned: pl.Series, candidate: Fields, baseline: Fields) -> str | None:
    """Describes a label that the candidate and the baseline write in different letter case, if there is one."""
    spec = suite.spec
    for field in (None, *(spec.also or ())):
        kind, exact = cases.kind(field), structs.replace(cases, match_case=True)
        given = [(side.get(field) if field else side.label(suite)).filter(planned) for side in (candidate, baseline)]
        new, old = (kind.labels(cells if kind.single else exact.spelled(cells.unique(), field)) for cells in given)
        new = new.filter(~new.is_in(old.implode()) & new.cast(pl.Float64, strict=False).is_null())
        if new.is_empty():
            continue
        now, was, known = (
            pl.DataFrame({name: cells}).with_columns(key=folded(pl.col(name), False))
            for name, cells in (("now", new), ("was", old), ("label", kind.labels(cases.truth(field))))
        )
        both = now.join(was, on="key", maintain_order="left").join(known, on="key", how="semi")
        if both.height:
            return (
                f"the candidate answers {both['now'][0]!r} where the baseline answers {both['was'][0]!r}, "
                "and callers may compare exactly: set match_case = true or false in the suite"
            )
    return None
