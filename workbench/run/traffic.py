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

MOST_INPUTS = 200_000
_MOST_PAID = 200
NO_BASELINE = "there is no baseline that can be asked about new inputs"


class Traffic(Struct, frozen=True):
    file: str
    total: int
    """How many inputs the file has. There are fewer `cases` if it was sampled."""
    cases: Cases
    """An input that repeats one of the suite's readable cases has that case's label."""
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
    joined = pl.concat_str(input_roots(suite, values), separator=" · ", ignore_nulls=True)
    return values.select(joined).to_series()


def _lines_of(data: bytes, file: str, name: str, encoding: str | None) -> pl.DataFrame:
    """A text file has one input on each line, and perhaps the column's name above them."""
    lines = re.split("\r\n?|\n", decode(data, file, encoding).strip())
    if column_key(lines[0]) == name:
        del lines[0]
    return pl.DataFrame({name: lines}, {name: pl.String})


def read_traffic(own: Plan, tracked: TrackedFiles, file: str | None = None, most: int | None = None) -> Traffic:
    """`most` replaces the default size of the sample."""
    suite = own.suite
    file = file or suite.spec.traffic
    if file is None:
        raise suite.error('This suite names no traffic. Add traffic = "FILE", a file of unlabelled inputs.')
    values = _read_inputs(own, tracked, file)
    paid = any(system.is_paid for system in (suite.spec.candidate, suite.spec.baseline) if system)
    usual = _MOST_PAID if paid else MOST_INPUTS
    sample = values[sample_rows(values.height, most or usual)]
    texts = Texts(suite, own.cases)
    cases = as_cases(suite, own.cases, sample)
    keys = texts.keys(sample)
    repeated = _repeated_cases(keys, own.cases, texts)
    cases = structs.replace(cases, meta=cases.meta.with_columns(repeated["label"]))
    return Traffic(file, values.height, cases, keys, repeated["veiled"].fill_null(False))


def _read_inputs(own: Plan, tracked: TrackedFiles, file: str) -> pl.DataFrame:
    """The file's input columns, without the rows in which they are all blank."""
    encoding = own.suite.spec.encoding
    wanted = input_roots(own.suite, own.cases.values)
    if not wanted:
        raise own.suite.error("Traffic needs `input`, which says what a system is given.", "traffic")
    if len(wanted) == 1 and file.lower().endswith(".txt"):
        frame = _lines_of(tracked.read(file), file, wanted[0], encoding)
    else:
        frame = read_path(tracked, file, ReadOptions(encoding=encoding, unlabelled=True)).frame
    if frame.height:
        for name in wanted:
            if name not in frame:
                raise InputError(f"there is no column {name!r}, which is the input. The first row must name it.", file)
        has_text = pl.any_horizontal(pl.all().str.contains(r"\S"))
        frame = frame.select(wanted).filter(has_text)
    if frame.is_empty():
        raise InputError("there are no inputs in this file.", file)
    return frame


def _repeated_cases(keys: pl.Series, cases: Cases, texts: Texts) -> pl.DataFrame:
    """For each key, the `label` of a readable case with that input, and whether any such case is `veiled`."""
    known = (
        cases.meta.select("label", key=texts.keys(cases.values), veiled=veiled_cases(cases))
        .filter(pl.col("key").is_in(keys.implode()))
        .group_by("key")
        .agg(pl.col("label").filter(~pl.col("veiled")).first(), pl.col("veiled").any())
    )
    return keys.to_frame("key").join(known, on="key", how="left", maintain_order="left")


def run_traffic(own: Plan, traffic: Traffic, sources: Mapping[str, Source], job: Job) -> TrafficRun:
    if not sources["candidate"].live:
        raise InputError("The candidate's answers are recorded, so it cannot be asked about traffic.")
    live = {role: source for role, source in sources.items() if source.live}
    answers = ask_unlabelled(own, traffic.cases, traffic.veiled, live, job)
    new = answers["candidate"]
    old = answers.get("baseline")
    comparison = compared(old, new, new.doubt or old.doubt) if old else None
    return TrafficRun(traffic, new, old, comparison)
