"""Decisions, the log and the matrix."""

import pytest

SIGNED = ("--reason", "a fix for the outage", "--role", "release owner")
OWNED = 'type = "classifier"\nlabel_owner = "support lead"\ncostly_error = "fruit in the soup"'


def test_a_release_over_a_failure_is_an_exception_and_changes_no_verdict(repo, cli):
    repo.start()
    repo.git("config", "user.name", "test")
    repo.git("config", "user.email", "test@example.com")
    assert cli("decide", "notes", "Staged release", *SIGNED).code == 0
    repo.worse()
    for choice in ("release", "stop"):
        cli("decide", choice, *SIGNED)
    entries = repo.ledger()
    assert [(entry["choice"], entry["exception"]) for entry in entries] == [
        ("staged", False),
        ("release", True),
        ("stop", False),
    ]
    report = cli("gate", "--json")
    assert report.code == 1
    assert entries[1]["fingerprints"]["candidate"] == report.data["provenance"]["candidate"]["fingerprint"]
    assert entries[1]["lines"][0] == {"line": "accuracy", "value": 0.75, "bounds": "≥ 0.8", "status": "fail"}
    log = cli("log").out
    assert "over FAIL · release owner, who also wrote the change: a fix for the outage" in log
    assert ["accuracy", "1.000", "✓", "0.750", "✗", "0.750", "✗"] in [line.split() for line in log.splitlines()]
    assert cli("log", "--json").data["entries"] == entries


@pytest.mark.parametrize(
    "arguments", [("ship", *SIGNED), ("notes", *SIGNED), ("stop",), ("stop", "--reason", " ", "--role", "x")]
)
def test_half_a_decision_is_not_recorded(repo, cli, arguments):
    repo.notes()
    assert cli("decide", *arguments).code == 2
    assert not (repo.root / "thresholds/notes.ledger.jsonl").exists()


@pytest.mark.parametrize(
    "register",
    [
        "systems:\n- name: Notes\n- name: Search\n  Type: judge\n  Release owner: TBD\n",
        "- {name: Sorter, suite: thresholds/notes.toml}\n- {id: Search, type: judge}\n",
        "notes:\nSearch:\n  type: judge\n",
    ],
)
def test_the_matrix_invents_nothing(repo, cli, register):
    repo.notes(top=OWNED)
    repo.write("register.yaml", register)
    notes, search = cli("matrix", "--register", "register.yaml", "--json").data["systems"]
    assert (notes["verdict"], notes["label_owner"], notes["release_owner"]) == ("pass", "support lead", "NEEDS-OWNER")
    assert notes["lines"][0] == {"line": "accuracy", "bounds": "min 0.5", "status": "pass"}
    assert notes["lacks"] == ["recall", "precision", "each slice (per = a column)", "no loss against the baseline"]
    assert (search["system"], search["verdict"], search["release_owner"]) == ("Search", "no suite", "NEEDS-OWNER")
    assert search["lacks"] == ["agreement beyond chance", "recall"]


def test_a_release_is_an_exception_where_the_gate_cannot_be_compared_with_main(repo, cli):
    repo.start()
    repo.git("checkout", "-q", "--orphan", "unrelated")
    repo.commit("Begin again")
    cli("decide", "release", *SIGNED)
    assert [(entry["verdict"], entry["exception"]) for entry in repo.ledger()] == [("pass", True)]


def test_the_matrix_has_a_row_for_every_suite_and_spends_nothing(repo, cli):
    repo.notes(top='type = "generator"')
    repo.write(
        "thresholds/paid.toml", repo.read("thresholds/notes.toml").replace("[candidate]", "[candidate]\npaid = true")
    )
    repo.write("thresholds/broken.toml", "cases = ")
    repo.write("bad.yaml", "systems:\n  - name: [x\n")
    rows = cli("matrix", "--json").data["systems"]
    assert [row["verdict"] for row in rows] == ["error", "undecided", "not run"]
    assert all(
        words in " ".join(cli("matrix").out.split())
        for words in ("NEEDS-OWNER", "workbench seal", "a line for the costly")
    )
    assert len(cli("matrix", "--markdown").out.split("\n\n")[0].splitlines()) == 5
    assert "bad.yaml:3: Not valid YAML" in cli("matrix", "--register", "bad.yaml").err


def test_a_release_over_an_unexplained_change_is_an_exception(repo, cli):
    repo.start()
    repo.worse()
    repo.suite("0.8", "0.7")
    assert "over PASS with 1 unexplained change to the gate" in cli("decide", "release", *SIGNED).out
    repo.explain()
    cli("decide", "release", *SIGNED)
    first, _, second = repo.ledger()
    assert (first["exception"], first["unexplained"]) == (True, ["line accuracy: min = 0.8 → 0.7"])
    assert (second["exception"], second["unexplained"]) == (False, [])
    assert "#1 exception  before #2  #3 decision" in cli("log").out


def test_a_decision_says_when_there_was_no_old_gate_to_compare_with(repo, cli):
    repo.start()
    repo.git("checkout", "-q", "--orphan", "alone")
    repo.commit("unrelated")
    assert cli("decide", "release", *SIGNED).code == 0
    assert "was not compared" in repo.ledger()[0]["notes"][0]
