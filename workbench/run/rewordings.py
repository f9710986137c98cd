"""A rewording run: the candidate's answers to readable cases, as they are and reworded."""

from collections.abc import Mapping

import polars as pl
from msgspec import Struct
from polars import col

from workbench.base.errors import InputError
from workbench.cases.kinds import Kind
from workbench.cases.load import as_cases, typed_columns
from workbench.cases.model import sample_rows
from workbench.cases.rewordings import reworded
from workbench.hygiene.texts import Texts
from workbench.result.veil import veiled_cases
from workbench.run.plan import Plan
from workbench.run.unlabelled import AnswerComparison, ask_unlabelled, compared
from workbench.systems.job import Job
from workbench.systems.source import Source

_MOST_CASES = 5_000
_MOST_PAID = 25


class RewordingRun(Struct, frozen=True):
    readable: int
    """How many cases could be reworded."""
    asked: int
    """How many of them were reworded. It is fewer if they were sampled."""
    values: pl.DataFrame
    """The cells of each rewording."""
    origins: pl.DataFrame
    """For each rewording, its `kind`, and the row of the `case` that it comes from."""
    comparison: AnswerComparison


def _plain_columns(own: Plan) -> list[str]:
    typed = typed_columns(own.cases.tables)
    prose = Texts(own.suite, own.cases).prose
    return [name for name in prose if name in own.cases.values and name not in typed]


def prose_columns(own: Plan) -> list[str]:
    """The input's columns that hold words, and not numbers, codes or nested values."""
    first = own.cases.values.head(1000)
    return [name for name in _plain_columns(own) if first[name].str.contains(r"\pL\S* +\S*\pL|\p{Lo}").any()]


def text_columns(own: Plan) -> list[str]:
    """The columns to reword: those with prose, or else any with text."""
    names = prose_columns(own) or _plain_columns(own)
    if not names:
        raise InputError("The suite's input has no column of text to reword.")
    return names


def _entity_keys(kind: Kind, answers: pl.Series, inputs: pl.Series) -> pl.Series:
    """Each answer's entities, ignoring what a rewording changes: position, letter case, spacing and typing slips."""
    items = kind.items(answers)
    length = (col("end") - col("start")).clip(0)
    quoted = pl.lit(inputs[items["row"]]).str.slice(col("start"), length)
    text = pl.coalesce("value", quoted, pl.lit(""))
    letters = text.str.to_uppercase().str.extract_all(r"[\pL\pN]")
    entities = items.select("row", text=col("label") + "=" + letters.list.sort().list.join(""))
    joined = entities.group_by("row").agg(col("text").sort().str.join(","))
    return pl.repeat("", len(answers), eager=True).scatter(joined["row"], joined["text"])


def run_rewordings(own: Plan, sources: Mapping[str, Source], job: Job, most: int | None = None) -> RewordingRun:
    """`most` replaces the default number of cases to reword."""
    if not sources["candidate"].live:
        raise InputError("The candidate's answers are recorded, so it cannot be asked about rewordings.")
    readable = (~veiled_cases(own.cases)).arg_true()
    if readable.is_empty():
        raise InputError("Every case is veiled, so there is none to reword. Add cases to dev.")
    usual = _MOST_PAID if own.suite.spec.candidate.is_paid else _MOST_CASES
    rows = readable[sample_rows(len(readable), most or usual)]
    values, origins = reworded(own.cases.values[rows], text_columns(own))
    cases = as_cases(own.suite, own.cases, pl.concat([own.cases.values[rows], values]))
    none_veiled = pl.repeat(False, len(cases), eager=True)
    candidate = {"candidate": sources["candidate"]}
    answers = ask_unlabelled(own, cases, none_veiled, candidate, job)["candidate"]
    # The cases as they are come first, and their rewordings follow.
    originals = origins["source"]
    rewordings = pl.int_range(len(rows), len(cases), eager=True)
    old = answers.at(originals)
    new = answers.at(rewordings)
    for name in answers.fields.columns:
        kind = own.cases.kind(name)
        if kind.quotes_input:
            keys = _entity_keys(kind, answers.fields[name], cases.inputs)
            same_entities = keys[originals] == keys[rewordings]
            new = new.with_field(old.fields[name].zip_with(same_entities, new.fields[name]))
    origins = origins.select("kind", case=rows[originals])
    return RewordingRun(len(readable), len(rows), values, origins, compared(old, new))
