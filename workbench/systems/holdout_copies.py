"""Makes copies without the holdout: of the case files, and of other tables such as the export that they came from."""

import io
import os
from pathlib import Path

import msgspec
import polars as pl

from workbench.base import limits, storage
from workbench.base.errors import InputError
from workbench.cases.edit import removed
from workbench.cases.edit_values import CannotHold
from workbench.cases.load import load_cases
from workbench.cases.model import Cases
from workbench.cases.read import read_table
from workbench.suite.model import Suite
from workbench.suite.template import input_columns

_SHARE = 0.9
"""A table counts if it has this share of the holdout's texts and labels. A table of rules or predictions has less."""


def holdout_rows(suite: Suite, cases: Cases, path: Path) -> tuple[list[int], int]:
    """The rows of a file that are holdout cases with their labels, and how many rows it has."""
    hidden = cases.meta["holdout"] & ~cases.meta["must_pass"] & cases.meta["label"].is_not_null()
    if cases.structured or not hidden.any() or path.stat().st_size < hidden.sum():
        return [], 0
    try:
        frame = read_table(storage.read_bytes(path, path.name, limits.FILE_BYTES), path.name, suite.spec.reading).frame
    except InputError:
        return [], 0
    # The longest column stands for an input that is made of several.
    inputs = [cases.column(name) for name in input_columns(suite.spec.input)]
    texts = max(inputs, key=lambda cells: cells.str.len_bytes().sum(), default=cases.inputs)
    wanted = pl.DataFrame({"text": _folded(texts), "label": _folded(cases.meta["label"])}).filter(hidden)
    wanted = wanted.drop_nulls().unique("text")
    for cells in frame if frame.height >= _SHARE * wanted.height else ():
        found = _folded(cells).to_frame("text").with_row_index("row").join(wanted, on="text")
        if found.height and found["text"].n_unique() >= _SHARE * wanted.height:
            agreeing = [(_folded(other.gather(found["row"])) == found["label"]).sum() for other in frame]
            if max(agreeing) >= _SHARE * found.height:
                return sorted(found["row"]), frame.height
    return [], 0


def _folded(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.to_lowercase()


def without_holdout(suite: Suite) -> dict[Path, bytes | None]:
    """The content of each case file without its holdout rows. None if the file must be withheld."""
    cases = load_cases(suite)
    hidden = cases.meta.filter(pl.col("holdout") & ~pl.col("must_pass"))
    copies: dict[Path, bytes | None] = {}
    for number, rows in hidden.group_by("file").agg("row").iter_rows():
        path = Path(os.path.normpath(suite.root / cases.tables[number].name))
        if path.is_dir():
            copies |= dict.fromkeys(path / file for file in cases.tables[number].frame["id"].gather(rows))
        elif path.is_file():
            copies[path] = without_rows(suite, path, rows, cases.tables[number].frame.height)
    return copies


def without_rows(suite: Suite, path: Path, rows: list[int], height: int) -> bytes | None:
    if path.suffix.lower() == ".parquet":
        frame = pl.read_parquet(path.read_bytes())
        frame.filter(~pl.int_range(pl.len()).is_in(rows)).write_parquet(written := io.BytesIO())
        return written.getvalue()
    if path.suffix.lower() == ".json" and len(listed := _json_list(path)) == height:
        hidden = set(rows)
        return msgspec.json.encode([case for row, case in enumerate(listed) if row not in hidden])
    try:
        return removed(path.read_bytes(), path.name, rows, suite.spec.reading)
    except CannotHold:
        return None


def _json_list(path: Path) -> list[msgspec.Raw]:
    try:
        return msgspec.json.decode(path.read_bytes(), type=list[msgspec.Raw])
    except msgspec.DecodeError:
        return []
