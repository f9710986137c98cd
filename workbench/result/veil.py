"""Hides holdout text and secret keys. This is done once, before a `Result` is made, so no view can leak them."""

from collections.abc import Collection

import polars as pl
from msgspec import structs

from workbench.base.words import column_key
from workbench.cases.kept_rows import KeptRows
from workbench.cases.model import RESERVED, Cases, truth_column
from workbench.grading import columns
from workbench.grading.classes import Classes
from workbench.grading.outcomes import per_attempt
from workbench.result.redact import HoldoutTexts, without_secrets
from workbench.result.veil_fields import veil_entities, veil_fields
from workbench.suite import template
from workbench.suite.model import Suite

_INPUTS = ("text", "input", "prompt", "question", "query", "message", "title", "body")
_PROSE = {*_INPUTS, "rationale", "note", "notes", "comment", "comments", "reason", "explanation", "output", "response"}
_SAMPLE = 2000
_SLICE_CHARACTERS = 40


def veiled_cases(cases: Cases, revealed: Collection[str] = ()) -> pl.Series:
    # A suite that gates dev must not show the holdout of another suite on the same file.
    veiled = cases.meta["holdout"]
    for name in cases.split_names:
        if name.lower() == "holdout":
            veiled = veiled | cases.meta["split"].eq_missing(name)
    veiled = veiled & ~cases.meta["must_pass"]
    if revealed:
        veiled &= ~cases.ids.is_in(list(revealed))
    return veiled


def slice_columns(suite: Suite, cases: Cases) -> list[str]:
    """The columns that only sort cases into groups: those that a `per` names, and those with few, short values."""
    found = []
    for line in suite.spec.line:
        found += [column_key(name) for name in line.slices if not cases.is_label(name)]
    others = _columns_with_a_job(suite)
    sampled = pl.int_range(0, len(cases), len(cases) // _SAMPLE + 1, eager=True)
    for sample in cases.values[sampled]:
        if sample.name in others:
            continue
        has_few_values = 0 < sample.drop_nulls().n_unique() <= min(100, sample.count() / 2)
        if has_few_values and not _has_long_value(cases.values[sample.name]):
            found.append(sample.name)
    return list(dict.fromkeys(found))


def _columns_with_a_job(suite: Suite) -> set[str]:
    """The columns that hold prose, or that a system, a check or the grading reads."""
    spec = suite.spec
    quoted = list(template.input_columns(spec.input))
    for check in spec.check:
        quoted += check.columns
    parents = [name.split(".")[0] for name in quoted]
    names = {*RESERVED, *_PROSE, *map(column_key, spec.graded), *quoted, *parents}
    for system in (spec.candidate, spec.baseline):
        if system:
            names.update(map(column_key, system.columns.values()))
    return names


def _has_long_value(cells: pl.Series) -> bool:
    return (cells.str.len_bytes() > _SLICE_CHARACTERS).any()


def veil_cases(suite: Suite, cases: Cases, veiled: pl.Series, slices: list[str], kept: KeptRows) -> Cases:
    """The cases as views may show them. A veiled case keeps only its id, split, labels and slices."""
    shown = dict.fromkeys([*slices, *map(column_key, suite.spec.also or ())])
    nested = [cases.column(name).alias(name) for name in shown if name not in cases.values]
    values = cases.values.with_columns(nested)
    never_hidden = {*shown, "id", "split", "must_pass", cases.label_column}
    hidden = [name for name in values.columns if name not in never_hidden]
    inputs = cases.inputs
    if veiled.any():
        values = values.with_columns(pl.when(~veiled).then(pl.col(name)).alias(name) for name in hidden)
        inputs = pl.select(pl.when(~veiled).then(inputs)).to_series()
    # The input is mostly one of the columns, which then need not be searched twice.
    same = next((name for name in hidden if values[name].equals(inputs)), None)
    values = values.with_columns(without_secrets(values[name], kept) for name in hidden)
    inputs = without_secrets(inputs, kept) if same is None else values[same].alias(inputs.name)
    meta = cases.meta.with_columns(veiled=veiled)
    for name in suite.spec.graded:
        if not cases.kind(name).quotes_input:
            continue
        entities = veil_entities(cases.column(name), cases.kind(name), cases, veiled)
        stored_as = "label" if name == suite.spec.label else truth_column(name)
        meta = meta.with_columns(entities.alias(stored_as))
        values = values.with_columns(entities.alias(column_key(name)))
    return structs.replace(cases, values=values, inputs=inputs, meta=meta, tables=())


def refuse_inputs_as_groups(suite: Suite, cases: Cases) -> None:
    """A group's name is shown, so `per` must not name the input. A short input among several, as a channel, is fine."""
    inputs = template.input_columns(suite.spec.input)
    for index, line in enumerate(suite.spec.line):
        for name in line.slices:
            if column_key(name) not in inputs or cases.is_label(name):
                continue
            if len(inputs) == 1 or _has_long_value(cases.column(name)):
                message = f'{name!r} is the input, so these groups would show holdout text. Use per = "id".'
                raise suite.error(message, "line", index, "per")


def veil_outcomes(
    sides: list[pl.DataFrame], suite: Suite, cases: Cases, classes: Classes, veiled: pl.Series, holdout: HoldoutTexts
) -> list[pl.DataFrame]:
    """Each system's outcomes, without what it said about veiled cases."""
    attempts = per_attempt(veiled, suite.spec.attempts)

    def shown(texts: pl.Series) -> pl.Series:
        readable = texts
        if texts.count() and veiled.any():
            readable = pl.select(pl.when(~attempts).then(texts)).to_series()
        return holdout.redacted(readable).alias(texts.name)

    def prose(side: pl.DataFrame) -> list[str]:
        return ["output", "trace", "detail", *columns.named(side.columns, columns.why(""), columns.extra(""))]

    sides = [side.with_columns(shown(side[name]) for name in prose(side)) for side in sides]
    return veil_fields(sides, cases, classes, veiled, holdout)


def holdout_texts(suite: Suite, cases: Cases, veiled: pl.Series | None = None) -> HoldoutTexts:
    """Finds quotations of the `veiled` cases. By default, those are all that are veiled until somebody reveals one."""
    if veiled is None:
        veiled = veiled_cases(cases)
    names = template.input_columns(suite.spec.input) or [name for name in cases.values.columns if name in _INPUTS]
    return HoldoutTexts([cases.column(name) for name in names], veiled)
