"""How far each label is from the holdout size that the gate's lines need, and which labels overlap."""

from math import ceil

import polars as pl
from msgspec import Struct

from workbench.base.words import count
from workbench.editing.snapshot import CaseSnapshot
from workbench.editing.suspects import find_suspects
from workbench.hygiene.labels import enough_per_label
from workbench.run.holdout_size import cases_wanted
from workbench.systems.job import Job

_FEWEST_CONFUSED = 3
_ROUNDED_TO = 10


class LabelProgress(Struct, frozen=True):
    label: str
    dev: int
    holdout: int
    needed: int

    @property
    def size(self) -> int:
        return self.dev + self.holdout

    @property
    def lacking(self) -> int:
        return max(0, self.needed - self.holdout)


class Progress(Struct, frozen=True):
    labels: list[LabelProgress]
    """The label that lacks most comes first."""
    holdout: int
    needed: int
    """The size that the whole holdout needs. It is 0 if no line has a `max_drop`."""

    @property
    def is_enough(self) -> bool:
        return bool(self.labels) and self.holdout >= self.needed and not self.labels[0].lacking

    @property
    def rows_to_go(self) -> int | None:
        """About how many more random rows fill every label, judging by its share of the cases. None if one has none."""
        total = sum(label.size for label in self.labels)
        short = [label for label in self.labels if label.lacking]
        if not self.labels or any(label.size == 0 for label in short):
            return None
        by_label = [ceil(label.lacking * total / label.size) for label in short]
        rows = max([0, self.needed - self.holdout, *by_label])
        # The estimate shifts a little with each case, so it is rounded up.
        return ceil(rows / _ROUNDED_TO) * _ROUNDED_TO

    @property
    def summary(self) -> str:
        if not self.labels:
            return "There is no label yet."
        if self.is_enough and self.needed:
            return f"The holdout is large enough for the gate, with {count(self.holdout, 'case')}."
        if self.is_enough:
            fewest = min(label.holdout for label in self.labels)
            return f"Each label has {fewest:,} holdout cases or more."
        filled = sum(not label.lacking for label in self.labels)
        to_go = "" if self.rows_to_go is None else f" Roughly {self.rows_to_go:,} to go."
        size = count(self.holdout, "case")
        if self.holdout < self.needed:
            size = f"{self.holdout:,} of {self.needed:,} cases"
        return f"Holdout: {size}, enough for {filled:,} of {count(len(self.labels), 'label')}.{to_go}"


def progress_of(snapshot: CaseSnapshot) -> Progress:
    balance = snapshot.checker.balance
    fewest = enough_per_label(snapshot.suite)
    wanted = cases_wanted(snapshot.suite, snapshot.cases)
    labels = []
    for label in snapshot.checker.labels:
        holdout, dev = balance.counts.get(label, (0, 0))
        needed = max(fewest, wanted.by_label.get(label, 0))
        labels.append(LabelProgress(label, dev, holdout, needed))
    labels.sort(key=lambda label: -label.lacking)
    return Progress(labels, balance.holdout, wanted.total)


class Overlap(Struct, frozen=True):
    labels: tuple[str, str]
    confused: int
    """The cases of either label to which the text model, fitted without them, gives the other."""
    cases: int
    examples: list[tuple[str, str]]
    """Some of those that are readable, each as its label and its text."""


def overlaps(snapshot: CaseSnapshot, job: Job) -> list[Overlap]:
    """The pairs of labels that their cases' words do not tell apart, the worst first."""
    checker = snapshot.checker
    texts = pl.DataFrame({"id": snapshot.cases.ids, "text": checker.texts.raw(snapshot.cases.values)})
    confused = find_suspects(snapshot, job).join(texts.filter(~checker.veiled), on="id", how="left")
    confused = confused.with_columns(
        one=pl.min_horizontal("label", "suggested"),
        other=pl.max_horizontal("label", "suggested"),
    )
    counts = checker.balance.counts
    found = []
    for (one, other), rows in confused.sort("one", "other", "id").group_by("one", "other"):
        if rows.height < _FEWEST_CONFUSED:
            continue
        cases = sum(counts[one]) + sum(counts[other])
        examples = rows.drop_nulls("text").select("label", "text").head(6).rows()
        found.append(Overlap((one, other), rows.height, cases, examples))
    return sorted(found, key=lambda overlap: (-overlap.confused / overlap.cases, overlap.labels))
