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
    for field in spec.graded if spec.former_names else ():
        names = field_labels(cases, field)
        labels = dict(zip(fold_all(names, cases.match_case), names, strict=True))
        found[column_key(field)] = {
            old: labels.get(fold(new, cases.match_case), new)
            for old, new in spec.former_names.items()
            if fold(old, cases.match_case) not in labels
        }
    return {field: names for field, names in found.items() if names}


def field_labels(cases: Cases, field: str) -> list[str]:
    return cases.kind(field).labels(cases.truth(field)).to_list()


def _renamed(labels: pl.Series, names: Names, match_case: bool) -> pl.Series:
    """Single labels under their new names."""
    distinct = labels.drop_nulls().unique()
    keys = {fold(old, match_case): new for old, new in names.items()}
    new = pl.select(folded(pl.lit(distinct), match_case).replace_strict(keys, default=None, return_dtype=pl.String))
    changes = new.to_series().is_not_null()
    return labels.replace(distinct.filter(changes), new.to_series().filter(changes)) if changes.any() else labels


def translated(cases: Cases, cells: pl.Series, field: str | None = None, names: Names | None = None) -> pl.Series:
    """Cells or answers for a field, with current label names. `names` replaces the suite's own mapping."""
    if names is None:
        names = cases.former_names.get(column_key(field) if field else cases.label_column or "")
    if not names or not cells.count():
        return cells
    if (kind := cases.kind(field)).single:
        return _renamed(cells, names, cases.match_case)
    values = cases.spelled(cells, field)
    after = kind.rewritten(values, lambda items: items.with_columns(_renamed(items["label"], names, cases.match_case)))
    return pl.select(pl.when(after != values).then(after).otherwise(cells).alias(cells.name)).to_series()


def translated_name(cases: Cases, name: str | None) -> str | None:
    """The current name of one of the label column's labels."""
    names = cases.former_names.get(cases.label_column or "")
    return _renamed(pl.Series([name]), names, cases.match_case)[0] if name and names else name


def with_names_of(old: Cases, spec: Spec, current: Cases) -> Cases:
    """Cases of an earlier commit, whose suite is `spec`, with their labels as `current` names them."""
    values, meta = old.values, old.meta
    for field in map(column_key, spec.graded):
        if not (names := current.former_names.get(field)):
            continue
        if (column := "label" if field == old.label_column else truth_column(field)) in meta:
            meta = meta.with_columns(translated(old, meta[column], field, names))
        if field in values:
            values = values.with_columns(translated(old, values[field], field, names))
    return structs.replace(old, values=values, meta=meta, former_names=current.former_names)
