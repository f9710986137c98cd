import json
import os

import pytest

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.cases.read import read_table
from workbench.suite.load import load_suite

FILLER = '{"a": 1}\n' * 5000


def nested(depth):
    return '{"a": ' + "[" * depth + '"]["' + "]" * depth + "}\n"


@pytest.mark.parametrize("above", ["", FILLER], ids=["small", "large"])
def test_nesting(above):
    assert read_table((above + nested(limits.NESTING)).encode(), "a.jsonl").typed == {"a"}
    for depth in (limits.NESTING + 1, 900, 100_000):
        with pytest.raises(InputError, match="nested deeper") as caught:
            read_table((above + nested(depth)).encode(), "a.jsonl")
        assert caught.value.line == above.count("\n") + 1


@pytest.mark.parametrize(("name", "form"), [("a.csv", "id,a\n1,x\n2,%s\n"), ("a.jsonl", '{"a":"x"}\n\n{"a":"%s"}')])
def test_cell_size(name, form):
    assert read_table((form % ("y" * limits.CELL_BYTES)).encode(), name).frame.height == 2
    with pytest.raises(InputError, match=":3: a cell of 'a' is larger than the limit of 4 MB"):
        read_table((form % ("y" * (limits.CELL_BYTES + 1))).encode(), name)


def test_columns_and_cells():
    keys = [f"c{number}" for number in range(limits.COLUMNS + 1)]
    for name, text in (("a.csv", ",".join(keys)), ("a.jsonl", json.dumps(dict.fromkeys(keys, 1)))):
        with pytest.raises(InputError, match="more columns than the limit"):
            read_table(text.encode(), name)
    sparse = {
        "a.csv": ",".join(keys[:9000]) + "\n1,2" * 20_000,
        "a.jsonl": json.dumps(dict.fromkeys(keys[:9000], 1)) + "\n" + FILLER * 4,
    }
    for name, text in sparse.items():
        with pytest.raises(InputError, match="more cells than the limit"):
            read_table(text.encode(), name)


def test_an_oversize_case_file_is_refused_before_any_system_starts(project):
    path = project.notes()
    os.truncate(project.root / "cases/notes.jsonl", limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match=r"^cases/notes.jsonl: the file is larger"):
        load_suite(path)
