import polars as pl
import pytest

from tests.gate.generated import line, recorded
from workbench.cases.kinds import KINDS
from workbench.cases.load import load_cases
from workbench.grading.classes import Classes, classes_of
from workbench.suite.load import load_suite


@pytest.mark.parametrize(
    ("classes", "pair"),
    [
        (Classes(["a", "b"]), ("a", "b")),
        (Classes(["a"], positive="a", negative="not a"), ("a", "not a")),
        (Classes(["a", "b", "c"]), None),
        (Classes(["a", "b"], kind_name="set"), None),
    ],
)
def test_only_two_exclusive_labels_are_a_pair(classes, pair):
    assert classes.pair == pair


def test_a_label_is_found_as_the_cases_spell_it():
    assert [Classes(["Bug", "Fee"]).find(name) for name in ("fee", "other")] == ["Fee", None]
    assert Classes(["Bug", "Fee"], match_case=True).find("fee") is None


def test_each_field_has_its_own_kind():
    classes = Classes(["a"], kind_name="set", also={"My tone": "label", "slots": "entities"})
    assert [classes.kind(name) for name in (None, "My tone", "slots")] == [
        KINDS[it] for it in ("set", "label", "entities")
    ]
    assert [classes.also_named(name) for name in ("my_tone", "slots", "kind", None)] == ["My tone", "slots", None, None]


def test_a_fallback_is_an_answer_of_the_labels_kind():
    answer = Classes(["Other"], fallback="Other", kind_name="set").fallback_answer
    assert KINDS["set"].labels(pl.Series([answer])).to_list() == ["Other"]
    assert Classes(["a"]).fallback_answer is None


@pytest.mark.parametrize(("top", "fallback"), [("", "unsure"), ("match_case = true", "Unsure")])
def test_a_fallback_that_no_case_has_is_spelled_as_an_answer_would_be(project, top, fallback):
    rest = '[score]\nthreshold = 0.5\nfallback = "Unsure"\n' + line("accuracy", min=0)
    recorded(project, [{"truth": "a", "answer": "a", "risk": 0}], rest, 'label = "answer", score = "risk"', top)
    assert project.gate().gate.evidence.classes.fallback == fallback


def test_a_score_cannot_decide_entities(project):
    rest = '[fields]\ntruth = "entities"\n[score]\nthreshold = 0.5\nfallback = "x"\n' + line("accuracy", min=0)
    recorded(
        project, [{"truth": {"a": "b"}, "answer": {"a": "b"}, "risk": 1}], rest, 'label = "answer", score = "risk"'
    )
    assert "holds entities" in project.error()


def test_a_sealed_set_is_judged_on_the_labels_of_the_open_cases_too(project):
    both = []
    for label, tone in ("ax", "by"):
        recorded(project, [{"truth": label, "answer": label, "tone": tone}], "", top='also = ["tone"]')
        suite = load_suite(project.root / "thresholds/set.toml")
        both.append(load_cases(suite))
    classes = classes_of(suite, *both)
    assert (classes.labels, classes.also_labels) == (["a", "b"], {"tone": ["x", "y"]})
