"""On random suites, the gate agrees with a plain reading of its documentation."""

import pytest

from tests.gate import reference


@pytest.mark.parametrize("seed", range(100))
def test_each_row_and_the_verdict_agree_with_the_reference(project, seed):
    trial = reference.random_trial(seed)
    reference.write(project, trial)
    result = project.gate()

    statuses = set()
    for keys in trial.lines:
        expected = reference.rows_of(trial, keys)
        found = {row.group: row for row in result.lines if row.line.name == keys["name"]}
        assert {group: row.status for group, row in found.items()} == {
            group: status for group, (_, _, status) in expected.items()
        }, keys
        for group, (value, size, status) in expected.items():
            statuses.add(status)
            assert found[group].n == size, keys
            if status in ("pass", "fail"):
                assert found[group].value == pytest.approx(value), keys

    on_dev = [keys for keys in trial.lines if "split" in keys]
    needed = [
        case
        for case in trial.cases
        if case.split == "holdout" or case.must_pass or any("where" not in keys or case.shop != "x" for keys in on_dev)
    ]
    unrun = [case.id for case in needed if not case.new]
    failed = [case.id for case in needed if case.must_pass and reference.right_attempts(case, "new") < trial.attempts]
    assert (result.unrun, result.must_pass_failures) == (unrun, failed)
    assert (result.line("unrun").value, result.line("must_pass_failures").value) == (len(unrun), len(failed))
    if unrun or failed:
        statuses.add("fail")
    assert result.verdict == next(status for status in ("fail", "undecided", "pass") if status in {*statuses, "pass"})
