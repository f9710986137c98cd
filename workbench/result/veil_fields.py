"""The veil over graded answers. The gate compares them after this, so whatever is hidden keeps its equalities."""

import polars as pl

from workbench.base.secrets import secrets
from workbench.cases.kinds import Kind
from workbench.cases.model import Cases
from workbench.grading import columns
from workbench.grading.classes import Classes
from workbench.grading.outcomes import spread

col = pl.col
_LABEL_CHARACTERS = 40


def veil_entities(values: pl.Series, kind: Kind, cases: Cases, veiled: pl.Series) -> pl.Series:
    """An entity's value is a piece of the input, so a veiled case shows only types and places.

    `values` has a row for each case or each attempt, and `cases` must be unveiled.
    """
    if not kind.quotes_input or not veiled.any() or not values.count():
        return values
    attempts = len(values) // len(cases)
    rows = spread(veiled, attempts).arg_true()
    # Mixing in the case's hidden text keeps short values from being guessed, or matched between cases.
    hidden = cases.values.hash_rows() if cases.inputs.has_nulls() else cases.inputs.hash()

    def numbered(items: pl.DataFrame) -> pl.DataFrame:
        number = pl.struct("value", case=hidden.gather(rows.gather(items["row"]) // attempts)).hash()
        return items.with_columns(value=pl.when(col("value").is_not_null()).then(pl.format("(veiled {})", number)))

    return values.clone().scatter(rows, kind.rewritten(values.gather(rows), numbered))


def veil_fields(sides: list[pl.DataFrame], cases: Cases, classes: Classes, veiled: pl.Series) -> list[pl.DataFrame]:
    """Each system's outcomes, with no key and no veiled text in a graded field. `veiled` has a row for each case."""
    for field in (None, *classes.also):
        kind, name = classes.kind(field), "answer" if field is None else columns.given(field)
        known = pl.Series([*classes.labels, classes.fallback], dtype=pl.String).drop_nulls()
        if field is not None:
            expected = sides[0][columns.expected(field)]
            known, shown = kind.labels(expected), veil_entities(expected, kind, cases, veiled)
            sides = [side.with_columns(shown) for side in sides]
        answers = [veil_entities(_without_keys(side[name], kind, known), kind, cases, veiled) for side in sides]
        if veiled.any():
            answers = _with_placeholders(answers, kind, known, veiled)
        sides = [side.with_columns(given.alias(name)) for side, given in zip(sides, answers, strict=True)]
    return sides


def _without_keys(answers: pl.Series, kind: Kind, known: pl.Series) -> pl.Series:
    if not (keys := secrets()) or not answers.count() or not answers.str.contains_any(list(keys)).any():
        return answers
    # A label is no secret, whatever variable has the same value.
    label = pl.when(col("label").is_in(known.implode())).then("label").otherwise(col("label").str.replace_many(keys))
    value = [col("value").str.replace_many(keys)] if kind.quotes_input else []
    return kind.rewritten(answers, lambda items: items.with_columns(label, *value))


def _with_placeholders(sides: list[pl.Series], kind: Kind, known: pl.Series, veiled: pl.Series) -> list[pl.Series]:
    """An answer that is no label may quote its case, unless other cases got it too. Each gets its own placeholder."""
    if all(kind.labels(answers).is_in(known.implode()).all() for answers in sides):
        return sides
    strange = pl.concat(kind.items(answers).filter(~col("label").is_in(known.implode())) for answers in sides)
    cases = strange["row"] // (len(sides[0]) // len(veiled))
    common = (col("case").n_unique() >= 3) & (col("label").first().str.len_bytes() <= _LABEL_CHARACTERS)
    secret = (
        strange.with_columns(case=cases, veiled=veiled.gather(cases))
        .group_by("label", maintain_order=True)
        .agg(secret=col("veiled").all() & ~common)
        .filter("secret")
        .with_columns(shown=pl.format("(veiled {})", pl.int_range(1, pl.len() + 1)))
    )
    if secret.is_empty():
        return sides
    hidden = col("label").replace(secret["label"], secret["shown"])
    return [kind.rewritten(answers, lambda items: items.with_columns(hidden)) for answers in sides]
