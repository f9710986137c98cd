"""Asks the systems about inputs that are no case. It changes no score."""

import re

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.cases.load import inputs_for
from workbench.cases.model import column_of
from workbench.cases.spelling import respelled
from workbench.result.case_table import CaseTable, CaseView
from workbench.run.pipeline import Pipeline, setups_of
from workbench.systems.source import Job

MOST_WORDS = 200


def probe(pipeline: Pipeline, rows: list[dict[str, str | None]], job: Job | None = None) -> list[CaseView]:
    """Both systems' answers to rows of cells by column key, graded as cases would be."""
    suite = pipeline.suite or pipeline.read_suite()
    real, spec = pipeline.stages.load(suite), suite.spec
    names = dict.fromkeys([*real.values.columns, *(name for row in rows for name in row)], pl.String)
    values = pl.DataFrame(rows, schema=names).drop("id", "split", "must_pass", strict=False)
    given = column_of(values, spec.label) if spec.label else pl.repeat(None, len(rows), dtype=pl.String, eager=True)
    meta = pl.DataFrame(
        {"label": respelled(given, real.match_case, pl.Series(real.labels(), dtype=pl.String))}
    ).with_columns(
        id=pl.int_range(1, pl.len() + 1).cast(pl.String), split=pl.lit(None, pl.String), holdout=False, must_pass=False
    )
    inputs, _ = inputs_for(real, values, spec.input)
    cases = structs.replace(real, values=values, meta=meta, inputs=inputs, tables=(), known_labels=real.labels())
    for role in ("candidate", "baseline"):
        if getattr(spec, role) and getattr(spec, role).kind in ("answers", "summary"):
            if role == "candidate":
                raise InputError("The candidate's answers are recorded, so it cannot be asked anything new.")
            spec = structs.replace(spec, baseline=None)
    # Only the latency lines stay, since without them the systems would be set up anew.
    lines = tuple(
        structs.replace(line, where=None, per=None, split=None, max_gap=None)
        for line in spec.line
        if line.metric.startswith("latency")
    )
    alone = structs.replace(suite, spec=structs.replace(spec, line=lines), split=None)
    # A baseline that is left out here must stay in the pipeline, which watches its file.
    setups = {role: setup for role, setup in setups_of(alone).items() if setup}
    return CaseTable(pipeline.judge(alone, job, cases=cases, setups=setups)).views(range(len(rows)))


def parting_words(pipeline: Pipeline, case: CaseView) -> list[str]:
    """The words without which the two systems would agree on a readable case."""
    if case.veiled:
        raise InputError("This case is veiled.")
    assert pipeline.suite
    cases = pipeline.stages.load(pipeline.suite)
    found = (cases.ids == case.id).arg_true()
    if found.is_empty():
        raise InputError("This case is no longer in the set.")
    row = cases.values.row(found[0], named=True)
    typed = {name for table in cases.tables for name in table.typed}
    texts = {name: text for name, text in case.inputs.items() if name not in typed}
    words = list(dict.fromkeys(word.lower() for text in texts.values() for word in re.findall(r"\w+", text)))[
        :MOST_WORDS
    ]

    def without(gone: list[str]) -> dict[str, str | None]:
        return row | {
            name: re.sub(r"\w+", lambda word: "" if word[0].lower() in gone else word[0], text)
            for name, text in texts.items()
        }

    def agree(removals: list[list[str]]) -> list[bool]:
        views = probe(pipeline, [without(gone) for gone in removals])
        if views[0].baseline is None:
            raise InputError("This needs a baseline that can be asked again.")
        return [
            bool(
                view.candidate
                and view.baseline
                and not view.candidate.error
                and view.candidate.brief == view.baseline.brief
            )
            for view in views
        ]

    already, *each = agree([[], *([word] for word in words)])
    if already or any(each) or not words:
        return [] if already else [word for word, agreed in zip(words, each, strict=True) if agreed]
    # Several words each keep them apart. Take words away until they agree: the last one taken mattered.
    parting: list[str] = []
    while words and len(parting) < 5:
        steps = agree([parting + words[:size] for size in range(len(words) + 1)])
        if steps[0] or not any(steps):
            break
        *words, last = words[: steps.index(True)]
        parting.insert(0, last)
    return parting
