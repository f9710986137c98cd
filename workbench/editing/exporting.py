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
from workbench.editing.snapshot import CaseSnapshot
from workbench.suite.template import input_columns

VERSION = "exported_as"
"""The column with a hash of the case, by which an import can tell that it has changed since."""
LABELLER = "labeller"
_SHEET_ROWS, _CELL_CHARACTERS = 1_048_575, 32_767  # Excel's limits


def editable_cells(snapshot: CaseSnapshot) -> pl.DataFrame:
    """What an export shows of each case, as text. It has no system's answers, which would sway the labeller."""
    cases, spec = snapshot.cases, snapshot.suite.spec
    systems = [system for system in (spec.candidate, spec.baseline) if system and not system.answers]
    answers = {column_key(name.split(".")[0]) for system in systems for name in system.columns.values()}
    asked = [*input_columns(spec.input), *map(column_key, spec.graded)]
    asked = [key for key in asked if key in cases.values or key.split(".")[0] in cases.values]
    # A nested label has a column of its own, so the value that holds it is left out.
    hidden = answers | {key.split(".")[0] for key in asked if key not in cases.values}
    columns = {"id": cases.ids} | ({"split": cases.meta["split"]} if cases.has_splits else {})
    columns |= {key: cases.values[key] if key in cases.values else cases.column(key) for key in asked}
    columns["must_pass"] = cases.meta["must_pass"].replace_strict({True: "yes", False: None}, return_dtype=pl.String)
    others = {cells.name: cells for cells in cases.values if cells.name not in hidden and cells.name not in columns}
    return pl.DataFrame(columns | others).drop(VERSION, strict=False)


def versions(cells: pl.DataFrame) -> pl.Series:
    """A hash of each row's filled cells. The leading letter stops Excel from reading it as a number."""
    named = (pl.lit(f"{key}=") + pl.col(key) for key in sorted(cells.columns))
    return "v" + digests(cells.select(pl.concat_str(named, separator="\x1f", ignore_nulls=True)).to_series())


def export_rows(snapshot: CaseSnapshot, chosen: pl.Series, labellers: dict[str, str]) -> pl.DataFrame:
    cells = editable_cells(snapshot).filter(chosen)
    more = {VERSION: versions(cells)}
    if labellers and LABELLER not in cells:
        more = {LABELLER: cells["id"].replace_strict(labellers, default=None, return_dtype=pl.String)} | more
    return cells.with_columns(**more)


def _as_csv(rows: pl.DataFrame) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerows([csv_cell(cell or "") for cell in row] for row in (rows.columns, *rows.iter_rows()))
    data = text.getvalue().encode()
    # Without the mark, Excel reads the file in the computer's code page.
    return data if data.isascii() else BOM_UTF8 + data


def _as_xlsx(rows: pl.DataFrame) -> bytes:
    import xlsxwriter  # type: ignore[import-untyped]

    if rows.height > _SHEET_ROWS:
        raise InputError(f"A worksheet holds {_SHEET_ROWS:,} rows. Export to CSV, or fewer cases.")
    for cells in rows:
        too_long = (cells.str.len_chars() > _CELL_CHARACTERS).arg_true()
        if len(too_long):
            name = rows["id"][too_long[0]] if "id" in rows else f"row {too_long[0] + 1:,}"
            raise InputError(f"The {cells.name} of {name} is too long for a worksheet's cell. Export to CSV.")
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        # In the text format, Excel also keeps what is typed later, such as 007, as it is.
        sheet, text = book.add_worksheet("cases"), book.add_format({"num_format": "@", "valign": "top"})
        heading = book.add_format({"bold": True})
        for column, cells in enumerate(rows):
            width = cells.head(200).str.len_chars().fill_null(0).append(pl.Series([len(cells.name)], dtype=pl.UInt32))
            sheet.set_column(column, column, min(max(width) + 3, 80), text)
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
