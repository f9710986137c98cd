import polars as pl
import pytest

from workbench.cases.cells import csv_cell, flags, numbers


def test_flags():
    yes, no = ["Yes", " x", "✓", "TRUE", "1.0", "WAHR", "ИСТИНА"], ["N", "0", "FAUX", " ", None]
    assert flags(pl.Series([*yes, *no, "maybe", "2"])).to_list() == [True] * len(yes) + [False] * len(no) + [None] * 2
    assert flags(pl.Series([None], dtype=pl.String)).to_list() == [False]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-2.5e-1", None, "NaN", "inf"], [1, -0.25, None, None, None]),
        (["0,5", " 7 %", "12,5%", "−1", "０,２５", "high", "1,2,3"], [0.5, 0.07, 0.125, -1, 0.25, None, None]),
        (["1,234", "3"], [None, 3]),
        (["1,234", "0,5", "1.234,5", "1 234,5"], [1.234, 0.5, 1234.5, 1234.5]),
        (["1,234", "0.5", "1,234,567"], [1234, 0.5, 1234567]),
        (["1,234", "0.5", "0,5"], [None, 0.5, 0.5]),
        (["0,125"], [0.125]),
    ],
)
def test_numbers(cells, values):
    assert numbers(pl.Series(cells)).to_list() == values


def test_exports_escape_formulas_and_nothing_else():
    risky, plain = ["=1+1", "+A1", "-2+3", "@SUM(1)", " =x", "\tx"], ["a=b", "-0.5", "+1", "-5%", "-", ""]
    assert [csv_cell(text) for text in risky + plain] == ["'" + text for text in risky] + plain
