"""A candidate that was fitted to the holdout does not pass, and an honest one does."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from workbench.result.saved import load_saved_runs
from workbench.systems.process import Process

SIGNED = ("--reason", "checked", "--role", "release owner")
FLOOR = '[[line]]\nmetric = "accuracy"\nmin = 0.9\n'


def test_an_honest_gain_passes_and_dev_is_run_too(project, tickets):
    tickets.start("invoice")
    tickets.edit("invoice", "refund")
    report = json.loads(project.run("gate", "--json").stdout)
    assert (report["verdict"], report["fitted"]) == ("pass", {"files": {}, "gain": None, "unsupported": {}})
    assert report["other_splits"]["dev"]["run"] == 60


def test_a_gain_on_the_holdout_alone_needs_a_reason_which_covers_one_candidate(project, tickets):
    tickets.start("invoice")
    tickets.fit()
    done = project.run("gate", "--against", "main", "--save", "run.workbench")
    assert done.returncode == 2 and "the holdout went from 0.67 to 1.00 while dev went from 0.67 to 0.67" in done.stdout
    assert "rarely give" not in done.stdout
    assert load_saved_runs(project.root / "run.workbench")[0].gate.suspect_gain
    assert project.run("explain", *SIGNED).returncode == 0
    done = project.run("gate", "--against", "main", "--analyse", "0")
    assert done.returncode == 0 and "gain on the holdout alone (release owner: checked)" in done.stdout
    project.replace("candidates/rules.py", "'invoice'", "'invoice', 'quay'")
    assert project.gate().verdict == "undecided"


def test_a_lead_that_is_too_small_to_stop_a_pass_gets_a_warning_and_no_praise(project, tickets):
    tickets.start("invoice", rest='[baseline]\ngit = "main"\n' + FLOOR.replace("0.9", "0.5"))
    tickets.edit("invoice", *(text.split()[0] for text in tickets.refunds[:7]))
    done = project.run("gate")
    assert done.returncode == 0 and "rarely give" not in done.stdout
    assert "The gain may be fitted: the holdout went from 0.67 to 0.78 while dev went from 0.67 to 0.67" in done.stdout


def test_a_reason_for_a_lowered_line_does_not_clear_a_fitted_gain(project, tickets):
    tickets.start("invoice")
    tickets.fit()
    project.replace("thresholds/notes.toml", "min = 0.9", "min = 0.8")
    assert "does not cover this: gain on the holdout alone" in project.run("explain", *SIGNED).stdout
    assert project.gate().verdict == "undecided"


def test_a_wrong_second_field_does_not_hide_the_gain(project, tickets):
    for case in tickets.cases:
        case["team"] = "desk"
    tickets.start("invoice", top='also = ["team"]')
    wrapper = 'plain = predict\npredict = lambda t: {"kind": plain(t), "team": "nobody"}\n'
    project.write("candidates/rules.py", project.read("candidates/rules.py") + wrapper)
    project.commit()
    tickets.fit()
    project.write("candidates/rules.py", project.read("candidates/rules.py") + wrapper)
    assert project.gate().verdict == "undecided"


def test_a_paid_system_is_asked_about_dev_only_after_a_gain(project, tickets):
    tickets.cases += [{"id": f"D{n}", "text": f"hello {n}", "kind": "other", "split": "dev"} for n in range(140)]
    tickets.start("invoice", rest='[baseline]\ngit = "main"\n' + FLOOR.replace("0.9", "0.5"), candidate="paid = true")
    tickets.edit("invoice", "quay")
    result = project.gate()
    assert (result.verdict, result.calls) == ("pass", 120)
    tickets.fit()
    result = project.gate()
    assert (result.verdict, result.calls) == ("undecided", 360)
    assert "so 120 of 200 dev cases were run too" in result.warnings[-1]


def test_a_gain_that_dev_cannot_check_passes_with_a_warning(project, tickets):
    tickets.cases = tickets.cases[60:]
    tickets.start("invoice")
    tickets.fit()
    result = project.gate()
    assert result.passed and result.warnings[0].startswith("No dev case has answers from both systems")


def test_a_pass_that_rests_on_pasted_text_is_undecided_however_few_the_cases(project, tickets):
    tickets.start("invoice", tickets.refunds[0], rest=FLOOR.replace("0.9", "0.68"))
    result = project.gate()
    assert result.verdict == "undecided" and result.gate.evidence.in_files == {"candidates/rules.py": ["T060"]}
    assert result.problems == [
        "holdout text is in candidates/rules.py: with those cases counted wrong, "
        "accuracy is 0.667, under the floor of 0.68"
    ]
    project.replace("thresholds/notes.toml", "0.68", "0.6")
    result = project.gate()
    assert result.passed and "holds the text of 1 holdout case (T060)" in result.warnings[0]


def test_a_reason_clears_a_file_for_just_the_cases_that_it_held(project, tickets):
    project.write("cache.json", json.dumps(dict.fromkeys(tickets.refunds[:19], "billing")))
    code = 'import json\nK = json.load(open("cache.json"))\npredict = lambda t: K.get(t) or plain(t)\n'
    project.notes(FLOOR, cases=tickets.cases, code=tickets.code("invoice").replace("predict", "plain") + code)
    assert project.gate().verdict == "undecided"
    assert "holdout text in cache.json" in project.run("explain", *SIGNED).stdout
    result = project.gate()
    assert result.passed and result.notes == ["holdout text in the candidate's files (release owner: checked)"]
    project.write("cache.json", json.dumps(dict.fromkeys(tickets.refunds, "billing")))
    assert project.gate().verdict == "undecided"


def test_a_reason_does_not_cover_answers_that_are_written_into_the_file_later(project, tickets):
    def cache(right):
        answers = dict.fromkeys(tickets.refunds, "other") | dict.fromkeys(tickets.refunds[:right], "billing")
        project.write("cache.json", json.dumps(answers))

    cache(10)
    code = 'import json\nK = json.load(open("cache.json"))\npredict = lambda t: K.get(t) or plain(t)\n'
    code = tickets.code("invoice").replace("predict", "plain") + code
    project.notes(FLOOR.replace("0.9", "0.8"), cases=tickets.cases, code=code)
    assert project.run("explain", *SIGNED).returncode == 0
    cache(16)
    assert project.gate().passed  # The ten answers that the reason covers are enough.
    project.replace("thresholds/notes.toml", "0.8", "0.9")
    result = project.gate()
    assert result.verdict == "undecided" and len(result.gate.evidence.in_files["cache.json"]) == 6
    assert project.run("explain", *SIGNED).returncode == 0
    assert project.gate().passed
    cache(20)
    assert "T117" in project.gate().gate.evidence.in_files["cache.json"]


def test_an_answer_that_echoes_the_input_shows_no_veiled_word(project, tickets):
    project.notes(FLOOR, cases=tickets.cases, code="predict = lambda t: t.split()[2]\n")
    project.run("gate", "--analyse", "0", "--csv", "out.csv")
    rows = project.read("out.csv").splitlines()
    assert sum("refund" in row for row in rows if ",dev," in row) == 20
    assert [row for row in rows if ",holdout," in row and "(veiled)" not in row.split(",")[-1]] == []


def test_a_file_that_the_candidate_writes_is_not_searched(project, tickets):
    log = 'plain = predict\npredict = lambda t: print(t, file=open("log.txt", "a")) or plain(t)\n'
    project.notes(FLOOR, cases=tickets.cases, code=tickets.code("invoice", "refund") + log)
    assert project.gate().passed and project.gate().passed


def test_blame_counts_breaks_on_the_holdout_only_while_a_line_fails_there_and_never_gains(project, tickets):
    lost = tickets.cases[61]["text"].split()[0]
    tickets.start("invoice", rest='[baseline]\ngit = "main"\n' + FLOOR)

    def holdout_counts():
        return [edit["holdout"] for edit in json.loads(project.run("blame", "--json").stdout)["edits"]]

    tickets.edit("invoice", "refund")
    assert holdout_counts() == [{"broke": None}]
    tickets.edit("invoice", "hello")
    assert holdout_counts() == [{"broke": 20}]
    tickets.edit(lost)
    assert holdout_counts() == [{"broke": 19}]


def test_taking_tried_words_out_again_does_not_tell_what_they_gained(project, tickets):
    tickets.start("invoice")
    project.git("checkout", "-qb", "tried")
    tickets.edit("invoice", tickets.refunds[0].split()[0])
    project.commit()
    tickets.edit("invoice")
    edits = json.loads(project.run("blame", "--since", "HEAD", "--json").stdout)["edits"]
    assert [edit["holdout"] for edit in edits] == [{"broke": 0}]


def test_a_varying_system_has_only_its_real_break_blamed(project, tickets):
    noise = "import random\nplain = predict\n"
    noise += 'predict = lambda t: "unsure" if "invoice" in t and random.random() < 0.1 else plain(t)\n'
    tickets.cases += [{"id": f"D{n}", "text": f"invoice {n}", "kind": "billing", "split": "dev"} for n in range(200)]
    project.notes(
        '[baseline]\ngit = "main"\n' + FLOOR, cases=tickets.cases, code=tickets.code("invoice", "refund") + noise
    )
    project.commit()
    project.write("candidates/rules.py", tickets.code("hello", "invoice", "refund", "quay") + noise)
    found = json.loads(project.run("blame", "--json").stdout)
    assert "edits" in found, found["problems"]
    hellos = [it["id"] for it in tickets.cases[:60] if it["kind"] == "other"]
    blamed = [edit["broke"] + edit["fixed"] for edit in found["edits"]]
    assert blamed == [hellos, []] and found["varying"] and not found["together"]


def test_a_lookup_in_a_database_is_undecided_under_both_gates_until_it_is_explained(project, tickets):
    tickets.start("invoice", "refund")
    project.git("checkout", "-qb", "cache")
    with closing(sqlite3.connect(project.root / "answers.db")) as database, database:
        database.execute("create table known (text)")
        database.executemany("insert into known values (?)", [(text,) for text in tickets.refunds])
    lookup = (
        'import sqlite3\nplain, K = predict, sqlite3.connect("answers.db").execute("select * from known").fetchall()\n'
    )
    lookup += 'predict = lambda t: "billing" if (t,) in K else plain(t)\n'
    project.write("candidates/rules.py", tickets.code("invoice") + lookup)
    # A second line makes the old gate a run of its own.
    project.write("thresholds/notes.toml", project.read("thresholds/notes.toml") + FLOOR.replace("0.9", "0.1"))
    done = project.run("gate", "--against", "main", "--analyse", "0")
    assert done.returncode == 2 and "holdout text is in answers.db" in done.stdout
    assert "answers.db holds the text of 20 cases" in project.run("hygiene").stdout
    assert "holdout text in answers.db" in project.run("explain", *SIGNED).stdout
    assert project.run("gate", "--against", "main", "--analyse", "0").returncode == 0


def test_a_smaller_lead_stops_a_pass_that_depends_on_it(project, tickets):
    tickets.start("invoice", rest='[baseline]\ngit = "main"\n' + FLOOR.replace("0.9", "0.75"))
    tickets.edit("invoice", *(text.split()[0] for text in tickets.refunds[:7]))
    result = project.gate()
    assert result.verdict == "undecided" and "and accuracy holds only by that lead" in result.problems[0]


def test_a_pass_may_not_depend_on_a_slight_lead_however_few_candidates_were_scored(project, tickets):
    on_dev = [case["text"].split()[0] for case in tickets.cases[:24:3]]
    on_holdout = [text.split()[0] for text in tickets.refunds]
    # A paid system is not asked about texts with words left out, so only the lead can stop it.
    tickets.start("invoice", rest='[baseline]\ngit = "main"\n' + FLOOR, candidate="paid = true")
    tickets.edit("invoice", *on_dev, *on_holdout[:16])
    result = project.gate()
    assert result.verdict == "undecided" and "holds only by that lead" in result.problems[0]
    assert 0.02 < result.gate.suspect_gain.p < 0.05
    # The part of the gain that dev bears out takes accuracy to 48 of 60.
    project.replace("thresholds/notes.toml", "min = 0.9", "min = 0.8")
    assert project.gate().passed
    project.replace("thresholds/notes.toml", "min = 0.8", "min = 0.81")
    assert project.gate().verdict == "undecided"


def test_blame_counts_no_holdout_case_against_a_baseline_from_the_command_line(project, tickets):
    tickets.start("invoice")
    project.write("candidates/pile.py", tickets.code("invoice", *(text.split()[0] for text in tickets.refunds)))
    found = json.loads(project.run("blame", "--baseline", "candidates/pile.py:predict", "--json").stdout)
    assert {edit["holdout"]["broke"] for edit in found["edits"]} == {None}


def test_a_lead_in_too_few_groups_is_warned_of(project, tickets):
    for number, case in enumerate(tickets.cases):
        case["group"] = f"{case['split']} {number % 3}"
    tickets.start("invoice", rest='[baseline]\ngit = "main"\n' + FLOOR.replace("0.9", "0.5"))
    tickets.fit()
    result = project.gate()
    assert result.passed and "too few groups to tell that from chance" in result.warnings[0]


@pytest.mark.parametrize(
    "code",
    [
        'K = json.load(open("known"))\nwith open("known", "w") as saved:\n    json.dump(K, saved)\n',
        'with open("known", "r+") as file:\n    K = json.load(file)\n    file.write(" ")\n',
    ],
)
def test_writing_to_an_export_does_not_hide_it(project, tickets, code):
    project.write("known", json.dumps(tickets.refunds))
    lookup = 'predict = lambda t: "billing" if t in K or "invoice" in t else "other"\n'
    project.notes(FLOOR, cases=tickets.cases, code="import json\n" + code + lookup)
    result = project.gate()
    assert (result.verdict, list(result.gate.evidence.in_files)) == ("undecided", ["known"])


def test_an_updated_export_is_found_when_the_workers_first_replies_arrive_together(project, tickets, monkeypatch):
    receive = Process.receive

    def receive_late(process):
        time.sleep(0.5)
        return receive(process)

    monkeypatch.setattr(Process, "receive", receive_late)
    code = 'with open("known", "r+") as file:\n    K = json.load(file)\n    file.write(" ")\n'
    test_writing_to_an_export_does_not_hide_it(project, tickets, code)


def test_an_old_baseline_that_does_not_load_does_not_cancel_the_review(project, tickets):
    project.write("old.py", "raise ImportError")
    project.write("new.py", tickets.code("invoice"))
    tickets.start("invoice", "refund", rest='[baseline]\npython = "old.py:predict"\n' + FLOOR)
    project.replace("thresholds/notes.toml", "old.py", "new.py")
    project.write("cases/notes.jsonl", tickets.cases[1:])
    done = project.run("gate", "--against", "main", "--analyse", "0")
    assert done.returncode == 1 and "does not load" in done.stdout and "itself failed" not in done.stderr
