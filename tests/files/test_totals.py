"""A row of totals is refused by name, and a case that reads "Total" is kept."""

import io

import pytest
import xlsxwriter

from tests.conftest import FLOOR
from workbench.base.errors import InputError
from workbench.cases.read import read_table

SPAM = "text,spam\nwin cash,1\nlunch?,0\nfree pills,1\nsee you,0\nact now,1\nhello,0\n"
TOPICS = "text,topic\nmy bill,billing\nno power,hardware\na refund,billing\n"
SCORED = "id,text,topic,score\nA1,my bill,billing,0.5\nA2,no power,hardware,0.25\nA3,a refund,billing,1.5\n"
NUMBERED = "n,text,topic\n1,my bill,billing\n2,no power,hardware\n3,a refund,billing\n"


def read(text):
    return read_table(text.encode(), "a.csv")


@pytest.mark.parametrize(
    ("clean", "foot"),
    [
        (SPAM, "Total,3\n"),
        (SPAM, "Grand total:,3\n\n"),
        (SPAM, "Summe,3"),
        (SPAM, ",3\n"),
        (SPAM, "Total,3\nAverage,0.50\n"),
        (TOPICS, "Total,3\n"),
        (TOPICS, "Total: 3,\n"),
        (TOPICS, "(3 rows)\n"),
        (SCORED, "Total,,,\n"),
        (SCORED, "TOTAL,3 cases,,2.25\n"),
        (SCORED, ",Total,,2.25\n,Average,,0.75\n"),
        (SCORED, ",,,2.25\n"),
        (NUMBERED, "Total,3,3\n"),
        (SPAM, "Total,4\n"),
        (SPAM, "Total,\n"),
        (SPAM, "Total,50%\n"),
        (TOPICS, "Total,\n"),
        ("text,spam\nwin cash,1\nlunch?,0\nsee you,0\nhi,0\n", "Total,1\n"),
        ("text\nmy bill\nno power\n", "Total: 2\n"),
        (SCORED, "Total,All,-,2.25\n"),
        # These may be cases that add up by chance, so they must not be skipped.
        ("text,sum\n2+3,5\n10-3,7\n", "Sum,12\n3*3,9\n"),
        ("text,sum,must_pass\n2+3,5,1\n10-3,7,0\n", "Total,12,1\n"),
        ("grade,points\ngood,5\npoor,2\n", "average,3.5\n"),
        ("id,text,spam\na,hi,0\nb,bye,1\n", ",2,1\n"),
    ],
)
def test_a_row_of_totals_is_refused_by_name(clean, foot):
    with pytest.raises(InputError, match="looks like a row of totals") as caught:
        read(clean + foot)
    assert caught.value.line == clean.count("\n") + 1


@pytest.mark.parametrize(
    ("clean", "rows"),
    [
        (SPAM, "Total,0\n"),
        (SPAM, "Total,1\nsum,0\n"),
        (SPAM, ",1\n"),
        ("text,note\nhello,\nbye,seen\n", ",1\n"),
        ("text,spam\nwin cash,1\nlunch?,0\nhello,0\n", ",1\nbye,0\n"),
        ("text,spam,by\nwin cash,1,web\nlunch?,0,app\n", "Total,1,\nbye,0,app\n"),
        (TOPICS, "Total,billing\n"),
        (TOPICS, "3 items,billing\n"),
        (TOPICS, "Total,\nmy card,billing\n"),
        (TOPICS, "no label yet,\nTotal,\n"),
        (SCORED, "A4,Total,billing,2.25\n"),
        (SCORED, "total,what do I owe,billing,2.25\n"),
        (NUMBERED, "4,Total,\n"),
        ("text,at\nhello,1700000001\nbye,1700000060\n", "total,1700000070\n"),
        ("text\nmy bill\nno power\n", "Total\n"),
        ("grade,price\ngood,5\naverage,4\npoor,2\n", "average,40\ngood,3\naverage,\n"),
        ("text,audience\nmy bill,all\nno power,staff\n", "Total,all\n"),
        (TOPICS, ",-\n"),
    ],
)
def test_a_case_that_reads_total_is_kept(clean, rows):
    assert read(clean + rows).frame.height == read(clean).frame.height + rows.count("\n")


def test_a_sheet_of_figures_does_not_hide_that_a_sheet_must_be_chosen():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for rows in ([("text", "kind"), ("apple", "fruit")], [("kind", "share"), ("fruit", 1), ("Total", 100)]):
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    with pytest.raises(InputError, match="several sheets have rows"):
        read_table(file.getvalue(), "a.xlsx")


def test_the_gate_names_the_row_of_a_sheet_that_holds_totals(project):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([("text", "kind"), *[("apple", 1), ("leek", 0)] * 3, (), ("Total",)]):
            sheet.write_row(number, 0, row)
        sheet.write_formula("B9", "=SUM(B2:B7)", value=3)
    path = project.notes(FLOOR.replace("0.5", "1"), code="def predict(text):\n    return int(text == 'apple')")
    project.write("cases/notes.xlsx", file.getvalue())
    project.replace(path, "notes.jsonl", "notes.xlsx")
    assert "notes.xlsx:9: this looks like a row of totals" in project.error()
