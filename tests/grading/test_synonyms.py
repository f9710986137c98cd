import pytest

from tests.gate.generated import line, recorded


def city(value):
    return [{"type": "city", "start": 3, "end": 5, "value": value}]


@pytest.mark.parametrize(
    ("truth", "answer", "is_right"),
    [
        ("San Francisco", "San Francisco", True),
        ("San Francisco", "Santa Fe", False),
        ("LA", "NY", False),
        ("S.", "NY", False),
        ("SF", "sf", True),
        ("SF", "San Francisco", True),
    ],
)
def test_a_value_counts_where_it_is_not_the_spans_own_text(project, truth, answer, is_right):
    rows = [{"text": "to SF", "truth": city(truth), "answer": city(answer)}]
    recorded(project, rows, '[fields]\ntruth = "entities"\n' + line("accuracy", min=1), top='input = "text"')
    assert project.gate().passed == is_right
