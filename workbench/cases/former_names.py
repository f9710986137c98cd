"""Translates the older names of labels, which `was` lists in the suite, to their current names."""

from collections.abc import Mapping

import polars as pl
from msgspec import structs

from workbench.base.words import column_key
from workbench.cases.model import Cases, truth_column
from workbench.cases.spelling import fold, fold_all, folded
from workbench.suite.model import Spec

Names = Mapping[str, str]
"""Maps a label's older name to its current one."""


def names_in_force(spec: Spec, cases: Cases) -> dict[str, Names]:
    """For each graded field, by its `column_key`, the older names that are translated.

    A name that some case still has is left out. Translating it would make a baseline's right answers wrong.
    """
    found: dict[str, Names] = {}
    if not spec.former_names:
        return found
    for field in spec.graded:
        labels = field_labels(cases, field)
        by_key = dict(zip(fold_all(labels, cases.match_case), labels, strict=True))
        names = {}
        for old, new in spec.former_names.items():
            if fold(old, cases.match_case) not in by_key:
                names[old] = by_key.get(fold(new, cases.match_case), new)
        if names:
            found[column_key(field)] = names
    return found


def field_labels(cases: Cases, field: str) -> list[str]:
    return cases.kind(field).labels(cases.truth(field)).to_list()


def _renamed(labels: pl.Series, names: Names, match_case: bool) -> pl.Series:
    """Single labels under their new names."""
    distinct = labels.drop_nulls().unique()
    by_key = {fold(old, match_case): new for old, new in names.items()}
    keys = folded(pl.lit(distinct), match_case)
    new_names = pl.select(keys.replace_strict(by_key, default=None, return_dtype=pl.String)).to_series()
    is_renamed = new_names.is_not_null()
    if not is_renamed.any():
        return labels
    return labels.replace(distinct.filter(is_renamed), new_names.filter(is_renamed))


def translated(cases: Cases, cells: pl.Series, field: str | None = None, names: Names | None = None) -> pl.Series:
    """Cells or answers for a field, with current label names. `names` replaces the suite's own mapping."""
    if names is None:
        key = column_key(field) if field else cases.label_column
        names = cases.former_names.get(key or "")
    if not names or not cells.count():
        return cells
    kind = cases.kind(field)
    if kind.single:
        return _renamed(cells, names, cases.match_case)

    def rename(items: pl.DataFrame) -> pl.DataFrame:
        return items.with_columns(_renamed(items["label"], names, cases.match_case))

    before = cases.spelled(cells, field)
    after = kind.rewritten(before, rename)
    only_changes = pl.when(after != before).then(after).otherwise(cells)
    return pl.select(only_changes.alias(cells.name)).to_series()


def translated_name(cases: Cases, name: str | None) -> str | None:
    """The current name of one of the label column's labels."""
    names = cases.former_names.get(cases.label_column or "")
    if not name or not names:
        return name
    return str(_renamed(pl.Series([name]), names, cases.match_case)[0])


def with_names_of(old: Cases, spec: Spec, current: Cases) -> Cases:
    """Cases of an earlier commit, whose suite is `spec`, with their labels as `current` names them."""
    values = old.values
    meta = old.meta
    for field in map(column_key, spec.graded):
        names = current.former_names.get(field)
        if not names:
            continue
        column = "label" if field == old.label_column else truth_column(field)
        if column in meta:
            meta = meta.with_columns(translated(old, meta[column], field, names))
        if field in values:
            values = values.with_columns(translated(old, values[field], field, names))
    return structs.replace(old, values=values, meta=meta, former_names=current.former_names)
