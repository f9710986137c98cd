"""A sealed set gives totals, leaves a record, and leaves nothing else."""

import json

import pytest

SECRET = [
    {"id": f"SECRET{n}", "text": f"{'apple' if n % 2 else 'leek'} SECRET{n}", "kind": "fruit" if n % 2 else "veg"}
    for n in range(12)
]
LOUD = 'def predict(text):\n    print(text)\n    if "SECRET3" in text:\n        raise ValueError(text)\n'
LOUD += '    return text if "SECRET5" in text else "fruit" if "apple" in text else "veg"\n'


@pytest.fixture
def seal(repo, cli):
    def pin(cases=SECRET, name="../vault.jsonl", by="support team"):
        repo.write(name, cases)
        return cli("seal", "--cases", name, "--custodian", "risk team", "--labelled-by", by)

    return pin


def test_a_run_tells_totals_only(repo, cli, seal, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(repo.root / "cache"))
    lines = repo.floor + '[[line]]\nmetric = "accuracy"\nper = "text"\nmin = 1\n'
    repo.start(lines, code=LOUD, candidate="paid = true")
    assert seal([case | {"must_pass": True, "split": "dev"} for case in SECRET]).code == 0
    assert "--allow-remote" in cli("gate", "--sealed").err
    assert [entry["kind"] for entry in repo.ledger()] == ["seal"]
    done = cli("gate", "--sealed", "--allow-remote", "--junit", "j.xml", "--markdown", "m.md", "--report", "r.json")
    data = json.loads(repo.read("r.json"))
    assert (done.code, data["evidence"], data["cases"], data["counts"]["unrun"]) == (1, "sealed", 12, 1)
    assert next(line["value"] for line in data["lines"] if line["title"] == "accuracy") == 10 / 12
    assert "must_pass_failures is 2, over the limit of 0" in data["problems"]
    written = b"".join(path.read_bytes() for path in repo.root.rglob("*") if path.is_file() and path.suffix != ".py")
    assert "SECRET" not in done.out + done.err + written.decode(errors="replace")
    assert {path.name for path in (repo.root / ".workbench").iterdir()} == {".gitignore", "changes"}


def test_custody_says_who_holds_it_and_what_has_seen_it(repo, cli, seal):
    repo.start()
    seal()
    cli("gate")
    assert "never" in cli("seal").out
    assert cli("gate", "--sealed").code == 0
    repo.write("candidates/rules.py", "import nothing_of_the_kind")
    assert cli("gate", "--sealed").code == 2
    shown = cli("seal", "--custodian", "audit team").out
    for words in ("audit team", "held before   risk team", "candidate candidates/rules.py", "PASS", "did not finish"):
        assert words in shown


def test_what_cannot_be_sealed(repo, seal):
    repo.start(files={"once.jsonl": SECRET[:6]})
    assert "inside it" in seal(name="vault.jsonl").err
    assert "history" in seal(SECRET[:6]).err
    assert "vendor" in seal(by="our Vendor").err
    assert "vendor" in seal([*SECRET, SECRET[0] | {"id": "V", "labelled_by": "vendor: Acme"}]).err
    assert "suite's own" in seal(repo.cases[:5]).err
    twice = seal([*SECRET, SECRET[0]])
    assert (twice.code, "SECRET" in twice.err) == (2, False)
    assert "sealed" not in repo.read("thresholds/notes.toml")


def test_it_runs_only_as_pinned(repo, cli, seal):
    repo.start()
    seal()
    for flags in (("--sealed", "--save", "run.zip"), ("--sealed", "--split", "dev"), ("--cases", "../vault.jsonl")):
        done = cli("gate", *flags)
        assert (done.code, "sealed set" in done.err) == (2, True)
    repo.write("../vault.jsonl", SECRET[1:])
    assert "hash differs" in cli("gate", "--sealed").err


def test_no_pass_rests_on_sealed_cases_that_the_repository_holds(repo, cli, seal):
    repo.start()
    seal([*SECRET[:3], {"id": "X", "text": "quince", "kind": "fruit"}, repo.cases[-1]])
    assert cli("gate", "--sealed", "--json").data["verdict"] == "undecided"


def test_a_release_over_a_failed_sealed_run_is_an_exception(repo, cli, seal):
    repo.start()
    seal([case | {"kind": "veg"} for case in SECRET])
    assert cli("gate", "--sealed").code == 1
    cli("decide", "release", "--reason", "r", "--role", "o")
    assert (repo.ledger()[-1]["verdict"], repo.ledger()[-1]["exception"]) == ("pass", True)


def test_a_candidate_that_reads_the_sealed_file_is_refused(repo, cli, seal):
    known = "import json\nKNOWN = {case['text']: case['kind'] for case in map(json.loads, open('../vault.jsonl'))}\n"
    repo.start(code=known + "def predict(text):\n    return KNOWN.get(text, 'veg')")
    seal()
    done = cli("gate", "--sealed")
    assert done.code == 2 and "reads the sealed file" in done.err


def test_a_sealed_case_that_lacks_a_checks_column_is_an_error(repo, cli, seal):
    check = '[[check]]\nname = "says"\ncontains = "{want}"\n'
    repo.start(repo.floor + check, cases=[{"text": "apple", "kind": "fruit", "want": "fruit"}])
    assert seal([case | {"want": case["kind"] if n else ""} for n, case in enumerate(SECRET)]).code == 0
    assert cli("gate", "--sealed").code == 2


def test_the_record_of_a_sealed_run_names_its_overrides(repo, cli, seal):
    repo.start()
    seal()
    repo.write("candidates/other.py", repo.read("candidates/rules.py"))
    assert cli("gate", "--sealed", "--candidate", "candidates/other.py:predict").code == 0
    assert all("(with candidate candidates/other.py:predict)" in cli(command).out for command in ("seal", "log"))


def test_no_pass_rests_on_sealed_text_in_the_candidate_s_files(repo, cli, seal):
    cases = [case | {"text": f"{case['text']} with a longer tail"} for case in SECRET]
    repo.start()
    assert seal(cases).code == 0
    repo.write("candidates/rules.py", f"{repo.good}\nKNOWN = {[case['text'] for case in cases[:6]]}\n")
    done = cli("gate", "--sealed")
    assert (done.code, "SECRET" in done.out) == (2, False)
    assert "The text of 6 sealed cases is in candidates/rules.py" in done.out
