"""Runs changed rules, and compares the answers with those of the rules as they are."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property

import polars as pl
from polars import col

from workbench.analysis.rules.rule_set import RuleSet, run_readable
from workbench.analysis.variants import Tried, Variant, Variants
from workbench.base.errors import InputError
from workbench.run.pipeline import Pipeline
from workbench.systems.source import Job

Trial = tuple[Mapping[str, str], pl.Series]
"""The new text of some files, and the row numbers of the cases to run with it."""

_ROWS_AT_ONCE = 200_000


class Trials:
    def __init__(self, rule_set: RuleSet, variants: Variants, job: Job) -> None:
        self.rule_set, self.variants, self.job = rule_set, variants, job

    @cached_property
    def base(self) -> pl.DataFrame:
        """The unchanged candidate's outcomes, with a row for every case, of which the readable ones are filled."""
        given, rows = self.rule_set.run.result.gate.cases, self.rule_set.cases["case"]
        if given["asked"].gather(rows).all():
            return self._brief(given)
        (tried,) = self.variants.all([Variant({}, rows)], self.job)
        if tried.failure:
            raise InputError(f"The candidate cannot be tried with a change: in a copy of the project, {tried.failure}.")
        return self._brief(given.select("case").join(tried.cases, on="case", how="left", maintain_order="left"))

    def _brief(self, cases: pl.DataFrame) -> pl.DataFrame:
        """`answer` joins the answers of all fields, so that one comparison tells whether any changed."""
        fields = self.rule_set.fields
        answer = pl.concat_str(*(col(field.given).fill_null("") for field in fields), "unrun", separator="/")
        return cases.select(
            "case", "ok", "unrun", *(name for it in fields for name in (it.given, it.right)), answer=answer
        )

    def labels_given(self, rows: pl.Series) -> pl.DataFrame:
        """`case` and `label` for each label in the unchanged candidate's answers."""
        items = pl.concat(
            field.kind.items(self.base[field.given].gather(rows)).select("row", "label")
            for field in self.rule_set.fields
        )
        return pl.DataFrame({"case": rows.gather(items["row"]), "label": items["label"]})

    def changes(
        self, trials: Sequence[Trial], base: pl.DataFrame | None = None
    ) -> Iterator[tuple[int, pl.DataFrame | None]]:
        """For each trial, in any order: its index, and the outcomes that differ from `base`, with `was_ok` beside them.

        A trial that does not load has None.
        """
        base = self.base if base is None else base
        variants = [Variant({name: text.encode() for name, text in texts.items()}, rows) for texts, rows in trials]
        waiting: list[Tried] = []
        rows = 0
        for tried in self.variants.run(variants, self.job) if variants else ():
            if tried.failure:
                yield tried.index, None
                continue
            waiting.append(tried)
            if (rows := rows + tried.cases.height) > _ROWS_AT_ONCE:
                yield from self._compared(waiting, base)
                waiting, rows = [], 0
        yield from self._compared(waiting, base) if waiting else ()

    def _compared(self, ended: list[Tried], base: pl.DataFrame) -> Iterator[tuple[int, pl.DataFrame]]:
        """All in one pass, since most trials have so few cases that a pass for each would cost more than they did."""
        now = self._brief(pl.concat([tried.cases for tried in ended], how="diagonal_relaxed", rechunk=True))
        before = base.select("answer", "ok")[now["case"]]
        differs = (now["answer"] != before["answer"]) | (now["ok"] != before["ok"])
        changes = now.with_columns(was_ok=before["ok"]).filter(differs)
        start = first_change = 0
        for tried in ended:
            size = int(differs.slice(start, tried.cases.height).sum())
            yield tried.index, changes.slice(first_change, size)
            start, first_change = start + tried.cases.height, first_change + size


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
