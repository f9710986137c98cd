"""Which cases are leaked or disputed, according to hygiene and the ledger. Each column is computed on first use."""

from collections.abc import Callable
from functools import cached_property, partial

import polars as pl

from workbench.base.words import count, some
from workbench.cases.copied_files import changed_originals
from workbench.cases.kept_rows import KeptRows
from workbench.cases.model import Cases
from workbench.grading.kept_outcomes import KeptOutcomes
from workbench.hygiene.holdout_in_source import HoldoutSearch
from workbench.hygiene.texts import REWORDS, groups_of, leaked
from workbench.ledger.case_entries import Resolution
from workbench.ledger.case_history import disputes, in_current_spelling, leaked_by_ledger, not_undone
from workbench.ledger.file import Entry, of_kind
from workbench.suite.model import Suite


class Facts:
    def __init__(
        self,
        suite: Suite,
        cases: Cases,
        ledger: list[Entry],
        find_leaks: Callable[[], pl.Series] | None = None,
        kept: KeptRows | None = None,
    ) -> None:
        """`find_leaks` replaces the search for holdout cases that are also in dev.

        `kept` has what was computed from earlier versions of the cases.
        """
        self.suite, self.cases, self.ledger = suite, cases, ledger
        self.kept = kept or KeptRows()
        self.outcomes = KeptOutcomes()
        self._find_leaks = find_leaks or partial(leaked, suite, cases, self.kept)
        self.search = HoldoutSearch(suite, cases, self.kept)

    @cached_property
    def leaked(self) -> pl.Series:
        return self._find_leaks() | leaked_by_ledger(self.suite, self.cases, self.ledger)

    @cached_property
    def groups(self) -> pl.Series | None:
        """A number for each case's group, which is its own if it has none. None if no two cases share a group."""
        if "group" not in self.cases.values and REWORDS not in self.cases.values:
            return None
        rows = groups_of(self.cases.values).to_frame("group").with_row_index("row")
        first = pl.when(pl.col("group").is_null()).then("row").otherwise(pl.col("row").min().over("group"))
        groups = rows.select(first.rank("dense").alias("group")).to_series()
        return None if groups.max() == len(groups) else groups

    @cached_property
    def other_label(self) -> pl.Series:
        """A disputed case's second label."""
        labels = pl.repeat(None, len(self.cases), dtype=pl.String, eager=True)
        if disputed := disputes(self.cases, self.ledger):
            others = in_current_spelling(self.cases, (opinion.label for opinion in disputed.values()))
            labels = labels.scatter(list(disputed), pl.Series(others, dtype=pl.String))
        return labels

    @cached_property
    def warnings(self) -> list[str]:
        ids, found = self.cases.ids, []

        def named(cases: pl.Series) -> str:
            return some(ids.gather(cases.arg_true().head(5)).to_list(), total=int(cases.sum()))

        if self.leaked.any():
            found.append(
                f"Leaked (also in dev, or tuned on): {count(int(self.leaked.sum()), 'holdout case')} "
                f"({named(self.leaked)}). `workbench hygiene` lists them."
            )
        if (disputed := self.other_label.is_not_null()).any():
            found.append(f"Disputed labels, which keep their first label until settled: {named(disputed)}.")
        changed = [entry.case for entry in of_kind(not_undone(self.ledger), Resolution) if entry.label != entry.first]
        if changed and (corrected := ids.is_in(changed) & self.cases.meta["holdout"] & ~disputed).any():
            found.append(f"Holdout labels corrected after a dispute: {named(corrected)}.")
        return found + changed_originals(self.suite)
