"""Hides holdout text in graded answers. The gate compares them afterwards, so equal answers must stay equal."""

import polars as pl
from polars import col

from workbench.cases.kinds import Kind
from workbench.cases.model import Cases
from workbench.grading import columns
from workbench.grading.classes import Classes
from workbench.grading.outcomes import per_attempt
from workbench.result.redact import HoldoutTexts

_LABEL_CHARACTERS = 40


def veil_entities(values: pl.Series, kind: Kind, cases: Cases, veiled: pl.Series) -> pl.Series:
    """An entity's value is a piece of the input, so a veiled case shows only types and places.

    `values` has a row for each case or each attempt, and `cases` must be unveiled.
    """
    if not kind.quotes_input or not veiled.any() or not values.count():
        return values
    attempts = len(values) // len(cases)
    rows = per_attempt(veiled, attempts).arg_true()
    # Mixing in the case's hidden text keeps short values from being guessed, or matched between cases.
    hidden = cases.values.hash_rows() if cases.inputs.has_nulls() else cases.inputs.hash()

    def numbered(items: pl.DataFrame) -> pl.DataFrame:
        case_rows = rows.gather(items["row"]) // attempts
        number = pl.struct("value", case=hidden.gather(case_rows)).hash()
        placeholder = pl.format("(veiled {})", number)
        return items.with_columns(value=pl.when(col("value").is_not_null()).then(placeholder))

    return values.clone().scatter(rows, kind.rewritten(values.gather(rows), numbered))


def veil_fields(
    sides: list[pl.DataFrame], cases: Cases, classes: Classes, veiled: pl.Series, holdout: HoldoutTexts
) -> list[pl.DataFrame]:
    """Each system's outcomes, with no secret and no veiled text in a graded field. `veiled` has a row for each case."""
    for field in (None, *classes.also):
        kind = classes.kind(field)
        if field is None:
            name = "answer"
            truth = cases.meta["label"]
            known = pl.Series([*classes.labels, classes.fallback], dtype=pl.String).drop_nulls()
        else:
            name = columns.given(field)
            truth = sides[0][columns.expected(field)]
            known = kind.labels(truth)
            shown_truth = veil_entities(truth, kind, cases, veiled)
            sides = [side.with_columns(shown_truth) for side in sides]

        answers = [veil_entities(side[name], kind, cases, veiled) for side in sides]
        all_known = all(kind.labels(given).is_in(known.implode()).all() for given in answers)
        if not all_known:
            if veiled.any():
                answers = _with_placeholders(answers, kind, known, veiled, cases)
            answers = _redacted(answers, kind, "label", known, holdout)
        if kind.quotes_input:
            answers = _redacted(answers, kind, "value", kind.items(truth)["value"].drop_nulls(), holdout)
        sides = [side.with_columns(given.alias(name)) for side, given in zip(sides, answers, strict=True)]
    return sides


def _redacted(
    sides: list[pl.Series], kind: Kind, part: str, known: pl.Series, holdout: HoldoutTexts
) -> list[pl.Series]:
    """Redacts the labels or values that no case has. Different answers stay different."""
    given = pl.concat(kind.items(answers.unique(maintain_order=True))[part] for answers in sides)
    given = given.filter(~given.is_in(known.implode())).unique(maintain_order=True)
    pairs = pl.DataFrame({"given": given, "shown": holdout.redacted(given)})
    changed = pairs.filter(col("given") != col("shown"))
    if changed.is_empty():
        return sides
    number = pl.int_range(1, pl.len() + 1).over("shown")
    numbered = pl.format("{} ({})", "shown", number)
    shown = changed.select(pl.when(number > 1).then(numbered).otherwise("shown"))
    replaced = col(part).replace(changed["given"], shown.to_series())
    return [kind.rewritten(answers, lambda items: items.with_columns(replaced)) for answers in sides]


def _with_placeholders(
    sides: list[pl.Series], kind: Kind, known: pl.Series, veiled: pl.Series, cases: Cases
) -> list[pl.Series]:
    """Gives veiled cases a placeholder for each unknown answer that may quote them.

    That is an answer which only a few veiled cases got, or which is in the input of most cases that got it.
    """
    attempts = len(sides[0]) // len(veiled)
    strange = pl.concat(kind.items(answers).filter(~col("label").is_in(known.implode())) for answers in sides)
    rows = strange["row"] // attempts
    inputs = pl.lit(cases.inputs.gather(rows)).str.to_lowercase()
    echoed = inputs.str.contains(col("label").str.to_lowercase(), literal=True).fill_null(False)
    common = (col("case").n_unique() >= 3) & (col("label").first().str.len_bytes() <= _LABEL_CHARACTERS)
    is_rare_and_veiled = col("veiled").all() & ~common
    is_echo = col("veiled").any() & (col("echoed").mean() > 0.5)
    secret = (
        strange.with_columns(case=rows, veiled=veiled.gather(rows), echoed=echoed)
        .group_by("label", maintain_order=True)
        .agg(secret=is_rare_and_veiled | is_echo)
        .filter("secret")
        .with_columns(shown=pl.format("(veiled {})", pl.int_range(1, pl.len() + 1)))
    )
    if secret.is_empty():
        return sides

    def hidden(items: pl.DataFrame) -> pl.DataFrame:
        placeholder = col("label").replace(secret["label"], secret["shown"])
        is_veiled = veiled.gather(items["row"] // attempts)
        return items.with_columns(label=pl.when(is_veiled).then(placeholder).otherwise("label"))

    return [kind.rewritten(answers, hidden) for answers in sides]
