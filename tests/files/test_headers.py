"""A row that belongs to the header is skipped, or refused by name. It never becomes a case."""

import pytest

from workbench.cases.read import read_table


def read(text):
    return read_table(text.encode(), "a.csv")


@pytest.mark.parametrize("older", ["text,kind", "text,kind,,", "text,kind,by,"])
def test_a_repeated_header_may_lack_the_columns_that_were_added_later(older):
    table = read(f"text,kind,by,note\napple,fruit,web,\n{older}\ntext,fruit,,\ntext,kind,app,\n")
    assert [table.line_of(row) for row in range(table.frame.height)] == [2, 4, 5]
