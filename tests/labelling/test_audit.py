import json
import random

import polars as pl

from workbench.cases.kept_rows import KeptRows
from workbench.cases.load import load_cases
from workbench.editing import audit, fixing
from workbench.hygiene.texts import keys_of, leaked, normalised
from workbench.ledger.file import read_ledger
from workbench.result.reveal import note_reading


def look(author):
    author.pipeline.every_split = True
    result = author.run()
    return audit.audit(result.suite, author.pipeline.cases(), read_ledger(result.suite), result)


def case(id, split, text, kind="veg", **more):
    return {"id": id, "split": split, "text": text, "kind": kind, **more}


def test_every_kind_of_fault_in_the_cases_is_found_and_none_is_quoted(author):
    more = [
        case("L", "holdout", "LEEK soup, on a cold night"),
        case("N", "holdout", "hello an apple pie for the fair", "fruit", labelled_by="Model"),
        case("C", "holdout", "a sack of muddy potatoes", "fruit", written_from="answer"),
        case("U", "dev", "An apple pie for the fair.", "fruit", written_from="failure"),
        case("S", "dev", "a green apple", "friut", must_pass=True),
    ]
    code = author.project.read("candidates/rules.py") + '# "Carrots pulled\n# this morning"\n'
    baseline = '[baseline]\npython = "candidates/rules.py:predict"\n[[line]]\nmetric = "leaks"\nmax = 0\n'
    author.suite(baseline, author.cases + more, code=code)
    found = look(author)
    assert {(each.kind, *each.cases) for each in found.findings if each.cases} == {
        ("leak", "D2", "L"),
        ("near_leak", "D1", "U", "N"),
        ("conflict", "H4", "C"),
        ("duplicate", "D1", "U"),
        ("similar_label", "S"),
        ("in_source", "H3"),
        ("seen_answer", "C"),
        ("outside_labels", "N"),
        ("must_pass_failing", "S"),
        ("not_reproduced", "U"),
    }
    assert "friut has no holdout case: add 10" in [each.message for each in found.findings]
    assert not any(word in str(found).lower() for word in ("potatoes", "carrots", "leek"))
    assert author.run().line("leaks").value == 1


def test_a_skewed_mix_and_a_dev_score_far_above(author):
    rng = random.Random(1)
    rows = [("dev", "veg")] * 50 + [("dev", "fruit")] * 5 + [("holdout", "veg")] * 20 + [("holdout", "fruit")] * 35
    author.suite(cases=[case(n, split, rng.randbytes(8).hex(), kind) for n, (split, kind) in enumerate(rows)])
    assert list(look(author).by_kind()) == ["label_mix", "overfit"]


def test_bulk_fixes_and_dismissals(author):
    more = [case("L", "holdout", "Leek soup on a cold night"), case("S", "dev", "a green apple", "friut")]
    author.suite(cases=author.cases + more)
    note_reading(author.run(), ["H2"], "tuning")
    for kind in ("leak", "duplicate", "similar_label"):
        author.apply(fixing.fix, look(author).by_kind()[kind], reason="tuned on")
        assert kind not in look(author).by_kind()
    author.apply(fixing.dismiss, look(author).by_kind()["thin_label"], "a toy set")
    found = look(author)
    assert (list(found.by_kind()), {why for _, why in found.dismissed}) == (["fresh_cases"], {"a toy set"})


def test_near_copies_with_another_label_are_found_in_either_split(author):
    more = [
        case("A", "holdout", "ripe plums in a wooden bowl. Thanks a lot."),
        case("B", "dev", "hello, leek soup on a cold night", "fruit"),
        case("C", "holdout", "carrots pulled this morning, thanks"),
    ]
    author.suite(cases=author.cases + more)
    assert [each.cases for each in look(author).by_kind()["near_conflict"]] == [["D2", "B"], ["H2", "A"]]


def test_a_bulk_fix_takes_failing_and_passing_cases_alike(author):
    copies = [each | {"id": "D" + each["id"], "split": "dev"} for each in author.cases[2:4]]
    author.suite(cases=author.cases + copies)
    told = json.loads(author.project.run("hygiene", "--fix", "leak", "--dry-run", "--json").stdout)
    assert (told["written"], told["cases"], told["impact"]["after"]) == (False, ["H1", "H2"], "pass")
    refused = author.project.run("hygiene", "--fix", "leak")
    assert (refused.returncode, "--reason" in refused.stdout, author.ledger) == (1, True, "")
    assert author.apply(fixing.fix, look(author).by_kind()["leak"], reason="leaked").ids == ["H1", "H2"]


def test_the_leak_search_stays_right_when_it_reuses_hashes_after_edits(author):
    rng = random.Random(2)
    pieces = ["a", "B", "ß", "ss", "é", "e\u0301", "Ｋ", "k", " ", "-", "…", "\n", "\0", "+", "7", "字", "\u200b", "?"]
    texts = ["".join(rng.choices(pieces, k=rng.randint(0, 7))) for _ in range(1500)]
    hashes, edited = KeptRows(), [rng.choice(texts) if n % 9 == 0 else text for n, text in enumerate(texts)]
    for now in (texts, texts, [*texts, texts[0], texts[2]], edited, edited[:1400], ["first", *texts]):
        author.suite(cases=[case(n, ["dev", "holdout"][n % 2], text) for n, text in enumerate(now)])
        suite = author.pipeline.read_suite()
        keys = keys_of(pl.Series(now)).to_list()
        dev = set(keys[::2]) - {None}
        expected = [n % 2 == 1 and key in dev for n, key in enumerate(keys)]
        assert leaked(suite, load_cases(suite), hashes).to_list() == expected
    assert normalised(pl.Series([" Straße—Ｋ?! ", "2+2", "???", " "])).to_list() == ["strasse k", "2+2", "???", None]


def test_a_flat_file_is_audited_by_flags_and_leads_to_a_suite(author):
    author.suite(
        cases=[*author.cases, case("twin", "dev", "Pears, ripe", "fruit"), case("H9", "holdout", "pears ripe", "fruit")]
    )
    author.project.write("flat.json", '{"min_accuracy": 0.5}')
    flags = (
        "--cases",
        "cases/notes.jsonl",
        "--input",
        "text",
        "--label",
        "kind",
        "--candidate",
        "candidates/rules.py:predict",
    )
    audited = author.project.run("hygiene", "flat.json", *flags, "--json")
    leaks = [set(found["cases"]) for found in json.loads(audited.stdout)["findings"] if found["kind"] == "leak"]
    assert (audited.returncode, leaks) == (1, [{"twin", "H9"}])
    assert "workbench init --adopt flat.json" in author.project.run("add", "flat.json", "--set", "text=figs").stderr


def test_the_commands(author):
    run = author.project.run
    refused = run("add", "notes", "--split", "dev", "--set", "text=the apple tree by the gates", "--set", "kind=fruit")
    assert (refused.returncode, "H1" in refused.stdout, "tree" in refused.stdout) == (1, True, False)
    added = run("add", "--failure", "--set", "text=figs", "--set", "label=fruit").stdout
    assert "to dev, must-pass" in added
    assert "with its fix" in added
    assert "accuracy: 0.750 (fail) → 1.000 (pass)" in run("move", "notes", "H2", "--to", "dev").stdout
    before = author.project.read("cases/notes.jsonl")
    assert "--expect" in run("try", "notes", "apple fritters").stderr
    assert "✓ candidate fruit" in run("try", "notes", "apple fritters", "--expect", "fruit").stdout
    assert author.project.read("cases/notes.jsonl") == before
    assert json.loads(run("try", "notes", "dates", "--expect", "fruit", "--keep", "--json").stdout)["kept"]
    author.project.write("in.csv", "text,kind\nLeek soup on a cold night,veg\nparsnips,\n")
    assert run("import", "notes", "in.csv").stdout.splitlines()[:2] == [
        "Imported 2 rows: 1 queued for a label, 1 dropped.",
        "  Dropped line 2: the same input as case D2.",
    ]
    author.project.write("candidates/rules.py", "not python")
    author.project.replace("cases/notes.jsonl", "carrots pulled this morning", "dates")
    audited = run("hygiene", "--json")
    assert (audited.returncode, json.loads(audited.stdout)["findings"][0]["kind"]) == (1, "leak")
    assert "not looked for" in audited.stdout
