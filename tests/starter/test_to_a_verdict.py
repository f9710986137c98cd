"""Enter at each of `init`'s questions gives a verdict, and the input has all that the task needs and no answer."""

import gzip
import json
import random
import re
import tomllib

import pytest

from tests.files.test_shapes import CLASS_LABEL, answering, parquet
from workbench import InputError

RULES = 'def predict(text):\n    return "fruit" if "apple" in str(text) and "jam" not in str(text) else "veg"\n'
CHANCE = random.Random(0)
WORDS = [" ".join("".join(CHANCE.choices("bdgklmnprst", k=5)) for _ in range(3)) for _ in range(60)]
ROWS = [
    {"text": f"{['apple', 'leek', 'apple jam'][at % 3]} {words}", "label": ["fruit", "veg", "fruit"][at % 3]}
    for at, words in enumerate(WORDS[:30])
]


def suite(project):
    return tomllib.loads(project.read("thresholds/food.toml"))


def questions(printed):
    return re.findall(r"(?m)^.* \[.*\]$", printed.partition("What was read")[0]) + re.findall("Lowest .*", printed)


@pytest.fixture
def food(project):
    project.write("rules.py", RULES)
    project.write("food.jsonl", ROWS)
    return project


@pytest.mark.parametrize("committed", [False, True])
def test_enter_gives_a_pass_that_a_worse_system_loses(food, init, committed):
    if committed:
        food.commit()
    printed = init(answers={})
    assert len(questions(printed)) == (3 if committed else 4)
    assert "\nPASS\n" in printed
    assert ("max_drop" in suite(food)["line"][0], food.gate().verdict) == (committed, "pass")
    food.replace("rules.py", '"apple" in', '"pear" in')
    assert food.gate().verdict == "fail"


def test_five_questions_at_most_however_much_is_unclear(food, init):
    lines = [f'{row["text"]} é,"[""{row["label"]}""{", 7" * (at == 0)}]",{at % 4}' for at, row in enumerate(ROWS)]
    food.write("food.csv", "\n".join(["text,mood,size", *lines]).encode("cp1252"))
    printed = init("food.csv", answers={})
    assert len(questions(printed)) == 5
    assert food.gate().verdict in ("pass", "fail")


@pytest.mark.parametrize("flags", [{}, {"candidate": "http://127.0.0.1:9/v1", "model": "m", "run": False}])
def test_the_input_is_among_the_five_questions(food, init, flags):
    lines = [f'{row["text"]} é,"[""{row["label"]}""{", 7" * (at == 0)}]",{at % 4}' for at, row in enumerate(ROWS)]
    food.write("food.csv", "\n".join(["text,mood,size", *lines]).encode("cp1252"))
    asked = questions(init(answers={}, **flags))
    assert len(asked) == 5
    assert asked[-1].startswith("Input")


@pytest.mark.parametrize("name", ["user_message", "comment", "source"])
def test_a_text_with_the_name_of_bookkeeping_is_not_left_out_unasked(food, init, name):
    food.write("food.jsonl", [row | {name: f"{WORDS[at]} {WORDS[30 + at]}"} for at, row in enumerate(ROWS)])
    with pytest.raises(InputError, match=f"need {name} too"):
        init(paid=False)


@pytest.mark.parametrize("committed", [False, True])
def test_a_system_that_is_never_right_does_not_pass(food, init, committed):
    food.write("rules.py", 'def predict(text):\n    return "stone"\n')
    if committed:
        food.commit()
    assert "\nFAIL\n" in init(answers={})


def test_leaks_and_a_label_that_the_holdout_lacks_leave_nothing_undecided(food, init):
    rows = [row | {"split": "test" if at < 9 else "train"} for at, row in enumerate(ROWS)]
    food.write("food.jsonl", [*rows, ROWS[0] | {"split": "train"}, {"text": "a nut", "label": "nut", "split": "train"}])
    init(answers={})
    assert (food.gate().verdict, suite(food)["line"][0]["min"]) == ("pass", 0.625)


def test_a_function_that_gives_scores_is_asked_about(food, init):
    food.write("rules.py", 'def predict(text):\n    return 0.9 if "leek" in text else 0.2\n')
    assert "\nPASS\n" in init(answers={})
    assert suite(food)["score"] == {"positive": "veg", "threshold": 0.5}


@pytest.mark.parametrize("how", [{"answers": {"hold out": "fixtures"}}, {"fixtures": True, "paid": False}])
def test_fixtures_must_all_pass_and_have_no_holdout(food, init, how):
    food.commit()
    printed = init(**how)
    assert (suite(food)["line"], suite(food)["cases"]) == ([{"metric": "failures", "max": 0}], "food.jsonl")
    assert "\nFAIL\n" in printed
    assert not {"split", "baseline"} & suite(food).keys()
    food.replace("rules.py", ' and "jam" not in str(text)', "")
    assert food.gate().verdict == "pass"


@pytest.mark.parametrize("has_candidate", [True, False])
def test_where_a_row_came_from_is_not_proposed_as_its_label(food, init, has_candidate):
    food.write(
        "food.jsonl", [{"text": row["text"], "channel": ["mail", "chat"][at % 2]} for at, row in enumerate(ROWS)]
    )
    if not has_candidate:
        (food.root / "rules.py").unlink()
    assert "label the rows here) [none]" in init(answers={})
    assert suite(food)["label"] == "label"


def test_an_annotated_copy_of_the_text_is_no_input(food, init):
    marked = [re.sub(r"^(apple)", r"[food : \1]", row["text"]) for row in ROWS]
    food.write(
        "food.jsonl", [{"utt": a["text"], "annot": b, "label": a["label"]} for a, b in zip(ROWS, marked, strict=True)]
    )
    init(paid=False)
    assert suite(food)["input"] == "utt"


def test_a_column_that_the_task_may_need_is_not_left_out_unasked(food, init):
    rows = [row | {"context": WORDS[30 + at], "choices": ["a", "b"]} for at, row in enumerate(ROWS)]
    food.write("food.jsonl", [row | {"reply": WORDS[59 - at]} for at, row in enumerate(rows)])
    with pytest.raises(InputError, match="need reply too"):
        init(paid=False)
    assert "may need: reply" in init(answers={})
    assert suite(food)["input"] == ["text", "context", "choices"]


def test_a_short_column_that_is_left_out_is_named(food, init):
    food.write("food.jsonl", [row | {"aspect": "ab"[at % 2]} for at, row in enumerate(ROWS)])
    assert "not given aspect" in init(paid=False)


def test_the_gate_says_when_the_copied_file_changes_until_it_is_imported(food, init):
    def is_warned():
        return any("food.jsonl has changed" in warning for warning in food.gate().warnings)

    init(answers={})
    food.write("food.jsonl", food.read("food.jsonl").replace("\n", "\r\n"))
    assert not is_warned()
    food.write("food.jsonl", [*ROWS, {"text": "an apple a day", "label": "fruit"}])
    assert is_warned()
    assert food.run("import", "food", "food.jsonl").returncode == 0
    assert (is_warned(), len(food.gate().cases)) == (False, 31)


@pytest.mark.parametrize("body", ["[text.upper() for text in inputs]", "inputs['text'].to_list()"])
def test_a_function_that_takes_many_inputs_gets_a_hint(food, init, body):
    food.write("rules.py", f"def predict(inputs):\n    return {body}\n")
    assert "batch = true" in init(paid=False)


def with_lists(project, *lists):
    project.write("food.jsonl", [row | {"label": lists[at % len(lists)]} for at, row in enumerate(ROWS[:6])])


@pytest.mark.parametrize(
    ("cells", "kind"),
    [(["a", ["a", "b"]], "any"), ([["a"], []], "set"), ([{}, {"to": "x"}], "entities"), (["[x] a", "b"], "label")],
)
def test_init_tells_the_kind_from_the_cells_where_they_leave_no_doubt(food, init, cells, kind):
    with_lists(food, *cells)
    init(paid=False)
    assert food.gate().cases.field_table(None).kind == kind


def test_a_list_is_not_taken_for_a_set(food, init):
    with_lists(food, ["fruit", "sweet"], ["veg"], ["veg", "fruit"])
    with pytest.raises(InputError, match=r"set \(all are needed\), any .*, votes .*--kind"):
        init(paid=False)
    init(answers={"What is a list": "any"})
    assert food.gate().line("accuracy").value == 1


def test_lists_that_repeat_a_label_are_votes(food, init):
    with_lists(food, ["fruit", "fruit", "veg"], ["veg", "veg", "veg"], ["veg", "fruit", "veg"])
    assert 'read as "votes"' in init(paid=False)
    assert food.gate().line("accuracy").value == 1


@pytest.mark.parametrize("cell", [["veg", "greens"], {"text": ["veg", "greens"], "answer_start": [1, 2]}])
def test_accepted_answers_for_a_check(food, init, cell):
    food.write("food.jsonl", [{"question": f"what is a {word}", "answers": cell} for word in ("leek", "pea")])
    flags = {"checks": ["equals={answers}" if isinstance(cell, list) else "equals={answers.text}"], "paid": False}
    with pytest.raises(InputError, match="--kind"):
        init(candidate="rules.py", **flags)
    init(candidate="rules.py", kind="any", **flags)
    assert food.gate().line("pass_rate").value == 1


def test_squads_answers_are_alternatives_and_no_input(food, init):
    answers = {"text": ["veg", "greens"], "answer_start": [1, 2]}
    rows = [
        {"context": WORDS[at], "question": WORDS[at + 9], "answers": answers | {"answer_start": [at, 2]}}
        for at in (0, 1)
    ]
    food.write("food.jsonl", rows)
    init(answers={})
    assert (suite(food)["input"], food.gate().line("accuracy").value) == ("{context}\n{question}", 1)


def test_a_parse_tree_is_an_annotated_copy_and_a_body_that_repeats_its_title_is_not(food, init):
    rows = [
        row | {"title": WORDS[at], "body": f"{WORDS[at]} ({' '.join(WORDS[30:36])})"} for at, row in enumerate(ROWS)
    ]
    food.write("food.jsonl", [row | {"parse": f"(S {row['text']})"} for row in rows])
    init(paid=False)
    assert suite(food)["input"] == "{text}\n{title}\n{body}"


def test_a_column_for_each_label_is_proposed_and_survives_the_copy(food, init):
    rows = [f"{row['text']},{int(at % 3 != 1)},{int(at % 3 == 2)},0\n" for at, row in enumerate(ROWS)]
    food.write("food.csv.gz", gzip.compress("".join(["text,apple,jam,nut\n", *rows]).encode()))
    food.write("rules.py", 'def predict(text):\n    return [word for word in ("apple", "jam") if word in text]\n')
    with pytest.raises(InputError, match="name them all: apple,jam,nut"):
        init("food.csv.gz", paid=False)
    init("food.csv.gz", answers={})
    assert (suite(food)["input"], food.gate().line("accuracy").value) == ("text", 1)
    food.write("more.csv", "text,apple,jam,nut\nplum jam today,0,1,0\n")
    assert food.run("import", "food", "more.csv").returncode == 0
    assert food.gate().cases.meta["label"][-1] == '["jam"]'


def test_the_names_of_classes_survive_the_copy(food, init):
    food.write("food.parquet", parquet([0, 0, 1, 1], CLASS_LABEL))
    food.write("rules.py", answering("fruit", "veg"))
    init("food.parquet", paid=False, holdout_share="0.5")
    assert (suite(food)["cases"], food.gate().line("accuracy").value) == ("cases/food.jsonl", 1)


@pytest.mark.parametrize("form", ["lists", "numbers", "conll"])
def test_tagged_tokens(food, init, form):
    sentences = [(["Ann", "left"], [1, 0]), (["see", "you", "Bo"], [0, 0, 1])]
    names, flags = ["O", "B-PER"], {"paid": False}
    rows = [{"pos": [7] * len(tags), "tokens": words, "ner_tags": tags} for words, tags in sentences]
    if form == "lists":
        rows = [row | {"ner_tags": [names[tag] for tag in row["ner_tags"]]} for row in rows]
    name = "food.conll" if form == "conll" else "food.jsonl"
    food.write(name, "Ann B-PER\nleft O\n\nsee O\nyou O\nBo B-PER\n" if form == "conll" else rows)
    food.write("rules.py", 'def predict(tokens):\n    return ["B-PER"] + ["O"] * (len(tokens) - 1)\n')
    if form == "numbers":
        with pytest.raises(InputError, match=r"Which tags do the numbers.*--labels"):
            init(name, **flags)
        flags["labels"] = ",".join(names)
    init(name, **flags)
    assert (suite(food)["input"], food.gate().line("micro_f1").value) == ("tokens", 0.5)


NLU = 'nlu:\n- intent: go\n  examples: |\n    - to [SF]{"entity": "city", "value": "San Francisco"}\n'


@pytest.mark.parametrize("baseline", ["old.py", "none"])
def test_entities_that_the_candidate_lacks_are_graded_or_said_not_to_be(project, init, baseline):
    project.write("nlu.yml", NLU)
    project.write("old.py", 'def predict(text):\n    return {"intent": "go", "entities": [[3, 5, "city"]]}\n')
    project.write("new.py", 'def predict(text):\n    return "go"\n')
    printed = init("nlu.yml", candidate="new.py", baseline=baseline, paid=False)
    said = ["\nFAIL\n"] if baseline == "old.py" else ["\nPASS\n", "'entities' is not graded"]
    assert all(words in printed for words in said)


def test_entities_are_unsettled_if_no_run_shows_whether_the_system_gives_them(project, init):
    project.write("nlu.yml", NLU)
    project.write("old.py", 'def predict(text):\n    return {"intent": "go", "entities": [[3, 5, "city"]]}\n')
    project.write("new.py", 'def predict(text):\n    return "go"\n')
    init("nlu.yml", candidate="new.py", baseline="old.py", paid=False, run=False)
    assert project.gate().verdict == "undecided"


@pytest.mark.parametrize(("value", "verdict"), [("san francisco", "pass"), ("Santa Fe", "fail"), ("SF", "fail")])
def test_a_wrong_value_for_a_synonym_fails(project, init, value, verdict):
    project.write("nlu.yml", NLU)
    entity = {"entity": "city", "start": 3, "end": 5, "value": "San Francisco"}
    for name, given in (("old.py", entity), ("new.py", entity | {"value": value})):
        project.write(name, f'def predict(text):\n    return {{"intent": "go", "entities": [{given}]}}\n')
    init("nlu.yml", candidate="new.py", baseline="old.py", paid=False)
    assert project.gate().verdict == verdict


@pytest.mark.parametrize("id", [{"id": 1}, {}])
def test_relations_are_unsettled(project, init, id):
    entities = [{"id": 1, "label": "city", "start_offset": 0, "end_offset": 2}]
    project.write("food.jsonl", [id | {"text": "SF is far", "entities": entities, "relations": [{"type": "in"}]}])
    project.write("new.py", 'def predict(text):\n    return [[0, 2, "city"]]\n')
    assert "\nUNDECIDED\n" in init(candidate="new.py", paid=False)
    assert suite(project)["unsettled"] == ["the relations between entities"]
    project.replace("thresholds/food.toml", '"the relations between entities",', "")
    assert project.gate().verdict == "pass"


@pytest.mark.parametrize("baseline", ["old.py", "none"])
def test_pairs_with_no_agreed_label_are_not_scored(project, init, baseline):
    labels = ["entailment", "neutral", "contradiction", "-", "-"] * 2
    project.write("food.jsonl", [{"text": f"{it} {WORDS[at]}", "gold_label": it} for at, it in enumerate(labels)])
    for name in ("old.py", "new.py"):
        project.write(name, 'def predict(text):\n    return text.split()[0].replace("-", "neutral")\n')
    assert "\nPASS\n" in init(candidate="new.py", baseline=baseline, paid=False)
    assert project.gate().line("accuracy").value == 1
    # It gains four rows that have no label, and loses two that have one.
    project.write("new.py", 'def predict(text):\n    return text.split()[0].replace("neutral", "entailment")\n')
    assert project.gate().line("accuracy").status == "fail"


def test_a_baseline_that_scores_is_floor_enough_and_a_short_answer_gets_no_hint(project, init):
    project.write("food.conll", "Ann B-PER\nleft O\n")
    project.write("old.py", 'def predict(tokens):\n    return ["B-PER", "O"]\n')
    project.write("new.py", 'def predict(tokens):\n    return ["B-PER"]\n')
    printed = init(candidate="new.py", baseline="old.py", paid=False)
    assert ("\nFAIL\n" in printed, "batch" in printed, "min" in suite(project)["line"][0]) == (True, False, False)


def test_promptfoos_results_fail_as_they_do_in_promptfoo(project, init):
    test = {"assert": [{"type": "contains", "value": "a"}]}
    results = [
        {"testCase": test | {"vars": {"q": text}}, "response": {"output": text}, "provider": {"id": "p"}}
        for text in "ab"
    ]
    project.write("out.json", json.dumps({"results": {"results": results}, "config": {"providers": ["p"]}}))
    assert "\nFAIL\n" in init("out.json", answers={})
