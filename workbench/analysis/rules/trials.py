"""Runs changed rules, and compares the answers with those of the rules as they are."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial

import polars as pl
from polars import col

from workbench.analysis.rules.edit import without
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.rule_set import RuleSet, encoded, run_readable
from workbench.analysis.variants import Variant, Variants
from workbench.base.changeset import FileContents
from workbench.base.errors import InputError
from workbench.run.pipeline import Pipeline
from workbench.systems.source import Job


class Trials:
    def __init__(self, rule_set: RuleSet, variants: Variants, job: Job) -> None:
        self.rule_set, self.variants, self.job = rule_set, variants, job

    @cached_property
    def base(self) -> pl.DataFrame:
        """The unchanged candidate's outcomes. Every case has a row, but only readable cases are sure to be filled."""
        given, rows = self.rule_set.run.result.gate.cases, self.rule_set.cases["case"]
        if given["asked"].gather(rows).all():
            return self._answers(given)
        (result,) = self.variants.run([Variant({}, rows)], self.job)
        if result.failure:
            raise InputError(
                f"The candidate cannot be tried with a change: in a copy of the project, {result.failure}."
            )
        return self._answers(given.select("case").join(result.cases, on="case", how="left", maintain_order="left"))

    def _answers(self, cases: pl.DataFrame) -> pl.DataFrame:
        """The columns that are compared. `answer` joins all fields, so one comparison tells whether any changed."""
        fields = self.rule_set.fields
        answer = pl.concat_str(*(col(field.given).fill_null("") for field in fields), "unrun", separator="/")
        graded = (name for field in fields for name in (field.given, field.right))
        return cases.select("case", "ok", "unrun", *graded, answer=answer)

    def labels_given(self, rows: pl.Series) -> pl.DataFrame:
        """`case` and `label` for each label in the unchanged candidate's answers."""
        items = pl.concat(
            field.kind.items(self.base[field.given].gather(rows)).select("row", "label")
            for field in self.rule_set.fields
        )
        return pl.DataFrame({"case": rows.gather(items["row"]), "label": items["label"]})

    def without(self, removals: Iterable[tuple[Sequence[Rule], pl.Series]]) -> Iterator[pl.DataFrame | None]:
        """The `changes` that removing each group of rules makes to its cases."""

        def files(rules: Sequence[Rule]) -> FileContents:
            return encoded(without(self.rule_set.sources, rules))

        return self.changes([Variant(partial(files, rules), rows) for rules, rows in removals], self.base)

    def changes(self, variants: Sequence[Variant], base: pl.DataFrame) -> Iterator[pl.DataFrame | None]:
        """For each variant, the outcomes that differ from `base`, with `was_ok`. None if it does not load."""
        compared = base.select("answer", "ok")
        for result in self.variants.run(variants, self.job):
            if result.failure:
                yield None
                continue
            now, before = self._answers(result.cases), compared[result.cases["case"]]
            differs = (now["answer"] != before["answer"]) | (now["ok"] != before["ok"])
            yield now.with_columns(was_ok=before["ok"]).filter(differs)


def broken(changes: pl.DataFrame) -> pl.Series:
    return changes["case"].filter(changes["was_ok"] & ~changes["ok"])


def fixed(changes: pl.DataFrame) -> pl.Series:
    return changes["case"].filter(changes["ok"] & ~changes["was_ok"])


@contextmanager
def open_trials(pipeline: Pipeline, job: Job) -> Iterator[Trials]:
    """Runs the candidate on the readable cases, and finds its rules."""
    run = run_readable(pipeline, job)
    with Variants(run, pipeline.forks) as variants:
        yield Trials(RuleSet(run, variants.files), variants, job)
