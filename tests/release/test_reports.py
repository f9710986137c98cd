"""JUnit, Markdown and the saved run, read back as their readers would."""

import json
import random
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from workbench.reports.layout import ReportTable
from workbench.reports.markdown import markdown
from workbench.reports.markup import code, grid, prose
from workbench.reports.report import result_report
from workbench.result.saved import load_saved_runs

FILES = ("--junit", "out/a/j.xml", "--markdown", "out/b/m.md", "--report", "out/r.json")
NASTY = "a|b \\| `x` <img src=x> [l](http://h.test) @team #1 :tada: **b** ]]> \x1b[31m \ufffe\n# head"
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def reports(repo):
    return (
        ElementTree.parse(repo.root / "out/a/j.xml").getroot(),
        repo.read("out/b/m.md"),
        json.loads(repo.read("out/r.json")),
    )


def inline(text):
    return [child for token in PARSER.parse(text) for child in token.children or ()]


def test_a_failed_gate_is_understood_from_the_markdown_alone(repo, cli):
    must = {"id": "M", "text": "poached pear", "kind": "fruit", "split": "dev", "must_pass": True}
    repo.start('[baseline]\ngit = "main"\n' + repo.floor, [*repo.cases, must])
    repo.worse()
    assert cli("gate", *FILES).code == 1
    junit, text, _ = reports(repo)
    for words in ("FAIL: notes", "accuracy is 0.750, under the floor of 0.8", "1 case to fix", "Evidence: holdout"):
        assert words in text
    assert "| `M` | dev must-pass | `fruit` | `veg` | `poached pear` |" in text
    assert "| `H2` | holdout | `fruit` | `veg` | `(veiled)` |" in text
    failed = {case.get("name") for case in junit.findall(".//failure/..")}
    assert failed == {"verdict", "accuracy", "must_pass_failures"}
    assert (junit.get("tests"), junit.get("failures")) == ("4", "3")
    assert (junit.get("skipped"), junit[0].get("skipped")) == (None, "0")  # As Jenkins' schema has it.
    assert "zq" not in text + repo.read("out/a/j.xml")


def test_an_unexplained_change_fails_every_report_alike(repo, cli):
    repo.start()
    repo.suite("0.8", "0.7")
    done = cli("gate", "--against", "main", *FILES, "--save", "out/run.zip")
    junit, text, data = reports(repo)
    [saved] = load_saved_runs(repo.root / "out/run.zip")
    assert (done.code, done.out.split()[0], data["verdict"], saved.verdict) == (1, "FAIL", "fail", "fail")
    assert junit.get("failures") == "2"
    assert text.index("FAIL") < text.index("min = 0.8 → 0.7") < text.index("### Lines")


def test_undecided_is_no_pass_in_junit(repo, cli):
    repo.notes("")
    assert cli("gate", *FILES).code == 2
    assert reports(repo)[0].get("errors") == "1"


@pytest.mark.parametrize("arguments", [(), ("nosuch",), ("--against", "nowhere"), ("--allow-remote",)])
def test_an_error_leaves_no_stale_report(repo, cli, arguments):
    repo.start()
    assert cli("gate", *FILES, "--save", "run.zip").code == 0
    repo.suite("0.8", "eighty")
    assert cli("gate", *arguments, *FILES, "--save", "run.zip").code == 2
    junit, text, data = reports(repo)
    assert (junit.get("errors"), data["verdict"], "ERROR" in text, "PASS" in text) == ("1", "error", True, False)
    assert not (repo.root / "run.zip").exists()


@pytest.mark.parametrize("name", ["thresholds/notes.toml", "cases/notes.jsonl", "cases/nlu.yml", "cases/train.txt"])
def test_a_report_overwrites_no_file_of_the_project(repo, cli, name):
    repo.notes()
    repo.write("cases/nlu.yml", "- {text: apple, kind: fruit}\n")
    repo.write("cases/train.txt", "__label__fruit apple\n")
    before = repo.read(name)
    assert cli("gate", "--junit", name).code == 2
    assert repo.read(name) == before


@pytest.mark.parametrize("option", ["--report", "--junit", "--markdown", "--html", "--csv", "--save"])
def test_a_report_replaces_an_earlier_one_whatever_its_name(repo, cli, option):
    repo.notes()
    assert [cli("gate", option, "out.txt", "--analyse", "0").code for _ in range(2)] == [0, 0]


def test_users_text_stays_text(repo, cli):
    cases = [{"id": NASTY, "text": NASTY, "kind": NASTY, "must_pass": True}]
    repo.notes(f'[[line]]\nname = {json.dumps(NASTY)}\nmetric = "recall"\nper = "label"\nmin = 1\n', cases=cases)
    assert cli("gate", *FILES).code == 1
    junit, text, _ = reports(repo)
    assert "<img src=x>" in junit.find(".//failure").text
    tokens = inline(text)
    assert {token.content for token in tokens if token.type == "html_inline"} == {"<sub>", "</sub>", "<br>"}
    assert not [token for token in tokens if token.type in ("link_open", "image")]
    bare = " ".join(token.content for token in tokens if token.type == "text")
    assert not [sign for sign in ("@", "#", ":tada:", "http", "\x1b") if sign in bare]


def test_any_text_comes_back_whole_from_a_cell():
    dice = random.Random(3)
    for _ in range(500):
        text = " ".join("".join(dice.choices("ab1 `|\\*_<>[]()&;!~.-", k=dice.randint(1, 12))).split()) or "a"
        for cell in (code(text), prose(text)):
            _, _, *tokens, last = inline(grid(ReportTable(["h", "i"], [[cell, "end"]])))
            assert {token.type for token in tokens} <= {"text", "code_inline"}
            assert ("".join(token.content for token in tokens), last.content) == (text, "end")


def test_large_reports_fit_and_say_what_they_left_out(repo, cli):
    cases = [{"id": n, "text": "long " * 200, "kind": "fruit", "shop": f"{n} " + "é" * 200} for n in range(1500)]
    repo.notes('[[line]]\nmetric = "accuracy"\nper = "shop"\nmin = 1\n', cases=cases)
    cli("gate", *FILES)
    junit, text, _ = reports(repo)
    assert "Left out: 1,460 more rows" in text
    assert "Left out: 502 more rows" in junit.find(".//failure").text
    many = markdown([result_report(repo.gate())] * 30)
    assert len(many) < 65_536
    assert b"Left out for size" in many


def test_a_saved_run_needs_no_project_and_holds_no_veiled_text(repo, cli):
    repo.start('[baseline]\ngit = "main"\n' + repo.floor)
    repo.worse()
    cli("gate", "--save", "run.zip")
    (repo.root / "candidates/rules.py").unlink()
    [saved] = load_saved_runs(repo.root / "run.zip")
    assert (saved.verdict, saved.flipped("broken")) == ("fail", ["H2", "H3"])
    assert saved.cases.inputs.drop_nulls().to_list() == ["toffee apple", "onion rings"]


@pytest.mark.parametrize(
    ("top", "splits", "flags", "level"),
    [
        ("", True, (), "holdout"),
        ("sample = true", True, (), "sample data"),
        ("", True, ("--split", "dev"), None),
        ('split = "dev"', True, (), None),
        ("", False, (), None),
    ],
)
def test_the_level_of_evidence(repo, cli, top, splits, flags, level):
    repo.notes(top=top, **({"cases": repo.cases} if splits else {}))
    done = cli("gate", *flags, *FILES)
    _, text, data = reports(repo)
    assert data["evidence"] == level
    assert all(f"Evidence: {level or 'neither'}" in report for report in (done.out, text, repo.read("out/a/j.xml")))


def test_markdown_says_what_a_metric_means_and_which_check_fails_why(repo, cli):
    checks = '[[check]]\nname = "short"\nregex = "."\n[[check]]\nname = "no veg"\nregex = "v.g"\nnegate = true\n'
    cases = [{"id": "A", "text": "leek", "kind": "veg"}]
    repo.notes(checks + '[[line]]\nmetric = "pass^2"\nmin = 1\n', cases=cases, top="attempts = 2")
    cli("gate", "--markdown", "out.md")
    assert "Chance that 2 attempts at a case all pass." in repo.read("out.md")
    assert "`fails “no veg”: has “veg”`" in repo.read("out.md")


def test_runs_saved_under_other_names_are_named(repo, cli, monkeypatch):
    repo.notes()
    repo.write("thresholds/other.toml", repo.read("thresholds/notes.toml"))
    assert "../out/run-notes.wb, ../out/run-other.wb" in cli("gate", "--save", "../out/run.wb").out
    monkeypatch.chdir(repo.root / "../out")
    assert "Open one of these: run-notes.wb, run-other.wb" in cli("open", "run.wb").err
    assert "init" not in cli("open", "gone.wb").err


def test_the_cases_to_fix_are_cases_and_not_attempts(project):
    project.notes(
        '[[line]]\nmetric = "accuracy"\nmin = 1\n', code="def predict(text):\n    return 'veg'", top="attempts = 3"
    )
    assert "2 cases to fix" in project.run("gate").stdout
