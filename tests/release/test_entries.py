"""What needs no entry, and what an entry does and does not excuse."""

import json
import random

import pytest
from msgspec import structs

from workbench.ledger.gate_entries import Change
from workbench.release.explanations import Explanations
from workbench.release.setting_edits import needs_entry, setting_edits
from workbench.release.write_ledger import not_passing, record_edits
from workbench.suite.line import Line
from workbench.suite.load import load_suite
from workbench.suite.model import Spec
from workbench.suite.system import System

LEDGER = "thresholds/notes.ledger.jsonl"
COUNTED = (
    'def predict(text):\n    open({!r}, "a").write(text + "\\n")\n    return "fruit" if text[0] in "ap" else "veg"\n'
)


def test_an_honest_fix_with_new_lines_and_cases_passes_and_leaves_the_tree_clean(repo):
    repo.start(code='def predict(text):\n    return "veg"\n')
    assert repo.against().code == 1
    repo.write("candidates/better.py", repo.good)
    repo.suite("rules.py", "better.py")
    repo.suite("[[line]]", '# Stricter\n[[line]]\nmetric = "accuracy"\nmin = 0.9\n\n[[line]]')
    repo.write(
        "cases/notes.jsonl", [{"id": "N", "text": "nashi pear", "kind": "fruit", "split": "holdout"}, *repo.cases]
    )
    repo.commit()
    done = repo.against()
    assert (done.code, done.data["against"]["old_verdict"]) == (0, "pass")
    assert done.data["notes"] == ["candidate switched to candidates/better.py:predict"]
    differences = done.data["against"]["differences"]
    assert [found["what"] for found in differences] == ["candidate", "line accuracy", "cases added"]
    assert repo.git("status", "--porcelain") == ""


def test_it_is_the_merge_base_that_counts(repo):
    repo.start()
    repo.git("checkout", "-q", "main")
    repo.suite("0.8", "0.9")
    repo.commit()
    repo.git("checkout", "-q", "work")
    assert repo.against().data["against"]["differences"] == []


def test_each_system_is_asked_once_per_input(repo, tmp_path):
    logs = [tmp_path / "new.log", tmp_path / "old.log"]
    rest = '[baseline]\npython = "old.py:predict"\n' + repo.floor.replace("0.8", "0.9")
    repo.start(
        rest, top='also = ["split"]', code=COUNTED.format(str(logs[0])), files={"old.py": COUNTED.format(str(logs[1]))}
    )
    repo.suite("0.9", '0.5\n[[line]]\nmetric = "latency_p95"\nreport = true')
    repo.suite('also = ["split"]', "also = []")
    repo.write("cases/notes.jsonl", repo.cases[1:])
    assert repo.against().data["against"]["old_verdict"] == "fail"
    for log in logs:
        assert sorted(log.read_text().splitlines()) == sorted(case["text"] for case in repo.cases)


def test_an_entry_covers_those_values_and_no_others(repo):
    repo.start()
    repo.worse()
    repo.suite("0.8", "0.7")
    repo.explain()
    (entry,) = repo.ledger()
    assert (entry["role"], entry["verdict"], entry["edits"][0]["eased_while_failing"]) == (
        "release owner",
        "fail",
        True,
    )
    assert repo.against().data["notes"] == ["gate changed (old gate: fail)", "line eased after the result"]
    repo.write(LEDGER, [entry | {"reason": " "}])
    assert repo.against().code == 1
    repo.write(LEDGER, [entry])
    repo.suite("0.7", "0.1")
    assert repo.against().code == 1


def test_an_entry_covers_those_cases_and_no_others(repo):
    repo.start()
    repo.worse()
    repo.write("cases/notes.jsonl", [case for case in repo.cases if case["id"] != "H2"])
    repo.explain()
    assert repo.against().code == 0
    repo.write("cases/notes.jsonl", [case for case in repo.cases if case["id"] != "H3"])
    assert repo.against().code == 1


def test_an_old_entry_excuses_nothing_and_may_not_be_lost_or_altered(repo):
    repo.start()
    repo.suite("0.8", "0.7")
    repo.explain()
    repo.suite("0.7", "0.8")
    repo.commit()
    repo.git("branch", "-f", "main")
    repo.suite("0.8", "0.7")
    assert repo.against().code == 1
    repo.suite("0.7", "0.8")
    (entry,) = repo.ledger()
    for entries in ([entry | {"reason": "another"}, entry], []):
        repo.write(LEDGER, entries)
        assert "ledger entries lost or altered" in repo.against().data["problems"][0]
    repo.explain()
    assert repo.against().code == 0


def test_repairing_an_unreadable_ledger_revives_no_old_entry(repo):
    repo.start()
    repo.suite("0.8", "0.7")
    repo.explain()
    repo.suite("0.7", "0.8")
    whole = repo.read(LEDGER)
    repo.write(LEDGER, whole + "{broken")
    repo.commit()
    repo.git("branch", "-f", "main")
    repo.write(LEDGER, whole)
    repo.suite("0.8", "0.7")
    assert len(repo.against().data["problems"]) == 2
    repo.explain()
    assert repo.against().code == 0


def test_a_chain_of_saves_is_accepted_beside_new_cases(repo):
    repo.start()
    repo.worse()
    for old, new in (("0.8", "0.78"), ("0.78", "0.7")):
        before = repo.gate()
        repo.suite(old, new)
        edits = setting_edits(before.suite.spec, load_suite(before.suite.path).spec, not_passing(before))
        change = record_edits(before.suite, edits, f"to {new}", "reviewer", before)
        assert change.edits[0].eased_while_failing
    repo.write("cases/notes.jsonl", [*repo.cases, {"id": "N", "text": "turnip", "kind": "veg", "split": "holdout"}])
    done = repo.against()
    assert done.code == 0
    assert [why["reason"] for why in done.data["against"]["differences"][0]["explained"]] == ["to 0.78", "to 0.7"]


def test_any_chain_of_recorded_edits_is_covered_and_one_more_step_is_not():
    rng = random.Random(7)
    for _ in range(300):
        lines = (Line("accuracy", min=0.5), Line("accuracy", max_drop=0.1), Line("recall", per="label", min=0.5))
        specs = [Spec("c", System(answers="a"), line=lines)]
        for _ in range(rng.randint(1, 5)):
            lines = list(specs[-1].line)
            at = rng.randrange(len(lines))
            lines[at] = structs.replace(lines[at], **{next(iter(lines[at].bounds)): rng.randint(1, 6) / 10})
            if len(lines) > 1 and rng.random() < 0.2:
                del lines[at]
            specs.append(structs.replace(specs[-1], line=tuple(rng.sample(lines, len(lines)))))
        steps = [setting_edits(*specs[at : at + 2]) for at in range(len(specs) - 1)]
        explanations = Explanations([], [Change(edits=tuple(edits), reason="r", role="o") for edits in steps])

        def unexplained(last, first=specs[0], explanations=explanations):
            return [
                edit
                for edit in setting_edits(first, last)
                if explanations.difference(edit, needs_entry(edit)).unexplained
            ]

        assert not unexplained(specs[-1])
        first, *rest = specs[-1].line
        unrecorded = structs.replace(first, **{next(iter(first.bounds)): 0.01})
        assert unexplained(structs.replace(specs[-1], line=(unrecorded, *rest)))


@pytest.mark.parametrize(
    ("new", "eased"),
    [
        (Line("recall", min=0.4), True),
        (Line("recall", min=0.6), False),
        (Line("recall", min=0.5, min_cases=50), True),
        (Line("recall", name="renamed", min=0.5), False),
        (Line("accuracy", min=0.5), True),
    ],
)
def test_what_counts_as_eased(new, eased):
    old = Line("recall", min=0.5)
    specs = [Spec("c", System(answers="a"), line=(line,)) for line in (old, new)]
    assert setting_edits(*specs, [old])[0].eased_while_failing == eased
    assert not setting_edits(*specs, [])[0].eased_while_failing


def test_files_that_git_ignores_are_used_as_they_are_today_with_a_warning(repo):
    repo.start(files={".gitignore": "cases/\n"})
    repo.suite("[[line]]", '[[line]]\nmetric = "cases"\nmin = 1\n[[line]]')
    done = repo.against()
    assert (done.code, done.data["against"]["old_verdict"]) == (0, "pass")
    assert "cases/notes.jsonl" in done.data["against"]["warnings"][0]


@pytest.mark.parametrize("pointer", ["cases.dvc", "cases/notes.jsonl.dvc"])
def test_a_change_to_cases_that_dvc_keeps_needs_a_reason(repo, pointer):
    repo.start(files={".gitignore": "notes.jsonl\n", pointer: "md5: 1", "model.dvc": "md5: 1"})
    repo.worse()
    repo.write("model.dvc", "md5: 2")
    assert repo.against().data["against"]["differences"] == []
    repo.write("cases/notes.jsonl", [case for case in repo.cases if "pear" not in case["text"]])
    repo.write(pointer, "md5: 2")
    done = repo.against()
    assert (done.code, pointer in done.data["problems"][0]) == (1, True)
    repo.explain()
    assert repo.against().code == 0


def test_a_project_below_the_top_and_a_flat_file(repo, cli, monkeypatch):
    flat = {"min_accuracy": 0.8}
    repo.start(files={"app/thresholds.json": json.dumps(flat), "app/c.jsonl": repo.cases, "app/r.py": repo.good})
    monkeypatch.chdir(repo.root / "app")
    flags = [
        "thresholds.json",
        "--cases",
        "c.jsonl",
        "--input",
        "text",
        "--label",
        "kind",
        "--candidate",
        "r.py:predict",
    ]
    assert repo.against(*flags).code == 0
    repo.write("app/thresholds.json", json.dumps(flat | {"must_pass_all": False}))
    assert "line must_pass_failures" in repo.against(*flags).data["problems"][0]


def test_no_old_gate_to_be_had_is_an_error(repo, cli):
    repo.notes()
    assert "not in a git repository" in cli("gate", "--against", "main").err
    repo.commit()
    for ref in ("nowhere", "", "--help=x"):
        assert cli("gate", f"--against={ref}").code == 2
    repo.git("checkout", "-q", "--orphan", "alone")
    repo.commit("unrelated")
    assert "no commit in common" in cli("gate", "--against", "main").err


@pytest.mark.parametrize(("role", "said"), [("Release owner", False), ("product lead", False), ("intern", True)])
def test_a_role_that_is_no_owner_of_the_old_gate_gets_a_warning(repo, cli, role, said):
    repo.start(top='release_owner = "product lead"')
    repo.suite("0.8", "0.7")
    repo.suite("input =", 'label_owner = "intern"\ninput =')
    explained = cli("explain", "--reason", "why", "--role", role).out
    done = cli("gate", "--against", "main", "--markdown", "out.md", "--junit", "out.xml")
    assert done.code == 0
    for text in (explained, done.out, repo.read("out.md"), repo.read("out.xml")):
        assert ("not one of the suite's owners (product lead)" in text) == said


def test_removing_one_suite_is_no_change_to_another_that_has_a_judge(repo, cli):
    repo.sample()
    repo.commit()
    for name in ("thresholds/tickets.toml", "cases/tickets.jsonl"):
        (repo.root / name).unlink()
    assert repo.against("assistant").data["against"]["differences"] == []


def test_a_further_file_of_cases_needs_an_entry_only_if_it_turns_the_gate(repo):
    repo.start()
    repo.write("cases/more.jsonl", [{"text": f"apple no. {n}", "kind": "fruit", "split": "holdout"} for n in range(9)])
    repo.suite('"cases/notes.jsonl"', '["cases/notes.jsonl", "cases/more.jsonl"]')
    assert repo.against().code == 0
    repo.worse()
    done = repo.against()
    assert done.code == 1 and "cases added" in done.data["problems"][0]


def test_a_baseline_that_cannot_be_written_to_the_suite_leaves_no_entry(repo, cli):
    repo.start()
    (repo.root / "thresholds/notes.toml").chmod(0o444)
    assert "read-only" in cli("baseline", "--use", "--reason", "v2 shipped", "--role", "release owner").err
    assert not (repo.root / "thresholds/notes.ledger.jsonl").exists()
