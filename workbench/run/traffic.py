"""A traffic run: the baseline's and the candidate's answers to unlabelled inputs from real use."""

import re
from collections.abc import Mapping

import polars as pl
from msgspec import Struct, structs

from workbench.base.errors import InputError
from workbench.base.storage import decode
from workbench.base.tracked_files import TrackedFiles
from workbench.base.words import column_key
from workbench.cases.load import as_cases, input_roots
from workbench.cases.model import Cases, sample_rows
from workbench.cases.read import read_path
from workbench.gate.churn import Churn
from workbench.hygiene.texts import Texts
from workbench.result.veil import veiled_cases
from workbench.run.plan import Plan
from workbench.run.unlabelled import (
    AnswerComparison,
    ComparableAnswers,
    ask_unlabelled,
    compared,
)
from workbench.suite.model import Suite
from workbench.suite.reading import ReadOptions
from workbench.systems.job import Job
from workbench.systems.source import Source

MOST_INPUTS, _MOST_PAID = 200_000, 200
NO_BASELINE = "there is no baseline that can be asked about new inputs"


class Traffic(Struct, frozen=True):
    file: str
    total: int
    """How many inputs the file has. There are fewer `cases` if it was sampled."""
    cases: Cases
    """An input that repeats one of the suite's cases has that case's label."""
    keys: pl.Series
    veiled: pl.Series


class TrafficRun(Struct, frozen=True):
    traffic: Traffic
    new: ComparableAnswers
    old: ComparableAnswers | None
    comparison: AnswerComparison | None
    """None where no baseline can be asked."""

    @property
    def churn(self) -> Churn:
        return self.comparison.churn if self.comparison else Churn(doubt=NO_BASELINE)


def input_texts(suite: Suite, values: pl.DataFrame) -> pl.Series:
    """Each row's input, for people to read."""
    return values.select(pl.concat_str(input_roots(suite, values), separator=" · ", ignore_nulls=True)).to_series()


def _lines_of(data: bytes, file: str, name: str, encoding: str | None) -> pl.DataFrame:
    """A text file has one input on each line, and perhaps the column's name above them."""
    lines = re.split("\r\n?|\n", decode(data, file, encoding).strip())
    return pl.DataFrame({name: lines[1:] if column_key(lines[0]) == name else lines}, {name: pl.String})


def read_traffic(own: Plan, tracked: TrackedFiles, file: str | None = None, most: int | None = None) -> Traffic:
    """`most` replaces the default size of the sample."""
    suite, spec = own.suite, own.suite.spec
    if (file := file or spec.traffic) is None:
        raise suite.error('This suite names no traffic. Add traffic = "FILE", a file of unlabelled inputs.')
    if not (wanted := input_roots(suite, own.cases.values)):
        raise suite.error("Traffic needs `input`, which says what a system is given.", "traffic")
    if len(wanted) == 1 and file.lower().endswith(".txt"):
        frame = _lines_of(tracked.read(file), file, wanted[0], spec.encoding)
    else:
        frame = read_path(tracked, file, ReadOptions(encoding=spec.encoding, unlabelled=True)).frame
    if missing := [name for name in wanted if name not in frame and frame.height]:
        raise InputError(f"there is no column {missing[0]!r}, which is the input. The first row must name it.", file)
    values = frame.select(wanted).filter(pl.any_horizontal(pl.all().str.contains(r"\S"))) if frame.height else frame
    if values.is_empty():
        raise InputError("there are no inputs in this file.", file)
    paid = any(system.is_paid for system in (spec.candidate, spec.baseline) if system)
    sample = values[sample_rows(values.height, most or (_MOST_PAID if paid else MOST_INPUTS))]
    texts, cases = Texts(suite, own.cases), as_cases(suite, own.cases, sample)
    keys = texts.keys(sample)
    known = own.cases.meta.select("label", key=texts.keys(own.cases.values), veiled=veiled_cases(own.cases))
    known = (
        known.filter(pl.col("key").is_in(keys.implode()))
        .group_by("key")
        .agg(pl.col("label").first(), pl.col("veiled").any())
    )
    found = keys.to_frame("key").join(known, on="key", how="left", maintain_order="left")
    cases = structs.replace(cases, meta=cases.meta.with_columns(found["label"]))
    return Traffic(file, values.height, cases, keys, found["veiled"].fill_null(False))


def run_traffic(own: Plan, traffic: Traffic, sources: Mapping[str, Source], job: Job) -> TrafficRun:
    if not sources["candidate"].live:
        raise InputError("The candidate's answers are recorded, so it cannot be asked about traffic.")
    live = {role: source for role, source in sources.items() if source.live}
    answers = ask_unlabelled(own, traffic.cases, traffic.veiled, live, job)
    new, old = answers["candidate"], answers.get("baseline")
    return TrafficRun(traffic, new, old, compared(old, new, new.doubt or old.doubt) if old else None)
