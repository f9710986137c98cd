import json
from contextlib import contextmanager

import pytest

from benchmarks.rule_sets import generated, source, write_project
from workbench.analysis.rules import effects as measuring
from workbench.analysis.rules.effects import measure, removal
from workbench.analysis.rules.rule_set import RuleSet, run_readable
from workbench.analysis.rules.suggest import PhraseSuggester
from workbench.analysis.rules.trials import Trials
from workbench.analysis.rules.why import reasons
from workbench.analysis.variants import Variants
from workbench.run.pipeline import Pipeline
from workbench.systems.source import Job, NeedsApproval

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


@pytest.mark.parametrize("kind", ["first-match", "voting", "regex", "stemming"])
def test_the_search_gives_the_figures_of_brute_force(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(measuring, "FEW_CALLS", 0)
    rules, rows = generated(kind, rules=24, labels=3, cases=150)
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
        effects = [effect for effect in measure(trials) if effect.rule.text in expected]
        assert {it.rule.text: [it.helps.to_list(), it.hurts.to_list()] for it in effects} == expected
        for number in range(2):
            alone = {it.rules[0].text for it in reasons(trials, number) if len(it.rules) == 1}
            assert alone & expected.keys() == deciders[number]
    assert any(helps for helps, _ in expected.values()) and any(hurts for _, hurts in expected.values())
    assert (kind == "stemming") == any(set(it.decides) - set(it.occurs) for it in effects)


def test_statuses_covers_and_removing_together(project):
    with trials_of(project.notes(code=SHOP, cases=SHOP_CASES)) as trials:
        effects = {effect.rule.text: effect for effect in measure(trials)}
        assert {text: (it.status, it.redundancy and it.redundancy.rule.text) for text, it in effects.items()} == {
            "pear": ("harmful", None),
            "leek": ("useful", None),
            "apple": ("redundant", "apple pie"),
            "apple pie": ("redundant", "apple"),
            "pear soup": ("redundant", "pear"),
            "quince": ("unused", None),
        }
        assert effects["pear"].takes_from == [("veg", 1)]
        assert {text for text, it in effects.items() if not it.unguarded} == {"pear", "leek"}
        assert removal(trials, [effects["apple"].rule, effects["apple pie"].rule]).breaks.to_list() == [0]
        (together,) = reasons(trials, 0)
        assert ([rule.text for rule in together.rules], together.otherwise) == (["apple", "apple pie"], "other")
        assert (reasons(trials, 3), reasons(trials, 6)) == ([], None)


def test_every_redundant_rule_says_what_covers_it(project):
    code = """RULES = {"fruit": ["pear", "fig"], "veg": ["pear soup", "leek"], "other": ["stone"]}
NOISE = ["um", "umm"]


def predict(text):
    if any(word in text for word in NOISE):
        text = text.replace("leak", "leek")
    return next((kind for kind, words in RULES.items() if any(word in text for word in words)), "other")
"""
    rows = cases(
        ("pear soup", "fruit"),
        ("a stone", "other"),
        ("fig leaves", "veg"),
        ("umm, a leak", "veg"),
        ("umm, a pear", "fruit"),
        ("plum jam", "other", {"split": "holdout"}),
    )
    with trials_of(project.notes(code=code, cases=rows)) as trials:
        found = {it.rule.text: it.redundancy for it in measure(trials) if it.status == "redundant"}
    assert {text: (it.kind, it.rule and it.rule.text) for text, it in found.items()} == {
        "pear soup": ("other label", "pear"),
        "stone": ("default", None),
        "fig": ("same outcome", None),
        "um": ("rule", "umm"),
        "umm": ("rule", "um"),
    }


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
        advice = PhraseSuggester(trials).alternatives(5)
    assert advice.suggestions == []
    assert [(it.phrase, it.label, it.cases.to_list()) for it in advice.unplaced] == [("milk", "drink", [7, 8])]


def test_phrases_are_found_in_text_without_spaces(project):
    texts = ["新しい白菜が届きません", "白菜を返品したい", "この白菜は古い"]
    rows = cases(
        *((text, "veg") for text in texts), ("りんごを返品したい", "other"), ("x", "other", {"split": "holdout"})
    )
    with trials_of(project.notes(code=SHOP, cases=rows)) as trials:
        (best,) = PhraseSuggester(trials).cumulative(2).suggestions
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


def test_a_set_of_labels_is_searched_and_improved_label_by_label(project, monkeypatch):
    monkeypatch.setattr(measuring, "FEW_CALLS", 0)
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
        worst = measure(trials)[0]
        assert (worst.rule.text, worst.hurts.to_list(), worst.takes_from) == ("pear", [3], [("veg", 1)])
        assert [(it.rules[0].text, it.otherwise) for it in reasons(trials, 4)] == [("apple", "veg"), ("leek", "fruit")]
        (best,) = PhraseSuggester(trials).cumulative(1).suggestions
    assert (best.phrase, best.group.label, best.fixes.to_list()) == ("kale", "veg", [0, 1, 2])
