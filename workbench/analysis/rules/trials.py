"""Runs changed rules, and compares the answers with those of the rules as they are."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property, partial
from typing import Self

import polars as pl
from msgspec import structs
from polars import col

from workbench.analysis.rules.edit import without
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.rounds import Observation, Outcome, Removal
from workbench.analysis.rules.rule_set import RuleSet, encoded, run_readable
from workbench.analysis.variant_grading import VariantResult
from workbench.analysis.variants import Variant, Variants
from workbench.base.changeset import FileContents
from workbench.base.errors import InputError
from workbench.gate.decide import decided_side, per_case
from workbench.run.pipeline import Pipeline
from workbench.systems.job import Job
from workbench.systems.worker.answer_rows import ANSWERED_NONE


class Trials:
    def __init__(self, rule_set: RuleSet, variants: Variants, job: Job) -> None:
        self.rule_set = rule_set
        self.variants = variants
        self.job = job
        self.overlay: FileContents = {}
        """The files in which these rules already differ from the working tree."""
        self.silenced: set[Rule] = set()
        """The rules that are given a text that matches nothing, since deleting them makes the candidate crash."""
        self.on_result: Callable[[], None] = lambda: None

    def after(self, overlay: FileContents, rule_set: RuleSet, base: pl.DataFrame) -> Self:
        """The trials of a changed candidate, whose rules and outcomes are known."""
        changed = copy(self)
        changed.overlay = overlay
        changed.rule_set = rule_set
        changed.base = base
        changed.silenced = set()
        return changed

    @cached_property
    def _unchanged(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The gate may not have asked about dev, as with a paid system. Then the readable cases are run here."""
        rows = self.rule_set.cases["case"]
        # The result's own answers are veiled where they may quote the holdout, and a variant's are not.
        evidence = self.rule_set.run.evidence
        outcomes = evidence.candidate.outcomes
        given = per_case(decided_side(evidence, evidence.candidate), evidence)
        if given["asked"].gather(rows).all():
            return given, outcomes
        (result,) = self.run([Variant({}, rows)])
        if result.failure:
            raise InputError(
                f"The candidate cannot be tried with a change: in a copy of the project, {result.failure}."
            )
        cases = given.select("case").join(result.cases, on="case", how="left", maintain_order="left")
        return cases, merged_outcomes(outcomes, result.outcomes)

    @cached_property
    def base(self) -> pl.DataFrame:
        """The unchanged candidate's outcomes. Every case has a row, but only readable cases are sure to be filled."""
        return self._answers(self._unchanged[0])

    @property
    def base_outcomes(self) -> pl.DataFrame:
        """The same for each attempt, as the gate takes them."""
        return self._unchanged[1]

    def _answers(self, cases: pl.DataFrame) -> pl.DataFrame:
        """The columns that are compared. A function may answer None where no rule matches, and that is no crash."""
        graded = (name for field in self.rule_set.fields for name in (field.given, field.right))
        crashed = col("unrun") & col("error").ne_missing(ANSWERED_NONE)
        return cases.select("case", "ok", *graded, crashed=crashed)

    def run(self, variants: Sequence[Variant]) -> Iterator[VariantResult]:
        """An analysis shows one bar for all its runs, so a single batch of variants reports no progress."""
        quiet = copy(self.job)
        quiet.progress = lambda what, done, total: self.on_result()
        return self.variants.run([self._with_first_case_needed(it) for it in variants], quiet)

    def _with_first_case_needed(self, variant: Variant) -> Variant:
        """A changed program that crashes on its first case is not started again for each of the others."""
        if not variant.files or variant.rows is None or not len(variant.rows):
            return variant
        return structs.replace(variant, needs_first=not self.base["crashed"][variant.rows[0]])

    def compared(self, result: VariantResult, base: pl.DataFrame) -> pl.DataFrame:
        """The outcomes of a variant that differ from `base`, with `was_ok`."""
        names = ["ok", "crashed", *(field.given for field in self.rule_set.fields)]
        now = self._answers(result.cases)
        before = base.select(names)[result.cases["case"]]
        differs = pl.any_horizontal(col(name).ne_missing(before[name]) for name in names)
        # A case whose answer varies by itself shows nothing about the variant.
        is_steady = ~col("case").is_in(self.variants.varying.implode())
        return now.with_columns(was_ok=before["ok"]).filter(differs, is_steady)

    def labels_given(self, rows: Sequence[int] | pl.Series) -> pl.DataFrame:
        """`case` and `label` for each label in the unchanged candidate's answers."""
        return self.rule_set.labels_in(self.base[pl.Series(rows, dtype=pl.UInt32)])

    def silence(self, rule: Rule) -> bool:
        if not rule.can_silence or rule in self.silenced:
            return False
        self.silenced.add(rule)
        return True

    def _texts_without(self, rules: Sequence[Rule]) -> dict[str, str]:
        deleted = [rule for rule in rules if rule not in self.silenced]
        return without(self.rule_set.sources, deleted, [rule for rule in rules if rule in self.silenced])

    def without(self, removals: Sequence[Removal[Rule]]) -> Iterator[Observation]:
        def files(rules: Sequence[Rule]) -> FileContents:
            return self.overlay | encoded(self._texts_without(rules))

        variants = [Variant(partial(files, removal.rules), removal.cases) for removal in removals]
        given = [field.given for field in self.rule_set.fields]
        for removal, result in zip(removals, self.run(variants), strict=True):
            if result.failure:
                yield Observation({}, removal.cases)
                continue
            changes = self.compared(result, self.base)
            answered = changes.filter(~col("crashed")).select("case", "ok", *given).iter_rows()
            outcomes = {case: Outcome(ok, tuple(answers)) for case, ok, *answers in answered}
            yield Observation(outcomes, changes.filter("crashed")["case"].to_list())


def merged_outcomes(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The old outcomes, with the new ones for the cases that were run again."""
    others = old.filter(~col("case").is_in(new["case"].implode()))
    return pl.concat([others, new], how="diagonal_relaxed").sort("case", maintain_order=True)


def broken(changes: pl.DataFrame) -> pl.Series:
    return changes["case"].filter(changes["was_ok"] & ~changes["ok"])


def fixed(changes: pl.DataFrame) -> pl.Series:
    return changes["case"].filter(changes["ok"] & ~changes["was_ok"])


@contextmanager
def open_trials(pipeline: Pipeline, job: Job) -> Iterator[Trials]:
    """Runs the candidate on the readable cases, and finds its rules."""
    run = run_readable(pipeline, job)
    with Variants(run, pipeline.forks) as variants:
        rule_set = RuleSet(run, variants.files)
        variants.start_control(rule_set.cases["case"])
        yield Trials(rule_set, variants, job)
