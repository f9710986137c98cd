import json
import random
import sys
from itertools import combinations

import pytest

from workbench.analysis.blame.edits import parts_between, undone_files
from workbench.analysis.blame.search import find_blame
from workbench.analysis.blame.smallest import smaller_sets, smallest, solved
from workbench.analysis.blame.trials import EditTrials
from workbench.base.errors import InputError
from workbench.result.blame import Blame, BlamedEdit, HoldoutCount
from workbench.run.pipeline import Pipeline
from workbench.systems.job import Job
from workbench.tui.diff.by_edit import entries_of

RULES = "candidates/rules.py"
NO_WORSE = '[baseline]\ngit = "main"\n[[line]]\nmetric = "accuracy"\nmax_drop = 0\n'
LABELS = ["fruit", "veg", "nut"]
WORDS = "apple pear plum fig lime leek kale bean corn yam pecan walnut cashew almond hazel mango okra date"
STYLES = {
    "string": lambda phrases: f'"{", ".join(phrases)}".split(", ")',
    "lines": lambda phrases: "[\n" + "".join(f"        {phrase!r},  # why\n" for phrase in phrases) + "    ]",
    "regex": lambda phrases: f'r"(?:{"|".join(phrases)})"[3:-1].split("|")',
}
PREDICT = """
def predict(text):
    hits = {label: sum(phrase in text for phrase in phrases) for label, phrases in RULES.items()}
    return max(hits, key=hits.get)
"""


def blamed(path, since=None, **options):
    with Pipeline(path, every_split=True) as pipeline:
        return find_blame(pipeline.gate(pipeline.read_suite(), Job()), pipeline.forks, Job(), since, **options)


def branch(project, old, new, **options):
    path = project.notes(NO_WORSE, code=old, **options)
    project.commit()
    project.git("checkout", "-qb", "work")
    project.write(RULES, new)
    return path


def source(rules, style):
    return (
        "RULES = {\n" + "".join(f'    "{label}": {STYLES[style](rules[label])},\n' for label in rules) + "}" + PREDICT
    )


def passing(rules, cases):
    """The brute force: the rules are written out afresh, and every case is run."""
    exec(source(rules, "lines"), names := {})
    return {case["id"] for case in cases if names["predict"](case["text"]) == case["kind"]}


@pytest.mark.parametrize(("seed", "style"), [(0, "string"), (2, "lines"), (5, "regex")])
def test_blame_equals_undoing_each_random_edit_by_brute_force(project, seed, style):
    chance = random.Random(seed)
    words = chance.sample(WORDS.split(), 18)
    old = {label: [words.pop() for _ in range(4)] for label in LABELS}
    # Additions go first or last and removals in the middle, since one beside the other is a single replacement.
    edits = [("−", label, old[label][chance.choice([1, 2])]) for label in LABELS]
    edits += [("+", chance.choice(LABELS), word) for word in words]
    first = {word: chance.random() < 0.5 for word in words}

    def with_edits(chosen):
        rules = {label: list(phrases) for label, phrases in old.items()}
        for sign, label, word in chosen:
            if sign == "−":
                rules[label].remove(word)
            else:
                rules[label].insert(0 if first[word] else 99, word)
        return rules

    cases = [
        {
            "id": f"c{number}",
            "text": " ".join(chance.sample(WORDS.split(), 3)) + f" {number}",
            "kind": chance.choice(LABELS),
            "split": "holdout" if number % 4 == 0 else "dev",
        }
        for number in range(120)
    ]
    holdout = {case["id"] for case in cases if case["split"] == "holdout"}
    then, now = passing(old, cases), passing(with_edits(edits), cases)
    found = blamed(branch(project, source(old, style), source(with_edits(edits), style), cases=cases)).blame

    names = [edit.summary.replace('"', "").replace("'", "") for edit in found.edits]
    assert sorted(names) == sorted(f"{sign} {word}" for sign, _, word in edits)

    def without(places):
        undone = [names[at] for at in places]
        return passing(with_edits([edit for edit in edits if f"{edit[0]} {edit[2]}" not in undone]), cases)

    explained = set()
    for at, edit in enumerate(found.edits):
        broke, fixed = (then - now) & without([at]), (now - then) - without([at])
        assert (set(edit.broke), set(edit.fixed)) == (broke - holdout, fixed - holdout)
        holdout_fails = len(now & holdout) < len(then & holdout)
        assert edit.holdout == HoldoutCount(len(broke & holdout) if holdout_fails else None)
        if edit.verdict_if_undone in ("pass", "fail"):
            assert (edit.verdict_if_undone == "pass") == (len(without([at]) & holdout) >= len(then & holdout))
        assert (edit.verdict_if_undone is not None) == bool(broke and holdout_fails)
        explained |= broke | fixed
    assert [edit.flips.broke for edit in found.edits] == sorted((e.flips.broke for e in found.edits), reverse=True)
    assert explained and found.together and found.complete and not found.unexplained
    assert {case for group in found.together for case in group.cases} == (then ^ now) - explained - holdout
    for group in found.together:
        cases_of_group = set(group.cases)
        assert without(group.edits) & cases_of_group == then & cases_of_group
        for spared in group.edits:
            assert without(set(group.edits) - {spared}) & cases_of_group == now & cases_of_group


FRUIT = 'FRUIT = "{}"\npredict = lambda text: "fruit" if any(w in text for w in FRUIT.split(", ")) else "veg"\n'


def test_each_phrase_of_a_line_has_its_own_commit(project):
    branch(project, FRUIT.format("apple"), FRUIT.format("apple, soup"))
    project.commit("Add soup")
    project.write(RULES, FRUIT.format("apple, soup, plum"))
    project.commit("Add plum")
    project.write(RULES, FRUIT.format("apple, soup, plum, fig"))
    report = json.loads(project.run("blame", "--json").stdout)
    edits = [(e["after"], e["line"], e["broke"], e["commit"] and e["commit"]["subject"]) for e in report["edits"]]
    assert edits == [("soup", 1, ["3"], "Add soup"), ("plum", 1, [], "Add plum"), ("fig", 1, [], None)]
    assert (report["since"], report["edits"][0]["verdict_if_undone"]) == ("main", "pass")
    assert [edit.summary for edit in blamed(project.root / "thresholds/notes.toml", "HEAD").blame.edits] == ["+ fig"]


def test_parts_that_do_not_load_without_each_other_are_one_edit(project):
    old = 'def predict(text):\n    if "apple" in text:\n        return "fruit"\n    return "veg"\n'
    new = old.replace('    if "apple"', '    if SOUP.search(text):\n        return "fruit"\n    elif "apple"')
    found = blamed(branch(project, old, 'import re\nSOUP = re.compile("soup")\n' + new))
    assert found.blame.edits[0].broke == ["3"] and all(edit.undoable for edit in found.blame.edits)
    found.undo([0]).apply()
    assert project.gate().passed


def test_a_baseline_with_files_of_its_own_is_compared_file_by_file(project):
    code = 'W = open("candidates/{}.txt", encoding="cp1252").read().split()\n'
    code += '{} = lambda t: "fruit" if any(w in t for w in W) else "veg"\n'
    path = project.notes(
        NO_WORSE.replace('git = "main"', 'python = "old.py:shipped"'), code=code.format("new", "predict")
    )
    project.write("old.py", code.format("old", "shipped"))
    project.write("candidates/old.txt", b"apple\r\n")
    project.write("candidates/new.txt", b"caf\xe9\r\napple\r\ntart\r\n")
    found = blamed(path)
    assert [(edit.place, edit.broke) for edit in found.blame.edits] == [
        ("candidates/new.txt:3", ["4"]),
        ("candidates/new.txt:1", []),
    ]
    change = found.undo([0])
    change.apply()
    assert (project.root / "candidates/new.txt").read_bytes() == b"caf\xe9\r\napple\r\n"
    project.write("candidates/new.txt", "mine")
    with pytest.raises(InputError, match="changed meanwhile"):
        change.apply()
    assert project.read("candidates/new.txt") == "mine"


def test_a_binary_file_is_one_edit(project):
    code = 'W = open("model.bin", "rb").read()[1:].decode()\npredict = lambda t: "fruit" if W in t else "veg"\n'
    project.write("model.bin", b"\0apple")
    path = branch(project, code, code)
    project.write("model.bin", b"\0pie")
    assert [(edit.summary, edit.broke) for edit in blamed(path).blame.edits] == [("changed file", ["2"])]


def test_an_answer_that_depends_on_earlier_cases_is_blamed_on_no_edit(project):
    counting = (
        'seen = []\npredict = lambda t: seen.append(t) or ("fruit" if "apple" in t or len(seen) > {} else "veg")\n'
    )
    cases = [{"id": str(number), "text": f"leek {number}", "kind": "veg"} for number in range(60)]
    cases[0] |= {"text": "apple", "kind": "fruit"}
    found = blamed(branch(project, counting.format(99), counting.format(59), cases=cases)).blame
    assert (found.edits[0].broke, found.varying) == ([], ["59"])


def test_it_gives_what_it_has_when_time_runs_out(project):
    found = blamed(branch(project, FRUIT.format("apple"), FRUIT.format("apple, soup")), seconds=0).blame
    assert not found.complete and [(edit.summary, edit.broke) for edit in found.edits] == [("+ soup", [])]


def test_it_says_when_there_is_nothing_to_compare_with(project):
    with pytest.raises(InputError, match="no earlier version"):
        blamed(project.notes())


def test_a_name_that_only_some_cases_need_is_not_an_edit_of_its_own(project):
    old = 'def predict(text):\n    if "apple" in text:\n        return "fruit"\n    return "veg"\n'
    new = old.replace('    return "veg"', '    other = "nut"\n    return other')
    [edit] = blamed(branch(project, old, new)).blame.edits
    assert edit.broke == ["3", "4"]


def test_an_edit_that_quotes_a_holdout_case_is_veiled(project):
    secret = {"id": "h", "text": "a wedge of ripe melon", "kind": "fruit", "split": "holdout"}
    cases = [secret, {"id": "d", "text": "leek", "kind": "veg", "split": "dev"}]
    [edit] = blamed(
        branch(project, FRUIT.format("apple"), FRUIT.format(f"apple, {secret['text']}"), cases=cases)
    ).blame.edits
    assert (edit.summary, edit.after, edit.fixed) == ("+ (veiled)", "(veiled)", [])


def test_a_command_s_data_file_is_blamed_since_a_commit_that_had_it_under_another_name(project):
    script = 'while read -r line; do\n  echo "$line" | grep -qf {} && echo \'"fruit"\' || echo \'"veg"\'\ndone\n'
    project.write("words.txt", "apple\nplum\nfig\npear\n")
    project.write("serve.sh", script.format("words.txt"))
    path = project.notes(NO_WORSE)
    project.replace(path, f'python = "{RULES}:predict"', 'command = ["sh", "serve.sh"]')
    project.commit()
    project.git("mv", "words.txt", "fruit.txt")
    project.write("serve.sh", script.format("fruit.txt"))
    project.replace("fruit.txt", "pear\n", "pear\ntart\n")
    assert [(edit.place, edit.broke) for edit in blamed(path).blame.edits] == [("fruit.txt:5", ["4"])]


def test_a_pair_is_preferred_to_three_edits_of_which_none_can_be_spared():
    def flips_back(questions):
        return {(chosen, 0): chosen >= {0, 1, 2} or chosen >= {3, 4} for chosen in questions}

    shrunk = solved({0: smallest(range(5))}, flips_back)
    assert (shrunk, smaller_sets(shrunk, range(5), flips_back)) == ({0: {0, 1, 2}}, {0: {3, 4}})


def test_a_candidate_that_never_answers_is_not_said_to_have_harmless_edits(project):
    code = "def predict(text):\n    raise KeyError({})\n"
    with pytest.raises(InputError, match="answers no case"):
        blamed(branch(project, code.format(1), code.format(2)))


def test_the_screen_lists_the_edit_that_broke_most_first():
    edits = [BlamedEdit("f", 1, "", "", "", None, [], [], HoldoutCount(broke), None) for broke in (9, 2, 1)]
    found = Blame(since="main", edits=edits, together=[], unexplained=[], complete=True)
    assert [entry.heading.edits for entry in entries_of(found, set())] == [(0,), (1,), (2,)]


@pytest.mark.parametrize(
    ("name", "around", "entry", "phrase", "joiner"),
    [
        ("r.yaml", "a: [x]\n%sz: [y]\n", "new: [%s]\n", "%s", ", "),
        ("r.yaml", "a:\n  - x\n%s", "new:\n%s\n", "  - %s  # why", "\n"),
        ("r.yaml", "a:\r\n  - x\r\n%sz: 1\r\n", "new:\r\n%s\r\n", '  - "%s"', "\r\n"),
        ("r.json", '{"a": ["x"]%s}', ', "new": [%s]', '"%s"', ", "),
        ("r.toml", 'a = ["x"]\n%s', "new = [%s]\n", '"%s"', ", "),
        ("r.py", 'R = {\n    "a": "x",\n%s}\n', '    "new": "%s",\n', "%s", ", "),
        ("r.py", 'R = {\n    "a": "x",\n%s}\n', '    "new": r"\\b(?:%s)\\b",\n', "%s", "|"),
        ("r.py", 'R = {\n    "a": ["x"],\n%s}\n', '    "new": [\n%s    ],\n', '        "%s",  # why\n', ""),
        ("r.py", "def f(t):\n%s    return 0\n", "    if %s:\n        return 1\n", '"%s" in t', " or "),
    ],
)
def test_each_phrase_of_a_new_entry_is_an_edit(name, around, entry, phrase, joiner):
    def written(words):
        return (around % (entry % joiner.join(phrase % word for word in words) if words else "")).encode()

    words = ["fig", "red plum", "kale"]
    parts = parts_between({name: written([])}, {name: written(words)})
    assert [word in part.summary for word, part in zip(words, parts, strict=True)] == [True] * 3
    for chosen in (chosen for size in (1, 2, 3) for chosen in combinations(range(3), size)):
        left = undone_files({name: written([])}, {name: written(words)}, [parts[at] for at in chosen])[name]
        assert left == written([word for at, word in enumerate(words) if at not in chosen])


WORD_LIST = (
    'W = open("words.txt").read().splitlines()\npredict = lambda t: "fruit" if any(w in t for w in W) else "veg"\n'
)


def veg(*texts):
    return [{"text": text, "kind": "veg"} for text in texts]


def test_it_says_which_edits_must_all_be_undone_and_shows_an_input_in_place_of_derived_ids(project):
    cases = veg("leek soup", "bean stew", "kale stew")
    branch(project, FRUIT.format("apple"), FRUIT.format("apple, soup, fig, stew"), cases=cases)
    found = json.loads(project.run("blame", "--json").stdout)
    assert [found["edits"][at]["summary"] for at in found["undo_for_pass"]] == ["+ stew", "+ soup"]
    report = project.run("blame").stdout
    assert "The gate passes if these 2 edits are all undone" in report
    assert "broke: 2 cases, such as “bean stew”" in report and found["edits"][0]["broke"][0] not in report


def test_rules_are_blamed_from_before_the_code_that_runs_them(project):
    project.write("words.txt", "apple\n")
    project.commit()
    project.write("words.txt", "apple\nsoup\n")
    path = project.notes(code=WORD_LIST)
    project.commit("Add the workbench")
    found = blamed(path, "HEAD~1").blame
    assert [(edit.summary, edit.broke) for edit in found.edits] == [("+ soup", ["3"])]
    assert found.newer_files == [RULES]


@pytest.mark.parametrize(("line", "listed"), [("", [("+ (blank)", ["3", "4"])]), ("# Fruit", [])])
def test_a_blank_or_comment_line_of_a_plain_list_is_an_edit_only_if_it_flips_a_case(project, line, listed):
    project.write("words.txt", "apple\nplum\n")
    path = branch(project, WORD_LIST, WORD_LIST)
    project.write("words.txt", f"apple\n{line}\nplum\n")
    assert [(edit.summary, edit.broke) for edit in blamed(path).blame.edits] == listed


def test_no_piece_of_a_holdout_text_is_shown(project):
    secret = {"id": "h", "text": "ripe melon, cut, on ice", "kind": "fruit", "split": "holdout"}
    cases = [secret, {"id": "d", "text": "leek", "kind": "veg", "split": "dev"}]
    path = branch(project, FRUIT.format("apple"), FRUIT.format(f"apple, fig, {secret['text']}"), cases=cases)
    assert [edit.summary for edit in blamed(path).blame.edits] == ["+ fig", *["+ (veiled)"] * 3]


def test_many_edits_take_few_runs_and_equal_brute_force(project, monkeypatch):
    """The engine ignores a word's last letter, so some guesses at where an edit acts are wrong."""
    chance = random.Random(3)
    words = [f"w{number:03}" + chance.choice("sssx") for number in range(150)]
    old = {word: chance.choice([-2, -1, 1, 2]) for word in words}
    new = old | {word: -old[word] for word in chance.sample(words, 100)}
    code = (
        'W = {row.split()[0][:-1]: int(row.split()[1]) for row in open("weights.tsv")}\n'
        'predict = lambda t: "fruit" if sum(W[word[:-1]] for word in t.split()) > 0 else "veg"\n'
    )
    texts = sorted({" ".join(word[:-1] + "s" for word in chance.sample(words[:60], 2)) for _ in range(30)})

    def fruit(weights):
        return {text for text in texts if sum(v for k, v in weights.items() if k[:-1] in text) > 0}

    def write(weights):
        project.write("weights.tsv", "".join(f"{word}\t{weight}\n" for word, weight in weights.items()))

    write(old)
    path = branch(project, code, code, cases=[{"id": text, "text": text, "kind": "fruit"} for text in texts])
    write(new)
    runs = []
    without = EditTrials.without
    monkeypatch.setattr(EditTrials, "without", lambda self, batch: runs.extend(batch) or without(self, batch))
    found = blamed(path).blame
    flipped = fruit(old) ^ fruit(new)
    for edit in found.edits:
        word = edit.summary.partition(":")[0]
        assert set(edit.broke + edit.fixed) == flipped & (fruit(new) ^ fruit(new | {word: old[word]}))
    assert len(found.edits) == 100 > len(runs) and flipped and not found.unexplained


def test_each_added_rule_has_its_commit_although_a_later_one_changed_the_layout(project):
    code = WORD_LIST.replace('open("words.txt").read().splitlines()', '__import__("json").load(open("words.json"))')
    project.write("words.json", '["apple"]')
    path = branch(project, code, code)
    for subject, words in (
        ("One", ["apple", "soup"]),
        ("Two", ["apple", "soup", "soups"]),
        ("Three", ["soup", "soups"]),
    ):
        project.write("words.json", json.dumps(words))
        project.commit(subject)
    project.write("words.json", json.dumps(words, indent=2))
    project.commit("Indent")
    commits = {edit.summary: edit.commit.subject for edit in blamed(path).blame.edits}
    assert commits == {"+ soup": "One", "+ soups": "Two", "− apple": "Three"}


def test_a_phrase_keeps_its_commit_although_a_later_one_made_its_edit_look_different(project):
    code = WORD_LIST.replace('open("words.txt").read().splitlines()', '__import__("json").load(open("words.json"))')
    words = {"apple": 1, "fig": 1, "pear": 1}
    project.write("words.json", json.dumps(words))
    path = branch(project, code, code)
    words = {"red apple": 1, "fig": 1, "pear": 1}
    project.write("words.json", json.dumps(words))
    project.commit("Narrow")
    project.write("words.json", json.dumps(words, indent=2, sort_keys=True))
    project.commit("Sort")
    assert {edit.commit.subject for edit in blamed(path).blame.edits if "apple" in edit.summary} == {"Narrow"}


def test_a_program_that_does_not_load_without_an_edit_is_not_started_for_every_case(project, tmp_path_factory):
    starts = tmp_path_factory.mktemp("log") / "starts"
    serve = f'import json, sys\nopen({str(starts)!r}, "a").write("x")\n'
    serve += "%s\nfor line in sys.stdin:\n    print(json.dumps(%s))\n"
    project.write("serve.py", serve % ("", '"veg"'))
    path = project.notes(NO_WORSE, cases=veg(*(f"leek {number}" for number in range(20))))
    project.replace(path, f'python = "{RULES}:predict"', f'command = [{json.dumps(sys.executable)}, "-S", "serve.py"]')
    project.commit()
    project.write("serve.py", serve % ('KIND = "fruit"', "KIND"))
    [edit] = blamed(path).blame.edits
    assert len(edit.broke) == 20 > len(starts.read_text())


def test_the_set_for_a_pass_leaves_out_an_edit_that_only_helps_the_holdout(project):
    """With the two bad edits undone, dev is mended too, so the holdout's small gain is not suspect."""
    dev = veg(*(f"{dish} number {number}" for dish in ("soup", "stew") for number in range(60)))
    holdout = veg("cold leek soup", "soup of the day", "a thick bean stew", "stew with dumplings")
    holdout += veg(*(f"kale {number}" for number in range(100)))
    holdout.append({"text": "one ripe fig", "kind": "fruit"})
    cases = [case | {"split": "dev"} for case in dev] + [case | {"split": "holdout"} for case in holdout]
    path = branch(project, FRUIT.format("apple"), FRUIT.format("apple, soup, fig, stew"), cases=cases)
    found = blamed(path).blame
    assert sorted(found.edits[at].summary for at in found.undo_for_pass) == ["+ soup", "+ stew"]
    assert "`workbench blame` also lists 1 more edit." in project.run("gate").stdout
    project.write(RULES, FRUIT.format("apple, fig"))
    assert project.run("gate").stdout.split()[0] == "PASS"


def test_a_binary_file_has_no_line_number(project):
    code = 'W = open("model.bin").read().split("\\0")\npredict = lambda t: "fruit" if any(w in t for w in W) else "veg"'
    project.write("model.bin", "apple\0plum")
    path = branch(project, code, code)
    project.write("model.bin", "apple\0plum\0soup")
    assert [(edit.place, edit.broke) for edit in blamed(path).blame.edits] == [("model.bin", ["3"])]


@pytest.mark.parametrize(
    ("change", "edits"),
    [
        (lambda path: path.unlink(), ["− removed file"]),
        (lambda path: path.rename(path.with_name("fig.txt")), ["− removed file"]),
        (lambda path: path.write_bytes(b"\xef\xbb\xbfapple\n"), ["other line endings or byte order mark"]),
        (lambda path: path.write_bytes(b"apple\r\n"), ["other line endings or byte order mark"]),
    ],
    ids=["deleted", "renamed", "a byte order mark", "CRLF"],
)
def test_a_change_to_a_whole_file_in_a_listed_folder_is_blamed(project, change, edits):
    code = (
        "from pathlib import Path\n"
        "WORDS = {path.read_bytes().decode()[:-1]: path.stem for path in Path('words').iterdir()}\n"
        "predict = lambda text: next((label for word, label in sorted(WORDS.items(), key=lambda it: -len(it[1]))"
        " if word in text), 'nut')\n"
    )
    project.write("words/veg.txt", "leek\n")
    file = project.write("words/fruit.txt", "apple\n")
    suite = branch(project, code, code)
    change(file)
    project.git("add", "-A")
    assert [edit.summary for edit in blamed(suite).blame.edits if edit.broke] == edits


def test_a_lost_comma_is_one_edit_whose_undoing_puts_it_back():
    old = b'FRUIT = [\n    "fig",\n    "apple",\n    "pear",\n    "plum",\n]\n'
    new = old.replace(b'"apple",', b'"apple"').replace(b'    "fig",\n', b"")
    parts = parts_between({RULES: old}, {RULES: new}, LABELS)
    assert sorted(part.summary for part in parts) == ['"apple", "pear" → applepear', "− fig"]
    assert undone_files({RULES: old}, {RULES: new}, parts) == {RULES: old}


def test_records_are_known_by_their_phrase_after_their_keys_were_sorted():
    records = [{"phrase": word, "label": label, "weight": 1} for word, label in [("yam", "veg"), ("fig", "fruit")]]
    records.insert(1, {"phrase": "kale", "label": "veg", "weight": 2})
    old = json.dumps(records).encode()
    new = json.dumps([records[1], records[2] | {"label": "veg"}], sort_keys=True).encode()
    parts = parts_between({"rules.json": old}, {"rules.json": new}, LABELS)
    assert sorted(part.summary for part in parts) == ["fig: fruit → veg", '− rule "yam"']


def test_a_phrase_is_named_although_its_list_has_become_part_of_a_sum():
    old = b'FRUIT = ["fig", "apple", "pear"]\n'
    new = b'FRUIT = ["fig", "leek", "apple"] + MORE\n'
    parts = parts_between({RULES: old}, {RULES: new}, LABELS)
    assert sorted(part.summary for part in parts) == ["+ MORE", "+ leek", "− pear"]
    assert undone_files({RULES: old}, {RULES: new}, parts) == {RULES: old}
