"""A report's first sentence is the real cause, and it says one thing once."""

import json
import pickle
from datetime import UTC, datetime, timedelta

import pytest

from tests.gate.generated import line
from workbench.reports.markup import sentence

SHIPPED = '[baseline]\ngit = "main"\n'
SIGNED = ("--reason", "agreed on Monday", "--role", "release owner")
MODEL_READER = """import pickle
WORDS = pickle.load(open("model.bin", "rb"))
def predict(text):
    return "fruit" if any(word in text for word in WORDS) else "veg"
"""
TRAINER = 'import pickle\nWORDS = {}\npickle.dump(WORDS, open("model.bin", "wb"))\n'


def report(repo, cli):
    """The Markdown report's first sentence, and all that the terminal shows."""
    printed = cli("gate", "--against", "main", "--markdown", "../report.md", "--html", "../report.html").out
    return repo.read("../report.md").partition("**Why:** ")[2].partition("\n")[0], " ".join(printed.split())


def trained(words):
    return {"train.py": TRAINER.format(words), "model.bin": pickle.dumps(words)}


def test_a_retrained_model_is_shown_with_the_line_that_changed_its_training(repo, cli):
    repo.start(
        SHIPPED + repo.floor, files=trained(["apple", "pear"]) | {"a.py": "", "README.md": ""}, code=MODEL_READER
    )
    for name, content in (trained(["apple"]) | {"a.py": "x = 1\n", "README.md": "News"}).items():
        repo.write(name, content)
    first, printed = report(repo, cli)
    assert first == "The new model.bin broke 2 cases. The branch also changes `train.py:2` to `WORDS = ['apple']`."
    assert "- WORDS = ['apple', 'pear']" in printed
    assert "README" not in printed


def test_a_model_that_was_not_trained_again_is_said_first(repo, cli):
    repo.start(SHIPPED + repo.floor, files=trained(["apple", "pear"]), code=MODEL_READER)
    repo.write("train.py", TRAINER.format(["pear tart zq2"]))
    first, printed = report(repo, cli)
    assert first.startswith(
        "The candidate is the same as the baseline, so this run does not test the changes to train.py."
    )
    assert "If they should change model.bin" in first
    assert "zq2" not in printed
    assert printed.index("does not test") < printed.index("No line fails")


@pytest.mark.parametrize("changed", ["train.py", "words.csv", "cleaning.py", "unrelated.py"])
def test_a_model_that_was_not_trained_again_is_said_beside_another_edit(repo, cli, changed):
    files = trained(["apple", "pear"]) | dict.fromkeys(["words.csv", "cleaning.py", "unrelated.py"], "")
    files["train.py"] += "import cleaning\nopen('words.csv')\n"
    repo.start(SHIPPED + repo.floor, files=files, code=MODEL_READER)
    for name in (changed, "candidates/rules.py"):
        repo.write(name, repo.read(name) + "# tidied\n")
    first, _ = report(repo, cli)
    said = f"The baseline has the same model.bin, so this run does not test the changes to {changed}."
    assert first.startswith(said) == (changed != "unrelated.py")


@pytest.mark.parametrize(("script", "is_said"), [("json.dump([], open({}, 'w'))", True), ("print(open({}))", False)])
def test_a_model_that_is_saved_as_text_is_known_by_the_script_that_writes_it(repo, cli, script, is_said):
    code = MODEL_READER.replace("pickle", "json").replace("model.bin", "model.json")
    files = {"train.py": "open('words.csv')\n" + script.format("'model.json'"), "model.json": '["apple", "pear"]'}
    repo.start(SHIPPED + repo.floor, files=files | {"words.csv": ""}, code=code)
    repo.write("words.csv", "plum\n")
    assert ("does not test the changes to words.csv" in report(repo, cli)[1]) == is_said


def test_a_shared_model_is_said_not_to_test_its_training(repo, cli):
    files = trained(["apple", "pear"]) | {".gitignore": "model.bin\n"}
    repo.start(f'{SHIPPED}shared = ["model.bin"]\n{repo.floor}', files=files, code=MODEL_READER)
    for name, content in trained(["apple", "pear", "plum"]).items():
        repo.write(name, content)
    assert "does not test the changes to train.py" in report(repo, cli)[0]


def test_answers_from_elsewhere_need_a_reason_once_their_inputs_have_changed(repo):
    answers = [{"id": case["id"], "label": case["kind"]} for case in repo.cases]
    repo.start(repo.floor, files={"answers.jsonl": answers})
    repo.suite('python = "candidates/rules.py:predict"', 'answers = "answers.jsonl"')
    repo.commit()
    repo.git("branch", "-f", "main")
    repo.write("cases/notes.jsonl", [case | {"text": case["text"] + " no more"} for case in repo.cases])
    done = repo.against()
    assert done.code == 1 and "the candidate's recorded answers have not" in done.out
    repo.write("answers.jsonl", answers[::-1])
    assert repo.against().code == 0
    repo.write("answers.jsonl", answers)
    repo.explain()
    assert repo.against().code == 0


def test_a_branch_is_told_that_main_has_changed_the_gate(repo):
    repo.start()
    assert "that gate was not run" not in repo.against().out
    repo.git("checkout", "-q", "main")
    repo.suite("[[line]]", "[[line]]  # stricter")
    repo.commit()
    repo.git("checkout", "-q", "work")
    assert "main has changed thresholds/notes.toml since, and that gate was not run" in repo.against().out


def test_replies_that_are_no_labels_are_said_once_with_a_readable_example(repo, cli):
    repo.start(SHIPPED + repo.floor)
    repo.write("candidates/rules.py", 'def predict(text):\n    return f"I think that {text} is a Fruit."\n')
    first, printed = report(repo, cli)
    assert first == "The candidate's replies are not labels in 10 of 10 cases."
    assert "For D0 it replied “i think that toffee apple is a fruit.”, where “fruit” was expected." in printed
    assert "no case has that as its label" not in printed
    assert "zq" not in printed


def test_a_fallback_is_warned_of_only_when_it_is_new(repo):
    repo.start(SHIPPED + repo.floor)
    repo.replace("candidates/rules.py", '"veg"', '"other"')
    assert any("answers 'other'" in warning for warning in repo.gate().warnings)
    repo.git("checkout", "-q", "main")
    repo.commit()
    assert not any("answers 'other'" in warning for warning in repo.gate().warnings)


def test_a_pass_that_a_changed_gate_made_opens_with_that_change(repo, cli):
    repo.start(SHIPPED + repo.floor)
    repo.worse()
    repo.suite("0.8", "0.7")
    repo.explain("--against", "main")
    first, printed = report(repo, cli)
    assert first.startswith("This passes only because the gate was changed: line accuracy: min = 0.8 → 0.7.")
    assert "agreed on Monday" in first
    assert "No line fails" not in printed
    assert "This passes only because" in cli("decide", "release", *SIGNED).out


def test_lines_with_one_cause_are_one_row_and_allowed_losses_are_folded(repo, cli):
    cases = [case | {"shop": case["id"]} for case in repo.cases]
    repo.start(SHIPPED + line("accuracy", per="shop", min=1) + line("accuracy", name="all", max_drop=0.9), cases)
    repo.write("candidates/rules.py", 'def predict(text):\n    return "veg"\n')
    printed = report(repo, cli)[1]
    assert "accuracy fails for 4 groups. For H0, the worst, it is 0.000, under the floor of 1" in printed
    assert printed.count("✗ accuracy") == 1
    assert "<summary>1 line got worse, within what is allowed</summary>" in repo.read("../report.md")
    assert len(json.loads(cli("gate", "--json").out)["problems"]) == 4


def test_a_label_renamed_by_hand_is_one_sentence_and_shows_only_readable_cases(repo, cli):
    repo.start(SHIPPED + line("accuracy", max_drop=0) + line("recall", per="label", max_drop=0))
    for name in ("cases/notes.jsonl", "candidates/rules.py"):
        repo.replace(name, '"fruit"', '"sweet"')
    printed = report(repo, cli)[1]
    assert printed.count("the baseline still answers 'fruit'") == 1
    assert "D0: “toffee apple”" in printed
    assert "zq" not in printed


def test_code_marks_go_around_whole_quotations_and_leave_punctuation_outside():
    text = 'For card_arrival, it said “I got "two" of them”, and not “one of them”.'
    assert sentence(text) == 'For `card_arrival`, it said “`I got "two" of them`”, and not “one of them”.'


def test_code_in_a_note_is_one_code_span(repo, cli):
    repo.start(
        SHIPPED + repo.floor, [*repo.cases, *({**repo.cases[2], "id": n, "text": f"pear {n}"} for n in range(20))]
    )
    repo.worse()
    report(repo, cli)
    assert "The report of `gate --html FILE` has them." in repo.read("../report.md")
    assert "The report of <code>gate --html FILE</code> has them." in repo.read("../report.html")


def test_a_release_that_the_changes_author_records_is_flagged(repo, cli, monkeypatch):
    repo.start(SHIPPED + repo.floor)
    repo.write("candidates/rules.py", repo.good + "# A remark\n")
    repo.commit()
    for name in ("test", "reviewer"):
        monkeypatch.setenv("GIT_AUTHOR_NAME", name)
        monkeypatch.setenv("GIT_AUTHOR_EMAIL", f"{name}@example.com")
        cli("decide", "release", *SIGNED)
    repo.worse()
    cli("decide", "release", *SIGNED)
    assert [entry["by_its_author"] for entry in repo.ledger()] == [True, False, True]


def test_a_retest_repeats_from_the_last_sealed_run(repo, cli):
    repo.start()
    repo.write("../vault.jsonl", [{"id": n, "text": f"apple {n}", "kind": "fruit"} for n in range(4)])
    cli("seal", "--cases", "../vault.jsonl", "--custodian", "risk", "--labelled-by", "us", "--retest", "30")
    today = datetime.now(UTC).date()
    repo.replace("thresholds/notes.ledger.jsonl", str(today), "2020-01-01")
    assert "every 30 days, next by 2020-01-31, OVERDUE" in cli("seal").out
    cli("gate", "--sealed")
    assert f"every 30 days, next by {today + timedelta(30)}\n" in cli("seal").out
    assert cli("matrix", "--json").data["systems"][0]["sealed_run"].startswith("PASS for ")
    assert cli("seal", "--retest", "0").code == 2
