"""A baseline that gives a label's old name is wrong on all its cases, so no regression could show there."""

import polars as pl
import pytest

from workbench.grading.renames import renamed_label, untranslated_name
from workbench.suite.load import load_suite


def found(truth, baseline, candidate=None, old=None):
    """The labels are the words of each text. `old` lists the baseline's own labels, in capitals if the case is gone."""
    truth_rows, baseline_rows = (
        pl.DataFrame({"label": text.split()}).with_row_index("row") for text in (truth, baseline)
    )
    old_cases = old and pl.DataFrame({"label": old.split(), "kept": [word.islower() for word in old.split()]})
    given = pl.Series((candidate or truth).split())
    return renamed_label(truth_rows, baseline_rows, given, sorted(set(truth.split())), lambda: old_cases)


@pytest.mark.parametrize(
    ("truth", "baseline", "more"),
    [
        ("new new b", "old old b", {}),
        ("new new b", "old old b", {"candidate": "old old b"}),
        ("new new b b", "old old old b", {}),
        ("new new new new", "old old old new", {}),
        ("new new new new b b", "old old old old old new", {}),
        ("new b", "old b", {"old": "old b"}),
        ("new b", "old b", {"old": "OLD b"}),
        ("new new b", "old new b", {"old": "old new b"}),
    ],
)
def test_a_rename_is_found(truth, baseline, more):
    assert "still answers 'old', which the cases now call 'new'" in found(truth, baseline, **more)


@pytest.mark.parametrize(
    ("truth", "baseline", "more"),
    [
        ("a b", "a b", {}),
        ("a b", "old b", {}),
        ("a a b", "other other b", {}),
        ("a a b b", "old old old old", {}),
        ("a a a", "old old a", {}),
        ("a a a a", "old old old a", {"candidate": "old a a a"}),
        ("a a b", f"{'x' * 41} {'x' * 41} b", {}),
        ("a a b", "old old b", {"old": "a a b"}),
        ("a a b", "old a b", {"old": "OLD a b"}),
    ],
)
def test_a_wrong_answer_is_no_rename(truth, baseline, more):
    assert found(truth, baseline, **more) is None


@pytest.mark.parametrize(
    ("labels", "baseline", "is_doubted"),
    [("old new", "old", True), ("old new", "new", False), ("new b", "old", False), ("old b", "old", False)],
)
def test_an_old_name_is_not_translated_while_cases_have_both_names(project, labels, baseline, is_doubted):
    suite = load_suite(project.notes('[labels.new]\nwas = ["old"]\n'))
    assert bool(untranslated_name(suite, labels.split(), pl.Series([baseline]))) == is_doubted


def test_letter_case_hides_no_rename_and_makes_none():
    assert found("New New b", "Old Old b", old="old old b")
    assert found("A A b", "Other Other b") is None
    assert found("New New b", "old New b", old="OLD new b") is None
