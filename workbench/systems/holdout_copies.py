"""Makes copies of the case files without the holdout."""

import io
import os
from pathlib import Path

import msgspec
import polars as pl

from workbench.cases.edit import removed
from workbench.cases.edit_values import CannotHold
from workbench.cases.load import load_cases
from workbench.suite.model import Suite


def without_holdout(suite: Suite) -> dict[Path, bytes | None]:
    """The content of each case file without its holdout rows. None if the file must be withheld."""
    cases = load_cases(suite)
    hidden = cases.meta.filter(pl.col("holdout") & ~pl.col("must_pass"))
    copies: dict[Path, bytes | None] = {}
    for number, rows in hidden.group_by("file").agg("row").iter_rows():
        table = cases.tables[number]
        path = Path(os.path.normpath(suite.root / table.name))
        if path.is_dir():
            for file in table.frame["id"].gather(rows):
                copies[path / file] = None
        elif path.is_file():
            copies[path] = _without_rows(suite, path, rows, table.frame.height)
    return copies


def _without_rows(suite: Suite, path: Path, rows: list[int], height: int) -> bytes | None:
    if path.suffix.lower() == ".parquet":
        frame = pl.read_parquet(path.read_bytes())
        if frame.height != height:
            return None  # Some rows are not cases, so the cases' row numbers are not the file's.
        written = io.BytesIO()
        is_hidden = pl.int_range(pl.len()).is_in(rows)
        frame.filter(~is_hidden).write_parquet(written)
        return written.getvalue()
    if path.suffix.lower() == ".json":
        listed = _json_list(path)
        if len(listed) == height:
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
