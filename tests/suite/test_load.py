import json
import random
from pathlib import Path

import pytest

from tests.conftest import FLOOR, NOTES, ROOT
from workbench import InputError
from workbench.base.changeset import ChangeSet
from workbench.suite import template
from workbench.suite.edit import edited, suite_write
from workbench.suite.load import load_suite, parse_suite

LINE = '[[line]]\nmetric = "accuracy"\n'


@pytest.mark.parametrize(
    ("rest", "line", "says"),
    [
        (LINE + "mni = 0.5", 10, "Did you mean 'min'?"),
        (FLOOR + LINE + "min = 80", 13, "Write 80% as 0.8"),
        (LINE + "min = -0.1", 10, "outside the range"),
        (LINE + "min = nan", 10, "finite"),
        (LINE + "min = 0,8", 10, "with a point"),
        (LINE + "min = 80%", 10, "as a fraction"),
        (LINE + 'min = "high"', 10, "must be a number"),
        (LINE + "min = true", 10, "must be a number"),
        (FLOOR + "min_cases = -1", 11, "must be a whole number, at least 0"),
        (FLOOR + "per = 3", 11, "must be text or a list in which each item is text"),
        ("[[line]]\nmin = 0.5", 8, "`metric` is missing from [line]"),
        ('[[check]]\nname = "a"\ncalls = [{tool = "t", times = 1, at_most = 2}]', 10, "not both"),
        (LINE + "min = 0.9\nmax = 0.5", 10, "above `max`"),
        (LINE + "min = 0.5\nreport = true", 11, "gates nothing"),
        (LINE + "max_gap = 0.1", 10, "needs `per`"),
        (LINE, 9, "no bound"),
        (FLOOR + 'also = ["x"]', 11, "top of the file"),
        (FLOOR + 'per = "shp"', 11, "no column 'shp'"),
        (FLOOR + 'of = "fruit"', 11, "does not apply"),
        (FLOOR + 'split = "dev"', 11, "no `split` column"),
        (FLOOR + 'check = "tone"', 11, "No check is named"),
        (FLOOR + 'where = "kind = fruit"', 11, "single quotes"),
        ("[[line]]\nmetric = “accuracy”", 9, "straight quotes"),
        ('[line]\nmetric = "accuracy"', 8, "double brackets"),
        ('[[line]]\nmetric = "acuracy"\nmin = 0.5', 9, "Did you mean 'accuracy'?"),
        ('[[line]]\nmetric = "recall"\nmin = 0.5', 9, "one class"),
        ('[[line]]\nmetric = "recall"\nof = "fruits"\nmin = 0.5', 10, "Did you mean 'fruit'?"),
        ('[[line]]\nmetric = "failures"\nmax_drop = 1', 10, "Did you mean `max_rise`?"),
        ('[[line]]\nmetric = "pass^2"\nmin = 0.5', 9, "attempts = 1"),
        ('[[line]]\nmetric = "ece"\nmax = 0.5', 9, "[score]"),
        ('[score]\nthreshold = 0.5\npositive = "frut"\n' + FLOOR, 10, "Did you mean 'fruit'?"),
        ("[score]\nthreshold = 0.5\n" + FLOOR, 8, "either `positive`"),
        ('[baseline]\ngit = "v1"\nanswers = "a.csv"\n' + FLOOR, 8, "Give one of"),
    ],
)
def test_a_fault_names_its_line_and_cause(project, rest, line, says):
    project.notes(rest)
    error = project.error()
    assert error.startswith(f"thresholds/notes.toml:{line}: ")
    assert says in error


def test_a_suite_as_people_type_and_save_it(project):
    path = project.notes('[[Line]]\nMetric = " Accuracy"\nMIN = 1\nmax-drop = "needs owner"\n', top="# café")
    for encoding in ("utf-8-sig", "utf-16"):
        path.write_bytes(load_suite(path).text.replace("\r", "").replace("\n", "\r\n").encode(encoding))
        assert load_suite(path).spec.line[0].bounds == {"min": 1, "max_drop": "NEEDS-OWNER"}


def test_the_answer_cannot_be_an_input(project):
    project.notes(top='also = ["shop"]')
    assert "'kind'" in project.error(input="{text} {Kind}")
    assert "'shop'" in project.error(input="{text} {shop}")


def test_a_flat_file_with_a_summary_baseline(project):
    project.notes(cases=[*NOTES[:2], NOTES[2] | {"text": "apple soup"}])
    flat = {
        "split": "holdout",
        "baseline": "was.json",
        "min_accuracy": 0.6,
        "max_accuracy_drop": 0,
        "max_recall_drop": 1,
    }
    project.write("flat.json", json.dumps(flat))
    summary = {
        "classifier": "v1",
        "split": "holdout",
        "cases": 3,
        "accuracy": 0.667,
        "recall": {"Fruit": 1.0, "veg": 0.0},
    }
    given = {"cases": "cases/notes.jsonl", "input": "text", "label": "kind", "candidate": "candidates/rules.py:predict"}
    for change, verdict in (
        ({}, "pass"),
        ({"accuracy": 0.668}, "fail"),
        ({"cases": 4}, "undecided"),
        ({"recall": {}}, "undecided"),
    ):
        project.write("was.json", json.dumps(summary | change))
        result = project.gate("flat.json", **given)
        assert (result.verdict, result.baseline, result.notes) == (verdict, "v1", [])
    assert "--cases" in project.error("flat.json")


def test_an_edit_keeps_comments_and_never_overwrites_another(project):
    path = project.notes(LINE + "Min = 0.5   # agreed\n")
    suite = load_suite(path)
    ChangeSet(suite.root, "lowered a bound", [suite_write(suite, {("line", 0, "min"): 0.75})]).apply()
    assert path.read_text() == suite.text.replace("0.5", "0.75") == edited(suite.text, {("line", 0, "min"): 0.75})
    with pytest.raises(InputError, match="meanwhile"):
        suite_write(suite, {("line", 0, "min"): 0.1})


def test_templates():
    assert template.parse('{A b}: {{x}} \\d{2,4} {"k": 1}') == [("", "a_b"), (': {x} \\d{2,4} {"k": 1}', None)]
    rng = random.Random(0)
    for _ in range(2000):
        text = "".join(rng.choices("{{}}ab. 1\n", k=8))
        literal = "".join(part for part, _ in template.parse(text.replace("{", "{{").replace("}", "}}")))
        assert literal == text


def mutated(rng, text, pieces):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(pieces) + text[at + rng.choice([0, 1, 5]) :]
    return text


def test_damaged_suites_give_only_clear_errors():
    rng, refused = random.Random(1), 0
    texts = [path.read_text() for path in sorted((ROOT / "thresholds").glob("*.toml"))]
    pieces = [
        "",
        "[",
        "]",
        "{",
        "}",
        '"',
        "=",
        "\n",
        "\0",
        "1e999",
        "-",
        "[[line]]\n",
        "\nline = 3\n",
        "2027-01-01",
        "[" * 500,
    ]
    values = ["1", "[]", "{}", "[[]]", '""', "true", "{a = 1}", "2027-01-01", "[1, {}]", "1" * 400, "-1"]
    for turn in range(1500):
        lines = rng.choice(texts).split("\n")
        at = rng.choice([number for number, line in enumerate(lines) if " = " in line])
        lines[at] = (
            f"{lines[at].partition(' = ')[0]} = {rng.choice(values)}" if turn % 2 else mutated(rng, lines[at], pieces)
        )
        try:
            parse_suite("\n".join(lines), Path("/p/thresholds/s.toml"), Path("/p"))
        except InputError as error:
            refused += 1
            assert error.file == "thresholds/s.toml"
    assert refused > 750


def test_an_empty_fallback_and_a_graded_name_like_ours_are_refused(project):
    project.notes('[score]\nthreshold = 0.5\nfallback = ""\n')
    assert "names an empty label" in project.error()
    project.notes(top='also = [":error"]')
    assert "starts with a colon" in project.error()
