"""Groups of waiting rows, and pages of the rows that are likeliest to have a label.

Only rows that go to dev take part, since a model chooses them. This imports scikit-learn, which takes a second.
"""

from collections.abc import Collection, Iterable

import numpy as np
import polars as pl
from msgspec import Struct

from workbench.base.errors import InputError
from workbench.editing.queue import QueueItem
from workbench.editing.snapshot import CaseSnapshot
from workbench.editing.waiting import Waiting, WorkList
from workbench.hygiene.text_model import MOST_EXAMPLES
from workbench.hygiene.text_space import Group, Guesses, Rows, TextSpace

_MOST_TRIES = 3
"""A row that was unticked for this many labels is left for the author to label by itself."""
_LIKENESS_WEIGHT = 30
_LARGEST_LEAD = 40
# The rows that are least like any label are this share of the open rows, and at least this many.
_UNLIKE_SHARE = 0.2
_FEWEST_UNLIKE = 40


class Page(Struct, frozen=True):
    label: str
    rows: list[int]
    """Places in `Pile.items`, the likeliest first."""


class Pile:
    """One person's new rows for dev, or as many of them as a model learns from. It knows what has been answered."""

    def __init__(self, waiting: Waiting) -> None:
        rows = waiting.mine(WorkList.NEW).head(MOST_EXAMPLES)
        if rows.is_empty():
            raise InputError("No row is waiting for you to label it for dev.")
        self.items: list[QueueItem] = waiting.items(rows["item"])
        self.splits = [waiting.split_of(item, False) for item in self.items]
        self.texts: list[str] = rows["text"].to_list()
        self._space = TextSpace(rows["text"])
        self._open = np.ones(rows.height, dtype=bool)
        self._unticked: dict[str, set[int]] = {}
        self._guesses: Guesses | None = None

    @property
    def left(self) -> int:
        return int(self._open.sum())

    def still_open(self, rows: Iterable[int]) -> list[int]:
        return [row for row in rows if self._open[row]]

    def answered(self, label: str, labelled: Collection[int], unticked: Collection[int]) -> None:
        self._open[list(labelled)] = False
        self._unticked.setdefault(label, set()).update(unticked)

    def taken_back(self, label: str, labelled: Collection[int], unticked: Collection[int]) -> None:
        self._open[list(labelled)] = True
        self._unticked[label].difference_update(unticked)

    def learn(self, snapshot: CaseSnapshot) -> None:
        """Fits the model to the cases. A label that has no case yet is known by its name and its meaning."""
        cases = snapshot.cases
        items = cases.kind().items(cases.meta["label"])
        texts = snapshot.checker.texts.raw(cases.values)
        known = items.select("label", text=texts.gather(items["row"]))
        meanings = {name: table.means for name, table in snapshot.suite.spec.labels.items()}
        descriptions = []
        for label in snapshot.checker.labels:
            name = label.replace("_", " ")
            descriptions.append((label, f"{name} {meanings.get(label, '')}"))
        known = pl.concat([known, pl.DataFrame(descriptions, known.schema, orient="row")])
        if known.is_empty():
            self._guesses = None
        else:
            self._guesses = self._space.guesses(known["text"], known["label"])

    def groups(self) -> list[Group]:
        return self._space.groups(np.flatnonzero(self._open))

    def unlike_groups(self) -> list[Group]:
        """Groups of the rows that are least like the cases of any label."""
        rows = np.flatnonzero(self._open)
        if self._guesses is None:
            return self.groups()
        likeness = self._guesses.likeness[rows].max(axis=1)
        least_alike = rows[np.argsort(likeness, kind="stable")]
        size = max(_FEWEST_UNLIKE, int(_UNLIKE_SHARE * len(rows)))
        return self._space.groups(least_alike[:size])

    def likeliest_labels(self, rows: list[int]) -> list[str]:
        if self._guesses is None or not rows:
            return []
        order = np.argsort(-self._guesses.likelihood[rows].mean(axis=0), kind="stable")
        return [self._guesses.labels[at] for at in order]

    def next_page(self, size: int, label: str | None = None) -> Page | None:
        """A page of any label, or of this one. None if there is none.

        Sure pages come first, and so do labels with few cases, since a model that has seen less of a label errs more.
        """
        guesses = self._guesses
        if guesses is None:
            return None
        scores = guesses.likelihood.copy()
        tries = np.zeros(len(self.items), dtype=int)
        for at, name in enumerate(guesses.labels):
            unticked = list(self._unticked.get(name, ()))
            scores[unticked, at] = -np.inf
            tries[unticked] += 1
        rows = np.flatnonzero(self._open & (tries < min(_MOST_TRIES, len(guesses.labels))))
        best, sureness = _best_labels(scores[rows], guesses.likeness[rows])
        chosen = None
        chosen_worth = -np.inf
        for at in np.unique(best):
            if label is not None and label != guesses.labels[at]:
                continue
            own = np.flatnonzero(best == at)
            surest = own[np.argsort(-sureness[own], kind="stable")][:size]
            worth = sureness[surest].sum() / (1 + guesses.examples[at])
            if chosen is None or worth > chosen_worth:
                chosen = Page(guesses.labels[at], rows[surest].tolist())
                chosen_worth = worth
        return chosen


def _best_labels(scores: np.ndarray, likeness: np.ndarray) -> tuple[Rows, np.ndarray]:
    """Each row's best label, and how sure that is. A lead over the next means little for a row unlike them all."""
    rows = np.arange(len(scores))
    best = scores.argmax(axis=1)
    others = scores.copy()
    others[rows, best] = -np.inf
    lead = np.minimum(scores[rows, best] - others.max(axis=1), _LARGEST_LEAD)
    return best, lead + _LIKENESS_WEIGHT * likeness[rows, best]
