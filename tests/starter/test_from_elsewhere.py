"""`init` on files as other tools and data sets store them, and on rows with no labels."""

import json
import tomllib

import pytest

from workbench import InputError
from workbench.cases.read import read_table
from workbench.editing.editor import CaseEditor
from workbench.editing.queue import Queue
from workbench.suite.reading import ReadOptions

RULES = 'def predict(text):\n    return "greet" if text.startswith("h") else "leave"\n'
CASES = [("hello, café", "greet"), ("see you soon", "leave"), ("have a good night", "leave"), ("bye for now", "leave")]


def suite(project, name="s"):
    return tomllib.loads(project.read(f"thresholds/{name}.toml"))


@pytest.fixture
def rules(project):
    project.write("rules.py", RULES)
    return project


def test_enter_settles_a_code_page_and_a_missing_header(rules, init):
    rules.write("sms.tsv", "".join(f"{label}\t{text}\n" for text, label in CASES).encode("cp1252"))
    printed = init("sms.tsv", name="s", answers={})
    assert (suite(rules)["encoding"], suite(rules)["columns"]) == ("cp1252", ["label", "text"])
    assert "hello, café → greet" in printed
    assert printed.index("Lowest accuracy") < printed.index("0.750")
    assert rules.gate().line("accuracy").value == 0.75


@pytest.mark.parametrize("title", ["Talk of March,\n", "March,\n,\nBy the desk\n"])
def test_a_title_above_rows_with_no_header_is_no_case(rules, init, title):
    rows = "".join(f"{label},{text.replace(',', '')}\n" for text, label in CASES)
    rules.write("s.csv", title + rows)
    init("s.csv", reading=ReadOptions(columns=("label", "text")), paid=False)
    assert rules.gate().line("accuracy").value == 0.75
    for names, data in ((("label", "text"), "leave,\n" + rows), (("text", "label"), "no label yet,\nhi there,a\n")):
        assert read_table(data.encode(), "s.csv", ReadOptions(columns=names)).frame.height == data.count("\n")


@pytest.mark.parametrize(("more", "accuracy"), [({"Comments": []}, 3 / 4), ({}, 3 / 5)])
def test_an_empty_list_is_not_annotated_in_doccanos_export_and_no_label_elsewhere(rules, init, more, accuracy):
    labels = [["greet"], ["leave"], ["greet", "leave"], ["leave"], []]
    texts = [*(text for text, _ in CASES), "not seen yet"]
    rules.write("s.jsonl", [{"id": at, "text": texts[at], "label": labels[at]} | more for at in range(5)])
    assert ("no label applies" in init("s.jsonl", paid=False)) == (not more)
    assert rules.gate().line("accuracy").value == accuracy


def test_spacys_pairs_of_a_text_and_its_spans(project, init):
    spans = {"to Rome": [[3, 7, "city"]], "to Oslo now": [[3, 7, "city"]], "by Bern": [[3, 7, "road"]], "stay in": []}
    project.write("s.json", json.dumps([[text, {"entities": found}] for text, found in spans.items()]))
    project.write("rules.py", 'def predict(text):\n    return [[3, 7, "city"]] if text[3].isupper() else []\n')
    init("s.json", paid=False)
    assert project.gate().line("accuracy").value == 0.75


def test_doccanos_intents_with_slots(rules, init):
    more = {"entities": [[0, 2, "word"]], "Comments": []}
    rules.write("s.jsonl", [{"id": at, "text": text, "cats": [label]} | more for at, (text, label) in enumerate(CASES)])
    init("s.jsonl", paid=False)
    assert rules.gate().line("accuracy").value == 0.75


def test_enter_finds_an_input_under_any_name_and_a_label_beside_notes(rules, init):
    rules.write("s.jsonl", [{"comment": text, "mood": label, "gold_reason": f"as {text}"[:8]} for text, label in CASES])
    for name in ("s", "s-2"):
        init("s.jsonl", answers={})
        assert (suite(rules, name)["input"], suite(rules, name)["label"]) == ("comment", "mood")


def test_a_folder_for_each_label_takes_new_cases_in_a_side_file(rules, init):
    for at, (text, label) in enumerate(CASES):
        rules.write(f"talk/{label}/{at}.txt", text)
    init("talk", name="s", paid=False)
    rules.write("more.txt", "__label__greet hi all\n")
    assert rules.run("import", "s", "more.txt").returncode == 0
    assert rules.gate().line("accuracy").value == 0.8


def test_a_candidate_cannot_look_the_holdout_up_in_its_folders(project, init):
    for at, (text, label) in enumerate(CASES * 2):
        project.write(f"talk/{'train' if at < 4 else 'test'}/{label}/{at}.txt", text if at < 4 else f"{at}{at} of {at}")
    seen = "SEEN = {path.read_text(): path.parent.name for path in Path('talk').glob('*/*/*')}"
    project.write(
        "rules.py", f"from pathlib import Path\n{seen}\ndef predict(text):\n    return SEEN.get(text, 'greet')\n"
    )
    init("talk", name="s", paid=False)
    assert project.gate().line("accuracy").value == 0.25


def test_labels_joined_by_commas_are_a_set(rules, init):
    rules.write("moods", "hi there\tgreet\nso long\tleave\nhi and bye\tgreet,leave\nbye now\tleave\n")
    init("moods", name="s", answers={})
    assert suite(rules)["fields"] == {"label": {"kind": "set", "separator": ","}}
    assert rules.gate().line("accuracy").value == 0.75


def test_entities_are_graded_if_the_candidate_gives_them_and_are_never_its_input(project, init):
    project.write("nlu.yml", "nlu:\n- intent: go\n  examples: |\n    - to [Rome](city)\n    - to [Oslo](city)\n")
    project.write("nlu.yml", project.read("nlu.yml") + "- intent: stay\n  examples: |\n    - wait here\n")
    answer = '{"intent": "go" if "to" in t else "stay", "entities": {"city": "Rome"} if "to" in t else {}}'
    project.write("rules.py", f"def predict(t):\n    return {answer}\n")
    init("nlu.yml", name="s", paid=False)
    assert (suite(project)["input"], suite(project)["fields"]) == ("text", {"entities": "entities"})
    assert project.gate().line("pass_rate").value == 2 / 3


def test_bookkeeping_and_constants_are_never_the_label_and_doubt_is_a_question(rules, init):
    more = {"project": 7, "labelled_by": "ab", "day": ["2024-01-01", "2024-01-02"], "category": "x" * 2}
    rows = [
        {"text": text, "mood": label, "channel": "ab"[at % 2]}
        | {key: value if key == "project" else value[at % 2] for key, value in more.items()}
        for at, (text, label) in enumerate(CASES)
    ]
    rules.write("s.jsonl", rows)
    with pytest.raises(InputError, match=r"It could be mood, channel\. "):
        init("s.jsonl", paid=False)


def test_rows_with_no_labels_go_to_a_queue_and_follow_the_share(project, init):
    words = ["apple", "bridge", "cactus", "dinner", "engine", "falcon", "garden", "harbour", "island", "jungle"]
    project.write("s.csv", "text,split\n" + "".join(f"{word} {word[::-1]},train\n" for word in words))
    init("s.csv", answers={"Share": "50%", "Labels": "a, b c", "What a means": "The first."})
    assert suite(project)["labels"] == {"a": {"means": "The first."}, "b c": {"means": ""}}
    done = project.run("gate", "s", "--json")
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (2, "undecided")
    editor = CaseEditor(project.root / "thresholds/s.toml")
    assert len(Queue(editor.snapshot().suite).items) == 10
    project.write("done.csv", "text,label\n" + "".join(f"{word} {word[::-1]},a\n" for word in words))
    assert project.run("import", "s", "done.csv").returncode == 0
    assert editor.snapshot().cases.meta["holdout"].sum() == 5
    assert Queue(editor.snapshot().suite).items == []
