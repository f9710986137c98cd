from tests.gate.generated import line, recorded


def groups(project, rows, rest, columns='label = "answer"', top=""):
    recorded(
        project, [{"id": at, "truth": "a", "answer": "a"} | row for at, row in enumerate(rows)], rest, columns, top
    )
    return [(row.group, row.n) for row in project.gate().lines[:-2]]


def test_two_columns_make_a_group_of_each_pair_whatever_its_letter_case(project):
    rows = [{"shop": "X", "plan": "p"}, {"shop": "X", "plan": "q"}, {"shop": "x", "plan": "q"}]
    assert groups(project, rows, line("accuracy", per=["shop", "plan"], min=1)) == [("X/p", 1), ("X/q", 2)]


def test_a_set_is_one_group_in_any_order(project):
    rows = [{"tags": ["p", "q"]}, {"tags": ["q", "p"]}]
    rest = '[fields]\ntags = "set"\n' + line("accuracy", per="tags", min=1)
    found = groups(project, rows, rest, 'label = "answer", tags = "answer"', 'also = ["tags"]')
    assert found == [("p, q", 2)]


def test_one_cell_that_is_no_number_stops_bands(project):
    rows = [{"id": at, "truth": "a", "answer": "a", "size": size} for at, size in enumerate(["1", "big"])]
    recorded(project, rows, line("accuracy", per="size", bands=[5], min=1))
    assert "case 1 has none in 'size'" in project.error()
