import json
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from workbench.onboarding.schema import suite_schema

SAMPLES = sorted((Path(__file__).parents[2] / "thresholds").glob("*.toml"))
SUITE = """cases = "a.csv"
also = "b"
[candidate]
python = "a.py"
[score]
positive = 1
threshold = "NEEDS-OWNER"
[[line]]
metric = "accuracy"
min = 0.5
"""


def accepts(text):
    return Draft7Validator(suite_schema()).is_valid(tomllib.loads(text))


def test_every_sample_suite_is_accepted():
    Draft7Validator.check_schema(suite_schema())
    assert SAMPLES
    assert [path.name for path in SAMPLES if not accepts(path.read_text())] == []


@pytest.mark.parametrize("metric", ["accuracy", "pass^3", "pass@10"])
def test_metrics_are_accepted(metric):
    assert accepts(SUITE.replace("accuracy", metric))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("also", "aslo"), ("python", "pyhton"), ("min", "mni"), ("accuracy", "acuracy"), ("0.5", '"high"')],
)
def test_a_misspelling_is_refused(right, wrong):
    assert not accepts(SUITE.replace(right, wrong))


def test_a_new_suite_points_to_a_schema_that_accepts_it(project, init):
    project.write("food.csv", "label,pred\na,a\nb,a\n")
    init()
    text = project.read("thresholds/food.toml")
    schema = json.loads(project.read("thresholds/" + text.splitlines()[0].removeprefix("#:schema ")))
    Draft7Validator(schema).validate(tomllib.loads(text))
