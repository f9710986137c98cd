import random

import pytest

from workbench import InputError
from workbench.ledger.case_entries import Reading
from workbench.ledger.file import append, ledger_path, parse_ledger, read_ledger
from workbench.suite.load import load_suite


def test_two_branches_merge_without_a_conflict(project):
    suite = load_suite(project.notes())
    append(suite, Reading(cases=("1",)))
    project.commit()
    project.git("checkout", "-qb", "other")
    append(suite, Reading(cases=("2",)))
    project.commit()
    project.git("checkout", "-q", "main")
    append(suite, Reading(cases=("3",)))
    project.commit()
    project.git("merge", "-q", "other", "-m", "merge")
    assert [entry.cases for entry in read_ledger(suite)] == [("1",), ("2",), ("3",)]


def test_a_damaged_or_newer_ledger_is_never_skipped(project):
    suite, rng = load_suite(project.notes()), random.Random(0)
    append(suite, Reading(cases=("1",)), Reading(cases=("2",)))
    data = ledger_path(suite).read_bytes()
    with pytest.raises(InputError, match="newer workbench"):
        parse_ledger(data.replace(b'"format":1', b'"format":2'), "ledger")
    for _ in range(2000):
        at = rng.randrange(len(data))
        try:
            assert len(parse_ledger(data[:at] + rng.randbytes(rng.randint(0, 2)) + data[at + 1 :], "ledger")) == 2
        except InputError as error:
            assert error.line in (1, 2, 3)
