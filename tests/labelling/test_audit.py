import json
import random

import polars as pl

from workbench.cases.load import load_cases
from workbench.hygiene.texts import leaked, normalised
from workbench.ledger.file import read_ledger
from workbench.run.labelling import audit
from workbench.run.reveal import note_reading


def look(author):
    author.pipeline.every_split = True
    result = author.run()
    return audit.audit(result.suite, author.pipeline.stages.cases, read_ledger(result.suite), result)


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
    for kind in ("leak", "duplicate", "similar_label", "spent"):
        done = audit.fix(author.desk, look(author).by_kind()[kind], author.run())
        assert kind not in look(author).by_kind()
    assert done.notes[-1] == "In all, the holdout needs 1 fresh holdout case (1 fruit)."
    audit.dismiss(author.desk, look(author).by_kind()["thin_label"], "a toy set")
    found = look(author)
    assert (list(found.by_kind()), {why for _, why in found.dismissed}) == (["owed"], {"a toy set"})


def test_the_quick_leak_search_agrees_with_the_definition(author):
    rng = random.Random(2)
    pieces = ["a", "B", "ß", "ss", "é", "e\u0301", "Ｋ", "k", " ", "-", "…", "\n", "\0", "+", "7", "字", "\u200b", "?"]
    texts = ["".join(rng.choices(pieces, k=rng.randint(0, 7))) for _ in range(6000)]
    author.suite(cases=[case(n, ["dev", "holdout"][n % 2], text) for n, text in enumerate(texts)])
    suite = author.pipeline.read_suite()
    keys = normalised(pl.Series(texts)).to_list()
    dev = set(keys[::2]) - {None}
    assert leaked(suite, load_cases(suite)).to_list() == [n % 2 == 1 and key in dev for n, key in enumerate(keys)]
    assert normalised(pl.Series([" Straße—Ｋ?! ", "2+2", "???", " "])).to_list() == ["strasse k", "2+2", "???", None]


def test_the_commands(author):
    run = author.project.run
    refused = run("add", "notes", "--split", "dev", "--set", "text=the apple tree by the gates", "--set", "kind=fruit")
    assert (refused.returncode, "H1" in refused.stdout, "tree" in refused.stdout) == (1, True, False)
    added = run("add", "--failure", "--set", "text=figs", "--set", "label=fruit").stdout
    assert "to dev, must-pass" in added
    assert "belongs with its fix" in added
    assert "1 fresh holdout case (1 fruit)" in run("move", "notes", "H2", "--to", "dev").stdout
    before = author.project.read("cases/notes.jsonl")
    assert "--expect" in run("try", "notes", "apple fritters").stderr
    assert "✓ candidate fruit" in run("try", "notes", "apple fritters", "--expect", "fruit").stdout
    assert author.project.read("cases/notes.jsonl") == before
    assert json.loads(run("try", "notes", "dates", "--expect", "fruit", "--keep", "--json").stdout)["kept"]
    author.project.write("in.csv", "text,kind\nLeek soup on a cold night,veg\nparsnips,\n")
    assert "1 row for the queue" in run("import", "notes", "in.csv").stdout
    author.project.write("candidates/rules.py", "not python")
    author.project.replace("cases/notes.jsonl", "carrots pulled this morning", "dates")
    audited = run("hygiene", "--json")
    assert (audited.returncode, json.loads(audited.stdout)["findings"][0]["kind"]) == (1, "leak")
    assert "not looked for" in audited.stdout
