"""A row that belongs to the header is skipped, or refused by name. It never becomes a case."""

import pytest

from workbench.base.errors import InputError
from workbench.cases.read import read_table


def read(text):
    return read_table(text.encode(), "a.csv")


@pytest.mark.parametrize("older", ["text,kind", "text,kind,,", "text,kind,by,"])
def test_a_repeated_header_may_lack_the_columns_that_were_added_later(older):
    table = read(f"text,kind,by,note\napple,fruit,web,\n{older}\ntext,fruit,,\ntext,kind,app,\n")
    assert [table.line_of(row) for row in range(table.frame.height)] == [2, 4, 5]


@pytest.mark.parametrize("units", [",,,kg", "-,,,-", "(no.),(free text),,(m²)", ",-,-,%"])
def test_a_row_of_units_is_refused_by_name(units):
    with pytest.raises(InputError, match="looks like a row of units") as caught:
        read(f'id,text,kind,weight\n\n{units}\n1,apple,fruit,0.2\n2,leek,veg,"1,5"\n')
    assert caught.value.line == 3


@pytest.mark.parametrize(
    "text",
    [
        "text,spam\n,0\nwin,1\nhi,0\n",
        "text,kind\n,none\napple,fruit\nleek,veg\n",
        "text,amount\nhello,n/a\ntwo,2\nthree,3\n",
        "n,double,note\nabc,error,\n1,2,\n2,4,seen\n",
        "text,amount\ntwo,2\n,none\nthree,3\n",
    ],
)
def test_an_odd_case_is_not_taken_for_units(text):
    assert read(text).frame.height == 3


@pytest.mark.parametrize("upper", ["Details,Values", "Details,", "Tickets of May\nDetails,Values"])
def test_group_names_above_the_usual_names_are_skipped(upper):
    table = read(f"{upper}\ntext,label\napple,fruit\nleek,veg\n")
    assert table.frame.to_dicts() == [{"text": "apple", "label": "fruit"}, {"text": "leek", "label": "veg"}]


def test_group_names_above_one_usual_name_and_a_column_of_numbers_are_skipped():
    assert read("Details,Values\ntext,spam\nwin,1\nhi,0\n").frame.columns == ["text", "spam"]


def test_a_first_case_that_spells_usual_names_is_kept():
    table = read("word,sense\nquery,question\nask,question\n")
    assert (table.frame.columns, table.frame.height) == (["word", "sense"], 2)


@pytest.mark.parametrize(("upper", "missing"), [("Details,Values", "kind"), ("Input,Kind", "text")])
def test_any_other_header_of_two_rows_is_refused_by_name(project, upper, missing):
    project.replace(project.notes(), "notes.jsonl", "notes.csv")
    project.write("cases/notes.csv", f"{upper}\nText,Kind\napple,fruit\nleek,veg\n")
    assert f"notes.csv:2: This row names the column {missing!r}, but the row above" in project.error()
