"""Which cases are leaked or disputed, according to hygiene and the ledger. Each column is computed on first use."""

from collections.abc import Callable
from functools import cached_property, partial

import polars as pl

from workbench.base.words import count, some
from workbench.cases.copied_files import changed_originals
from workbench.cases.ids import REPEAT_ID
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
        self.suite = suite
        self.cases = cases
        self.ledger = ledger
        self.kept = kept or KeptRows()
        self.outcomes = KeptOutcomes()
        self._find_leaks = find_leaks or partial(leaked, suite, cases, self.kept)
        self.search = HoldoutSearch(suite, cases, self.kept)

    @cached_property
    def leaked(self) -> pl.Series:
        return self._find_leaks() | leaked_by_ledger(self.suite, self.cases, self.ledger, self.kept)

    @cached_property
    def groups(self) -> pl.Series | None:
        """A number for each case's group, which is its own if it has none. None if no two cases share a group."""
        if "group" not in self.cases.values and REWORDS not in self.cases.values:
            return None
        rows = groups_of(self.cases.values).to_frame("group").with_row_index("row")
        first_of_group = pl.col("row").min().over("group")
        first = pl.when(pl.col("group").is_null()).then("row").otherwise(first_of_group)
        groups = rows.select(first.rank("dense").alias("group")).to_series()
        return None if groups.max() == len(groups) else groups

    @cached_property
    def other_label(self) -> pl.Series:
        """A disputed case's second label."""
        labels = pl.repeat(None, len(self.cases), dtype=pl.String, eager=True)
        disputed = disputes(self.cases, self.ledger)
        if disputed:
            others = in_current_spelling(self.cases, (opinion.label for opinion in disputed.values()))
            labels = labels.scatter(list(disputed), pl.Series(others, dtype=pl.String))
        return labels

    @cached_property
    def warnings(self) -> list[str]:
        found = []
        if self.leaked.any():
            number = count(int(self.leaked.sum()), "holdout case")
            found.append(
                f"Leaked (also in dev, or tuned on): {number} ({self._named(self.leaked)}). "
                "`workbench hygiene` lists them."
            )
        repeats = self.cases.ids.str.contains(REPEAT_ID) & self.cases.in_split(None)
        if repeats.any():
            found.append(
                f"Repeats of another case's input, which count too: {count(int(repeats.sum()), 'case')} "
                f"({self._named(repeats)}). `workbench hygiene` lists them."
            )
        disputed = self.other_label.is_not_null()
        if disputed.any():
            found.append(f"Disputed labels, which keep their first label until settled: {self._named(disputed)}.")
        resolutions = of_kind(not_undone(self.ledger), Resolution)
        relabelled = [entry.case for entry in resolutions if entry.label != entry.first]
        if relabelled:
            corrected = self.cases.ids.is_in(relabelled) & self.cases.meta["holdout"] & ~disputed
            if corrected.any():
                found.append(f"Holdout labels corrected after a dispute: {self._named(corrected)}.")
        return found + changed_originals(self.suite)

    def _named(self, chosen: pl.Series) -> str:
        """The ids of the first few chosen cases, and how many more there are."""
        ids = self.cases.ids.gather(chosen.arg_true().head(5))
        return some(ids.to_list(), total=int(chosen.sum()))
