"""Reads the cases' right answers according to each field's kind. A cell that would be misread is refused."""

import polars as pl

from workbench.base.words import column_key
from workbench.cases.kinds import first_list
from workbench.cases.model import Cases, truth_column
from workbench.suite.model import Suite


def graded_columns(suite: Suite, cases: Cases) -> dict[str, pl.Series]:
    """The columns of `meta` that hold right answers. `cases` still has its labels as the files spell them."""
    found = {}
    for name in suite.spec.graded:
        if name != suite.spec.label and column_key(name) in ("id", "split", "must_pass"):
            continue  # These are single values, and are read later.
        with suite.at("also"):
            cells = cases.column(name)
        kind, is_label = cases.kind(name), name == suite.spec.label
        if kind.single and (case := first_list(cells)) is not None:
            raise cases.error(
                f"{name!r} holds one label, but this case has a list. Add a [fields] table to the suite, with "
                f'{name} = "set" if all of them are needed, "any" if one is enough, or "entities".',
                case,
            )
        if is_label or not kind.single:
            values = found["label" if is_label else truth_column(name)] = cases.spelled(cells, name)
            if not kind.single:
                _refuse_misread(cases, name, cells, values)
    return found


def _refuse_misread(cases: Cases, name: str, cells: pl.Series, values: pl.Series) -> None:
    kind = cases.kind(name)
    unread = values.is_null().arg_true()
    if len(unread := unread.filter(cells.gather(unread).str.strip_chars() != "")):
        raise cases.error(f"This case's {name!r} is not {kind.holds}.", unread[0])
    labels = set(kind.labels(values))
    for label in sorted(labels):
        for separator in ",;|":
            if separator in label and {part.strip() for part in label.split(separator)} <= labels:
                raise cases.error(
                    f"This case's {name!r} looks like several labels in one. Name the separator under [fields], "
                    f'as in {name} = {{kind = "set", separator = "{separator}"}}.',
                    kind.having(values, [label]).arg_true()[0],
                )
