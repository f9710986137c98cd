"""Checks one case while it is being written. Each warning has a remedy, and none quotes a holdout case."""

from collections.abc import Iterator, Mapping
from typing import Literal

import polars as pl
from msgspec import Struct

from workbench.base.words import column_key, one_line, some
from workbench.cases.entered_values import values_of
from workbench.cases.model import Cases
from workbench.cases.nesting import nested
from workbench.cases.spelling import fold
from workbench.hygiene.case_names import with_names
from workbench.hygiene.labels import Balance, known_labels, likely_meant
from workbench.hygiene.near_duplicates import pairs_with_first
from workbench.hygiene.repeats import comparable, exact_repeats, near_repeats, related_to
from workbench.hygiene.texts import Texts, keys_of
from workbench.suite.model import Suite

Cells = Mapping[str, str | None]
Remedy = Literal["dev", "holdout", "label", "dispute", "optional", "ordinary", "discard", "correct"]
"""Move the draft to `dev` or the `holdout`, use the warning's `label`, or `dispute` the other case's label.

Or make the draft `optional` (not must-pass) or `ordinary` (no `ORIGIN`), `discard` it, or `correct` its entities.
"""
_OPENINGS = {
    "conflict": "The same input as",
    "leak": "A leak: the same input or group as",
    "duplicate": "A duplicate of",
    "near_leak": "Nearly the same input as",
    "near_conflict": "Nearly a copy of",
}
_BLOCKING = (*_OPENINGS, "similar_label", "not_in_text")
_DRAFT = ""  # No case has this id.
ORIGIN = "written_from"
"""The column that says where a case came from: a real `failure`, or after seeing a system's `answer`."""


class CaseDraft(Struct, frozen=True):
    cells: Cells
    """By column key, without `split` and `must_pass`."""
    split: str | None = None
    must_pass: bool = False


class DraftWarning(Struct, frozen=True):
    kind: str
    message: str
    remedy: Remedy
    others: tuple[str, ...] = ()
    """The cases that the draft repeats."""
    label: str | None = None

    @property
    def blocks(self) -> bool:
        """A blocking warning must be overridden before the case is written."""
        return self.kind in _BLOCKING


class DraftChecker:
    def __init__(self, suite: Suite, cases: Cases, veiled: pl.Series, earlier: "DraftChecker | None" = None) -> None:
        """Inputs that are unchanged since an `earlier` checker are not normalised again, which saves time."""
        self.suite = suite
        self.cases = cases
        self.veiled = veiled
        self.texts = Texts(suite, cases)
        self._inputs = self.texts.raw(cases.values)
        keys = earlier._keys_of(self._inputs) if earlier else keys_of(self._inputs)
        self.rows = comparable(self.texts, cases.meta, cases.values, keys)
        self.balance = Balance(cases, suite.spec.holdout_share)
        self.labels = known_labels(suite, cases)
        # The form asks about the same label and input several times for each keystroke.
        self._labels: dict[str | None, str | None] = {}
        self._last_related: tuple[object, pl.DataFrame] = None, self.rows.clear()

    def _keys_of(self, inputs: pl.Series) -> pl.Series:
        """The keys of these inputs. Those before the first changed input are reused."""
        shared = min(len(inputs), len(self._inputs))
        differs = inputs.head(shared) != self._inputs.head(shared)
        unchanged = differs.append(pl.Series([True])).arg_max() or 0
        reused = self.rows["key"].head(unchanged)
        return pl.concat([reused, keys_of(inputs.slice(unchanged))], rechunk=True)

    def is_holdout(self, split: str | None) -> bool:
        return split is not None and fold(split) == fold(self.suite.spec.split)

    def label_of(self, cells: Cells) -> str | None:
        """The label in these cells, spelled as the existing cases spell it."""
        typed = cells.get(self.cases.label_column or "")
        if typed not in self._labels:
            self._labels[typed] = values_of(self.cases, [typed])[0]
        return self._labels[typed]

    def cautions(self, draft: CaseDraft, own: str | None = None) -> list[DraftWarning]:
        """`own` is the id of the case being edited, which is not compared with its own draft."""
        holdout = self.is_holdout(draft.split)
        found = [*self._repeats(draft, own), *self._mistyped_labels(self.label_of(draft.cells))]
        found += self._entities_not_in_text(draft.cells)
        if holdout and draft.cells.get(ORIGIN) == "answer":
            message = "It was written after seeing a system's answer, so it belongs in dev."
            found.append(DraftWarning("seen_answer", message, "dev"))
        return found

    def _entities_not_in_text(self, cells: Cells) -> Iterator[DraftWarning]:
        """A typed value that the input lacks is mostly a slip. It may also be a normal form, such as 20 for twenty."""
        text = fold(" ".join(cells.get(key) or "" for key in self.texts.columns))
        for key in map(column_key, self.suite.spec.graded):
            if not (self.cases.kind(key).quotes_input and cells.get(key)):
                continue
            items = self.cases.kind(key).items(values_of(self.cases, [cells[key]], key))
            lacking = [value for value in items["value"].drop_nulls() if fold(value) not in text]
            if lacking:
                message = f"The input does not contain {one_line(lacking[0], 40)!r}."
                yield DraftWarning("not_in_text", message, "correct")

    def _mistyped_labels(self, value: str | None) -> Iterator[DraftWarning]:
        """Warns of new labels that resemble known ones. Each remedy replaces that label and keeps the others."""
        kind = self.cases.kind()
        values = pl.Series([value], dtype=pl.String)
        for label in kind.labels(values):
            if label in self.labels:
                continue
            meant = likely_meant(label, self.labels)
            if meant:
                message = f"{one_line(label, 40)!r} is a new label, and resembles {meant!r}."
                corrected = kind.renamed(values, {label: meant})[0]
                yield DraftWarning("similar_label", message, "label", label=corrected)

    def related(self, draft: CaseDraft, own: str | None = None) -> pl.DataFrame:
        """The draft's `comparable` row, then those of the cases with the same or a similar input, or its group."""
        new = self._row_of(draft)
        wanted = new.select("key", "wording", "group").row(0)
        searched, found = self._last_related
        if searched != wanted:
            found = self.rows.filter(related_to(self.rows, new))
            self._last_related = wanted, found
        return pl.concat([new, found.filter(pl.col("id").ne_missing(own))])

    def _row_of(self, draft: CaseDraft) -> pl.DataFrame:
        cells = nested(draft.cells, self.cases.values.columns) or {"": None}
        values = pl.DataFrame([cells], schema=dict.fromkeys(cells, pl.String))
        texts = {"id": _DRAFT, "label": self.label_of(draft.cells), "split": draft.split}
        meta = pl.DataFrame(texts, schema=dict.fromkeys(texts, pl.String))
        meta = meta.with_columns(holdout=self.is_holdout(draft.split), must_pass=draft.must_pass)
        return comparable(self.texts, meta, values)

    def _repeats(self, draft: CaseDraft, own: str | None) -> list[DraftWarning]:
        """Runs the audit's own rules on the draft and its related cases."""
        rows = self.related(draft, own)
        if rows.height == 1:
            return []
        found = [*exact_repeats(rows)]
        if rows["wording"][0]:
            found += near_repeats(rows, self.texts.all_prose, lambda texts, _: pairs_with_first(texts))
        others: dict[str, list[str]] = {kind: [] for kind in _OPENINGS}
        for finding in found:
            if _DRAFT in finding.cases:
                others[finding.kind] += finding.cases
        return [self._warning(draft, kind, rows, ids) for kind, ids in others.items() if ids]

    def _warning(self, draft: CaseDraft, kind: str, rows: pl.DataFrame, ids: list[str]) -> DraftWarning:
        new = rows.row(0, named=True)
        about_label = kind in ("conflict", "near_conflict")
        others = rows.slice(1).filter(pl.col("id").is_in(ids))
        if kind != "duplicate":
            differing = "label" if about_label else "holdout"
            others = others.filter(pl.col(differing) != new[differing])
        first = others.row(0, named=True)
        ids = others["id"].head(20).to_list()

        place = f"{first['split'] or ''} case".strip()
        [names] = with_names(self.cases, [some(ids, 3, others.height)])
        message = f"{_OPENINGS[kind]} {place} {names}"
        if about_label:
            message += f", which is {first['named']}"
        message += self._ending(first["id"])

        if about_label:
            remedy: Remedy = "dispute" if kind == "conflict" else "label"
            return DraftWarning(kind, message, remedy, tuple(ids), first["label"])
        if new["key"] and new["key"] in others["key"]:
            remedy = "discard"
        elif new["holdout"]:
            remedy = "dev"
        elif draft.must_pass or draft.cells.get(ORIGIN):
            # A case that is readable, or was written with an answer in view, does not belong in the holdout.
            remedy = "discard"
        else:
            remedy = "holdout"
        return DraftWarning(kind, message, remedy, tuple(ids))

    def _ending(self, id: str) -> str:
        """Ends a message about a case, with its input if that is readable."""
        row = self.cases.ids.index_of(id) or 0
        if self.veiled[row]:
            return "."
        text = self.texts.raw(self.cases.values[row])[0]
        return f": “{one_line(text, 80)}”"
