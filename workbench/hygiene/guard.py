"""Warnings about one case while it is written. Each has its cause and a remedy, and none quotes a holdout case."""

from collections.abc import Iterator, Mapping
from typing import Literal

import polars as pl
from msgspec import Struct, structs

from workbench.base.words import one_line, some
from workbench.cases.model import Cases
from workbench.cases.nesting import nested
from workbench.cases.spelling import fold, respelled
from workbench.hygiene.labels import Balance, resembled
from workbench.hygiene.near_duplicates import Index, near_in
from workbench.hygiene.texts import Texts, groups_of
from workbench.suite.model import Suite

Cells = Mapping[str, str | None]
BLOCKING = ("leak", "near_leak", "conflict", "near_conflict", "duplicate", "similar_label")
ORIGIN = "written_from"
"""The column that says `failure` for a case from a real failure, and `answer` for one written after a system's."""
_RECENT, _INDEXED = 5_000, 300_000
"""Fewer inputs are searched quickly without an index, and one over more would take too much memory."""


class CaseDraft(Struct, frozen=True):
    cells: Cells
    """By column key, without `split` and `must_pass`."""
    split: str | None = None
    must_pass: bool = False


class Caution(Struct, frozen=True):
    kind: str
    message: str
    remedy: Literal["dev", "holdout", "label", "dispute", "optional", "ordinary", "discard"]
    """Change the split; take `label`; dispute the first twin's label; drop must-pass or `ORIGIN`; give the case up."""
    twins: tuple[str, ...] = ()
    label: str | None = None

    @property
    def blocks(self) -> bool:
        """The case is written only if somebody overrides it."""
        return self.kind in BLOCKING


class Guard:
    def __init__(self, suite: Suite, cases: Cases, veiled: pl.Series, earlier: "Guard | None" = None) -> None:
        """The index of an `earlier` guard is kept."""
        self.suite, self.cases, self.veiled, self.texts = suite, cases, veiled, Texts(suite, cases)
        self.keys, self.groups, self.balance = self.texts.keys(cases.values), groups_of(cases.values), Balance(cases)
        self.wording = self.texts.wording(cases.values, self.keys)
        self.labels = cases.labels()
        self._index: tuple[pl.Series, Index] | None = earlier._index if earlier else None
        self._search: tuple[tuple[pl.Series, Index] | None, pl.Series] | None = None

    def prepare(self) -> None:
        """Makes later searches quicker. It may run on another thread while they go on."""
        if len(self.wording) <= _INDEXED and len(self._searched()[1]) > _RECENT:
            every = self.wording.drop_nulls().unique()
            self._index = every, Index(every)
            self._search = self._index, every.clear()

    def _searched(self) -> tuple[tuple[pl.Series, Index] | None, pl.Series]:
        """The index, and the inputs that it lacks."""
        if self._search is None:
            rest = self.wording.drop_nulls()
            self._search = self._index, rest.filter(~rest.is_in(self._index[0].implode())) if self._index else rest
        return self._search

    def _near(self, wording: str) -> list[str]:
        index, rest = self._searched()
        indexed = [index[0][at] for at, _ in index[1].near(wording)] if index else []
        return indexed + near_in(rest, wording)

    def is_holdout(self, split: str | None) -> bool:
        return split is not None and fold(split) == fold(self.suite.spec.split)

    def label_of(self, cells: Cells) -> str | None:
        """In the cases' spelling, where they have it."""
        given = pl.Series([cells.get(self.cases.label_column or "")], dtype=pl.String)
        known = pl.concat([pl.Series(self.labels, dtype=pl.String), given])
        return respelled(given, self.cases.match_case, known)[0]  # type: ignore[no-any-return]

    def cautions(self, draft: CaseDraft, own: str | None = None) -> list[Caution]:
        """`own` is the id of the case that the draft changes."""
        label, holdout = self.label_of(draft.cells), self.is_holdout(draft.split)
        found = list(self._twins(draft, label, holdout, own))
        if label and label not in self.labels and (like := resembled(label, self.labels)):
            message = f"{one_line(label, 40)!r} is a new label, and resembles {like!r}."
            found.append(Caution("similar_label", message, "label", label=like))
        if holdout and draft.cells.get(ORIGIN) == "answer":
            message = "It was written after seeing a system's answer, so it belongs in dev."
            found.append(Caution("seen_answer", message, "dev"))
        return found

    def kin(self, cells: Cells, own: str | None = None) -> tuple[pl.Series, pl.Series, pl.Series]:
        """The rows with the same input, with nearly the same, and with the same group."""
        row = nested(cells, self.cases.values.columns)
        values = pl.DataFrame([row or {"": None}], schema=dict.fromkeys(row or [""], pl.String))
        keys = self.texts.keys(values)
        wording, group = self.texts.wording(values, keys)[0], groups_of(values)[0] if row.get("group") else None
        near = self._near(wording) if wording else []
        none = pl.Series(dtype=pl.UInt32)
        same = (self.keys == keys[0]).arg_true() if keys[0] else none
        alike = self.wording.is_in(near).arg_true() if near else none
        mates = (self.groups == group).arg_true() if group else none
        same, alike, mates = (
            rows.filter(self.cases.ids.gather(rows).ne_missing(own))
            for rows in (same, alike.filter(~alike.is_in(same.implode())), mates)
        )
        return same, alike, mates

    def _twins(self, draft: CaseDraft, label: str | None, holdout: bool, own: str | None) -> Iterator[Caution]:
        meta = self.cases.meta
        same, alike, mates = self.kin(draft.cells, own)

        def across(rows: pl.Series) -> pl.Series:
            return rows.filter(meta["holdout"].gather(rows) != holdout)

        def caution(kind: str, lead: str, rows: pl.Series, remedy: str, tail: str = "") -> Caution:
            ids, first = meta["id"].gather(rows.head(20)).to_list(), rows[0]
            shown = "" if self.veiled[first] else f": “{one_line(self.texts.raw(self.cases.values[first])[0], 80)}”"
            place = f"{meta['split'][first] or ''} case".strip()
            message = f"{lead} {place} {some(ids, 3, len(rows))}{tail}{shown or '.'}"
            return Caution(kind, message, remedy, tuple(ids))  # type: ignore[arg-type]

        # What is readable, or was written with an answer in view, cannot follow its twin into the holdout.
        follow = "dev" if holdout else "discard" if draft.must_pass or draft.cells.get(ORIGIN) else "holdout"
        if label and len(rows := same.filter(meta["label"].gather(same) != label)):
            yield caution("conflict", "The same input as", rows, "dispute", f", which is {meta['label'][rows[0]]}")
            same = same.filter(~same.is_in(rows.implode()) | (meta["holdout"].gather(same) != holdout))
        if len(rows := across(same)):
            yield caution("leak", "A leak: the same input as", rows, "discard")
        elif len(same):
            yield caution("duplicate", "A duplicate of", same, "discard")
        if len(rows := across(mates)):
            yield caution("leak", "A leak: the same group as", rows, follow)
        if len(rows := across(alike)):
            yield caution("near_leak", "Nearly the same input as", rows, follow)
        if label and self.texts.all_prose and len(rows := alike.filter(meta["label"].gather(alike) != label)):
            theirs = meta["label"][rows[0]]
            found = caution("near_conflict", "Nearly a copy of", rows, "label", f", which is {theirs}")
            yield structs.replace(found, label=theirs)
