import ast
import json
import random
import tomllib
from itertools import combinations

import msgspec
import pytest
import tomlkit
import yaml

from workbench.analysis.blame.edits import first_edits, parts_between, undone_files


def split(name, old, new):
    """Each edit's summary, with the new text as it is with that edit undone."""
    then, now = {name: old.encode()}, {name: new.encode()}
    parts = parts_between(then, now, ["billing", "Owl"])
    return {part.summary: undone_files(then, now, [part])[name].decode() for part in parts if not part.is_layout}


EXAMPLES = [
    ("r.py", 'X = ["a"]', 'X = ["z", "a", "b"]', {"+ z": 'X = ["a", "b"]', "+ b": 'X = ["z", "a"]'}),
    ("r.py", "X = []", 'X = ["a", "b"]', {"+ a": 'X = ["b"]', "+ b": 'X = ["a"]'}),
    ("r.py", 'X = ("a",)', 'X = ("a", "b")', {"+ b": 'X = ("a",)'}),
    ("r.py", 'X = "a".split()', 'X = "a b c".split()', {"+ b": 'X = "a c".split()', "+ c": 'X = "a b".split()'}),
    ("r.py", 'X = ("a")', 'X = ("a, "\n "b, c")', {"+ b": 'X = ("a, "\n "c")', "+ c": 'X = ("a, "\n "b")'}),
    ("r.py", 'R = "(?:a)"', 'R = "(?:z|a|c d)"', {"+ z": 'R = "(?:a|c d)"', "+ c d": 'R = "(?:z|a)"'}),
    ("r.js", "r = /yak/i;", "r = /yak/;", {"r: /yak/i → /yak/": "r = /yak/i;"}),
    ("r.py", "x = a or b", "x = a and b", {"x: a or b → a and b": "x = a or b"}),
    ("r.py", 'x = "a"', 'x = "a "', {"x: 'a' → 'a '": 'x = "a"'}),
    ("r.py", "LIMIT = 0.5", "LIMIT = -1", {"LIMIT: 0.5 → -1": "LIMIT = 0.5"}),
    ("r.py", "if a:\n  f(1)", "if z or a:\n  f(2)", {"+ z": "if a:\n  f(2)", "1 → 2": "if z or a:\n  f(1)"}),
    ("r.py", "if y and (z or a): f()", "if y and a: f()", {"− z": "if y and (z or a): f()"}),
    ("r.py", "if a:\n  x\nif b:\n  y\nz", "if b:\n  y\nif a:\n  x\nz", {"moved if b:": "if a:\n  x\nif b:\n  y\nz"}),
    ("r.py", "if a:\n  x\n", "if a:\n  x\nelse:\n  y\n", {"+ else:": "if a:\n  x\n"}),
    ("r.py", "X = [\n  1,  # one\n]", "X = [\n  1,  # one\n  2,  # two\n]", {"+ 2": "X = [\n  1,  # one\n]"}),
    ("r.py", "x = f(1, 'a')  # old\n", '# new\n\nx = (f(\n  1,\n  "a",\n))\n', {}),
    ("r.js", "x = ['a']; // old\nf(x)", '/* new */ x = [\n  "a",\n]\nf(x);', {}),
    ("r.sql", "select a -- old\nfrom t", "SELECT a\n  FROM t /* new */", {}),
    ("r.yaml", "k: [a, b] # old\n", "k:\n  - 'a'  # new\n  - b\n", {}),
    ("r.txt", "a\n# old\nb\n", "# new\n\na\nb\n", {}),
    (
        "r.yaml",
        "k: a\nl:\n - x",
        "k: c, a\nl:\n - x\n - y",
        {"+ c": "k: a\nl:\n - x\n - y", "+ y": "k: c, a\nl:\n - x\n"},
    ),
    ("r.json", '{"a": [1], "n": 1}', '{"a": [1], "n": 3}', {"n: 1 → 3": '{"a": [1], "n": 1}'}),
    (
        "r.txt",
        "ok\t1\t[1]\nbad\t-2.5\t[3]\n",
        "ok\t1\t[1]\nbad\t2.5\t[3]\n",
        {"bad: -2.5 → 2.5": "ok\t1\t[1]\nbad\t-2.5\t[3]\n"},
    ),
    ("r.tsv", "bad\t-2\t[3, 1]\n", "bad\t2\t[3, 1, 1]\n", {"bad: -2 → 2, and 1 more": "bad\t-2\t[3, 1]\n"}),
    ("r.yaml", "- re: a\n", "- re: a\n- re: ([Oo]wl)/(\\d+)\\.(\\d+) Fox\n", {'+ rule "Owl…Fox"': "- re: a\n"}),
    (
        "r.js",
        "export const A = [['ox', 'oxen'], ['man', 'men']]",
        "export const A = [['ox', 'oxen'], ['goose', 'geese']]",
        {
            '+ rule "goose": geese': "export const A = [['ox', 'oxen']]",
            '− rule "man": men': "export const A = [['ox', 'oxen'], ['man', 'men'], ['goose', 'geese']]",
        },
    ),
    ("r.py", 'f(["a"])', 'f(["z", "a", "b"])', {"+ z": 'f(["a", "b"])', "+ b": 'f(["z", "a"])'}),
    ("r.py", 'def f():\n    """Old. Same."""\n', '"""New."""\ndef f():\n    """New. Same."""\n', {}),
    ("r.tsv", "ok\t3\n", "ok\t3\nok\t-3\n", {'+ rule "ok": -3 (also on line 1)': "ok\t3\n"}),
    (
        "r.json",
        '[{"re": "owl", "about": {"by": "A", "at": 1}}, {"re": "fox", "about": "A long text"}]',
        '[{"about": {"at": 1, "by": "A"}, "re": "owl"}, {"about": "A long text", "re": "fox2"}]',
        {"fox → fox2": '[{"about": {"at": 1, "by": "A"}, "re": "owl"}, {"about": "A long text", "re": "fox"}]'},
    ),
    (
        "r.yaml",
        "- {re: owl, id: 1, by: A}\n- re: b\n- re: c\n",
        "- re: b\n- re: c\n- {re: owls, id: 1, by: A}\n",
        {
            'moved rule "owls"': "- {re: owls, id: 1, by: A}\n- re: b\n- re: c\n",
            "owl → owls": "- re: b\n- re: c\n- {re: owl, id: 1, by: A}\n",
        },
    ),
    ("r.csv", "a,x\n", "a,x\nd,y\n", {'+ rule "d": y': "a,x\n"}),
    ("r.yaml", "- regex: a+\n", "- regex: (ow+l)/\\d\n  is: Owl\n- regex: a+\n", {'+ rule "Owl"': "- regex: a+\n"}),
    ("r.yaml", "- {id: B, re: a|b}", "- {id: B, re: a|b|c}", {"B: + c": "- {id: B, re: a|b}"}),
    ("p.md", "Be brief. Don't guess.", "Be brief. Be kind. Don't guess.", {"+ Be kind.": "Be brief. Don't guess."}),
    ("r.js", "r = /a/i;", "r = /a|bb|cc/i;", {"+ bb": "r = /a|cc/i;", "+ cc": "r = /a|bb/i;"}),
    ("r.rb", 'W = ["a"]', 'W = ["a", "b", "c"]', {'+ "b"': 'W = ["a", "c"]', '+ "c"': 'W = ["a", "b"]'}),
    (
        "r.sql",
        "SELECT CASE WHEN t LIKE '%fee%' THEN 1\n WHEN t LIKE '%tax%' THEN 2 END",
        "SELECT CASE WHEN t LIKE '%tax%' THEN 2 END",
        {'− rule "fee"': "SELECT CASE WHEN t LIKE '%fee%' THEN 1 WHEN t LIKE '%tax%' THEN 2 END"},
    ),
    ("r.py", 'X = "a b".split()', 'X = ["a", "b", "c"]', {"X: a, b → a, b, c": 'X = "a b".split()'}),
    (
        "r.py",
        'X = {"k": {LOW: ["abc"]}}',
        'X = {"k": {LOWER: ["abc"]}}',
        {"k: LOW → LOWER": 'X = {"k": {LOW: ["abc"]}}'},
    ),
    ("r.py", "x = [1, 2\n", "x = [1, 2]\n", {"2 → 2]": "x = [1, 2\n"}),
]


@pytest.mark.parametrize(("name", "old", "new", "expected"), EXAMPLES)
def test_each_edit_is_named_and_undone_alone(name, old, new, expected):
    assert split(name, old, new) == expected


LONG = ["keep getting", "standard", "mortgage", "unable", "error"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([("billing", ["a"])], [("billing", [*LONG, "a"])], [f"+ {word}" for word in LONG]),
        ([("billing", ["aa"])], [("billing", [*LONG, "bb"])], [*(f"+ {word}" for word in [*LONG, "bb"]), "− aa"]),
        ({"billing": (["b"], ["a"])}, {"billing": (["b"], [*LONG, "a"])}, [f"+ {word}" for word in LONG]),
        # With a label in two records, each record is one rule.
        (
            [("billing", ["a"]), ("billing", ["b"])],
            [("billing", [*LONG, "a"]), ("billing", ["b"])],
            [f"billing: + {word}" for word in LONG],
        ),
        (
            [("billing", [*LONG, "a"]), ("billing", ["b"])],
            [("billing", ["a"]), ("billing", ["b"])],
            [f"a: − {word}" for word in LONG],
        ),
        # The old records are a rule each, and the new ones only gather rules.
        (
            [("billing", ["wh", "a"]), ("Owl", ["b"]), ("other", ["c"])],
            [("billing", ["a", "d"]), ("Owl", ["b", "e"]), ("other", ["c"])],
            ["− wh", "+ d", "+ e"],
        ),
    ],
)
def test_a_list_of_phrases_is_the_same_list_however_much_it_grows_or_shrinks(old, new, expected):
    assert sorted(split("r.py", f"R = {old}", f"R = {new}")) == sorted(expected)


SHAPES = {
    "pairs.py": lambda groups: f"R = {groups}",
    "swapped.py": lambda groups: f"R = {[(words, label) for label, words in groups]}",
    "strings.py": lambda groups: f"R = {[(label, ', '.join(words)) for label, words in groups]}",
    "calls.py": lambda groups: "R = [" + ", ".join(f"Rule({label!r}, {words})" for label, words in groups) + "]",
    "weights.js": lambda groups: f"const R = {json.dumps([[label, 2, words] for label, words in groups])}",
    "records.json": lambda groups: json.dumps([{"label": label, "any": words} for label, words in groups], indent=1),
    "records.yaml": lambda groups: yaml.dump([{"label": label, "any": words} for label, words in groups]),
}


@pytest.mark.parametrize("name", SHAPES)
def test_adding_phrases_is_never_shown_as_removing_or_changing_any(name):
    chance = random.Random(name)

    def words(fewest, most):
        return ["".join(chance.choices("bcdfghklmn", k=7)) for _ in range(chance.randint(fewest, most))]

    for _ in range(40):
        old = [(chance.choice(["billing", "Owl", "other"]), words(1, 3)) for _ in range(chance.randint(1, 5))]
        new = [(label, words(0, 6) + phrases + words(0, 2)) for label, phrases in old]
        if chance.random() < 0.5:
            new.insert(chance.randint(0, len(new)), (chance.choice(["billing", "Owl"]), words(1, 2)))
        parts = parts_between(
            {name: SHAPES[name](old).encode()}, {name: SHAPES[name](new).encode()}, ["billing", "Owl"]
        )
        assert {part.wording.kind for part in parts} <= {"added"}, (old, new, [part.summary for part in parts])


ROW = "INSERT INTO kw VALUES ({}, 'billing', '{}', {});\n"
DECORATED = '@rule("{}")\ndef {}(t):\n    return "{}" in t{}\n\n'


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        (
            "r.sql",
            ROW.format(1, "cancel", 2) + ROW.format(2, "transfer", 1) + ROW.format(3, "pending", 2),
            ROW.format(2, "transfer", 5) + ROW.format(3, "pending", 2) + ROW.format(4, "account", 3),
            [("added", "account"), ("changed", "transfer"), ("removed", "cancel")],
        ),
        (
            "r.py",
            DECORATED.format("Owl", "wait", "pending", ""),
            DECORATED.format("billing", "eta", "how long", "")
            + DECORATED.format("Owl", "wait", "pending", ' or "yet" in t'),
            [("added", "how long"), ("added", "yet")],
        ),
        (
            "r.js",
            'r.on(/lost/, "Owl").on(/pending/, "billing").on(/cancel/, "Owl").on(/sent/, "billing");',
            'r.on(/lost/, "Owl").on(/long/, "Owl").on(/pending/, "billing").on(/sent/, "billing");',
            [("added", "long"), ("removed", "cancel")],
        ),
    ],
)
def test_a_new_statement_or_call_is_not_taken_for_its_neighbour(name, old, new, expected):
    parts = parts_between({name: old.encode()}, {name: new.encode()}, ["billing", "Owl"])
    assert sorted((part.wording.kind, part.needles[0].text) for part in parts) == expected


def test_comments_are_no_edits_in_a_large_file():
    old = "".join(f"- regex: 'bot{number}/(\\d+)' # {'why ' * 20}\n" for number in range(3000))
    new = old.replace(" # ", "  # ").replace("bot7/", "bots7/")
    assert list(split("r.yaml", old, new)) == [r"bot7/(\d+) → bots7/(\d+)"]


def test_a_sorted_list_is_one_edit():
    words = [f"w{number}" for number in random.Random(1).sample(range(500), 500)]
    [(summary, back)] = split("r.txt", "\n".join(words), "\n".join(sorted(words))).items()
    assert summary.startswith("moved 4") and back == "\n".join(words)


def test_a_rename_is_one_edit_and_the_other_edits_are_undone_under_either_name():
    old = "def f(t):\n    off = 1\n    off += 2\n    return off\n\ndef g(off):\n    return off\n"
    new = "def f(t):\n    shut = 1\n    return shut\n\ndef g(off):\n    return off\n"
    assert split("r.py", old, new) == {
        "renamed off → shut": old.replace("    off += 2\n", ""),
        "− shut += 2": new.replace("1\n", "1\n    shut += 2\n"),
    }


def test_a_rename_in_several_files_is_one_edit_but_another_function_is_no_rename():
    then = {"a.py": b'from b import OLD\nx = any(OLD), any(r["was"])\n', "b.py": b"OLD = 1\n", "c.json": b'{"was": 1}'}
    now = {
        name: data.replace(b"OLD", b"NEW").replace(b"any", b"all").replace(b"was", b"is") for name, data in then.items()
    }
    parts = parts_between(then, now)
    edits = sorted((parts[first].summary, len(group)) for first, group in first_edits(parts).items())
    assert edits == [("renamed OLD → NEW", 2), ("renamed was → is", 2), ("x: any → all", 1), ("x: any → all", 1)]


def _as_python(text):
    exec(text, names := {})
    return names["RULES"]


# How to write a value in a format, and how to read it again with the format's own library.
FORMATS = {
    "r.json": (lambda value: json.dumps(value, indent=2), json.loads),
    "one-line.json": (json.dumps, json.loads),
    "r.yaml": (lambda value: yaml.safe_dump(value, sort_keys=False, allow_unicode=True), msgspec.yaml.decode),
    "r.toml": (tomlkit.dumps, tomllib.loads),
    "r.py": (lambda value: "RULES = " + json.dumps(value, indent=4), _as_python),
    "r.js": (lambda value: f"x = {json.dumps(value, indent=1)};", lambda text: yaml.safe_load(text[4:-1])),
}


@pytest.mark.parametrize("name", FORMATS)
def test_undoing_any_of_some_random_edits_gives_the_value_without_just_those(name):
    write, read = FORMATS[name]
    for seed in range(12):
        chance = random.Random(seed)
        # Each edit has its own place, two apart from the next, so that no two are taken for one.
        edits = {
            (chance.choice(["words", "rules"]), place): chance.choice(["add", "remove", "change"])
            for place in chance.sample([0, 3, 6], 3)
        }

        def value(made):
            found = {"words": [], "rules": []}
            for key, members in found.items():
                for place in range(7):
                    edit = made.get((key, place))
                    text = f"{key} it's é{place}" + "s" * (edit == "change")
                    if edit != "remove" and (edit == "add" or edits.get((key, place)) != "add"):  # noqa: B023
                        members.append(text if key == "words" else {"regex": text, "weight": place})
            return found

        then, now = {name: write(value({})).encode()}, {name: write(value(edits)).encode()}
        parts = parts_between(then, now)
        assert len(parts) == 3
        for size in (1, 2, 3):
            left = [read(undone_files(then, now, chosen)[name].decode()) for chosen in combinations(parts, size)]
            expected = [value({key: edits[key] for key in kept}) for kept in combinations(edits, 3 - size)]
            assert sorted(map(json.dumps, left)) == sorted(map(json.dumps, expected))


def test_a_name_that_another_function_had_is_no_rename():
    old = "def a(t):\n    return t.a\n\ndef b(t):\n    return t.b + 1\n"
    new = "def b(t):\n    return t.b\n"
    then, now = {"r.py": old.encode()}, {"r.py": new.encode()}
    assert ast.dump(ast.parse(undone_files(then, now, parts_between(then, now))["r.py"])) == ast.dump(ast.parse(old))
