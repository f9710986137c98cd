import json
import random

import polars as pl
import pytest

from workbench.base.errors import InputError
from workbench.editing import changes, form
from workbench.editing.importing import import_file
from workbench.editing.proposal import Refused
from workbench.editing.queue import Queue

CSV = b'Text;Kind;Split;Extra\r\n"an apple pie";fruit;dev;x\r\nleek soup;veg;holdout;\r\n'


def use(author, name, content, cases=None):
    author.project.write(name, content)
    author.project.replace("thresholds/notes.toml", '"cases/notes.jsonl"', cases or f'"{name}"  # ours')


@pytest.mark.parametrize(
    ("text", "kind", "split", "more", "found"),
    [
        ("An apple pie, for the FAIR", "fruit", "holdout", {}, {"leak": "D1"}),
        ("the apple tree by the gate", "fruit", "dev", {}, {"leak": "H1"}),
        ("hi, the apple tree by the gate", "fruit", "dev", {}, {"near_leak": "H1"}),
        ("an apple pie for the fair", "veg", "dev", {}, {"conflict": "D1"}),
        ("an apple pie for the fair", "veg", "holdout", {}, {"conflict": "D1", "leak": "D1"}),
        ("an apple pie for the fair", "Fruit", "dev", {}, {"duplicate": "D1"}),
        ("the apple tree by the gate. Thanks a lot.", "veg", "holdout", {}, {"near_conflict": "H1"}),
        ("hi, an apple pie for the fair", "veg", "dev", {}, {"near_conflict": "D1"}),
        ("something else", "veg", "holdout", {"group": "Farm-1"}, {"leak": "G"}),
    ],
)
def test_a_repeat_is_refused_until_overridden(author, text, kind, split, more, found):
    author.add("beans on poles", "veg", "dev", id="G", group="farm-1")
    before = author.project.read("cases/notes.jsonl")
    with pytest.raises(Refused) as refused:
        author.add(text, kind, split, **more)
    assert {caution.kind: caution.others[0] for caution in refused.value.cautions} == found
    assert "tree" not in str(refused.value.cautions)
    assert (author.project.read("cases/notes.jsonl"), author.ledger) == (before, "")
    id = author.add(text, kind, split, force=True, **more)
    assert (json.loads(author.ledger)["cases"], json.loads(author.ledger)["warnings"]) == ([id], list(found))


def test_a_mistyped_label_needs_the_override(author):
    with pytest.raises(Refused) as refused:
        author.add("quinces", "friut")
    assert [(each.kind, each.label) for each in refused.value.cautions] == [("similar_label", "fruit")]
    author.add("quinces", "friut", force=True)
    assert "similar_label" in author.ledger


def test_one_read_only_file_stops_a_change_before_its_first_write(author):
    """This move would write the ledger, make a file for the pinned id, and change the CSV."""
    use(author, "cases/n.csv", "split,text,kind\ndev,figs,fruit\nholdout,plums,fruit\nholdout,kale,veg\n")
    root = author.project.root
    (root / "cases/n.csv").chmod(0o444)
    before = {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match="read-only"):
        author.apply(changes.move, [author.editor.snapshot().cases.ids[1]], "dev", reason="a slip")
    assert {path: path.read_bytes() for path in root.rglob("*") if path.is_file()} == before


def test_a_warning_that_needs_no_override(author):
    guard = author.editor.snapshot().checker
    [seen] = guard.cautions(author.draft("quinces", "fruit", "holdout", written_from="answer"))
    assert (seen.kind, seen.remedy) == ("seen_answer", "dev")


def test_the_suggested_split_keeps_labels_balanced_and_failures_in_dev(author):
    rng = random.Random(3)
    rows = [
        {"split": ["dev", "holdout"][n % 2], "text": rng.randbytes(9).hex(), "kind": "abcde"[n % 5]} for n in range(49)
    ]
    author.suite(cases=rows)
    for n in range(21):
        author.add(rng.randbytes(9).hex(), "abcde"[(n + 4) % 5])
    assert set(author.editor.snapshot().checker.balance.counts.values()) == {(7, 7)}
    draft = author.draft("mangoes", "fruit", written_from="failure")
    assert (draft.split, draft.must_pass) == ("dev", True)


def test_a_csv_gains_one_line_in_its_own_dialect(author):
    use(author, "cases/n.csv", CSV)
    id = author.add("plums; ripe", "FRUIT", "dev", labelled_by="person")
    assert (author.project.root / "cases/n.csv").read_bytes() == CSV + b'"plums; ripe";fruit;dev;\r\n'
    assert id == author.editor.snapshot().cases.ids[-1]
    author.editor.undo()
    assert (author.project.root / "cases/n.csv").read_bytes() == CSV


@pytest.mark.parametrize("cells", [{"text": "=SUM(A1)"}, {"text": "plums", "rationale": "a stone fruit"}])
def test_what_a_csv_cannot_hold_goes_to_a_listed_jsonl_file(author, cells):
    use(author, "cases/n.csv", CSV)
    for kind, split in (("fruit", "dev"), ("veg", "holdout")):
        author.add(kind=kind, split=split, force=True, **cells)
    assert (author.project.root / "cases/n.csv").read_bytes() == CSV
    assert "added.jsonl" not in author.project.read("thresholds/notes.toml")
    assert author.editor.snapshot().cases.values["text"][2:].to_list() == [cells["text"]] * 2


def test_a_derived_id_is_pinned_by_the_first_edit(author):
    use(author, "cases/n.csv", CSV)
    id = author.editor.snapshot().cases.ids[0]
    author.edit(id, text="an apple tart")
    cases = author.editor.snapshot().cases
    assert cases.values.filter(cases.ids == id).select("text", "extra").rows() == [("an apple tart", "x")]
    assert len(cases) == 2


def test_a_parquet_file_is_added_to_beside_it_with_its_types(author):
    pl.DataFrame({"a": [1, -1], "b": ["x", "x"], "kind": ["veg", "fruit"], "split": ["dev", "holdout"]}).write_parquet(
        author.project.root / "cases/n.parquet"
    )
    author.project.replace("thresholds/notes.toml", 'notes.jsonl"\ninput = "text"', 'n.parquet"\ninput = ["a", "b"]')

    def add(a):
        return author.apply(
            changes.add, form.completed(author.editor.snapshot(), {"a": a, "b": "x", "kind": "veg"}, "dev")
        )

    add("2")
    assert author.editor.snapshot().cases.inputs.to_list() == ['{"a":1,"b":"x"}', '{"a":-1,"b":"x"}', '{"a":2,"b":"x"}']
    assert not any("Leaked" in warning for warning in author.run().warnings)
    with pytest.raises(InputError, match="holds numbers"):
        add("many")
    with pytest.raises(InputError, match="only plain JSONL, CSV and TSV"):
        author.apply(changes.delete, [author.editor.snapshot().cases.ids[0]])


def test_a_move_between_files_and_a_nested_label(author):
    rows = [{"id": case["id"], "text": case["text"], "meta": {"kind": case["kind"], "n": 1}} for case in author.cases]
    author.project.write("cases/b.jsonl", rows[2:])
    use(author, "cases/a.jsonl", rows[:2], '{dev = "cases/a.jsonl", holdout = "cases/b.jsonl"}')
    author.project.replace("thresholds/notes.toml", '"kind"', '"meta.kind"')
    author.apply(changes.move, ["H3"], "dev")
    assert [json.loads(line) for line in author.project.read("cases/a.jsonl").splitlines()] == [*rows[:2], rows[4]]
    assert "H3" not in author.project.read("cases/b.jsonl")
    author.edit("D1", **{"meta.kind": "veg"})
    assert json.loads(author.project.read("cases/a.jsonl").splitlines()[0])["meta"] == {"kind": "veg", "n": 1}


def test_near_duplicates_move_together_or_not_at_all(author):
    other = author.add("hello, an apple pie for the fair", "fruit", "dev")
    with pytest.raises(Refused, match=other):
        author.apply(changes.move, ["D1"], "holdout")
    assert author.apply(changes.move, ["D1", other], "holdout", reason="unread").ids == ["D1", other]


def test_an_outside_change_is_never_overwritten(author):
    before = author.opened("D1")
    author.project.replace("cases/notes.jsonl", "an apple pie", "an apple tart")
    with pytest.raises(InputError, match="meanwhile"):
        author.apply(changes.edit, "D1", before, author.draft("an apple cake", "fruit", "dev"))
    author.apply(changes.edit, "D1", before, author.draft(before.cells["text"], "veg", "dev"))
    assert '"an apple tart for the fair", "kind": "veg"' in author.project.read("cases/notes.jsonl")
    author.project.replace("cases/notes.jsonl", "leek", "onion")
    with pytest.raises(InputError, match="nothing was undone"):
        author.editor.undo()


def test_the_first_case_of_an_empty_file(author):
    author.project.write("cases/notes.jsonl", "")
    for text in ("an apple", "one more apple, a green one"):
        author.add(text, "fruit")
    assert author.editor.snapshot().cases.meta["split"].to_list() == ["dev", "holdout"]


def test_bad_input_names_its_cause(author):
    snapshot = author.editor.snapshot()
    for deed, words in [
        (lambda: form.parsed(snapshot, ["txet=a"]), "Did you mean 'text'"),
        (lambda: form.parsed(snapshot, ["text"]), "COLUMN=VALUE"),
        (lambda: author.add("figs", "fruit", "holdut"), "Did you mean 'holdout'"),
        (lambda: author.add(" ", "fruit"), "no input"),
        (lambda: author.add("figs", None), "no label"),
        (lambda: author.add("figs", "fruit", id="D1"), "taken"),
        (lambda: author.apply(changes.delete, ["nope"]), "no case 'nope'"),
    ]:
        with pytest.raises(InputError, match=words):
            deed()


def test_a_file_without_a_header_is_not_quoted(author):
    use(author, "cases/n.csv", "plums,fruit\nleeks,veg\n")
    assert "plums" not in author.project.error()


def test_a_column_named_like_a_pattern_is_refused(author):
    use(author, "cases/n.csv", "text,kind,^x$\nplums,fruit,1\n")
    assert "Rename it" in author.project.error()


def traffic():
    rows = [
        {"message": f"{n * 7919 % 1000} {'abcdefghij'[n % 10] * 3} {n}", "label": ["fruit", "veg"][n % 2]}
        for n in range(40)
    ]
    return [
        *rows,
        *({"message": text, "label": "veg", "group": "g"} for text in ("kale", "chard", "sprouts", "peas")),
        {"message": "AN APPLE PIE for the fair", "label": "veg"},
        {"message": "hello, the apple tree by the gate", "label": "fruit", "split": "dev"},
        {"message": "a slip", "label": "friut"},
        {"message": "no label yet"},
        {"message": "No label yet!"},
    ]


def test_import_drops_queues_and_deals_whatever_the_order(author):
    dealt = []
    for rows in (traffic(), traffic()[::-1]):
        path = author.project.write("in.jsonl", rows)
        done = author.apply(import_file, path, share=0.5, columns={"text": "message"})
        assert (sum(done.figures["added"].values()), done.figures["queued"], done.figures["dropped"]) == (45, 3, 1)
        assert all(words in " ".join(done.notes) for words in ("another label for D1", "friut", "a near-duplicate"))
        cases = author.editor.snapshot().cases
        dealt.append(dict(zip(cases.inputs, cases.meta["split"], strict=True)))
        assert cases.meta.filter(cases.values["group"] == "g")["split"].n_unique() == 1
        assert cases.meta.filter(cases.inputs.str.contains("hello"))["split"].to_list() == ["holdout"]
        assert cases.meta.group_by("label").agg(pl.col("holdout").mean())["holdout"].is_between(0.45, 0.55).all()
        again = author.apply(import_file, path, columns={"text": "message"}, dry_run=True)
        assert (again.figures["added"], again.figures["queued"]) == ({}, 0)
        author.editor.undo()
    assert dealt[0] == dealt[1]


def test_a_queued_row_that_comes_again_with_a_label_leaves_the_queue(author):
    author.apply(import_file, author.project.write("a.csv", "text\nfigs\ndates\n"))
    author.apply(import_file, author.project.write("b.csv", "text,kind\nFigs,fruit\n"))
    assert [item.cells for item in Queue(author.editor.snapshot().suite).items] == [{"text": "dates"}]


def test_a_case_that_expects_nothing_cannot_be_must_pass(author):
    checks = '[[check]]\nname = "fact"\ncontains = "{fact}"\nwhere = "fact IS NOT NULL"\n'
    checks += '[[check]]\nname = "no code"\nregex = "CODE"\nnegate = true\n'
    author.suite(checks, [{"id": "A", "text": "when", "fact": "noon"}, {"id": "B", "text": "hello there"}])
    author.project.replace("thresholds/notes.toml", 'label = "kind"', "")
    for deed in (lambda: author.add("why", None, must_pass="yes"), lambda: author.edit("B", must_pass="yes")):
        with pytest.raises(InputError, match=r"no expected behaviour.*fact IS NOT NULL"):
            deed()
    author.add("why", None)
    author.add("where", None, fact="here", must_pass="yes")
    assert author.editor.snapshot().cases.meta["must_pass"].to_list() == [False, False, False, True]


def test_only_the_row_that_needs_another_column_leaves_its_csv(author):
    author.project.write("cases/n.csv", "id,split,text,kind\nA,dev,apple,fruit\nB,dev,leek,veg\nH,holdout,fig,fruit\n")
    author.project.replace("thresholds/notes.toml", "cases/notes.jsonl", "cases/n.csv")
    files = author.editor.snapshot().files()
    files.change(0, {"must_pass": True})
    files.change(1, {"kind": "fruit"})
    written = {write.name: write.after.decode() for write in files.writes}
    assert written["cases/n.csv"] == "id,split,text,kind\nB,dev,leek,fruit\nH,holdout,fig,fruit\n"
    assert written["cases/n.added.jsonl"].count("\n") == 1 and "apple" in written["cases/n.added.jsonl"]
