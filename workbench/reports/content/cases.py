"""Each split's score, and the cases that were broken, were fixed, or stand behind a failing line."""

from itertools import zip_longest

import polars as pl
from msgspec import Struct, structs

from workbench.base.words import count
from workbench.gate.diff import paired_words
from workbench.reports.content.model import Block, Note, ReportTable, Section, left_out
from workbench.reports.culprits import faults
from workbench.reports.layout import SIGNS
from workbench.result.case_table import Answer, CaseTable, CaseView
from workbench.result.result import Result

MOST_SPLITS, MOST_FAILING_LINES = 6, 5
VEILED = "Holdout text is veiled, so that nobody tunes on it."
_HEADER = (
    "case",
    "split",
    "expected",
    "baseline",
    "candidate",
    "input",
    "what is wrong",
    "baseline's output",
    "output",
)
_EVERY_CASE = "The report of `gate --html FILE` has them."


class SplitCounts(Struct, frozen=True):
    name: str | None
    size: int
    run: int
    passed: int
    fixed: int
    broken: int
    compared: int
    """The cases that the baseline answered too."""


def is_compared(result: Result) -> bool:
    return result.gate.baseline_cases is not None and not result.gate.evidence.incomparable


def split_counts(result: Result) -> list[SplitCounts]:
    """The gated split comes first."""
    gate, old = result.gate, result.gate.baseline_cases if is_compared(result) else None
    asked, answered = gate.cases["asked"], pl.lit(False) if old is None else ~old["unrun"]
    cases = pl.select(result.cases.meta["split"], gated=gate.gated, run=asked, ok=gate.cases["ok"] & asked)
    cases = cases.with_columns(compared=pl.col("run") & answered, was_ok=pl.lit(False) if old is None else old["ok"])
    counts = cases.group_by("split").agg(
        pl.col("gated").any(),
        size=pl.len(),
        run=pl.col("run").sum(),
        passed=pl.col("ok").sum(),
        fixed=(pl.col("compared") & pl.col("ok") & ~pl.col("was_ok")).sum(),
        broken=(pl.col("compared") & ~pl.col("ok") & pl.col("was_ok")).sum(),
        compared=pl.col("compared").sum(),
    )
    counts = counts.sort("gated", "split", descending=[True, False]).drop("gated").rename({"split": "name"})
    return [SplitCounts(**row) for row in counts.head(MOST_SPLITS).to_dicts()]


def split_notes(result: Result) -> list[Note]:
    notes = []
    for at, split in enumerate(split_counts(result)):
        # A few must-pass cases are no score for their split, and their passing does not show that nothing broke.
        if split.run < split.size:
            if is_compared(result):
                words = f"On {split.name}, {split.size - split.run:,} of {count(split.size, 'case')} were not run"
                notes.append(Note(f"{words}, so a break there goes unseen. `workbench diff` runs them."))
            continue
        words = f"{split.passed:,} of {count(split.run, 'case')} passed."
        if split.compared and (at == 0 or not split.fixed + split.broken):
            words += f" {paired_words(split.fixed, split.broken)}"
        elif split.compared:
            words += f" {count(split.fixed, 'case')} fixed against {split.broken:,} broken."
        notes.append(Note(f"On {split.name}, {words}" if split.name else words, "warn" if split.broken else None))
    return notes


def by_split(result: Result, cases: pl.Series) -> str:
    """How many cases there are, such as `2 dev, 1 holdout`."""
    counts = result.cases.meta["split"].filter(cases).value_counts().sort("split")
    return ", ".join(f"{number:,} {split}" if split else f"{number:,}" for split, number in counts.iter_rows())


def case_sections(result: Result, most: int) -> list[Section]:
    table, gate = CaseTable(result), result.gate
    broken, fixed = (table.flips.eq_missing(how) & is_compared(result) for how in ("broken", "fixed"))
    blocking = gate.must_pass_failures | gate.unrun
    failing = blocking
    for row in [row for row in gate.worst_first if row.status == "fail"][:MOST_FAILING_LINES]:
        if not (row.metric.counts_size or row.metric.over == "calls"):
            failing = failing | gate.cases_of(row)[1]
    rest = failing & ~broken
    title = "Other failing cases" if broken.any() else "Cases that keep it from passing"
    others = _section(title, table, rest, table.readable_first(rest, blocking), most)
    return [
        _section("Broken cases", table, broken, table.readable_first(broken, blocking), most),
        # Beside broken cases, those that failed before too are no news.
        structs.replace(others, folded=broken.any() and not (rest & blocking).any()),
        # A veiled case that was fixed asks nothing of the reader, so it is only counted.
        _section("Fixed cases", table, fixed, table.readable_first(fixed & ~result.veiled), max(1, most // 2)),
    ]


def _section(title: str, table: CaseTable, cases: pl.Series, rows: pl.Series, most: int) -> Section:
    if rows.is_empty():
        return Section(title, [])
    views = table.views(rows.head(most))
    blocks: list[Block] = [case_table(table.result, views), *left_out(len(rows) - len(views), "case", _EVERY_CASE)]
    if counted := int(cases.sum()) - len(rows):
        blocks.append(Note(f"Not listed: {count(counted, 'veiled case')}.", "dim"))
    if any(view.veiled for view in views):
        blocks.append(Note(VEILED, "dim"))
    return Section(f"{title} ({by_split(table.result, cases)})", blocks)


def case_table(result: Result, views: list[CaseView], outcomes: list[str] | None = None) -> ReportTable:
    """`outcomes` are for a list whose cases did not all fare alike."""
    rows = [
        (outcome, [f"{SIGNS[outcome]} {outcome}" if outcome else "", *_cells(view, result.cases.structured)])
        for view, outcome in zip_longest(views, outcomes or ())
    ]
    return ReportTable(("outcome", *_HEADER), rows, quoted=(1, *range(3, 10)), long=(7, 8, 9))


def _cells(view: CaseView, structured: bool) -> list[str]:
    # Bare numbers say nothing without their columns' names.
    text = " · ".join(f"{name}={cell}" for name, cell in view.inputs.items()) if structured else view.text
    new, old = view.candidate, view.baseline
    return [
        view.id,
        view.place,
        view.expected,
        old.brief if old else "",
        new.brief if new else "",
        "(veiled)" if view.veiled else text,
        _what_is_wrong(new) if new else "",
        (old.output or "") if old and view.flip else "",
        (new.output or "") if new else "",
    ]


def _what_is_wrong(answer: Answer) -> str:
    """Only what the answer beside the expected one does not show."""
    if answer.error or any(field.is_check and field.right is False for field in answer.fields):
        return "; ".join(filter(None, [faults(answer), answer.last_words]))
    return ""
