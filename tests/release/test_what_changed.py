"""What a reviewer reads of a pull request: in the terminal, in Markdown, on the page and in the CSV."""

import csv
import io
import json
import re
import zipfile
from html.parser import HTMLParser

import pytest

from workbench.analysis import change
from workbench.cli import gating
from workbench.result.saved import load_saved_runs
from workbench.run import steps
from workbench.systems import live
from workbench.tui.snapshot_source import SnapshotSource

SHIPPED = '[baseline]\ngit = "main"\n'
PEAR = {"id": "D2", "text": "poached pear", "kind": "fruit", "split": "dev"}
UNHURRIED = ("--analyse", "600")
FILES = ("--markdown", "../m.md", "--html", "../h.html", "--csv", "../c.csv", *UNHURRIED)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, value in attributes if not (value or "").startswith("#")}

    def handle_data(self, data):
        self.text += f" {data}"


def words(text):
    return " ".join(re.sub("[`|]", " ", text).split())


def rows(repo):
    return list(csv.DictReader(io.StringIO(repo.read("../c.csv").removeprefix("\ufeff"))))


async def test_a_break_is_traced_to_its_commit_in_every_report(repo, cli, screen):
    repo.start(
        SHIPPED + repo.floor, [*repo.cases, PEAR], {"live.csv": "text\npear juice\nleek\n"}, top='traffic = "live.csv"'
    )
    repo.worse()
    repo.commit("Tidy the rules")
    repo.write("candidates/rules.py", repo.read("candidates/rules.py") + "# Unlike pear tart zq2\n")
    repo.commit("Add a remark")
    done = cli("gate", "--against", "main", *FILES, "--save", "../out/run.workbench")
    said = [
        "accuracy is 0.750, under the floor of 0.8",
        "On dev, 2 of 3 cases passed. 0 cases fixed against 1 broken.",
        "candidates/rules.py:2",
        "1 dev, 2 holdout PASS",
        "Tidy the rules",
        "1.000 0.750 -0.250",
        "Broken cases (1 dev, 2 holdout)",
        "D2 dev fruit veg poached pear",
        "fruit → veg 1",
    ]
    for report in map(words, (done.out, repo.read("../m.md"), Page(repo.read("../h.html")).text)):
        assert re.search("The edit .* at candidates/rules.py:2 broke 3 cases", report)
        places = [report.index(part, report.index("Edits to blame") if at > 1 else 0) for at, part in enumerate(said)]
        assert places == sorted(places)
        assert not re.search("zq|chance alone", report)
    assert [(row["id"], row["input"]) for row in rows(repo) if row["change"]] == [
        ("H2", ""),
        ("H3", ""),
        ("D2", "poached pear"),
    ]

    saved = load_saved_runs(repo.root / "../out")[0].change
    assert (saved.branch, saved.subject) == ("work", "Add a remark")
    assert "+# Unlike (veiled)" in saved.source_diff
    path = repo.root / "../out/run.workbench"
    async with screen(source=SnapshotSource.of_saved_runs(path, load_saved_runs(path)), size=(140, 40)) as seen:
        await seen.press("2")
        await seen.sees("Broken by", "Tidy the rules")
        await seen.press("right_square_bracket")
        await seen.sees("1 edit since main")
        await seen.view("2", "Traffic")
        await seen.sees("pear juice")


def test_the_verdict_comes_first_and_no_analysis_changes_it(repo, cli, monkeypatch):
    dev_only = repo.good.replace('"apple" in text', '"apple " in text')
    repo.start(SHIPPED + repo.floor)
    repo.write("candidates/rules.py", dev_only)
    events = []
    monkeypatch.setattr(gating, "say", lambda text: events.append(text))
    monkeypatch.setattr(change, "find_blame", lambda *_, **__: events.append("blame") or 1 / 0)
    assert cli("gate").code == 0
    assert "Broken cases (1 dev)" in events[1] and "blame" not in events
    events.clear()
    assert cli("gate", "--against", "main", *UNHURRIED).code == 0
    assert ("PASS" in events[0], events[1]) == (True, "blame")
    assert "Broken cases (1 dev)" in events[2]
    assert "No edit was blamed" in events[2]


@pytest.mark.parametrize("option", ["--report", "--markdown", "--html", "--csv"])
def test_a_green_report_has_the_broken_dev_cases_even_of_a_slow_system(repo, cli, monkeypatch, option):
    monkeypatch.setattr(live, "SLOW_SECONDS", 0)
    monkeypatch.setattr(steps, "SLOW_SECONDS", 0)
    repo.start(SHIPPED + repo.floor, [*repo.cases, PEAR])
    repo.write("candidates/rules.py", repo.good.replace("return", 'return "veg" if "poached" in text else'))
    done = cli("gate", option, "../out", *UNHURRIED)
    assert (done.code, "Broken cases (1 dev)" in done.out, "D2" in repo.read("../out")) == (0, True, True)
    if option == "--report":
        dev = {"cases": 3, "run": 3, "broken": ["D2"], "fixed": [], "changed": []}
        assert json.loads(repo.read("../out"))["other_splits"] == {"dev": dev}


def test_a_saved_run_does_not_wait_for_dev_beyond_the_time_limit(repo, cli, monkeypatch):
    monkeypatch.setattr(steps, "SLOW_SECONDS", 0.3)
    monkeypatch.setattr(steps.Steps, "_dev_is_costly", lambda *_: False)
    repo.start(SHIPPED + repo.floor, [*repo.cases, PEAR], candidate="timeout = 3600")
    waits = 'import time\n\n\ndef predict(text):\n    time.sleep(3600 if "poached" in text else 0)\n    return "veg"\n'
    repo.write("candidates/rules.py", waits)
    done = cli("gate", "--save", "../run.zip", "--analyse", "0.2")
    assert "The other splits were not run: the time ran out." in done.out
    assert load_saved_runs(repo.root / "../run.zip")[0].verdict == "fail"


def test_a_commit_subject_or_a_reason_shows_no_holdout_text_or_key(repo, cli):
    repo.start(SHIPPED + repo.floor)
    repo.worse()
    repo.commit("Handle pear tart zq2 with sk-proj-Abc123def456GHI789jkl012mno345")
    cli("labels", "--set", "H2=veg", "--reason", "pear tart zq2 is savoury")
    shown = [cli("gate", "--against", "main", *FILES, "--report", "../r.json").out]
    shown += [cli("blame", "--json").out, cli("compare", "notes", "git:main..HEAD").out]
    shown += [repo.read(name) for name in ("../m.md", "../h.html", "../r.json")]
    assert all("Handle (veiled)" in text for text in shown)
    assert "(veiled) is savoury" in shown[0]
    assert not [text for text in shown if re.search("zq|Abc123", text)]


def test_the_csv_veils_entities_without_their_numbers(repo, cli):
    cases = [{"text": "to Paris", "kind": {"city": "Paris"}, "split": "holdout"}]
    code = 'def predict(text):\n    return {"kind": {"city": "Paris"}}\n'
    repo.notes('[fields]\nkind = "entities"\n' + repo.floor, cases=cases, code=code)
    cli("gate", *FILES)
    [row] = rows(repo)
    assert row["expected kind"] == row["candidate kind"] == '[{"type":"city","value":"(veiled)"}]'


@pytest.mark.parametrize(("kind", "name"), [("tag", "origin/main"), ("branch", "origin/main"), ("tag", "main")])
def test_a_stray_ref_cannot_stand_in_for_the_base_branch_or_the_baseline(repo, cli, kind, name):
    repo.start(SHIPPED + repo.floor)
    repo.git("update-ref", "refs/remotes/origin/main", "main")
    repo.suite("0.8", "0.1")
    repo.commit()
    repo.git(kind, name)
    done = cli("gate", "--against", "origin/main", "--json")
    assert (done.code, f"'{name}' could mean" in done.data["problems"][0]) == (2, True)


def test_analysis_makes_no_paid_call(repo, cli):
    counting = 'def predict(text):\n    open("../calls", "a").write(text + "\\n")\n    return "veg"\n'
    repo.start(
        SHIPPED + repo.floor, files={"live.csv": "text\nplum\n"}, top='traffic = "live.csv"', candidate="paid = true"
    )
    repo.write("candidates/rules.py", counting)
    done = cli("gate", *FILES, "--save", "../run.zip")
    assert (done.code, len(repo.read("../calls").splitlines())) == (1, 8)
    assert "No edit was blamed: the candidate costs money." in done.out


def test_changes_to_the_cases_are_shown_as_old_to_new(repo, cli):
    cases = [*repo.cases, repo.cases[0] | {"id": "H9"}, repo.cases[5] | {"id": "D9", "split": "dev"}]
    repo.start(SHIPPED + repo.floor, cases)
    repo.write(
        "cases/notes.jsonl",
        [case | {"kind": "fruit"} if case["id"] == "H4" else case for case in cases if case["id"] != "H9"],
    )
    out = words(cli("gate", "--against", "main").out)
    assert "kind: veg → fruit for 1 case (H4)" in out
    assert "H9 (holdout) had the same input as H0 (holdout), which stays" in out
    assert "accuracy 1.000 0.875" in out
    assert "2 warnings that the base branch has too" in out
    assert "Leaked" not in out


def test_users_text_is_neither_markup_nor_a_formula(repo, cli):
    texts = ['</td><script>alert(1)</script><img src=x onerror="a">', "=1+1", " @SUM(A1)", "\t-2+3", "+cmd|x"]
    cases = [{"id": text.strip(), "text": text, "kind": text, "=shop": text} for text in texts]
    repo.notes('[[line]]\nmetric = "recall"\nper = "label"\nmin = 1\n', cases=cases)
    assert cli("gate", *FILES).code == 1
    page = Page(repo.read("../h.html"))
    assert (page.tags.count("script"), texts[0] in page.text) == (1, True)
    assert not page.attributes & {"src", "href", "onerror"}
    assert [row["input"] for row in rows(repo)] == [texts[0], *(f"'{text}" for text in texts[1:])]
    assert not [cell for row in rows(repo) for cell in (*row, *row.values()) if re.match(r"\s*[=+@-]", cell)]
    assert cli("gate", *FILES).code == 1  # Its own CSV may be overwritten.


async def test_an_artifact_opens_as_it_is_and_two_runs_are_compared(repo, cli, screen):
    repo.notes(repo.floor, cases=repo.cases, code=repo.good)
    cli("gate", "--save", "../old.zip")
    repo.worse()
    repo.write("cases/notes.jsonl", [PEAR, *reversed(repo.cases)])
    repo.write("thresholds/easy.toml", repo.read("thresholds/notes.toml").replace("0.8", "0.1"))
    cli("gate", "--save", "../out/run.workbench", "--markdown", "../out/summary.md")
    artifact = repo.root / "../workbench.zip"
    with zipfile.ZipFile(artifact, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in (repo.root / "../out").iterdir():
            archive.write(path, path.name)
    done = cli("../workbench.zip")
    assert (done.code, re.findall(r"(?m)^(\w{4})  (\w+)", done.out)) == (1, [("FAIL", "notes"), ("PASS", "easy")])
    compared = cli("compare", "../old.zip", "../workbench.zip", "--json").data
    assert compared["diff"] == {"broken": ["H3", "H2"], "fixed": [], "changed": []}
    assert "Broken cases (2 holdout)" in cli("../workbench.zip", "--baseline", "../old.zip").out
    async with screen(source=SnapshotSource.of_saved_runs(artifact, load_saved_runs(artifact))) as seen:
        await seen.sees("FAIL")
        await seen.choose("Switch to another suite")
        await seen.sees("open now")
        await seen.press("down", "enter")
        await seen.sees("PASS", "easy")


@pytest.mark.parametrize("known_from", ["a commit", "a failed run"])
def test_a_bound_eased_in_a_new_suite_is_marked(repo, cli, known_from):
    repo.write("README", "")
    repo.commit()
    repo.git("checkout", "-qb", "work")
    repo.notes(repo.floor, cases=repo.cases)
    repo.worse()
    repo.commit() if known_from == "a commit" else cli("gate", "--json")
    repo.suite("0.8", "0.7")
    report = repo.against()
    assert (report.code, report.data["notes"]) == (0, ["line eased after the result"])
    assert [found["how"] for found in report.data["against"]["differences"]] == ["min = 0.8 → 0.7"]
    repo.explain()
    [found] = repo.against().data["against"]["differences"]
    assert (found["eased_while_failing"], found["explained"][0]["reason"]) == (True, "agreed on Monday")


async def test_a_narrowed_release_records_its_slice_and_who_signed(repo, cli, screen):
    cases = [case | {"shop": "south" if "pear" in case["text"] else "north"} for case in repo.cases]
    repo.notes(
        repo.floor + '[[line]]\nmetric = "accuracy"\nper = "shop"\nreport = true\n',
        cases=cases,
        top='release_owner = "grocer"',
    )
    repo.worse()
    done = cli("decide", "narrowed", "--without", "Shop=South", "--reason", "pears go to a person", "--role", "intern")
    assert "over FAIL, PASS without shop = south · intern (not the release owner, grocer)" in done.out
    async with screen() as seen:
        await seen.press("4")
        await seen.until(lambda: getattr(seen.shown_view, "state", None) and seen.shown_view.state.advice_is_current)
        await seen.press("f")
        await seen.sees("shop = north")
        await seen.press("enter", "ctrl+s")
        await seen.sees("without shop = north", "Narrowed release")
        await seen.press("w", "enter", *"Grocer", "enter")
        await seen.sees("Recorded")
    recorded = [(it["without"], it["narrowed_verdict"], it.get("owner_not_signing")) for it in repo.ledger()]
    assert recorded == [(["shop = south"], "pass", "grocer"), (["shop = north"], "fail", None)]


def test_the_matrix_shows_a_retest_date_until_a_run_meets_it(repo, cli):
    repo.start()
    repo.write("../vault.jsonl", [{"text": f"apple {n}", "kind": "fruit"} for n in range(6)])
    cli("seal", "--cases", "../vault.jsonl", "--custodian", "risk", "--labelled-by", "us", "--retest", "2020-03-01")
    assert "retest 2020-03-01, OVERDUE" in cli("matrix", "--markdown").out
    cli("gate", "--sealed")
    assert cli("matrix", "--json").data["systems"][0]["retest"].startswith("2020-03-01, done on ")
