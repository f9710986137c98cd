import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from benchmarks import rule_files
from benchmarks.rule_sets import generated, source, write_project
from workbench.analysis.fix.suggest import alternatives, cumulative
from workbench.analysis.rules.edit import parts_of
from workbench.analysis.rules.measure import Measurer, measure
from workbench.analysis.rules.removal import checked_removal
from workbench.analysis.rules.rule_set import RuleSet, run_readable
from workbench.analysis.rules.trials import Trials
from workbench.analysis.rules.why import reasons
from workbench.analysis.variants import Variant, Variants
from workbench.base.errors import InputError
from workbench.run.pipeline import Pipeline
from workbench.systems.cost import NeedsApproval
from workbench.systems.job import Job

SHOP = """RULES = {"fruit": ["apple", "apple pie", "pear", "quince"], "veg": ["leek", "pear soup"]}


def predict(text):
    return next((kind for kind, words in RULES.items() if any(word in text for word in words)), "other")
"""


def cases(*rows):
    """Each row is a text and a label, and then any other cells."""
    return [
        {"id": f"c{number}", "text": text, "kind": kind, "split": "dev", **(rest[0] if rest else {})}
        for number, (text, kind, *rest) in enumerate(rows)
    ]


SHOP_CASES = cases(
    ("apple pie", "fruit"),
    ("pear soup", "veg"),
    ("leek tart", "veg"),
    ("raw kale", "veg"),
    ("kale, fried", "veg"),
    ("my kale crisps", "veg"),
    ("a quince and a plum for tea", "fruit", {"split": "holdout"}),
    ("plum jam", "other", {"split": "holdout"}),
)


@contextmanager
def trials_of(suite, job=None):
    with Pipeline(suite) as pipeline:
        run = run_readable(pipeline, Job())
        with Variants(run, pipeline.forks) as variants:
            yield Trials(RuleSet(run, variants.files), variants, job or Job())


def answers(kind, rules, rows):
    module = {}
    exec(source(kind, rules), module)
    return [module["predict"](row["text"]) for row in rows]


def by_text(trials):
    return {effect.rule.text: effect for effect in measure(trials).effects}


def with_holdout(*rows):
    return [*cases(*rows), {"id": "h", "text": "zzz", "kind": "other", "split": "holdout"}]


@pytest.mark.parametrize("kind", ["first-match", "regex", "stemming"])
def test_rules_in_code_get_the_figures_of_brute_force(kind, tmp_path):
    rules, rows = generated(kind, rules=36, labels=3, cases=120)
    base, expected, deciders = answers(kind, rules, rows), {}, [set() for _ in rows]
    for phrase in (phrase for phrases in rules.values() for phrase in phrases):
        left = answers(kind, {label: [it for it in own if it != phrase] for label, own in rules.items()}, rows)
        changed = [number for number in range(len(rows)) if left[number] != base[number]]
        expected[phrase] = [
            [number for number in changed if given[number] == rows[number]["label"]] for given in (base, left)
        ]
        for number in changed:
            deciders[number].add(phrase)
    with trials_of(write_project(tmp_path, source(kind, rules), rows)) as trials:
        effects = by_text(trials)
        assert {text: [effects[text].helps, effects[text].hurts] for text in expected} == expected
        for number in range(2):
            alone = {it.rules[0].text for it in reasons(trials, number) if len(it.rules) == 1}
            assert alone & expected.keys() == deciders[number]
    assert any(helps for helps, _ in expected.values()) and any(hurts for _, hurts in expected.values())


@pytest.mark.parametrize("shape", rule_files.SHAPES)
def test_rule_files_get_the_figures_of_brute_force_in_fewer_runs(shape, tmp_path, monkeypatch):
    """Among the shapes are exceptions, weights that cancel, and rules that act on inputs that do not contain them."""
    rules, runs = rule_files.SHAPES[shape](rules=66, cases=90, seed=3), []
    suite = rules.write(tmp_path)
    run = Variants.run
    monkeypatch.setattr(Variants, "run", lambda self, variants, job: runs.extend(variants) or run(self, variants, job))
    with trials_of(suite) as trials:
        effects = [effect for effect in measure(trials).effects if effect.rule.file.endswith(rules.name)]
        found = {it.rule.line: tuple(set(trials.rule_set.ids(own)) for own in (it.helps, it.hurts)) for it in effects}
    now = rule_files.passing(rules, tmp_path)
    without = {rules.line_of(at): rule_files.passing(rules, tmp_path, at) for at in range(len(rules.entries))}
    assert found == {line: (now - passing, passing - now) for line, passing in without.items()}
    assert len(runs) < len(rules.entries)


def test_statuses_covers_and_removing_together(project):
    with trials_of(project.notes(code=SHOP, cases=SHOP_CASES)) as trials:
        effects = by_text(trials)
        assert [(text, it.status, it.covered_by and it.covered_by.text) for text, it in effects.items()] == [
            ("pear", "harmful", None),
            ("leek", "useful", None),
            ("apple", "redundant", "apple pie"),
            ("apple pie", "redundant", "apple"),
            ("pear soup", "redundant", "pear"),
            ("quince", "unused", None),
        ]
        pear = effects["pear"]
        assert (pear.matches, pear.right, pear.takes_from) == ([1], 0, [("veg", 1)])
        assert [(rule.text, shared) for rule, shared in pear.overlaps] == [("pear soup", 1)]
        assert {text for text, it in effects.items() if not it.unguarded} == {"pear", "leek"}
        assert checked_removal(trials, [effects["apple"].rule, effects["apple pie"].rule]).breaks.to_list() == [0]
        (together,) = reasons(trials, 0)
        assert ([rule.text for rule in together.rules], together.otherwise) == (["apple", "apple pie"], "other")
        assert (reasons(trials, 3), reasons(trials, 6)) == ([], None)


def test_a_rule_is_said_to_be_covered_only_where_a_run_shows_it(project):
    code = """import re
BOT = ["parser", "com", "spider", "alpha", "(?<!lib)http", "scan", "zeta"]
UNREAD = ["delta"]


def predict(text):
    return "bot" if re.search("|".join(BOT), text) else "other"
"""
    texts = ["parser com", "a parser com", "parser spider", "com", "spider", "alpha http scan", "http", "scan"]
    rows = with_holdout(*((text, "bot") for text in [*texts, "zeta http", "delta spider"]), ("libhttp", "other"))
    with trials_of(project.notes(code=code, cases=rows)) as trials:
        effects = by_text(trials)
    covers = {text: it.covered_by and it.covered_by.text for text, it in effects.items() if it.status == "redundant"}
    assert covers.pop("delta", None) is None
    assert covers == {"parser": None, "alpha": None, "zeta": "(?<!lib)http"}
    assert effects["(?<!lib)http"].matches == [5, 6, 8]


def test_a_crash_is_never_counted_as_help_but_no_answer_is(project):
    code = """WORDS = ["apple", "leek"]
KINDS = ["fruit", "veg"]
NUTS = ["pecan", "almond"]
SIZES = {"small": "other", "large": "veg"}


def predict(text):
    assert SIZES["small"]
    if any(word in text for word in NUTS):
        return "nut"
    return next((kind for word, kind in zip(WORDS, KINDS, strict=True) if word in text), None)
"""
    rows = with_holdout(("apple", "fruit"), ("leek", "veg"), ("pecan", "nut"), ("a small stone", "other"))
    with trials_of(project.notes(code=code, cases=rows)) as trials:
        measurement = measure(trials)
        apple = next(it.rule for it in measurement.effects if it.rule.text == "apple")
        with pytest.raises(InputError, match="nothing was removed"):
            checked_removal(trials, [apple])
    helps = {it.rule.text: it.helps for it in measurement.effects}
    assert (helps["apple"], helps["leek"], helps["pecan"]) == ([0], [1], [2])
    assert "small" not in helps
    assert [(it.line, "crashes" in it.reason) for it in measurement.skipped] == [(4, True)]


LEXICON_CODE = """import pathlib
ROWS = [line.split("\\t") for line in pathlib.Path(__file__).with_name("words.txt").read_text().splitlines()]


def predict(text):
    tags = [tag for word, tag in ROWS if f" {word} " in f" {text} "]
    if "[F]" in tags:
        return "fruit"
    elif "[V]" in tags:
        return "veg"
    return "other"
"""


def test_a_suggestion_is_a_row_with_the_tag_that_gives_its_label_and_never_a_branch(project):
    rows = [("apple pie", "fruit"), ("an apple", "fruit"), ("leek pie", "veg"), ("a leek", "veg"), ("a pie", "other")]
    project.notes(code=LEXICON_CODE, cases=with_holdout(*rows, *((f"{it} kale", "veg") for it in ("raw", "my", "old"))))
    project.write("candidates/words.txt", "leek\t[V]\napple\t[F]\npear\t[F]\n")
    said = project.run("rules", "--suggest", "1", "--apply").stdout
    assert project.read("candidates/words.txt") == "leek\t[V]\nkale\t[V]\napple\t[F]\npear\t[F]\n"
    assert project.read("candidates/rules.py") == LEXICON_CODE
    assert "candidates/words.txt:2" in said and "\n+kale\t[V]\n" in said


def test_matches_are_whole_words_once_the_runs_show_that_no_rule_acts_inside_one(project):
    rows = [(f"{word} {number}", kind) for number in range(12) for word, kind in (("pea", "veg"), ("spear", "other"))]
    suite = project.notes(code=LEXICON_CODE, cases=with_holdout(*rows))
    project.write("candidates/words.txt", "pea\t[V]\near\t[V]\nfig\t[F]\n")
    with trials_of(suite) as trials:
        effects = by_text(trials)
    assert (len(effects["pea"].matches), effects["pea"].label, effects["pea"].right) == (12, "veg", 1)
    assert effects["ear"].status == "unused"


def test_the_listing_puts_useful_rules_before_many_unused_ones_and_folds_an_idle_section(project):
    code = "import json, pathlib\n" + SHOP.replace(
        SHOP.partition("\n")[0], 'RULES = json.loads(pathlib.Path(__file__).with_name("w.json").read_text())["used"]'
    )
    project.notes(code=code, cases=SHOP_CASES)
    unused = [f"word{number}x" for number in range(250)]
    spare = ["kale", "soup", *(f"spare{number}x" for number in range(40))]
    used = {"fruit": [*unused, "pear"], "veg": ["leek", "pear soup"]}
    project.write("candidates/w.json", json.dumps({"used": used, "old": spare}))
    lines = project.run("rules").stdout.splitlines()
    firsts = [line.split()[0] for line in lines if line.strip()]
    assert firsts[1:7] == ["Harmful:", "rule", "pear", "Useful:", "rule", "leek"]
    assert "candidates/w.json#old is idle: no answer changes without its 42 rules" in lines
    assert any(line.startswith("250 unused rules match no case") for line in lines) and len(lines) < 25


def test_the_parts_of_a_rule_are_measured_on_their_own(project):
    code = 'import re\nRULES = [(r"^an? (apple|pear|fig)", "fruit"), (r"^a leek", "veg")]\n\n\ndef predict(text):\n'
    code += '    return next((kind for pattern, kind in RULES if re.search(pattern, text)), "other")\n'
    rows = with_holdout(("an apple", "fruit"), ("a pearl", "other"), ("a leek", "veg"))
    with trials_of(project.notes(code=code, cases=rows)) as trials:
        parts = parts_of(trials.rule_set.sources, trials.rule_set.rules[0])
        found = [(it.rule.text, it.status) for it in Measurer(trials, parts).measure().effects]
    assert found == [("pear", "harmful"), ("apple", "useful"), ("fig", "unused")]


def test_a_measurement_is_kept_until_a_file_changes(project, monkeypatch):
    suite = project.notes(code=SHOP, cases=SHOP_CASES)
    runs, run = [], Variants.run
    monkeypatch.setattr(Variants, "run", lambda self, variants, job: runs.extend(variants) or run(self, variants, job))

    def measured():
        runs.clear()
        with trials_of(suite) as trials:
            return {text: (it.status, it.covered_by and it.covered_by.text) for text, it in by_text(trials).items()}

    first = measured()
    assert measured() == first and not runs
    project.replace("cases/notes.jsonl", "raw kale", "raw quince")
    assert measured()["quince"][0] == "redundant"
    project.replace("candidates/rules.py", "in text for", "in text[:-1] for")
    assert measured()["apple"][0] == "useful"


def test_an_interrupted_command_prints_what_it_has(project):
    """The candidate stalls once the last rule is gone, which is the last run."""
    stalled = project.root.parent / "stalled"
    stall = f"if RULES['veg'][-1][0] == 'l':\n    time.sleep(1.5)\n    open({str(stalled)!r}, 'w')\n    time.sleep(4)\n"
    project.notes(code=f"import time\n{SHOP}\n\n{stall}", cases=SHOP_CASES)
    command = [Path(sys.executable).with_name("workbench"), "rules", "--json"]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE) as process:
        while not stalled.exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate()[0])
    statuses = {it["text"]: it["status"] for it in report["rules"]}
    assert (process.returncode, report["complete"]) == (130, False)
    assert (statuses["pear"], statuses["pear soup"]) == ("harmful", "waiting")


def test_the_command_never_asks_about_the_holdout_and_applies_in_the_files_style(project):
    code = (
        "import pathlib, yaml\n"
        'RULES = yaml.safe_load(pathlib.Path(__file__).with_name("words.yaml").read_text())\n'
        + SHOP.partition("\n")[2].replace(
            "    return", f"    open({str(project.root.parent / 'asked')!r}, 'a').write(text)\n    return"
        )
    )
    project.notes(code=code, cases=SHOP_CASES)
    project.write("candidates/words.yaml", "fruit:\n  - apple\nveg:\n  - leek  # winter\n")
    report = json.loads(project.run("rules", "--suggest", "3", "--apply", "--json").stdout)
    (added,) = report["suggestions"]
    assert (added["phrase"], added["label"], added["fixes"], added["breaks"], added["line"]) == ("kale", "veg", 3, 0, 5)
    assert project.read("candidates/words.yaml") == "fruit:\n  - apple\nveg:\n  - leek  # winter\n  - kale\n"
    asked = project.read("../asked")
    assert "kale" in asked and "plum" not in asked


def test_a_suggestion_breaks_no_must_pass_case_and_a_label_without_rules_is_still_shown(project):
    rows = [*SHOP_CASES[:6], *cases(("kale shaped hat", "other", {"id": "m", "must_pass": True}))]
    rows += cases(
        ("oat milk", "drink", {"id": "d1"}),
        ("warm milk", "drink", {"id": "d2"}),
        ("x", "other", {"id": "h", "split": "holdout"}),
    )
    with trials_of(project.notes(code=SHOP, cases=rows)) as trials:
        advice, _ = alternatives(trials, 5)
    assert advice.suggestions == []
    assert [(it.phrase, it.label, it.cases) for it in advice.unplaced] == [("milk", "drink", [7, 8])]


def test_phrases_are_found_in_text_without_spaces(project):
    texts = ["新しい白菜が届きません", "白菜を返品したい", "この白菜は古い"]
    rows = cases(
        *((text, "veg") for text in texts), ("りんごを返品したい", "other"), ("x", "other", {"split": "holdout"})
    )
    with trials_of(project.notes(code=SHOP, cases=rows)) as trials:
        (best,) = cumulative(trials, 2)[0].suggestions
    assert (best.phrase, len(best.fixes), len(best.breaks)) == ("白菜", 3, 0)


def test_a_rule_that_spells_out_a_holdout_case_is_veiled(project):
    code = SHOP.replace('"quince"', '"A quince and a plum for tea"')
    with trials_of(project.notes(code=code, cases=SHOP_CASES)) as trials:
        assert [rule.text for rule in trials.rule_set.rules] == [
            "apple",
            "apple pie",
            "pear",
            "(veiled)",
            "leek",
            "pear soup",
        ]


def test_a_paid_system_waits_for_approval(project):
    suite = project.notes(code=SHOP, cases=SHOP_CASES, candidate="paid = true")
    with trials_of(suite, Job(spend=False)) as trials, pytest.raises(NeedsApproval):
        measure(trials)


def test_try_names_the_deciding_rule(project):
    project.notes(code=SHOP, cases=SHOP_CASES)
    said = project.run("try", "notes", "one ripe pear", "--expect", "fruit").stdout
    assert 'decided by "pear", rules.py:1; without it: other' in said


def test_try_veils_a_deciding_rule_that_spells_out_a_holdout_case(project):
    code = SHOP.replace('"quince"', '"a quince and a plum for tea"').replace("word in text", "word.startswith(text)")
    project.notes(code=code, cases=SHOP_CASES)
    said = project.run("try", "notes", "a quince", "--expect", "fruit").stdout
    assert 'decided by "(veiled)"' in said and "plum" not in said


def test_a_set_of_labels_is_searched_and_improved_label_by_label(project):
    code = SHOP.replace("next((kind", "[kind").replace('words)), "other")', "words)]")
    both = [(f"{fruit} and kale", ["fruit", "veg"]) for fruit in ("pear", "quince", "an apple")]
    rows = cases(
        *both,
        ("leek and pear", ["veg"]),
        ("leek and apple", ["fruit", "veg"]),
        ("this and that", []),
        ("x", [], {"split": "holdout"}),
    )
    with trials_of(project.notes(code=code, cases=rows, top='fields = {kind = "set"}')) as trials:
        worst = measure(trials).effects[0]
        assert (worst.rule.text, worst.hurts, worst.takes_from) == ("pear", [3], [("veg", 1)])
        assert [(it.rules[0].text, it.otherwise) for it in reasons(trials, 4)] == [("apple", "veg"), ("leek", "fruit")]
        (best,) = cumulative(trials, 1)[0].suggestions
    assert (best.phrase, best.label, best.fixes) == ("kale", "veg", [0, 1, 2])


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ('FRUIT = ["apple", "pear"]', []),
        ('FRUIT = dict(apple="fruit", pear="fruit")', [2]),
        ('FRUIT = {}\nFRUIT["apple"] = "fruit"\nFRUIT["pear"] = "fruit"', [3, 4]),
        ('A = "apple"\nB = "pear"\nUNUSED = "tart"\nFRUIT = [A, B]', [2, 3]),
        ('FRUIT = ["apple", f"pear{str()}"]', [2]),
        ('TOPICS = ["fruit", "veg"]\nFRUIT = TOPICS[:1]', [2]),
    ],
)
def test_a_text_that_acts_as_a_rule_is_listed_or_said_to_be_left_out(project, code, lines):
    """The last lines of the candidate have texts that occur in inputs too, and that are no rules."""
    engine = (
        "\nSETTINGS = dict(soup=True)\ndef predict(text):\n"
        '    if any(word in text for word in FRUIT):\n        return "fruit"\n'
        '    return "veg" if SETTINGS.get("soup") and any(word in text for word in VEG) else "other"\n'
    )
    texts = {"apple pie": "fruit", "pear tart": "fruit", "fruit salad": "fruit", "leek soup": "veg", "raw kale": "veg"}
    rows = with_holdout(*texts.items(), ("some other thing", "other"))
    project.notes(code='VEG = ["leek", "kale"]\n' + code + engine, cases=rows)
    for _ in range(2):  # The second report is a kept one.
        skipped = json.loads(project.run("rules", "--json").stdout)["skipped"]
        assert [it["line"] for it in skipped if "decides cases as a rule does" in it["reason"]] == lines


def test_a_case_that_varies_by_itself_counts_for_no_rule(project):
    code = SHOP.replace(
        "    return", '    if "dice" in text:\n        return random.choice(["veg", "other"])\n    return'
    )
    rows = [
        *SHOP_CASES[:3],
        *cases(*((f"dice {it} leek", "veg", {"id": f"v{it}"}) for it in range(24))),
        SHOP_CASES[-1],
    ]
    project.notes(code=f"import random\n{code}", cases=rows)
    report = json.loads(project.run("rules", "--json").stdout)
    named = {case for it in report["rules"] if it["line"] == 2 for case in it["helps"] + it["hurts"]}
    assert named == {"c1", "c2"} and report["varying"]


def test_a_case_that_varies_only_after_the_control_counts_for_no_rule(project):
    """The case `late` answers otherwise from the first run in which a rule is missing."""
    marker = str(project.root.parent / "a rule was removed")
    varies = (
        f"if sum(map(len, RULES.values())) < 6:\n    open({marker!r}, 'w')\n"
        "plain = predict\n"
        "def predict(text):\n"
        f"    is_late = text == 'late leek' and os.path.exists({marker!r})\n"
        "    return 'other' if is_late or ('dice' in text and random.random() < 0.5) else plain(text)\n"
    )
    dice = [(f"dice {it} leek", "veg") for it in range(24)]
    rows = with_holdout(("late leek", "veg", {"id": "late"}), ("leek tart", "veg", {"id": "steady"}), *dice)
    project.notes(code=f"import os, random\n{SHOP}{varies}", cases=rows, top='rules = ["candidates/rules.py#RULES"]')
    with trials_of(project.root / "thresholds/notes.toml") as trials:
        list(trials.run([Variant({}, trials.rule_set.cases["case"])]))  # The control is over after this.
        measurement = measure(trials)
    assert {it.rule.text: it.decides for it in measurement.effects if it.decides} == {"leek": [1]}
    assert 0 in measurement.varying


def test_rules_are_not_measured_if_an_answer_depends_on_the_case_before_it(project):
    code = (
        'RULES = {"apple": "fruit", "leek": "veg"}\nlast = "veg"\n'
        "def predict(text):\n    global last\n    last = RULES.get(text, last)\n    return last\n"
    )
    labels = {"apple": "fruit", "the same again": "fruit", "leek": "veg"}
    rows = [{"text": text, "kind": kind, "split": "dev"} for text, kind in labels.items()]
    project.notes(code=code, cases=[*rows, {"text": "pear", "kind": "fruit", "split": "holdout"}])
    done = project.run("rules")
    assert (done.returncode, done.stdout) == (2, "")
    assert "answers 1 case otherwise when the cases come in another order" in done.stderr


def test_a_suggested_record_has_only_the_fields_in_use_and_keeps_the_list_sorted(project):
    code = """import json, pathlib
ROWS = json.loads(pathlib.Path(__file__).with_name("w.json").read_text())


def predict(text):
    return "veg" if any(row["pattern"] in text and row["on"] for row in ROWS) else "other"
"""
    names = ["bean", "beet", "chard", "leek", "okra", "onion", "swede", "yam"]
    records = [{"about": f"All about the {it}", "pattern": it, "on": True, "seen": [f"a {it}"]} for it in names]
    rows = [
        *((f"{it} kale", "veg") for it in ("raw", "my", "old")),
        ("a leek", "veg"),
        ("a yam", "veg"),
        ("a", "other"),
    ]
    project.notes(code=code, cases=with_holdout(*rows))
    project.write("candidates/w.json", json.dumps(records, indent=2))
    project.run("rules", "--suggest", "1", "--apply")
    records.insert(3, {"pattern": "kale", "on": True})
    assert project.read("candidates/w.json") == json.dumps(records, indent=2)


def test_the_screen_uses_what_the_command_has_measured(project, monkeypatch):
    suite = project.notes(code=SHOP, cases=SHOP_CASES)
    project.run("rules")
    monkeypatch.delattr(Variants, "run")
    with Pipeline(suite, every_split=True) as pipeline:
        run = pipeline.gate(pipeline.read_suite(), Job())
        with Variants(run, pipeline.forks) as variants:
            assert by_text(Trials(RuleSet(run, variants.files), variants, Job()))["pear"].hurts == [1]


def test_an_anchored_pattern_does_not_match_a_later_line_of_an_input(project):
    rules = """import re
RULES = [(r"^ref \\d+$", "ref"), (r"\\bpin \\d+", "pin"), (r"\\bcode \\w+", "code")]
predict = lambda text: next((kind for pattern, kind in RULES if re.search(pattern, text)), "other")
"""
    rows = cases(("ref 12", "ref"), ("you wrote\nref 12", "other"), ("pin 4", "pin"), ("code red", "code"))
    rows = [{"id": row["id"], "text": row["text"], "label": row["kind"]} for row in rows]
    with trials_of(write_project(project.root, rules, rows)) as trials:
        effect = by_text(trials)[r"^ref \d+$"]
    assert (effect.matches, effect.right) == ([0], 1)
