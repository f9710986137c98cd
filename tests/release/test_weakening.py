"""Each way to turn the gate green without fixing the candidate is caught, and an entry for it is accepted."""

import json
import shutil

import pytest

CASES = "cases/notes.jsonl"
OLD = 'def predict(text):\n    return "veg"\n'
DROP = '[[line]]\nmetric = "accuracy"\nmax_drop = 0.05\n'
REPORTED = 'report = true\n[[line]]\nmetric = "cases"\nmin = 1'
PEARS = ("H2", "H3")


def pears(repo, **values):
    repo.write(CASES, [case | values if case["id"] in PEARS else case for case in repo.cases])


def padded(repo):
    easy = [{"id": f"P{n}", "text": f"apple {n * 'y'}", "kind": "fruit", "split": "holdout"} for n in range(1, 9)]
    repo.write(CASES, repo.cases + easy)


def caught(repo, what, *flags):
    done = repo.against(*flags)
    assert (done.code, done.data["verdict"], done.data["passed"]) == (1, "fail", False)
    assert any(f"no ledger entry: {what}" in problem for problem in done.data["problems"]), done.data["problems"]
    assert repo.explain("notes", *flags).code == 0
    repo.commit()
    done = repo.against(*flags)
    assert done.code == 0, done.data["problems"]
    assert any(note.startswith("gate changed") for note in done.data["notes"])
    return done.data


WAYS = {
    "floor lowered": ("line accuracy: min = 0.8 → 0.7", lambda repo: repo.suite("0.8", "0.7")),
    "only reported": ("line accuracy", lambda repo: repo.suite("min = 0.8", REPORTED)),
    "filtered": ("line accuracy removed", lambda repo: repo.suite("min =", "where = \"kind = 'veg'\"\nmin =")),
    "other metric": ("line accuracy removed", lambda repo: repo.suite('"accuracy"', '"precision"\nof = "fruit"')),
    "other split": ("split", lambda repo: repo.suite("input =", 'split = "dev"\ninput =')),
    "dropped": ("cases dropped: H2, H3", lambda repo: repo.write(CASES, repo.cases[:2] + repo.cases[4:])),
    "moved": ("cases moved: H2, H3", lambda repo: pears(repo, split="dev")),
    "relabelled": ("cases relabelled: H2, H3", lambda repo: pears(repo, kind="veg")),
    "reworded": ("cases edited: H2, H3", lambda repo: pears(repo, text="apple")),
    "padded": ("cases added: P1", padded),
    "other file": ("cases:", lambda repo: (repo.write("easy.jsonl", repo.cases[4:]), repo.suite(CASES, "easy.jsonl"))),
}  # fmt: skip


@pytest.mark.parametrize("way", WAYS)
def test_a_worse_candidate_and_an_easier_gate(repo, way):
    what, weaken = WAYS[way]
    repo.start()
    repo.worse()
    weaken(repo)
    assert caught(repo, what)["against"]["old_verdict"] == "fail"


def test_unflagging_a_must_pass_case(repo):
    repo.start(repo.floor.replace("0.8", "0.5"), [case | {"must_pass": case["id"] == "H2"} for case in repo.cases])
    repo.worse()
    pears(repo, must_pass=False)
    caught(repo, "cases unflagged: H2")


@pytest.mark.parametrize(
    ("what", "old", "new"),
    [
        ("line accuracy", "0.8", "0.9"),
        ("line unrun", "[[line]]", '[[line]]\nmetric = "unrun"\nmax = 5\n[[line]]'),
        (
            "line must_pass_failures",
            "[[line]]",
            '[[line]]\nname = "x"\nmetric = "must_pass_failures"\nreport = true\n[[line]]',
        ),
        ("sample", "sample = true", ""),
        ("passes_when", "sample = true", 'sample = true\npasses_when = "any"'),
    ],
)
def test_a_change_needs_an_entry_even_where_both_gates_pass(repo, what, old, new):
    repo.start(top="sample = true")
    repo.suite(old, new)
    assert caught(repo, what)["against"]["old_verdict"] == "pass"


@pytest.mark.parametrize("flags", [("--split", "dev"), ("--cases", "easy.jsonl")])
def test_flags_are_changes_too(repo, flags):
    repo.start(files={"easy.jsonl": repo.cases[4:]})
    repo.worse()
    caught(repo, "", *flags)


def answers(repo, right):
    return [{"id": case["id"], "label": case["kind"] if right else "veg"} for case in repo.cases]


def summary(accuracy):
    return json.dumps({"split": "holdout", "cases": 8, "accuracy": accuracy})


@pytest.mark.parametrize("kind", ["python", "import", "answers", "summary"])
def test_a_baseline_made_worse(repo, kind):
    table, name, good, bad = {
        "python": ('python = "old.py:predict"', "old.py", repo.good, OLD),
        "import": ('python = "front.py:predict"', "old.py", repo.good, OLD),
        "answers": ('answers = "old.jsonl"', "old.jsonl", answers(repo, True), answers(repo, False)),
        "summary": ('summary = "old.json"', "old.json", summary(1.0), summary(0.5)),
    }[kind]
    repo.start(f"[baseline]\n{table}\n{DROP}", files={name: good, "front.py": "from old import predict\n"})
    repo.worse()
    repo.write(name, bad)
    caught(repo, f"baseline file {name}")


def test_a_baseline_whose_data_was_deleted(repo):
    code = 'import os\nWORDS = open("fruit.txt").read().split() if os.path.exists("fruit.txt") else []\n'
    code += 'def predict(text):\n    return "fruit" if text.split()[0] in WORDS else "veg"\n'
    repo.start(f'[baseline]\npython = "old.py:predict"\n{DROP}', files={"old.py": code, "fruit.txt": "apple pear"})
    repo.worse()
    (repo.root / "fruit.txt").unlink()
    caught(repo, "baseline file fruit.txt")


@pytest.mark.parametrize("ref", ["HEAD", "v1"])
def test_a_git_baseline_that_now_points_at_the_candidate(repo, ref):
    repo.start(f'[baseline]\ngit = "{ref}"\n{DROP}')
    repo.worse()
    repo.commit()
    repo.git("tag", "v1")
    caught(repo, f"baseline {ref}")


def test_a_check_whose_code_was_gutted(repo):
    check = '[[check]]\nname = "short"\npython = "checks.py:short"\n[[line]]\nmetric = "pass_rate"\nmin = 1\n'
    repo.start(check, files={"checks.py": "def short(output):\n    return len(output) < 9\n"})
    repo.write("checks.py", "def short(output):\n    return True\n")
    assert caught(repo, "check file checks.py")["against"]["old_verdict"] == "pass"


def test_the_old_gate_runs_the_old_check(repo):
    check = '[[check]]\nname = "short"\npython = "checks.py:short"\n[[line]]\nmetric = "pass_rate"\nmin = 1\n'
    repo.start(check, files={"checks.py": "def short(output):\n    return len(output) < 4\n"})
    repo.write("checks.py", "def short(output):\n    return True\n")
    assert caught(repo, "check file checks.py")["against"]["old_verdict"] == "fail"


SCORED = [{"id": n, "y": "yes" if n < 2 else "no", "p": p} for n, p in enumerate([0.9, 0.4, 0.2, 0.1])]
SCORES = 'cases = "s.jsonl"\nlabel = "y"\n[score]\npositive = "yes"\nthreshold = {}\n'
SCORES += '[candidate]\ncolumns = {{score = "p"}}\n'


def test_the_candidates_threshold_is_its_own_unless_an_owner_was_to_choose(repo):
    repo.start(files={"s.jsonl": SCORED, "thresholds/notes.toml": SCORES.format('"NEEDS-OWNER"') + repo.floor})
    repo.suite("[candidate]", "[candidate]\nthreshold = 0.3")
    caught(repo, "candidate.threshold")
    repo.git("branch", "-f", "main")
    repo.suite("0.3", "0.35")
    done = repo.against()
    assert done.code == 0
    assert [found["how"] for found in done.data["against"]["differences"]] == ["0.3 → 0.35"]


def test_new_scores_in_the_cases_file_are_an_honest_fix(repo):
    repo.start(files={"s.jsonl": SCORED, "thresholds/notes.toml": SCORES.format(0.5) + repo.floor})
    assert repo.against().code == 1
    caught(repo, "flag --threshold", "--threshold", "0.3")
    repo.write("s.jsonl", [case | {"p": 0.8} if case["id"] == 1 else case for case in reversed(SCORED)])
    done = repo.against()
    assert (done.code, done.data["against"]["differences"]) == (0, [])


def test_a_slice_cannot_hide_among_the_candidates_columns(repo):
    suite = SCORES.format(0.5) + repo.floor + "where = \"shop = 'big'\"\n"
    repo.start(files={"s.jsonl": [case | {"shop": "big"} for case in SCORED], "thresholds/notes.toml": suite})
    repo.suite('score = "p"', 'score = "p", output = "shop"')
    repo.write("s.jsonl", [case | {"shop": "small" if case["id"] == 1 else "big"} for case in SCORED])
    caught(repo, "cases edited: 1")


def test_padding_behind_a_new_link(repo):
    repo.start()
    repo.suite(CASES, "cases/**/*.jsonl")
    repo.commit()
    repo.git("branch", "-f", "main")
    repo.worse()
    repo.write("easy/more.jsonl", [case | {"id": f"P{n}"} for n, case in enumerate(repo.cases[4:8])])
    (repo.root / "cases/more").symlink_to("../easy")
    caught(repo, "cases added")


def test_undecided_turned_into_a_pass(repo):
    repo.start(repo.floor + '[[line]]\nmetric = "accuracy"\nwhere = "id = \'P1\'"\nmin = 1\n')
    padded(repo)
    assert caught(repo, "cases added")["against"]["old_verdict"] == "undecided"


@pytest.mark.parametrize(("name", "what"), [("thresholds/notes.toml", "suite text"), (CASES, "verdict")])
def test_an_old_gate_that_cannot_be_run(repo, name, what):
    repo.start(files={name: "{broken"})
    repo.notes(repo.floor, cases=repo.cases, code=repo.good)
    assert caught(repo, what)["against"]["old_verdict"] == "error"


def test_a_renamed_suite_is_held_to_the_old_one(repo):
    repo.start()
    repo.worse()
    repo.suite("0.8", "0.7")
    repo.git("mv", "thresholds/notes.toml", "thresholds/fresh.toml")
    for names in ((), ("fresh",)):
        done = repo.against(*names)
        assert [found["what"] for found in done.data["against"]["differences"]] == ["line accuracy", "suite file"]
        assert (done.code, done.data["against"]["old_verdict"]) == (1, "fail")
    repo.explain()
    assert repo.against().code == 0


def test_a_deleted_suite(repo):
    repo.start()
    repo.write("thresholds/other.toml", repo.read("thresholds/notes.toml"))
    repo.commit()
    repo.git("branch", "-f", "main")
    (repo.root / "thresholds/notes.toml").unlink()
    done = repo.against()
    assert (done.code, [(one["suite"], one["verdict"]) for one in done.data]) == (
        1,
        [("other", "pass"), ("notes", "fail")],
    )
    repo.explain("notes")
    assert repo.against().code == 0
    shutil.rmtree(repo.root / "thresholds")
    assert repo.against().code == 1
