"""Edits to a file's bytes, at their edges."""

import polars as pl
import pytest

from workbench.cases import edit
from workbench.cases.read import TableCache
from workbench.suite.reading import PLAIN, ReadOptions


def test_several_rows_change_at_once_and_the_end_of_file_mark_stays():
    changed = edit.replaced_rows(b"a,b\n1,2\n3,4\n5,6\n\x1a", "t.csv", {0: {"b": "x"}, 2: {"b": "y"}})
    assert changed == b"a,b\n1,x\n3,4\n5,y\n\x1a"


@pytest.mark.parametrize(
    ("data", "row", "rest"),
    [(b"a,b\n1,2\n3,4", 1, b"a,b\n1,2"), (b"a,b\n1,2\n3,4\n", 1, b"a,b\n1,2\n"), (b"a,b\n1,2\n3,4", 0, b"a,b\n3,4")],
)
def test_a_removal_keeps_the_files_way_of_ending(data, row, rest):
    assert edit.removed(data, "t.csv", [row]) == rest


def test_one_empty_row_stops_an_addition():
    with pytest.raises(edit.CannotHold, match="empty row"):
        edit.appended(b"a,b\n1,2\n", "t.csv", [{"a": "3"}, {"a": ""}])


@pytest.mark.parametrize(
    ("data", "header"), [(b"a,b\n1,2\n3,4\n", b"a,b,id\n"), (b"a, b\n1, 2\n3, 4\n", b"a, b, id\n")]
)
def test_a_new_column_changes_only_the_header(data, header):
    assert edit.with_column(data, "t.csv", "id", PLAIN, TableCache()) == header + data.partition(b"\n")[2]


@pytest.mark.parametrize(
    ("data", "name", "options"),
    [
        (b'{"a": 1, "b": 2}\n', "t.jsonl", PLAIN),
        (b"1,2\n", "t.csv", ReadOptions(columns=("a", "b"))),
        (b"a\n1\n", "t.csv", PLAIN),
    ],
)
def test_a_file_with_no_header_to_extend_gains_no_column(data, name, options):
    with pytest.raises(edit.CannotHold, match="has no column 'id'"):
        edit.with_column(data, name, "id", options, TableCache())


def test_a_cell_is_written_after_one_that_is_skipped_or_stays_the_same():
    changes = {0: {"absent": "", "must_pass": False, "a": "1", "b": "x"}}
    assert edit.replaced_rows(b"a,b\n1,2\n", "t.csv", changes) == b"a,b\n1,x\n"


def test_a_column_that_is_there_twice_changes_in_both_places():
    assert edit.replaced_rows(b"a,b,b\n1,2,2\n", "t.csv", {0: {"b": "x"}}) == b"a,b,b\n1,x,x\n"


def test_a_column_with_no_name_is_written_by_its_place():
    assert edit.replaced_rows(b"a,,c\n1,x,3\n", "t.csv", {0: {"column_2": "y"}}) == b"a,,c\n1,y,3\n"


def test_a_first_column_of_numbers_with_a_name_is_not_numbered_on():
    assert edit.appended(b"a,b\n0,x\n1,y\n", "t.csv", [{"b": "z"}]) == b"a,b\n0,x\n1,y\n,z\n"


def test_a_new_tsv_file_has_tabs():
    assert edit.appended(b"", "t.tsv", [{"a": "1", "b": "2"}]) == b"a\tb\n1\t2\n"


@pytest.mark.parametrize("row", [-1, 1])
def test_a_row_that_is_not_there_is_never_removed(row):
    with pytest.raises(IndexError, match="has no row"):
        edit.removed(b"a,b\n1,2\n", "t.csv", [row])


def test_a_file_whose_bytes_cannot_be_written_back_is_not_edited():
    # Both pairs of bytes stand for one character in this code page, and only the second is ever written.
    with pytest.raises(edit.CannotHold, match="would also change other rows"):
        edit.appended(b"a,b\n1,\x87\x90\n", "t.csv", [{"a": "2"}], ReadOptions(encoding="cp932"))


@pytest.mark.parametrize(
    ("found", "is_same"),
    [
        ({"a": ["x\r\ny"], "empty": [None]}, True),
        ({"a": ["x\ny"], "b": ["more"]}, False),
        ({"b": ["x\ny"]}, False),
        ({"a": [None]}, False),
        ({"a": ["other"]}, False),
    ],
)
def test_what_is_read_back_must_be_what_was_meant(found, is_same):
    frame = pl.DataFrame(found, dict.fromkeys(found, pl.String))
    assert edit._same(frame, pl.DataFrame({"a": ["x\ny"]})) == is_same


@pytest.mark.parametrize(
    ("cells", "line"),
    [
        ({"n": "3", "path": "a/b"}, b'{"n": 3.0, "path": "a/b"}'),
        ({"n": "1000", "path": ""}, b'{"n": 1000.0, "path": null}'),
        ({"n": str(2**53 + 1), "path": None}, b'{"n": 9007199254740993, "path": null}'),
        ({"path": ["a"], "new": ""}, b'{"path": ["a"]}'),
        ({"path": "a\u2028b"}, b'{"path": "a\\u2028b"}'),
    ],
)
def test_a_new_json_row_is_written_as_the_others_are_and_loses_no_digit(cells, line):
    first = b'{"n": 1.0, "path": "x"}\n'
    assert edit.appended(first, "t.jsonl", [cells]) == first + line + b"\n"
