"""Themes: what is planted is found, chance is not, and no veiled text is read."""

import json
import random
import re

import pytest
from scipy import stats

import workbench
from tests.gate.generated import line
from workbench.analysis.themes.search import chance_of_so_many

WORDS = ["card", "top", "up", "fee", "my", "the", "late", "why", "is", "help", "cash", "bank", "not", "new"]
SUITE = """cases = "cases/set.jsonl"
input = {input}
label = "truth"
[candidate]
columns = {{label = "new"}}
"""
BASELINE = '[baseline]\ncolumns = {label = "old"}\n'


def suite(project, breaks, fixes=lambda row: False, seed=0, size=600, baseline=BASELINE, input='"text"', split="dev"):
    rng, rows = random.Random(seed), []
    for number in range(size):
        text = " ".join(rng.choices(WORDS, k=rng.randint(2, 18))) + rng.choice(["", "", "", "?", " 42", " да"])
        row = {
            "id": f"c{number}",
            "text": text,
            "subject": rng.choice(WORDS) + f" {number}",
            "truth": rng.choice("abc"),
        }
        row |= {"shop's name": rng.choice(["Al's", "y", "z"]), "amount": rng.randrange(1000), "noise": rng.random()}
        row |= {"split": "holdout" if number % 4 == 0 else split}
        rows.append(row | {"old": "x" if fixes(row) else row["truth"], "new": "x" if breaks(row) else row["truth"]})
    project.write("cases/set.jsonl", rows)
    project.write("thresholds/set.toml", SUITE.format(input=input) + baseline + line("accuracy", min=1))


def diff(project, *more):
    return json.loads(project.run("diff", "--json", *more).stdout)


@pytest.mark.parametrize(
    ("breaks", "title"),
    [
        (lambda row: len(row["text"]) > 50, "longer than 50 characters"),
        (lambda row: len(row["text"]) <= 20, "at most 20 characters long"),
        (lambda row: "fee" in row["text"], "with the word “fee”"),
        (lambda row: "?" in row["text"], "with punctuation"),
        (lambda row: "42" in row["text"], "with a digit"),
        (lambda row: row["truth"] == "b", "labelled “b”"),
        (lambda row: row["shop's name"] == "Al's", "with shop's_name “Al's”"),
        (lambda row: row["amount"] > 700, "with amount over 700"),
        (lambda row: row["truth"] == "b" and "fee" in row["text"], "labelled “b” and with the word “fee”"),
    ],
)
def test_a_planted_theme_is_the_only_one_and_its_filter_finds_its_cases(project, breaks, title):
    suite(project, breaks)
    [theme] = diff(project)["themes"]
    assert theme["title"] == title
    assert (theme["share_inside"], theme["share_outside"]) == (1, 0)
    assert diff(project, "--where", theme["where"])["diff"]["broken"] == theme["broken"]
    assert theme["cases"] == len(theme["broken"])


def test_a_handful_of_exceptions_is_no_second_condition(project):
    suite(project, lambda row: "fee" in row["text"] and len(row["text"]) < 75, size=3000)
    assert [theme["title"] for theme in diff(project)["themes"]] == ["with the word “fee”"]


def test_cases_that_break_at_random_have_no_theme(project):
    for seed in range(10):
        dice = random.Random(seed)
        suite(project, lambda row, dice=dice: dice.random() < 0.1, seed=seed, size=300)
        assert workbench.themes()["themes"] == []


def test_two_causes_are_two_themes_with_the_larger_first_and_gains_have_their_own(project):
    suite(project, lambda row: "да" in row["text"] or row["truth"] == "a", lambda row: row["noise"] < 0.3)
    found = workbench.themes()
    assert [theme["title"] for theme in found["themes"]] == ["labelled “a”", "with a character outside ASCII"]
    suite(project, lambda row: row["truth"] != "c" and row["noise"] < 0.3, lambda row: row["noise"] < 0.3)
    assert [theme["title"] for theme in workbench.themes()["fixed_themes"]] == ["labelled “c”"]


def test_a_rate_that_rises_gradually_is_one_theme_from_where_it_starts(project):
    dice = random.Random(0)
    suite(project, lambda row: dice.random() < (len(row["text"]) - 30) / 40, size=3000)
    [theme] = diff(project)["themes"]
    assert re.fullmatch("Every broken case outside the holdout is longer than 3[0-3] characters", theme["sentence"])


def test_the_holdouts_text_gives_no_theme_and_its_columns_do(project):
    suite(project, lambda row: row["split"] == "holdout" and "fee" in row["text"])
    assert diff(project)["themes"] == []
    suite(project, lambda row: row["split"] == "holdout" and row["truth"] == "b")
    assert [theme["title"] for theme in diff(project)["themes"]] == ["labelled “b”"]


def test_an_input_of_several_columns_is_one_text(project):
    suite(project, lambda row: "fee" in row["text"] + row["subject"], input='"{subject}\\n{text}"')
    [theme] = diff(project)["themes"]
    assert (theme["title"], theme["share_inside"], theme["share_outside"]) == ("with the word “fee”", 1, 0)


def test_without_a_baseline_the_failures_have_themes_and_lead_the_report(project):
    suite(project, lambda row: "fee" in row["text"], baseline="")
    assert [theme["title"] for theme in workbench.themes()["failing_themes"]] == ["with the word “fee”"]
    project.run("gate", "--markdown", "report.md")
    assert "**Why:** Every failing case outside the holdout has the word “fee”" in project.read("report.md")


def test_the_cases_that_a_report_lists_cover_every_theme(project):
    suite(project, lambda row: row["truth"] == "a" or (int(row["id"][1:]) > 300 and "да" in row["text"]))
    listed = project.run("gate").stdout.partition("Broken cases")[2].splitlines()[2:12]
    assert [row for row in listed if row.split()[2] != "a" and row.endswith("да")], listed


def test_changed_traffic_has_themes(project):
    project.write("old.py", 'def predict(text):\n    return "veg"\n')
    project.write("live.txt", "".join(f"{'apple' if n % 5 == 0 else 'leek'} number {n}\n" for n in range(100)))
    project.notes('[baseline]\npython = "old.py:predict"\n', top='traffic = "live.txt"')
    assert "Every changed input has the word “apple”: 100% of such inputs changed" in project.run("traffic").stdout


@pytest.mark.parametrize("counts", [(10, 5, 100, 12), (500, 80, 5000, 600), (3, 3, 20, 3), (90, 88, 100, 95)])
def test_the_chance_is_fishers(counts):
    rows, hits, all_rows, all_hits = counts
    assert chance_of_so_many(*counts) == pytest.approx(stats.hypergeom.sf(hits - 1, all_rows, all_hits, rows), rel=1e-6)
