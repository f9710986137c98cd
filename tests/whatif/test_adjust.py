import pytest

from tests.whatif.conftest import LINES, SCORE
from workbench import InputError
from workbench.base import journal
from workbench.ledger.file import read_ledger
from workbench.release.what_if import WhatIfSettings, plan_save

EASED = "line eased after the result"
BASELINE = '[baseline]\ncolumns = {score = "risk"}\n'


def saved(project, draft):
    plan = plan_save(project.gate(), draft)
    plan.save("agreed with support", "release owner")
    result = project.gate()
    assert (result.verdict, EASED in result.notes) == (plan.verdict, plan.eased)
    return result


def thresholds(result):
    return result.provenance.candidate.threshold, result.provenance.baseline.threshold


def test_a_save_changes_its_numbers_and_nothing_else(project, ladder):
    before = ladder().read_text()
    result = saved(project, WhatIfSettings(0.4, {(1, "min"): 0.85}))
    assert result.suite.text == before.replace("0.7  #", "0.4  #").replace("min = 0.8\n", "min = 0.85\n")
    [entry] = read_ledger(result.suite)
    assert (result.passed, entry.verdict, entry.role, len(entry.edits)) == (True, "fail", "release owner", 2)


@pytest.mark.parametrize(
    ("candidate", "baseline", "stays"),
    [("", "", 0.7), ("threshold = 0.6", "", 0.7), ("", "threshold = 0.25\n", 0.25)],
)
def test_the_baseline_keeps_its_threshold(project, ladder, candidate, baseline, stays):
    ladder(BASELINE + baseline + LINES, candidate=candidate)
    assert thresholds(saved(project, WhatIfSettings(0.4))) == (0.4, stays)


@pytest.mark.parametrize("with_suite", [True, False])
def test_a_git_baseline_keeps_its_threshold(project, ladder, with_suite):
    path = ladder()
    if not with_suite:
        path.unlink()
    project.commit()
    ladder('[baseline]\ngit = "HEAD"\n' + LINES)
    result = saved(project, WhatIfSettings(0.4))
    assert thresholds(result) == (0.4, 0.7)
    assert (result.suite.spec.baseline.threshold is None) == with_suite


def test_a_threshold_in_recorded_answers_is_overridden(project, ladder):
    ladder()
    rows = [{"id": id, "score": 0.5} for id in project.gate().cases.ids]
    project.write("answers.jsonl", [rows[0] | {"workbench_answers": 1, "threshold": 0.7}, *rows[1:]])
    project.replace("thresholds/set.toml", 'columns = {score = "risk"}', 'answers = "answers.jsonl"')
    assert saved(project, WhatIfSettings(0.4)).provenance.candidate.threshold == 0.4


def test_easing_a_failing_line_marks_that_candidate_for_good(project, ladder):
    ladder()
    assert saved(project, WhatIfSettings(bounds={(0, "min"): 0.5})).notes == [EASED]
    project.replace("thresholds/set.toml", "threshold = 0.7", "threshold = 0.4")
    assert project.run("gate").stdout.startswith(f"PASS, {EASED}")


def test_easing_a_line_to_make_room_for_a_threshold_counts(project, ladder):
    ladder()
    assert project.gate().line("precision").status == "pass"
    result = saved(project, WhatIfSettings(0.1, {(1, "min"): 0.5}))
    assert (result.passed, result.notes) == (True, [EASED])


def test_choosing_what_had_no_owner_is_no_easing(project, ladder):
    ladder(LINES.replace("0.75", '"NEEDS-OWNER"'), score=SCORE.replace("0.7", '"NEEDS-OWNER"'))
    result = saved(project, WhatIfSettings(0.4, {(0, "min"): 1.0}, {"miss_cost": 5.0}))
    assert (result.passed, result.notes, result.suite.spec.score.miss_cost) == (True, [], 5)


def test_a_kill_between_the_writes_leaves_no_unrecorded_change(project, ladder, monkeypatch):
    before, publish = ladder().read_text(), journal.publish_draft
    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        patched.setattr(journal, "publish_draft", lambda path: exit(9) if path.suffix == ".toml" else publish(path))
        saved(project, WhatIfSettings(bounds={(0, "min"): 0.5}))
    suite = project.gate().suite
    assert (suite.text != before, suite.spec.lines[0].min, len(read_ledger(suite))) == (True, 0.5, 1)


def test_a_refused_save_writes_nothing(project, ladder):
    path = ladder(LINES + "max = 1.0\n")
    result = project.gate()
    with pytest.raises(InputError, match="overrides the file"):
        plan_save(project.gate(split="dev"), WhatIfSettings(0.4))
    with pytest.raises(InputError, match="nothing to save"):
        plan_save(result, WhatIfSettings(0.7))
    with pytest.raises(InputError, match="`min` is above `max`"):
        plan_save(result, WhatIfSettings(bounds={(1, "max"): 0.5}))
    plan = plan_save(result, WhatIfSettings(0.4))
    with pytest.raises(InputError, match="needs a reason"):
        plan.save(" ", "owner")
    path.write_text(mine := path.read_text() + "# mine\n")
    with pytest.raises(InputError, match="changed meanwhile"):
        plan.save("why", "owner")
    assert (path.read_text(), read_ledger(result.suite)) == (mine, [])


def test_a_draft_follows_its_lines_and_yields_to_the_file(project, ladder):
    ladder()
    old, draft = project.gate(), WhatIfSettings(0.4, {(0, "min"): 0.6, (1, "min"): 0.7})
    ladder('[[line]]\nmetric = "accuracy"\nmin = 0.5\n' + LINES.replace("0.8", "0.9"))
    assert draft.carried(old, project.gate()) == WhatIfSettings(0.4, {(1, "min"): 0.6})
    assert draft.carried(old, project.gate(threshold=0.2)).threshold is None


@pytest.mark.parametrize(("threshold", "eased"), [(0.7, True), (0.45, False)])
def test_easing_in_one_save_and_moving_the_threshold_in_the_next(project, ladder, threshold, eased):
    ladder(score=SCORE.replace("0.7", "0.4"))
    assert not saved(project, WhatIfSettings(bounds={(0, "min"): 0.5})).notes
    result = saved(project, WhatIfSettings(threshold))
    assert (result.passed, EASED in result.notes) == (True, eased)


def test_a_read_only_suite_leaves_no_entry(project, ladder):
    ladder().chmod(0o444)
    result = project.gate()
    with pytest.raises(InputError, match="read-only"):
        plan_save(result, WhatIfSettings(0.4)).save("why", "owner")
    assert read_ledger(result.suite) == []
