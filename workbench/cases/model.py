"""The cases of a suite, as two frames with one row per case."""

import re
from collections.abc import Mapping
from functools import cached_property
from random import Random

import polars as pl
from msgspec import Struct, structs

from workbench.base.errors import InputError, suggest
from workbench.base.words import column_key
from workbench.cases.class_names import by_name
from workbench.cases.kinds import KINDS, Kind
from workbench.cases.table import Table
from workbench.suite.field import ONE_LABEL, FieldTable

RESERVED = ("id", "split", "must_pass", "group")


class Cases(Struct, frozen=True, dict=True):
    values: pl.DataFrame
    """The users' columns, as text, by `column_key`."""
    meta: pl.DataFrame
    """`id`, `split`, `holdout`, `must_pass` and `label`, validated and normalised, and each case's `file` and `row`."""
    inputs: pl.Series
    """What a system is given. Null where the suite has no `input`."""
    structured: bool
    """The inputs are JSON text, and a system is given their values."""
    tables: tuple[Table, ...]
    label_column: str | None
    match_case: bool
    fingerprint: str
    fields: dict[str, FieldTable] = {}
    """The suite's `[fields]`, by `column_key`."""
    former_names: Mapping[str, Mapping[str, str]] = {}
    """See `former_names.names_in_force`."""
    misplaced_spans: tuple[str, ...] = ()
    """The ids of the cases in which a span does not cover the words that are stored with it."""

    def __len__(self) -> int:
        return self.meta.height

    @property
    def ids(self) -> pl.Series:
        return self.meta["id"]

    @property
    def has_splits(self) -> bool:
        return self.meta["split"].null_count() < len(self)

    def at(self, rows: pl.Series) -> "Cases":
        """The cases with these row numbers, in this order."""
        return structs.replace(
            self,
            values=self.values[rows],
            meta=self.meta[rows],
            inputs=self.inputs[rows],
        )

    def labels(self) -> list[str]:
        """The distinct labels. Where a case has several, or entities, these are the single labels or the types."""
        return list(self._labels)

    @cached_property
    def _labels(self) -> pl.Series:
        return self.kind().labels(self.meta["label"])

    @cached_property
    def split_names(self) -> tuple[str, ...]:
        return tuple(self.meta["split"].drop_nulls().unique())

    def field_table(self, name: str | None) -> FieldTable:
        key = column_key(name or "label")
        means_label = name is None or (key == "label" and key not in self.values)
        if means_label:
            key = self.label_column or ""
        return self.fields.get(key, ONE_LABEL)

    def kind(self, field: str | None = None) -> Kind:
        """What a column holds. The label's column is the default."""
        return KINDS[self.field_table(field).kind]

    def spelled(self, cells: pl.Series, field: str | None = None, known: pl.Series | None = None) -> pl.Series:
        """Cells or answers for a field in canonical form, spelled like the `known` values. Null where unreadable."""
        separator = self.field_table(field).separator
        return self.kind(field).spelled(self.by_name(cells, field), self.match_case, separator, known)

    def by_name(self, cells: pl.Series, field: str | None = None) -> pl.Series:
        """Cells or answers for a field, with names in place of the numbers of its classes."""
        return by_name(cells, self.field_table(field).names)

    def truth(self, field: str | None) -> pl.Series:
        """The right answers for a graded field, in canonical form. None stands for the label."""
        if field is None:
            return self.meta["label"]
        stored = "label" if column_key(field) == self.label_column else truth_column(field)
        if stored in self.meta:
            return self.meta[stored]
        return self.spelled(self.column(field), field)

    @cached_property
    def dev(self) -> pl.Series:
        """Which cases count in dev's figures. `train` counts only where there is no other dev split."""
        dev = ~self.meta["holdout"]
        names = [name for name in self.split_names if name.lower() == "train"]
        if not names:
            return dev
        others = dev & ~self.meta["split"].is_in(names).fill_null(False)
        return others if others.any() else dev

    def is_label(self, name: str) -> bool:
        return self.label_column is not None and column_key(name) in ("label", self.label_column)

    def column(self, name: str) -> pl.Series:
        """A column by the name that a suite gives it. `meta.topic` reaches into a nested value."""
        key = column_key(name)
        if key in ("id", "split", "must_pass"):
            return self.meta[key].cast(pl.String)
        if key == self.label_column or (self.is_label(key) and key not in self.values):
            return self.meta["label"]
        if truth_column(key) in self.meta:
            return self.meta[truth_column(key)]
        return column_of(self.values, name)

    def in_split(self, name: str | None) -> pl.Series:
        """Which cases are in a split. None stands for the holdout, or every case where there are no splits."""
        if name is None:
            return self.meta["holdout"] if self.has_splits else pl.repeat(True, len(self), eager=True)
        if not self.has_splits:
            raise InputError(f"The cases have no `split` column, so there is no split {name!r}.")
        splits = {split.lower(): split for split in self.split_names}
        wanted = name.strip().lower()
        if wanted in splits:
            return self.meta["split"] == str(splits[wanted])
        if wanted == "dev" and not self.meta["holdout"].all():
            return self.dev
        raise InputError(f"No case is in the split {name!r}.{suggest(name, splits)}")

    def error(self, message: str, case: int) -> InputError:
        """An error at the file and line of a case."""
        if not self.tables:
            return InputError(message)
        table = self.tables[self.meta["file"][case]]
        return InputError(message, table.name, table.line_of(self.meta["row"][case]))


def truth_column(field: str) -> str:
    """Where `meta` keeps an `also` field that holds more than one label, so that it is read only once."""
    return f"truth:{column_key(field)}"


def column_of(frame: pl.DataFrame, name: str) -> pl.Series:
    key = column_key(name)
    if key in frame:
        return frame[key]
    parent, *path = name.strip().split(".")
    if path and column_key(parent) in frame and all(re.fullmatch(r"[\w -]+", part) for part in path):
        steps = "".join(map(_json_path_step, path))
        found = frame[column_key(parent)].str.json_path_match(f"${steps}")
        if found.null_count() < len(found):
            return found.alias(key)
    raise InputError(f"There is no column {name!r}.{suggest(name, frame.columns)}")


def _json_path_step(part: str) -> str:
    return f"[{part}]" if part.isdecimal() else f"['{part}']"


def sample_rows(total: int, most: int) -> pl.Series:
    """Every row, or a random sample of them that is the same on every run."""
    if total <= most:
        return pl.int_range(total, dtype=pl.UInt32, eager=True)
    rows = Random(0).sample(range(total), most)
    return pl.Series(rows, dtype=pl.UInt32).sort()
