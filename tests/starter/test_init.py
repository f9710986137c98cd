import json
import os
import pickle
import pty
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from workbench import InputError

FRUIT = ["pie with cream", "jam on toast", "juice for breakfast", "crumble from the oven", "sauce in a jar"]
ROWS = [
    {"text": f"{food} {dish}", "kind": kind}
    for food, kind in (("apple", "fruit"), ("a bunch of green leeks, but no", "veg"))
    for dish in FRUIT
]
RULES = 'def predict(text):\n    return "fruit" if "apple" in text and "jam" not in text else "veg"\n'
COUNTED = 'def predict(text):\n    open("calls.log", "a").write("x")\n    return {"kind": "veg", "size": 1}\n'


def suite(project, name="food"):
    return tomllib.loads(project.read(f"thresholds/{name}.toml"))


def files(project):
    return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}


@pytest.fixture
def food(project):
    project.write("food.jsonl", ROWS)
    project.write("rules.py", RULES)
    return project


def test_a_bound_that_nobody_gives_is_todays_value(food):
    done = food.run("init", "--free", "--bound", "recall.min=75%")
    assert done.returncode == 0, done.stderr
    assert "min = 0.9  # today 0.900" in food.read("thresholds/food.toml")
    assert "min = 0.75  # today 0.800 (worst: fruit)" in food.read("thresholds/food.toml")
    assert food.gate().verdict == "pass"
    food.replace("rules.py", '"apple" in text', '"apple" in text and "pie" not in text')
    assert food.gate().verdict == "fail"


@pytest.mark.parametrize("flags", [{"run": False}, {"bounds": ["accuracy.min=NEEDS-OWNER"]}])
def test_a_floor_that_was_not_measured_or_is_left_for_later_blocks_a_pass(food, init, flags):
    assert "put a number in each place" in init(paid=False, **flags)
    assert suite(food)["line"][0]["min"] == "NEEDS-OWNER"
    assert food.gate().verdict == "undecided"


def test_it_prompts_in_a_real_terminal(food):
    ours, theirs = pty.openpty()
    command = [str(Path(sys.executable).with_name("workbench")), "init", "food.jsonl"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as child:
        # The candidate and its cost; then a slip and the floor.
        os.write(ours, b"\nn\n85\n0,85\n")
        try:
            assert child.wait(30) == 0
        finally:
            child.kill()
    assert b"For a percentage, add %" in os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert suite(food)["line"] == [
        {"metric": "accuracy", "min": 0.85},
        {"metric": "recall", "per": "label", "min": 0.8},
    ]


def test_a_train_and_a_test_file_become_dev_and_holdout_and_holdout_text_never_shows(project, init):
    project.write("food/train.csv", "text,kind\napple tart today,fruit\nleek soup today,veg\n")
    project.write("food/test.csv", "text,kind\n" + "".join(f"SECRET apple {dish},fruit\n" for dish in FRUIT))
    project.write(
        "rules.py", 'def predict(t):\n    print(t)\n    if "jam" in t:\n        raise ValueError(t)\n    return t'
    )
    printed = init("food", answers={"cost money": "n"})
    assert suite(project)["cases"] == {"dev": "food/train.csv", "holdout": "food/test.csv"}
    assert "apple tart today → fruit" in printed
    assert "secret" not in (printed + project.read("thresholds/food.toml")).lower()


def test_a_file_without_a_header_is_refused_before_its_first_case_is_shown(project, init, capsys):
    project.write("test.csv", "".join(f"SECRET apple {dish},fruit\n" for dish in FRUIT))
    with pytest.raises(InputError, match="first row may be a case"):
        init("test.csv")
    assert "SECRET" not in capsys.readouterr().out


def test_nothing_of_the_users_is_overwritten(food, init):
    for name in ("thresholds/suite.schema.json", "cases/food.jsonl", "cases/food-split.csv"):
        food.write(name, "mine")
    before = files(food)
    init("food.jsonl", paid=False, holdout_share="0.4")
    assert before.items() <= files(food).items()
    before = files(food)
    with pytest.raises(InputError, match="exists, and stays"):
        init("food.jsonl", paid=False)
    assert files(food) == before


def test_a_candidate_that_does_not_load_leaves_nothing_behind(food, init):
    food.write("rules.py", "import not_installed\ndef predict(text): ...\n")
    before = files(food)
    with pytest.raises(InputError, match="not_installed"):
        init(paid=False, holdout_share="0.4")
    assert files(food) == before


@pytest.mark.parametrize(
    ("flags", "calls"),
    [
        ({"paid": True}, 0),
        ({"answers": {"cost money": "y"}}, 0),
        ({"answers": {"cost money": "y", "10 paid calls": "y"}}, 10),
        ({"paid": True, "run": True}, 10),
    ],
)
def test_paid_calls_need_consent_and_are_made_once(food, init, flags, calls):
    food.write("food.jsonl", [row | {"size": at % 2} for at, row in enumerate(ROWS)])
    food.write("rules.py", COUNTED)
    food.write("calls.log", "")
    init(**flags)
    assert len(food.read("calls.log")) == calls
    assert suite(food)["candidate"]["paid"] is True
    assert suite(food).get("also") == (["size"] if calls else None)


def test_without_a_terminal_the_cost_must_be_stated(food, init):
    food.write("rules.py", COUNTED)
    with pytest.raises(InputError, match="--free or --paid"):
        init()
    assert not (food.root / "calls.log").exists()


def test_a_pickled_pipeline(food, init):
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(["apple", "leeks"], ["fruit", "veg"])
    (food.root / "rules.py").unlink()
    food.write("models/model.pkl", pickle.dumps(model))
    assert "PASS" in init(paid=False, bounds=["accuracy.min=1", "recall.min=1"])
    assert suite(food)["candidate"] == {"python": "models/model.pkl"}


def oldest_python():
    found = [*Path.home().glob(".pyenv/versions/3.9*/bin/python"), shutil.which("python3.9"), sys.executable]
    return next(path for path in found if path and subprocess.run([path, "-V"], capture_output=True).returncode == 0)


def test_a_package_under_src_with_its_own_environment_and_a_release_in_git(project, init):
    subprocess.run([oldest_python(), "-m", "venv", "--without-pip", ".venv"], check=True)
    project.write(next(project.root.glob(".venv/lib/*/site-packages")) / "only_here.py", "WORD = 'apple'\n")
    project.write(".gitignore", ".venv\n")
    project.write("food.jsonl", ROWS)
    project.write("src/cook/__init__.py", "from only_here import WORD\n")
    project.write("src/cook/sort.py", 'from . import WORD\ndef classify(t): return "fruit" if WORD in t else "veg"\n')
    project.commit()
    project.git("tag", "v1")
    project.replace("src/cook/sort.py", "WORD in t", "WORD in t and 'jam' not in t")
    assert "a drop of 0.100" in init(paid=False)
    assert suite(project)["candidate"] == {"python": "src/cook/sort.py:classify", "interpreter": ".venv"}
    assert suite(project)["baseline"] == {"git": "v1"}
    assert project.gate().line("accuracy").baseline == 1


@pytest.mark.parametrize("committed", [None, "def other(text): ...\n"])
def test_no_git_baseline_where_it_would_not_run(project, init, committed):
    project.write("food.jsonl", ROWS)
    if committed:
        project.write("rules.py", committed)
    project.commit()
    project.write("rules.py", RULES)
    assert "0.900" in init(paid=False)
    assert "baseline" not in suite(project)
    assert "max_drop" not in suite(project)["line"][0]


def test_flat_thresholds_are_adopted_with_the_same_result(food, init):
    food.write("food.jsonl", [row | {"split": "holdout"} for row in ROWS])
    food.write("old.json", json.dumps({"split": "holdout", "cases": 10, "accuracy": 1.0}))
    flat = {"baseline": "old.json", "min_accuracy": 0.6, "max_accuracy_drop": 0.02, "min_recall_per_category": 0.5}
    food.write("evaluation/thresholds.json", json.dumps(flat))
    init(answers={"cost money": "n"})
    before = food.gate(
        "evaluation/thresholds.json", cases="food.jsonl", input="text", label="kind", candidate="rules.py"
    )
    assert food.gate().lines == before.lines
    assert before.verdict == "fail"


def test_predictions_in_the_file_with_a_further_field(project, init):
    head = ",Message,Gold Label,Prediction,confidence,priority,predicted_priority\n"
    project.write(
        "food.csv", head + "0,an apple pie,a,a,0.9,1,1\n1,leek soup,b,a,0.6,2,2\n2,red plum jam,a,a,0.7,1,2\n"
    )
    init()
    assert suite(project)["input"] == "Message"
    assert "score" not in suite(project)
    assert [project.gate().line(name).value for name in ("accuracy", "pass_rate")] == [2 / 3, 1 / 3]


def test_scores_in_the_file_get_no_made_up_threshold_and_only_test_rows_count(project, init):
    project.write("food.csv", "set;y;prob\ntrain;1;0,9\ntrain;0;0,1\ntest;1;0,8\ntest;1;0,2\ntest;0;0,3\n")
    assert "at a threshold of 0.5" in init(bounds=["recall.min=0.1", "precision.min=0.1"])
    assert suite(project)["score"] == {"positive": "1", "threshold": "NEEDS-OWNER"}
    assert project.gate().verdict == "undecided"
    assert project.gate(threshold=0.5).line("recall").value == 0.5


def test_of_two_prediction_columns_neither_is_guessed(project, init):
    project.write("food.csv", "label,old_pred,new_pred\na,a,a\nb,b,a\na,a,a\n")
    with pytest.raises(InputError, match="old_pred, new_pred"):
        init()
    init(prediction="new_pred", baseline="old_pred")
    row = project.gate().line("accuracy")
    assert (row.value, row.baseline) == (2 / 3, 1)


def test_a_column_is_never_graded_against_itself(project, init):
    project.write("food.csv", "label,pred,guess\na,a,x\nb,a,y\n")
    init()
    assert "also" not in suite(project)


def test_a_file_of_answers(project, init):
    project.write("food.csv", "id,label\n1,a\n2,b\n3,c\n4,c\n")
    project.write("out.csv", "id,label,pred\n4,c,c\n3,c,a\n2,b,b\n1,a,a\n")
    init("food.csv", candidate="out.csv")
    assert project.gate().line("accuracy").value == 0.75


def test_a_column_that_gives_the_answer_away_is_no_input(project, init):
    rows = [{"width": at, "height": at % 3, "label": at % 2, "species": "ab"[at % 2]} for at in range(12)]
    project.write("food.jsonl", rows)
    project.write("rules.py", "def predict(row): return row['width'] % 2\n")
    assert "1.000" in init(paid=False)
    assert suite(project)["input"] == ["width", "height"]


def test_odd_names_stay_text_in_the_suite(project, init):
    project.write('a "b" é.jsonl', [{'say "x"': row["text"], "kind": row["kind"] + "\n[[line]]"} for row in ROWS])
    project.write("rules.py", RULES)
    init(paid=False, name="food")
    assert len(suite(project)["line"]) == 2
    assert project.gate().counts["gated"] == 10


@pytest.mark.parametrize(("fault", "cause"), [({"kind": " "}, "has no 'kind'"), ({"must_pass": "maybe"}, "neither")])
def test_a_fault_is_placed_in_the_users_file_and_not_in_the_copy(food, init, fault, cause):
    food.write("food.jsonl", [*ROWS, ROWS[0] | fault])
    with pytest.raises(InputError, match=f"^food.jsonl:11: .*{cause}"):
        init(paid=False, holdout_share="0.3")


def test_whole_answers_get_no_line_per_label_and_strange_answers_are_pointed_out(food, init):
    food.write("food.jsonl", [{"text": row["text"], "answer": f"SECRET {at}"} for at, row in enumerate(ROWS)])
    assert "None of the candidate's answers is a value of 'answer'" in init(paid=False)
    assert [line["metric"] for line in suite(food)["line"]] == ["accuracy"]
