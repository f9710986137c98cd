"""`workbench fix`, on small projects in git. Each patch is checked by applying it and running the real gate."""

import json
import subprocess

import pytest

import workbench
from workbench.analysis.fix.undoing import numbers_between
from workbench.ledger.scored import scored
from workbench.suite.load import load_suite

FIRST_MATCH = """RULES = {
    "billing": ["invoice", "refund"],
    "hardware": ["sparks", "cable"],
}


def predict(text):
    return next((label for label, words in RULES.items() if any(word in text for word in words)), "other")
"""
CHARGES = [
    ("I was charged twice", "billing"),
    ("why was I charged", "billing"),
    ("an extra charge in May", "billing"),
    ("explain the extra charge", "billing"),
    ("!the charger gives off sparks", "hardware"),
    ("my charger cable is frayed", "hardware"),
    ("opening hours please", "other"),
]
HOLDOUT = [("we got charged for a seat nobody uses", "billing"), ("a lost invoice from the spring", "billing")]
GIT = '[baseline]\ngit = "main"\n'


def floor(least):
    return f'[[line]]\nmetric = "accuracy"\nmin = {least}\n'


NO_FLOOR = floor(0)


def started(project, code, dev, holdout=HOLDOUT, rest=GIT + NO_FLOOR, **files):
    """A text that starts with `!` is must-pass. The files are written beside the code, and all is committed."""
    rows = [
        {"id": f"{split[0]}{at}", "text": text.lstrip("!"), "kind": kind, "split": split, "must_pass": text[0] == "!"}
        for split, own in (("dev", dev), ("holdout", holdout))
        for at, (text, kind) in enumerate(own)
    ]
    suite = project.notes(rest, cases=rows, code=code)
    for name, text in files.items():
        project.write(f"candidates/{name.replace('_', '.')}", text)
    project.commit()
    return suite


def with_charge(project, dev=CHARGES, **options):
    suite = started(project, FIRST_MATCH, dev, **options)
    project.replace("candidates/rules.py", '"refund"', '"refund", "charge"')
    return suite


def applied(project, suite):
    """Finds the fix, has git apply its patch, and checks that the gate then passes."""
    assert project.gate(suite).verdict == "fail"
    found = workbench.fix(suite)
    assert found["verdict"] == "pass", found
    subprocess.run(["git", "apply"], input=found["patch"].encode(), cwd=project.root, check=True)
    assert project.gate(suite).verdict == "pass"
    return [(step["kind"], step["before"], step["after"]) for step in found["steps"]]


def test_a_broad_phrase_is_narrowed_and_nothing_is_written_without_apply(project):
    with_charge(project)
    before = project.read("candidates/rules.py")
    done = project.run("fix")
    assert "Narrow `charge` to `charged` and `extra charge`: mends d4, and keeps all 4 fixes." in done.stdout
    assert "that is +4 in place of +2" in done.stdout and "nobody uses" not in done.stdout
    assert (done.returncode, project.read("candidates/rules.py")) == (0, before)
    (step,) = json.loads(project.run("fix", "--apply", "--json").stdout)["steps"]
    assert (step["line"], step["mends"], step["dev"]) == (2, ["d4"], {"fixed": 2, "broke": 0})
    assert project.read("candidates/rules.py") == before.replace('"charge"', '"charged", "extra charge"')
    assert "passes already" in project.run("fix").stdout


TABLE = """import pathlib, re, yaml
ROWS = yaml.safe_load(pathlib.Path(__file__).with_name("table.yaml").read_text())


def predict(text):
    return next((row["label"] for row in ROWS if re.search(row["pattern"], text)), "other")
"""


def test_a_pattern_gets_a_lookahead_where_no_few_phrases_keep_its_fixes(project):
    lost = [
        (f"{who} lost {what}", "urgent") for who, what in zip("abcde", ["it", "one", "two", "six", "mine"], strict=True)
    ]
    dev = [*lost, ("!my lost password", "other"), ("a lost password again", "other")]
    suite = started(project, TABLE, dev, table_yaml="- pattern: 'fire'\n  label: urgent\n")
    project.write(
        "candidates/table.yaml", project.read("candidates/table.yaml") + "- pattern: 'los[et]'\n  label: urgent\n"
    )
    assert applied(project, suite) == [("narrow", "los[et]", ["los[et](?! password)"])]


def test_a_narrowed_record_stays_under_its_own_comment(project):
    old = "# Devices\n- pattern: 'sparks$'\n  label: hardware\n"
    new = "# Money\n- pattern: '\\bcharge'\n  label: billing\n"
    dev = [*CHARGES[:2], ("!the charger sparks", "hardware"), ("a chargeable call", "other")]
    suite = started(project, TABLE, dev, table_yaml=old)
    project.write("candidates/table.yaml", new + old)
    applied(project, suite)
    assert project.read("candidates/table.yaml") == new.replace("charge", "charged") + old


def test_a_rule_of_an_ordered_table_is_moved(project):
    old = "- pattern: 'reader'\n  label: hardware\n- pattern: 'hello'\n  label: other\n"
    dev = [(f"{it} card {it}{it}", "billing") for it in "abc"] + [("!card in the reader", "hardware")]
    suite = started(project, TABLE, dev, table_yaml=old)
    project.write("candidates/table.yaml", "- pattern: 'card'\n  label: billing\n" + old)
    assert applied(project, suite) == [("move", "card", ["reader"])]


LEXICON = """import pathlib
ROWS = [line.split("\\t") for line in pathlib.Path(__file__).with_name("words.txt").read_text().splitlines()]


def predict(text):
    return "good" if sum(float(weight) for word, weight in ROWS if word in text.split()) > 0 else "bad"
"""


def test_a_changed_weight_goes_part_of_the_way_back(project):
    dev = [("fine but slow", "good"), ("slow yet fine", "good"), ("!fine but broken", "bad")]
    suite = started(project, LEXICON, dev, words_txt="fine\t0.5\nslow\t-1.0\nbroken\t-2.0\n")
    project.replace("candidates/words.txt", "0.5", "2.5")
    ((kind, before, [after]),) = applied(project, suite)
    assert (kind, before) == ("number", "2.5") and 1 < float(after) <= 2


TRIGGERS = """import pathlib
ROWS = [line.split("\\t") for line in pathlib.Path(__file__).with_name("words.txt").read_text().splitlines()]


def predict(text):
    for phrase, tag in sorted(ROWS, key=lambda row: -len(row[0])):
        text = text.replace(phrase, tag)
    return "negated" if "<NEG>" in text else "affirmed"
"""


def test_a_trigger_gets_an_exception_in_the_form_of_the_others(project):
    dev = [(f"without {it}", "negated") for it in ("fever", "rash", "cough", "pain", "nausea")]
    dev += [("never ill", "negated"), ("never mind it", "affirmed"), ("so never mind", "affirmed")]
    dev += [("!ill without doubt", "affirmed"), ("without doubt a cold", "affirmed")]
    suite = started(project, TRIGGERS, dev, words_txt="never\t<NEG>\nnever mind\t<SKIP>\n")
    project.replace("candidates/words.txt", "never\t<NEG>\n", "never\t<NEG>\nwithout\t<NEG>\n")
    assert applied(project, suite) == [("exception", "", ["without doubt"])]
    assert project.read("candidates/words.txt").endswith("never mind\t<SKIP>\nwithout doubt\t<SKIP>\n")


def test_in_other_code_the_fewest_edits_are_undone(project):
    code = "def predict(text):\n    size = len(text)\n    loud = False\n    kind = 'long'\n"
    code += "    return 'other' if loud or size < 9 else kind\n"
    dev = [("!WHAT A MESS", "long"), ("a rather long one", "long"), ("tiny", "other"), ("   padded  ", "other")]
    suite = started(project, code, dev)
    project.write(
        "candidates/rules.py", code.replace("len(text)", "len(text.strip())").replace("False", "text.isupper()")
    )
    ((kind, before, _),) = applied(project, suite)
    assert kind == "undo" and "isupper" in before and "strip()" in project.read("candidates/rules.py")


def test_two_words_that_each_break_a_case_are_narrowed_together(project):
    dev = [*CHARGES[:4], ("a card payment failed", "billing"), ("no card payment came", "billing")]
    suite = started(project, FIRST_MATCH, [*dev, ("!the card charger is hot", "other")])
    project.replace("candidates/rules.py", '"refund"', '"refund", "charge", "card"')
    assert applied(project, suite) == [
        ("narrow", "charge", ["charged", "extra charge"]),
        ("narrow", "card", ["card payment"]),
    ]


def test_a_floor_is_reached_by_adding_and_removing_rules_with_no_earlier_version(project):
    dev = [(f"the drawer {it}", "hardware") for it in ("jams", "is open", "sticks", "fell out")]
    dev += [(f"{it} cable channels", "other") for it in ("which", "any", "more")] + [("the hours", "other")] * 3
    holdout = [("a drawer that nobody can shut", "hardware"), ("is cable television on offer", "other")]
    suite = started(project, FIRST_MATCH, dev, holdout, rest=floor(0.9))
    assert sorted(applied(project, suite)) == [("add", "", ["drawer"]), ("remove", "cable", [])]


def test_a_phrase_needs_two_cases_and_is_never_a_whole_text(project):
    dev = [("charge me", "billing"), ("Charge me!", "billing"), ("one charged", "billing"), CHARGES[4]]
    assert applied(project, with_charge(project, dev))[0][0] == "undo"


def test_where_nothing_passes_it_gives_the_nearest_and_says_what_fails(project):
    with_charge(project, rest=GIT + NO_FLOOR + '[[line]]\nmetric = "cases"\nmin = 100\n')
    before, done = project.read("candidates/rules.py"), project.run("fix", "--apply")
    assert done.returncode == 1 and project.read("candidates/rules.py") == before
    assert "The nearest has 1 step" in done.stdout and "cases fails on the holdout" in done.stdout


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ([("!Why was I charged?", "other")], "d7 and d1 contradict each other"),
        ([(f"please send the invoice for {it}", "billing") for it in ("May", "June", "July")]
         + [("!please send the invoice for last August", "other")], "The must-pass label of d10 may be wrong"),
    ],
)  # fmt: skip
def test_it_says_when_the_cases_are_in_doubt(project, more, said):
    notes = workbench.fix(with_charge(project, CHARGES + more))["notes"]
    assert len(notes) == 1 and notes[0].startswith(said)


def test_the_holdout_chooses_nothing_and_judges_each_patch_once(project):
    suite = with_charge(project, rest=GIT + floor(0.4))
    first = workbench.fix(suite)
    assert workbench.fix(suite) == first and len(scored(load_suite(suite))) == 2
    project.replace("cases/notes.jsonl", "we got charged for", "a service charge for")
    project.replace("cases/notes.jsonl", "a lost invoice", "one more service charge")
    second = workbench.fix(suite)
    assert (second["verdict"], second["failing"]) == ("fail", ["accuracy fails on the holdout"])
    assert (second["patch"], second["steps"]) == (first["patch"], first["steps"])


def test_a_dropped_step_is_counted_again_and_not_shown_to_the_holdout(project):
    dev = [*CHARGES, *((f"a card payment {it}", "billing") for it in "ab"), ("!a birthday card", "other")]
    suite = started(project, FIRST_MATCH, dev)
    project.replace("candidates/rules.py", '"refund"', '"refund", "charge", "card"')
    done = project.run("fix", "--drop", "2", "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, len(found["steps"]), found["verdict"]) == (1, 1, "fail")
    assert "d9" in found["failing"][0] and '"card"]' in found["patch"].splitlines()[5]
    assert len(scored(load_suite(suite))) == 1
    assert "has no step 3" in project.run("fix", "--drop", "3").stderr


def test_the_search_stops_when_its_time_is_up(project):
    suite = with_charge(project)
    project.replace("candidates/rules.py", "def predict", "__import__('time').sleep(0.3)\n\n\ndef predict")
    found = workbench.fix(suite, seconds=0.1)
    assert (found["verdict"], found["complete"], found["steps"]) == ("fail", False, [])


def test_a_step_that_acts_beyond_its_text_is_counted_on_every_case(project):
    code = FIRST_MATCH.replace("word in text for", "word.rstrip('d') in text.split() or word in text for")
    dev = [*CHARGES[:2], CHARGES[4], ("the battery will not charge", "other")]
    suite = started(project, code, dev)
    project.replace("candidates/rules.py", '"refund"', '"refund", "charge"')
    found = workbench.fix(suite)
    subprocess.run(["git", "apply"], input=found["patch"].encode(), cwd=project.root, check=True)
    assert found["dev"]["patched"] == round(4 * project.gate(suite, split="dev").line("accuracy").value)


def test_numbers_keep_their_form():
    assert numbers_between("2.5", "0.5") == ["2.0", "1.5", "1.0"]
    assert numbers_between("0.6", "0.5") == ["0.58", "0.55", "0.52"]
    assert (numbers_between("10", "2"), numbers_between("3", "2")) == (["8", "6", "4"], [])


def test_a_failing_report_offers_the_patch_without_asking_the_holdout(project):
    suite = with_charge(project)
    done = project.run("gate", "--markdown", "report.md", "--html", "report.html")
    assert "A patch that meets every requirement on dev" in done.stdout
    assert "```diff\n--- a/candidates/rules.py" in project.read("report.md")
    assert "extra charge" in project.read("report.html").partition("<pre>")[2]
    assert len(scored(load_suite(suite))) == 1
    assert "patch" not in project.run("gate", "--analyse", "0").stdout


def test_a_verdict_is_only_ever_the_gates_own(project):
    """Without its second step the patch misses the floor on dev, but only the holdout could say that it fails."""
    dev = [*CHARGES[:5], *((f"the drawer {it}", "hardware") for it in ("jams", "is open", "sticks", "fell out"))]
    holdout = [*HOLDOUT, ("a drawer that nobody can shut", "hardware")]
    with_charge(project, dev, holdout=holdout, rest=GIT + floor(0.9))
    done = project.run("fix", "--drop", "2", "--apply", "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["verdict"], found["applied"]) == (2, None, True)
    assert found["failing"][0].startswith("on dev, accuracy")
    assert "No such option" in project.run("fix", "--split", "dev").stderr


def test_undoing_a_useless_edit_is_preferred_to_a_phrase_that_gains_elsewhere(project):
    dev = [("!Hello. The drawer cable is loose", "hardware"), *((f"The drawer {it}", "hardware") for it in "abcde")]
    suite = started(project, FIRST_MATCH, dev)
    project.replace("candidates/rules.py", "word in text for", "word in text[:20] for")
    assert [kind for kind, _, _ in applied(project, suite)] == ["undo"]
