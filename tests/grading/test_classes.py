import pytest

from workbench.grading.classes import Classes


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
