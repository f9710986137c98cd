"""The cases as a spreadsheet, for somebody to correct. `updating.py` takes the corrections back."""

import csv
import io
from codecs import BOM_UTF8
from collections.abc import Callable
from pathlib import Path

import polars as pl

from workbench.base.errors import InputError
from workbench.base.words import column_key
from workbench.cases.cells import csv_cell
from workbench.cases.ids import digests
from workbench.editing.form import answer_columns
from workbench.editing.snapshot import CaseSnapshot
from workbench.suite.template import input_columns

VERSION = "exported_as"
"""The column with a hash of the case, by which an import can tell that it has changed since."""
LABELLER = "labeller"
# Excel's limits
_SHEET_ROWS = 1_048_575
_CELL_CHARACTERS = 32_767


def editable_cells(snapshot: CaseSnapshot) -> pl.DataFrame:
    """What an export shows of each case, as text. It has no system's answers, which would sway the labeller."""
    cases = snapshot.cases
    spec = snapshot.suite.spec
    columns = {"id": cases.ids}
    if cases.has_splits:
        columns["split"] = cases.meta["split"]
    hidden = {column_key(name.split(".")[0]) for name in answer_columns(spec)}
    for key in [*input_columns(spec.input), *map(column_key, spec.graded)]:
        parent = key.split(".")[0]
        if key in cases.values:
            columns[key] = cases.values[key]
        elif parent in cases.values:
            # A nested label has a column of its own, so the value that holds it is left out.
            columns[key] = cases.column(key)
            hidden.add(parent)
    columns["must_pass"] = yes_or_empty(cases.meta["must_pass"])
    for cells in cases.values:
        if cells.name not in hidden:
            columns.setdefault(cells.name, cells)
    return pl.DataFrame(columns).drop(VERSION, strict=False)


def yes_or_empty(flags: pl.Series) -> pl.Series:
    return flags.replace_strict({True: "yes", False: None}, return_dtype=pl.String)


def versions(cells: pl.DataFrame) -> pl.Series:
    """A hash of each row's filled cells. The leading letter stops Excel from reading it as a number."""
    named = [pl.lit(f"{key}=") + pl.col(key) for key in sorted(cells.columns)]
    joined = pl.concat_str(named, separator="\x1f", ignore_nulls=True)
    return "v" + digests(cells.select(joined).to_series())


def export_rows(snapshot: CaseSnapshot, chosen: pl.Series, labellers: dict[str, str]) -> pl.DataFrame:
    cells = editable_cells(snapshot).filter(chosen)
    more = {}
    if labellers and LABELLER not in cells:
        more[LABELLER] = cells["id"].replace_strict(labellers, default=None, return_dtype=pl.String)
    more[VERSION] = versions(cells)
    return cells.with_columns(**more)


def _as_csv(rows: pl.DataFrame) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    for row in (rows.columns, *rows.iter_rows()):
        writer.writerow([csv_cell(cell or "") for cell in row])
    data = text.getvalue().encode()
    if data.isascii():
        return data
    # Without the mark, Excel reads the file in the computer's code page.
    return BOM_UTF8 + data


def _refuse_too_large_for_a_sheet(rows: pl.DataFrame) -> None:
    if rows.height > _SHEET_ROWS:
        raise InputError(f"A worksheet holds {_SHEET_ROWS:,} rows. Export to CSV, or fewer cases.")
    for cells in rows:
        too_long = (cells.str.len_chars() > _CELL_CHARACTERS).arg_true()
        if len(too_long):
            row = too_long[0]
            name = rows["id"][row] if "id" in rows else f"row {row + 1:,}"
            raise InputError(f"The {cells.name} of {name} is too long for a worksheet's cell. Export to CSV.")


def _column_width(cells: pl.Series) -> int:
    lengths = cells.head(200).str.len_chars().fill_null(0)
    longest: int = max([len(cells.name), *lengths])
    return min(longest + 3, 80)


def _as_xlsx(rows: pl.DataFrame) -> bytes:
    import xlsxwriter  # type: ignore[import-untyped]

    _refuse_too_large_for_a_sheet(rows)
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        sheet = book.add_worksheet("cases")
        # In the text format, Excel also keeps what is typed later, such as 007, as it is.
        text = book.add_format({"num_format": "@", "valign": "top"})
        heading = book.add_format({"bold": True})
        for column, cells in enumerate(rows):
            sheet.set_column(column, column, _column_width(cells), text)
            sheet.write_string(0, column, cells.name, heading)
            for row, cell in enumerate(cells, 1):
                if cell is not None:
                    sheet.write_string(row, column, cell, text)
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, rows.height, rows.width - 1)
    return data.getvalue()


def writer_for(path: Path) -> Callable[[pl.DataFrame], bytes]:
    writers = {".csv": _as_csv, ".xlsx": _as_xlsx}
    if path.suffix.lower() not in writers:
        raise InputError(f"name it {' or '.join(writers)}", str(path))
    return writers[path.suffix.lower()]
