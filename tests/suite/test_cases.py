import random

import pytest

from tests.conftest import FLOOR, NOTES
from workbench import InputError
from workbench.cases.load import load_cases
from workbench.cases.where import matching
from workbench.suite.load import load_suite


def cases_of(project, rows, **keys):
    return load_cases(load_suite(project.notes(cases=rows, **keys)))


def test_ids_survive_reordering_and_appending(project):
    rows = [{"text": f"apple {n % 7}", "kind": "fruit", "shop": n} for n in range(12)]

    def ids(rows):
        cases = cases_of(project, rows)
        return dict(zip(cases.values["shop"], cases.ids, strict=True))

    before = ids(rows)
    assert len(set(before.values())) == 12
    random.Random(0).shuffle(rows)
    assert ids([*rows, {"text": "pear", "kind": "fruit", "shop": 99}]).items() >= before.items()


def test_a_derived_id_never_changes(project):
    assert cases_of(project, [{"text": "apple", "kind": "Fruit"}] * 2).ids.to_list() == [
        "abfafc8db885",
        "abfafc8db885-2",
    ]


def test_labels_are_text_in_one_spelling(project):
    given = ["Veg", " VEG ", 1, 1.0, "1", "007", "7", "NA", "None", True, "TRUE", "é", "e\u0301"]
    rows = [{"text": str(at), "kind": label} for at, label in enumerate(given)]
    assert cases_of(project, rows).labels() == ["007", "1", "7", "NA", "None", "Veg", "true", "é"]
    assert {"Veg", "VEG"} < set(cases_of(project, rows, top="match_case = true").labels())


@pytest.mark.parametrize(
    ("odd", "says"),
    [
        ({"id": "2"}, "also used at cases/notes.jsonl:2"),
        ({"split": "hold-out"}, "nearly spells"),
        ({"split": "holdot"}, "nearly spells"),
        ({"split": ""}, "no split"),
        ({"must_pass": "maybe"}, "neither yes nor no"),
        ({"must_pas": True}, "nearly spells `must_pass`"),
        ({"kind": None}, "nothing to grade"),
    ],
)
def test_what_would_weaken_the_gate_is_refused(project, odd, says):
    rows = [row | {"split": "holdout"} for row in NOTES]
    project.notes(cases=[*rows, rows[0] | {"id": "9"} | odd])
    error = project.error()
    assert error.startswith("cases/notes.jsonl:5: ")
    assert says in error


def test_an_empty_holdout_or_set_never_passes(project):
    project.notes(cases=[row | {"split": "dev"} for row in NOTES])
    assert "No case is in the split 'holdout'" in project.error()
    project.notes(cases="")
    assert "no cases" in project.error()


def test_files_by_split_and_by_glob(project):
    project.notes()
    project.write("cases/a[1].csv", "text,kind\napple,fruit\n")
    project.write("cases/more/b.tsv", "Text\tKind\nleek\tveg\n")
    project.write("cases/more/b.tsv~", "rubbish")
    project.replace(
        "thresholds/notes.toml", '"cases/notes.jsonl"', '{dev = "cases/a[1].csv", holdout = ["cases/more/*"]}'
    )
    assert project.gate().cases.meta.select("split", "label").rows() == [("dev", "fruit"), ("holdout", "veg")]


def test_inputs_by_template_list_and_nested_field(project):
    rows = [{"q": {"text": "a"}, "n": 3, "code": "007", "kind": "x"}]
    project.notes(FLOOR, cases=rows, code="def predict(given):\n    return {'label': 'x', 'output': repr(given)}")
    for given, seen in (
        ('"{q.text}-{N}"', "'a-3'"),
        ('["n", "code"]', "{'n': 3, 'code': '007'}"),
        ('"q"', "{'text': 'a'}"),
    ):
        project.write("thresholds/other.toml", project.read("thresholds/notes.toml").replace('"text"', given))
        assert project.gate("other").gate.cases["output"][0] == seen


ROWS = [
    {
        "id": "a",
        "text": "It's ripe",
        "kind": "Fruit",
        "n": 2,
        "code": "007",
        "day": "2026-01-05",
        "hot": True,
        "m": {"k": "x"},
    },
    {"id": "b", "text": "leek", "kind": "veg", "n": 10, "code": "7", "day": "2026-11-30", "hot": False},
    {"id": "c", "text": "pear", "kind": "fruit"},
]


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ("kind = 'FRUIT'", "ac"),
        ("label <> 'fruit'", "b"),
        ("n > 9", "b"),
        ("n = '2' or n = 10.0", "ab"),
        ("n <> 2", "bc"),
        ("code = 7", "b"),
        ("code IN ('007', 'x')", "a"),
        ("n not in (2, 3)", "bc"),
        ("n between 1 and 5 and not code is null", "a"),
        ("day >= '2026-02-01'", "b"),
        ("hot", "a"),
        ("hot = false", "bc"),
        ("text like 'it''s %'", "a"),
        ("text ~ '^[lp]e'", "bc"),
        ("length(text) * 2 - 1 = 7", "bc"),
        ("coalesce(code, 'none') = 'none' or starts_with(text, 'LE')", "bc"),
        ("m.k = 'x' and \"Kind\" is not null", "a"),
        ("starts_with(text, text) and ends_with(kind, kind)", "abc"),
        ("true", "abc"),
    ],
)
def test_filters(project, where, ids):
    cases = cases_of(project, ROWS)
    assert "".join(cases.ids.filter(matching(where, cases))) == ids


def test_a_filter_reads_only_the_cases_and_fails_only_clearly(project):
    cases, rng, read = cases_of(project, ROWS), random.Random(0), 0
    for where in ("id in (select id from read_csv('cases/notes.jsonl'))", "kind > 3", "(" * 5000, "n = null", ""):
        with pytest.raises(InputError, match="In `where`"):
            matching(where, cases)
    values = [
        "kind",
        "n",
        "hot",
        "m.k",
        "'a'",
        "'('",
        "2",
        "true",
        "length(text)",
        "(n)",
        "(1, 'a')",
        "abs(hot)",
        "null",
    ]
    signs = ["=", "<", "<>", "and", "or", "not", "in", "is", "like", "between", "~", "+", "/", "%", "-", ",", "(", ")"]
    for _ in range(1500):
        where = " ".join(rng.choice(signs if at % 2 else values) for at in range(rng.choice([1, 2, 3, 3, 5])))
        try:
            mask = matching(where, cases)
        except InputError:
            continue
        read += 1
        assert len(mask) == 3 and not mask.has_nulls(), where
    assert read > 100
