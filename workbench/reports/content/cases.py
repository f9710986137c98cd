"""The parts of a report about cases: each split's score, and the broken, failing and fixed cases."""

from collections.abc import Sequence

import polars as pl
from msgspec import structs

from workbench.base.words import count, joined_with_and, some
from workbench.gate.chance import flips_words
from workbench.gate.rows import LineResult
from workbench.reports.layout import SIGNS, Block, Note, ReportTable, Section, left_out
from workbench.reports.tables.cases import BASELINE, CANDIDATE, EXPECTED, ID, SPLIT, CaseColumn, input_column
from workbench.reports.tables.table import report_table
from workbench.result.case_table import Answer, CaseTable, CaseView, GradedField
from workbench.result.result import Result
from workbench.result.splits import SplitScore, baseline_passes, passes, split_score
from workbench.result.themes import Outcome, Theme

_MOST_SPLITS = 6
_MOST_FAILING_LINES = 5


def is_compared(result: Result) -> bool:
    """Whether there is a baseline whose answers can be compared with the candidate's."""
    return result.gate.baseline_cases is not None and not result.gate.evidence.incomparable


def can_list_cases(row: LineResult) -> bool:
    """False for a row about the number of cases or the cost of calls, which no single case fails."""
    return not (row.metric.counts_size or row.metric.over == "calls")


def split_scores(result: Result) -> list[tuple[SplitScore, int]]:
    """Each split's score on the cases that were run, with the split's full size. The gated split comes first."""
    splits = result.cases.meta["split"]
    passed = passes(result)
    before = baseline_passes(result) if is_compared(result) else None
    sizes = (
        pl.select(splits, gated=result.gate.gated)
        .group_by("split")
        .agg(pl.col("gated").any(), pl.len())
        .sort("gated", "split", descending=[True, False])
        .head(_MOST_SPLITS)
    )
    scores = []
    for name, _, size in sizes.rows():
        score = split_score(name or "", splits.eq_missing(name), passed, before)
        scores.append((score, size))
    return scores


def split_notes(result: Result) -> list[Note]:
    notes = []
    for at, (score, size) in enumerate(split_scores(result)):
        # A few must-pass cases are no score for their split, and their passing does not show that nothing broke.
        if score.cases < size:
            if is_compared(result):
                words = f"On {score.split}, {size - score.cases:,} of {count(size, 'case')} were not run"
                # Whoever gates dev alone is sparing the holdout, and should not be told to run it.
                can_run = not (_is_holdout(result, score.split) or result.suite.spec.candidate.is_recorded)
                advice = " `workbench diff` runs them." if can_run else ""
                notes.append(Note(f"{words}, so a break there goes unseen.{advice}"))
            continue
        tone = "warn" if score.broken else None
        notes.append(Note(split_sentence(result, score, gated=at == 0), tone))
    return notes


def _is_holdout(result: Result, split: str) -> bool:
    meta = result.cases.meta
    return (meta["holdout"] & meta["split"].eq_missing(split)).any()


def split_sentence(result: Result, score: SplitScore, *, gated: bool, broken: Sequence[str] = ()) -> str:
    """Only the gated split's flips get an interval and a test. For another split, the first `broken` ids are named."""
    words = f"{score.passed:,} of {count(score.cases, 'case')} passed{_fields_counted(result)}."
    flips = None
    if gated and score.compared:
        flips = result.gate.flips_among(result.gate.gated)
    if flips:
        words += f" {flips_words(flips, result.gate.may_be_fitted)}"
    elif score.compared and not score.fixed + score.broken:
        words += " No case was fixed or broken."
    elif score.compared:
        named = f": {some(broken, total=score.broken)}" if broken else ""
        words += f" {count(score.fixed, 'case')} fixed against {score.broken:,} broken{named}."
    return f"On {score.split}, {words}" if score.split else words


def _fields_counted(result: Result) -> str:
    """With further fields, fewer cases pass than accuracy counts, so the sentence says why."""
    fields = result.suite.spec.graded
    if len(fields) < 2:
        return ""
    return f" in {joined_with_and(fields)}" if len(fields) == 2 else f" in all {len(fields)} fields"


def count_by_split(result: Result, cases: pl.Series) -> str:
    """Counts the cases in a mask, such as `2 dev, 1 holdout`."""
    counts = result.cases.meta["split"].filter(cases).value_counts().sort("split")
    parts = []
    for split, number in counts.iter_rows():
        part = f"{number:,} {split}" if split else f"{number:,}"
        parts.append(part)
    return ", ".join(parts)


def case_sections(result: Result, most: int) -> list[Section]:
    table = CaseTable(result)
    gate = result.gate
    compared = is_compared(result)
    broken = table.flips.eq_missing("broken") & compared
    fixed = table.flips.eq_missing("fixed") & compared
    blocking = gate.must_pass_failures | gate.unrun
    failing = blocking
    failing_rows = [row for row in gate.worst_first if row.status == "fail"]
    for row in failing_rows[:_MOST_FAILING_LINES]:
        if can_list_cases(row):
            _, counts_against = gate.cases_of(row)
            failing = failing | counts_against
    rest = failing & ~broken
    title = "Other failing cases" if broken.any() else "Cases that keep it from passing"
    themes = result.change.themes if result.change else []

    def samples(cases: pl.Series, outcome: Outcome) -> pl.Series:
        examples = _examples([theme for theme in themes if theme.outcome == outcome], result, most)
        return table.readable_first(cases, blocking, examples)

    others = _section(title, table, rest, samples(rest, "failing"), most)
    # Where the change broke cases, those that already failed matter less.
    others = structs.replace(others, folded=broken.any() and not (rest & blocking).any())
    broken_section = _section("Broken cases", table, broken, samples(broken, "broken"), most)
    # The reader can learn nothing from a veiled case that was fixed, so those are only counted.
    readable_fixed = samples(fixed & ~result.veiled, "fixed")
    fixed_section = _section("Fixed cases", table, fixed, readable_fixed, max(1, most // 2))
    return [broken_section, others, fixed_section]


def _examples(themes: list[Theme], result: Result, most: int) -> pl.Series:
    """A mask of a few readable cases from each theme, so that a short list shows every theme."""
    ids = result.cases.ids
    chosen = []
    left = ~result.veiled
    for theme in themes:
        inside = ids.is_in(theme.ids)
        most_of_each = max(1, most // len(themes))
        chosen += ids.filter(inside & left).head(most_of_each).to_list()
        left &= ~inside
    return ids.is_in(chosen)


def _section(title: str, table: CaseTable, counted: pl.Series, listed: pl.Series, most: int) -> Section:
    """`counted` is a mask of the cases that the title counts, and `listed` has the row numbers to show."""
    if listed.is_empty():
        return Section(title, [])
    views = table.views(listed.head(most))
    blocks: list[Block] = [case_table(table.result, views)]
    blocks += left_out(len(listed) - len(views), "case", "The report of `gate --html FILE` has them.")
    unlisted = int(counted.sum()) - len(listed)
    if unlisted:
        blocks.append(Note(f"Not listed: {count(unlisted, 'veiled case')}.", "dim"))
    if any(view.veiled for view in views):
        blocks.append(Note("Holdout text is veiled, so that nobody tunes on it.", "dim"))
    return Section(f"{title} ({count_by_split(table.result, counted)})", blocks)


def case_table(result: Result, views: list[CaseView], outcomes: list[str] | None = None) -> ReportTable:
    """`outcomes` adds a column with each case's outcome, such as `broken` or `pass`."""
    outcome_of = {}
    for view, outcome in zip(views, outcomes or (), strict=False):
        outcome_of[view.case] = f"{SIGNS[outcome]} {outcome}"
    baseline = BASELINE if outcomes else structs.replace(BASELINE, cell=_baseline_unless_broken)
    table = [
        CaseColumn("outcome", lambda view: outcome_of.get(view.case, "")),
        ID,
        SPLIT,
        EXPECTED,
        baseline,
        CANDIDATE,
        input_column(result),
        CaseColumn("what is wrong", _reason, quoted=True, below=True),
        CaseColumn("baseline's output", _baseline_output, quoted=True, below=True),
        CaseColumn("output", _output, quoted=True, below=True),
    ]
    return report_table(table, views, outcomes or (), longest_cell=32)


def pass_or_fail(view: CaseView) -> str:
    return "pass" if view.candidate and view.candidate.ok else "fail"


def _baseline_unless_broken(view: CaseView) -> str:
    """The baseline was right about a broken case, so its answer would only repeat the expected one."""
    return "" if view.flip == "broken" else BASELINE.text(view)


def _baseline_output(view: CaseView) -> str:
    if not view.baseline or not view.flip:
        return ""
    return view.baseline.output or ""


def _output(view: CaseView) -> str:
    if not view.candidate:
        return ""
    return view.candidate.output or ""


def _reason(view: CaseView) -> str:
    """A wrong label shows in the table itself. An error or a failed check needs a reason."""
    new = view.candidate
    if not new:
        return ""
    fails_a_check = any(field.is_check and field.right is False for field in new.fields)
    return what_is_wrong(new) if new.error or fails_a_check else ""


def what_is_wrong(answer: Answer) -> str:
    faults = answer.faults(_failed_check)
    return "; ".join(filter(None, [faults, answer.last_words]))


def _failed_check(check: GradedField) -> str:
    """A check's name says what should hold, so without "fails" it would read as what happened."""
    why = f": {check.why}" if check.why else ""
    return f"fails “{check.name}”{why}"
