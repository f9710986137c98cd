import pytest

from workbench.grading import worker_checks


def test_a_regex():
    assert worker_checks.regex("a 12", r"\d+") == (True, "has “12”")
    assert worker_checks.regex("a", r"\d+") == (False, r"has no match for “\d+”")


@pytest.mark.parametrize(("output", "holds"), [("1", True), ('"1"', False), ("one", False), ("NaN", False)])
def test_a_schema(output, holds):
    assert worker_checks.json_schema(output, '{"type": "number"}')[0] is holds
