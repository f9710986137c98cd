import datetime
import io
import random
import re
import zipfile

import polars as pl
import pytest
import xlsxwriter

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.cases.read import read_table
from workbench.suite.reading import ReadOptions

ROWS = [["ID", "Label"], ["007", "NA"], ["E2", 1.0]]


def workbook(sheets, more=None):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "yyyy-mm-dd", "in_memory": True}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
        if more:
            more(sheet)
    return out.getvalue()


def parquet(frame):
    out = io.BytesIO()
    frame.write_parquet(out)
    return out.getvalue()


def test_a_sheet_reads_as_it_looks():
    day = datetime.date(2024, 1, 31)
    rows = [[], ["My cases"], [], ["ID", "n", "Must pass", "day", "score"], ["007", 1.0, True, day, 0.49999999999]]
    rows += [[], ["NULL", 2, False, day, 1e-12]]
    table = read_table(workbook({"Empty": [], "Read me": [["Notes"], ["Mind the gap"]], "Cases": rows}), "a.XLSX")
    assert table.frame.rows() == [
        ("007", "1", "true", "2024-01-31", "0.49999999999"),
        ("NULL", "2", "false", "2024-01-31", "1e-12"),
    ]
    assert (table.typed, table.line_of(1)) == ({"n", "score"}, 7)


def test_numbers_keep_the_zeros_that_the_sheet_shows_and_are_never_rounded():
    cells = [
        (7, "000"),
        (1.1, "0.00"),
        (0.4999, "0.00"),
        (12345, '"T"00\\-00'),
        (12, '0" ms"'),
        ("7", "000"),
        (-2, "0.0"),
    ]
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        sheet = book.add_worksheet()
        sheet.write("B2", "label")
        for row, (value, code) in enumerate(cells, 2):
            sheet.write(row, 1, value, book.add_format({"num_format": code}))
    shown = ["007", "1.10", "0.4999", "T123-45", "12", "7", "-2.0"]
    assert read_table(out.getvalue(), "a.xlsx").frame["label"].to_list() == shown


def test_a_sheet_can_be_chosen_and_its_columns_named():
    data = workbook({"Dev": ROWS, "Test": [["a", "x y"], ["b", "z"]]})
    table = read_table(data, "a.xlsx", ReadOptions(sheet="test", columns=("label", "text")))
    assert table.frame.to_dicts() == [{"label": "a", "text": "x y"}, {"label": "b", "text": "z"}]
    with pytest.raises(InputError, match="It has 'Dev', 'Test'"):
        read_table(data, "a.xlsx", ReadOptions(sheet="Holdout"))


def test_a_cell_merged_down_fills_its_rows():
    rows = [["id", "split"], ["a"], ["b"], ["c"]]
    data = workbook({"Cases": rows}, lambda sheet: sheet.merge_range("C2:C3", "holdout"))
    assert read_table(data, "a.xlsx").frame["split"].to_list() == ["holdout", "holdout", None]


@pytest.mark.parametrize(
    ("sheets", "more", "cause"),
    [
        ({"Dev": ROWS, "Holdout": ROWS}, None, "'Dev', 'Holdout'"),
        ({"Dev": ROWS, "More": [["id"], ["x"]]}, None, "'Dev', 'More'"),
        ({"A": ROWS}, lambda sheet: sheet.write_formula("C2", "=NA()", None, "#N/A"), "C2 holds a formula error"),
        ({"A": ROWS}, lambda sheet: sheet.write_formula("C3", "=1+1", None, ""), "C3 holds a formula that was never"),
        ({"A": ROWS}, lambda sheet: sheet.write("NTO1000000", 1), "more cells than the limit"),
        ({"A": [["a", "b"]] + [["x" * 32_000] * 2] * 20_000}, None, "unpacked"),
    ],
)
def test_a_workbook_that_cannot_be_read_for_sure_is_refused(sheets, more, cause):
    with pytest.raises(InputError, match=cause):
        read_table(workbook(sheets, more), "a.xlsx")


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ('<c t="e" r="C2"><v>#N/A</v></c>', "cell C2 holds a formula error"),
        ('<c t="e"><v>#N/A</v></c>', "a cell holds a formula error"),
        ('<c s="0" r="C2"><f>1+1</f></c>', "cell C2 holds a formula that was never"),
    ],
)
def test_a_faulty_formula_is_found_however_its_cell_is_written(cell, cause):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook({"A": ROWS}))) as source, zipfile.ZipFile(out, "w") as changed:
        for name in source.namelist():
            changed.writestr(name, re.sub(r'<c r="C2".*?</c>', cell, source.read(name).decode()))
    with pytest.raises(InputError, match=cause):
        read_table(out.getvalue(), "a.xlsx")


def test_parquet_types_become_text():
    columns = {
        "ID": ["007"],
        "n": [1.0],
        "score": pl.Series([0.7], dtype=pl.Float32),
        "nan": [float("nan")],
        "on": [True],
        "meta": [{"tags": ["a\t"]}],
        "day": [datetime.datetime(2024, 1, 31)],
        "label": pl.Series(["x"], dtype=pl.Categorical),
        "raw": [b"\xff"],
        "__index_level_0__": [4],
    }
    table = read_table(parquet(pl.DataFrame(columns)), "a.parquet")
    assert table.frame.rows() == [("007", "1", "0.7", None, "true", '{"tags":["a\\t"]}', "2024-01-31", "x", "/w==")]
    assert table.typed == {"n", "score", "on", "meta"}


def test_packed_files_are_measured_unpacked(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 100_000)
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 200_000)
    files = [("a.xlsx", out.getvalue())]
    files += [("a.parquet", parquet(pl.DataFrame({"a": cells}))) for cells in (["x" * 200_000], ["x" * 1000] * 1000)]
    repeated = (pl.Series(["x" * 1000] * 1000, dtype=pl.Categorical), [[{"b": "x" * 1000}]] * 1000)
    files += [("a.parquet", parquet(pl.DataFrame({"a": cells}))) for cells in repeated]
    for name, data in files:
        with pytest.raises(InputError, match="unpacked"):
            read_table(data, name)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_file_cut_short_is_refused(name):
    data = workbook({"A": ROWS}) if name == "a.xlsx" else parquet(pl.DataFrame({"a": ["x", "y"]}))
    for size in random.Random(1).sample(range(1, len(data) - 30), 20):
        with pytest.raises(InputError, match="damaged or cut short"):
            read_table(data[:size], name)
