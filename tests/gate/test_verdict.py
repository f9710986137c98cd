"""Where a wrong pass could hide."""

import pytest

from tests.gate.generated import line, recorded


def rows_with(right, wrong, **more):
    answers = ["a"] * right + ["b"] * wrong
    return [
        {"id": f"{more.get('split', '')}{more.get('shop', '')}{at}", "truth": "a", "answer": answer, "old": "a", **more}
        for at, answer in enumerate(answers)
    ]


BASELINE = '[baseline]\ncolumns = {label = "old"}\n'


@pytest.mark.parametrize(
    ("rest", "verdict"),
    [
        (line("accuracy", min=0.8), "pass"),
        (line("accuracy", min=0.8000001), "fail"),
        (line("accuracy", max=0.8), "pass"),
        (BASELINE + line("accuracy", max_drop=0.2), "pass"),
        (BASELINE + line("accuracy", max_drop=0.199), "fail"),
        (BASELINE + line("regressions", max=5), "fail"),
        (BASELINE + line("failures", max_rise=6), "pass"),
        (line("accuracy", max_drop=0.5), "undecided"),
        (line("accuracy", min=0.9, max_drop=0.5), "fail"),
        (line("regressions", max=99), "undecided"),
        (line("accuracy", min="NEEDS-OWNER"), "undecided"),
        (line("accuracy", min=0.1, min_cases=31), "undecided"),
        (line("accuracy", min=0.1, per="id", min_cases=2), "undecided"),
        (line("accuracy", min=0.1, where="id = 'x'"), "undecided"),
        (line("accuracy", min=0.1, where="id = 'x'", per="id"), "undecided"),
        (line("failures", max=0, where="id = 'x'"), "undecided"),
        (line("cases", min=1, where="id = 'x'"), "fail"),
        (line("accuracy", per="old", max_gap=1), "undecided"),
        (line("latency_p95", max=9), "undecided"),
        (line("accuracy", report=True), "undecided"),
        ("", "undecided"),
    ],
)
def test_24_of_30(project, rest, verdict):
    recorded(project, rows_with(24, 6), rest)
    result = project.gate()
    assert result.verdict == verdict
    assert bool(result.problems) == (verdict != "pass")


def test_a_near_miss_does_not_print_as_its_bound(project):
    recorded(project, rows_with(7999, 2001), line("accuracy", min=0.8))
    assert project.gate().problems[0].startswith("accuracy is 0.7999")


def test_a_label_that_the_split_lacks_is_undecided(project):
    rows = [*rows_with(3, 0, split="holdout"), {"id": "d", "truth": "b", "answer": "b", "split": "dev"}]
    recorded(project, rows, line("recall", per="label", min=0.5))
    assert [(row.group, row.status) for row in project.gate().lines[:2]] == [("a", "pass"), ("b", "undecided")]


def test_a_missing_slice_value_is_a_group_and_small_groups_are_skipped(project):
    rows = [*rows_with(3, 0, shop="x"), *rows_with(0, 1, shop="y"), *rows_with(0, 2)]
    recorded(project, rows, line("accuracy", per="shop", min=0.5, min_cases=2, max_gap=0.9))
    found = [(row.group, row.value, row.status) for row in project.gate().lines[:4]]
    assert found == [(None, 1, "fail"), ("(missing)", 0, "fail"), ("x", 1, "pass"), ("y", 0, "skipped")]


def test_must_pass_cases_count_in_any_split_and_only_for_their_lines(project):
    rows = [*rows_with(2, 0, split="holdout"), *rows_with(0, 1, split="dev", must_pass=True)]
    recorded(project, rows, line("accuracy", min=1))
    result = project.gate()
    assert (result.verdict, result.must_pass_failures, result.line("accuracy").value) == ("fail", ["dev0"], 1)
    assert result.counts == {"gated": 2, "planned": 3, "run": 3, "unrun": 0}
    recorded(project, rows, line("must_pass_failures", max=1, where="truth = 'a'"))
    assert project.gate().verdict == "fail"
    recorded(project, rows, line("must_pass_failures", max=1))
    assert project.gate().verdict == "pass"


def test_a_line_on_another_split_and_a_run_on_another_split(project):
    rows = [*rows_with(2, 0, split="holdout"), *rows_with(1, 1, split="train")]
    recorded(project, rows, BASELINE + line("accuracy", min=1) + line("regressions", split="dev", max=0))
    assert project.gate().problems == ["regressions on dev is 1, over the limit of 0: train1"]
    other = project.gate(split="train")
    assert (other.line("accuracy").value, other.notes, other.split) == (0.5, ["overridden: split train"], "train")
    assert other.veiled.to_list() == [True, True, False, False]


def test_a_candidate_that_passes_is_not_warned_of_a_baseline_that_fails(project):
    rows = [row | {"old": "wrong"} for row in rows_with(4, 0)]
    recorded(project, rows, '[baseline]\ncolumns = {label = "old"}\n' + line("accuracy", min=0.5))
    result = project.gate()
    assert result.passed and "baseline itself fails" not in " ".join(result.warnings)


def test_a_useless_gate_is_warned_of(project):
    recorded(
        project, rows_with(1, 3), '[baseline]\ncolumns = {label = "answer"}\n' + line("accuracy", min=0.5, max_drop=0.1)
    )
    warnings = " ".join(project.gate().warnings)
    assert "candidate is the baseline" in warnings
    assert "baseline itself fails accuracy" in warnings
    assert "one broken case exceeds its max_drop" in warnings


def test_a_type_needs_a_label_owner(project):
    for owner, verdict in (
        ("", "undecided"),
        ('label_owner = "needs-owner"', "undecided"),
        ('label_owner = "QA"', "pass"),
    ):
        recorded(project, rows_with(1, 0), line("accuracy", min=1), top=f'type = "classifier"\n{owner}')
        assert project.gate().verdict == verdict


def test_scores_and_thresholds(project):
    rows = [{"truth": "yes", "risk": 0.7, "old": 0.6}, {"truth": "no", "risk": 0.4, "old": 0.4}]
    score = '[baseline]\ncolumns = {score = "old"}\n[score]\nthreshold = 0.5\npositive = "yes"\n'
    recorded(project, rows, score + line("recall", min=1) + line("brier", max=1), 'score = "risk"')
    assert project.gate(threshold=0.7).passed
    moved = project.gate(threshold=0.71).line("recall")
    assert (moved.value, moved.baseline) == (0, 1)
    project.replace("thresholds/set.toml", "0.5", '"NEEDS-OWNER"')
    assert (project.gate().verdict, project.gate().line("recall").value) == ("undecided", None)
    assert project.gate(threshold=0.5).passed
    project.write("cases/set.jsonl", [rows[0] | {"risk": 70, "id": "big"}, rows[1]])
    assert "brier needs scores from 0 to 1, but the candidate gives case big 70" in project.error()
    project.write("cases/set.jsonl", [*rows, *rows, rows[0] | {"truth": "maybe"}])
    assert project.error().startswith("cases/set.jsonl:5: `positive` is for two classes")


def test_attempts(project):
    given = {"1": "aaa", "2": "aab", "3": "bbb", "4": "aa"}
    project.write(
        "new.jsonl",
        [{"id": id, "attempt": at, "label": label} for id, labels in given.items() for at, label in enumerate(labels)],
    )
    rows = [{"id": id, "truth": "a", "must_pass": id == "2"} for id in given]
    lines = "".join(line(name, report=True) for name in ("pass_rate", "failures", "accuracy", "pass^2", "pass@2"))
    recorded(project, rows, 'answers = "new.jsonl"\n' + lines, "", 'attempts = 3\npasses_when = "any"')
    result = project.gate()
    assert [row.value for row in result.lines[:5]] == pytest.approx([2 / 4, 3, 5 / 12, 1 / 3, 2 / 4])
    assert (result.unrun, result.must_pass_failures, result.sometimes) == (["4"], ["2"], ["2"])
