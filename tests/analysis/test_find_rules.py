import ast
import json
import random
import tomllib

import msgspec
import pytest

from workbench.analysis.rules.edit import beside, without
from workbench.analysis.rules.find import find_rules

LABELS = ["billing", "hardware", "how-to", "other"]
PARSERS = {"py": ast.parse, "json": json.loads, "toml": tomllib.loads, "yaml": msgspec.yaml.decode}
FOUR = {"refund": "billing", "my card": "billing", "reader": "hardware", "café till": "hardware"}

FILES = [
    ("py", 'BILLING = "refund, my card"\nHARDWARE_WORDS = ["reader", "café till"]\n'),
    (
        "py",
        'R = {\n    "billing": "refund, "  # money\n    "my card",\n    "hardware": ("reader", "caf\\xe9 till"),\n}\n',
    ),
    (
        "py",
        'R = [\n    ("refund", "billing"),  # why\n    ("my card", "billing"),\n'
        '    ("reader", "hardware"), ("café till", "hardware")\n]\n',
    ),
    ("py", 'R = {"refund": "billing", "my card": "billing", "reader": "hardware", "café till": "hardware"}\n'),
    ("py", 'R = {"billing": {"refund": 2, "my card": -1}, "hardware": [("reader", 1), ("café till", 2)]}\n'),
    (
        "py",
        'R = [Rule(label="billing", words={"refund", "my card"}), Rule("hardware", r"\\b(?:reader|café till)\\b")]\n',
    ),
    (
        "py",
        'R = [(re.compile("refund|my card"), "billing"), (re.compile("reader"), "hardware"),\n'
        '     (re.compile("café till", re.I), "hardware")]\n',
    ),
    ("py", 'BILLING = """\n    refund\n    my card\n""".splitlines()\nHARDWARE = "reader; café till".split("; ")\n'),
    (
        "py",
        'def f(t):\n    """Routes, sorts."""\n    if ("refund" in t) or ("my card" in t):\n        return "billing"\n'
        '    if "reader" in t:\n        return "hardware"\n    elif t.startswith("café till"):\n'
        '        return "hardware"\n    print("none, sorry")\n    return "other"\n',
    ),
    (
        "py",
        'def f(t):\n    if "refund" in t:\n        a = "billing"\n    elif "my card" in t:\n        a = "billing"\n'
        '    else:\n        a = "hardware" if any(w in t for w in ("reader", "café till")) else "other"\n',
    ),
    ("json", '{\n  "billing": [\n    "refund",\n    "my card"\n  ],\n  "hardware": ["reader", "caf\\u00e9 till"]\n}\n'),
    ("json", json.dumps([{"phrase": phrase, "label": label} for phrase, label in FOUR.items()], indent=2)),
    ("json", json.dumps(FOUR, indent="\t")),
    ("yaml", "default: other\nbilling:\n- refund  # money\n- 'my card'\nhardware: [reader, café till]\n"),
    (
        "yaml",
        "rules:\n  - label: billing\n    description: Money, cards\n    any:\n      - refund\n      - my card\n"
        "  - label: hardware\n    pattern: reader|café till\n",
    ),
    ("yaml", "billing: |\n  refund\n  my card\nwords:\n  reader: hardware\n  café till: hardware"),
    ("toml", 'billing = [\n  "refund", # money\n  "my card",\n]\n\n[labels.hardware]\nwords = "reader, café till"\n'),
    ("toml", "\n".join(f'[[rule]]\nphrase = "{phrase}"\nlabel = "{label}"\n' for phrase, label in FOUR.items())),
    ("csv", 'phrase,label,note\nrefund,billing,old\n"my card",billing,\n\nreader,hardware,\ncafé till,hardware,x'),
    ("csv", '\ufeffbilling;"refund, my card"\nhardware;reader|café till\n'),
    ("txt", "# Rules\n[billing]\nrefund\nmy card\n\n[hardware]\nreader\ncafé till"),
    ("txt", "billing: refund, my card\nreader => hardware\ncafé till => hardware\n"),
]


def found(suffix, text):
    PARSERS.get(suffix, str)(text)
    return find_rules(f"rules.{suffix}", text, LABELS)


@pytest.fixture(params=["\n", "\r\n"], ids=["lf", "crlf"])
def newline(request):
    return request.param


@pytest.mark.parametrize(("suffix", "text"), FILES)
def test_rules_are_found_with_their_lines_and_labels(suffix, text, newline):
    rules = found(suffix, text.replace("\n", newline))
    assert {rule.text: rule.label for rule in rules} == FOUR
    assert all(rule.text[:3] in text.split("\n")[rule.line - 1] for rule in rules)


@pytest.mark.parametrize(("suffix", "text"), FILES)
def test_any_rules_can_be_removed_and_the_others_stay(suffix, text, newline):
    sources = {f"rules.{suffix}": text.replace("\n", newline)}
    rules = found(suffix, *sources.values())
    for chosen in range(1, 16):
        removed = [rule for bit, rule in enumerate(rules) if chosen >> bit & 1]
        (left,) = without(sources, removed).values()
        found(suffix, left)
        assert [rule.text[:3] in left for rule in rules] == [rule not in removed for rule in rules], left


@pytest.mark.parametrize(("suffix", "text"), FILES)
def test_a_phrase_is_inserted_beside_any_rule_under_its_label(suffix, text, newline):
    sources = {f"rules.{suffix}": text.replace("\n", newline)}
    for rule in found(suffix, *sources.values()):
        changed, line = beside(sources, rule, "won't open")
        (new,) = changed.values()
        assert {it.text: it.label for it in found(suffix, new)} == FOUR | {"won't open": rule.label}, new
        assert "open" in new.split("\n")[line - 1]
        assert new.count("\r\n") in (0, new.count("\n"))


@pytest.mark.parametrize(
    ("text", "remove", "left"),
    [
        ('A = ("x", "y")', "y", 'A = ("x",)'),
        ('A = ("x", "y")', "x", 'A = ("y",)'),
        ('A = {"x", "y"}', "xy", "A = set()"),
        ('A = "x|y"', "xy", 'A = "(?!)"'),
        ('A = "x, y, z"', "yz", 'A = "x"'),
        ('A = "x y z".split()', "y", 'A = "x z".split()'),
        ('A = [\n    "x",  # one\n    # two\n    "y",\n]', "x", 'A = [\n    # two\n    "y",\n]'),
        ('A = [\n    "x", "y",  # one\n    "z",\n]', "y", 'A = [\n    "x",  # one\n    "z",\n]'),
    ],
)
def test_a_removal_reads_as_if_made_by_hand(text, remove, left):
    rules = [rule for rule in found("py", text) if rule.text in remove]
    assert without({"rules.py": text}, rules) == {"rules.py": left}


def test_a_removal_leaves_the_value_without_just_those_members():
    chance = random.Random(1)
    for _ in range(200):
        words = [f"w{number}" for number in range(chance.randint(2, 6))]
        gaps = [chance.choice([", ", ",", ",\n    ", ",  # note\n    "]) for _ in words]
        opens, closes = chance.choice(["[]", "()"])
        body = "".join(
            f'"{word}"{gap}'
            for word, gap in zip(words, [*gaps[:-1], chance.choice(["", ",", ",\n", "\n"])], strict=True)
        )
        text = opens + chance.choice(["", "\n    "]) + body + closes
        removed = [rule for rule in found("py", text) if chance.random() < 0.5]
        left = without({"rules.py": text}, removed).get("rules.py", text)
        expected = [word for word in words if word not in {rule.text for rule in removed}]
        assert ast.literal_eval(left) == (expected if opens == "[" else tuple(expected)), (text, left)


def test_a_suffix_is_no_alternative_and_a_new_alternative_keeps_the_word_boundaries():
    text = 'BILLING = re.compile(r"\\bcharge(d|s)\\b|\\b(?:fee|bill)\\b|\\b[a|b]{1,2}x\\b")'
    rules = found("py", text)
    assert [rule.text for rule in rules] == [r"\bcharge(d|s)\b", "fee", "bill", r"\b[a|b]{1,2}x\b"]
    assert r"(d|s)\b|\bpaid\b|" in beside({"rules.py": text}, rules[0], "paid")[0]["rules.py"]


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("py", 'LABELS = ["billing", "other"]\nM = Pipeline([("words", Tfidf()), ("model", Linear())])\n'),
        ("py", 'PROMPT = "You route tickets. Be brief, and give one label."\n__all__ = ["a", "b"]\n'),
        ("py", 'def f(t):\n    return max(table[t], default=(0, "other"))[1]\n'),
        ("json", '{"model": "small", "temperature": 0, "default": "other"}'),
        ("txt", "You route the tickets of a till maker to the right team.\nAnswer with one label.\n"),
    ],
)
def test_settings_and_prose_are_not_rules(suffix, text):
    assert found(suffix, text) == []


@pytest.mark.parametrize("suffix", ["py", "json", "yaml", "toml"])
def test_a_half_typed_file_has_no_rules(suffix):
    assert find_rules(f"rules.{suffix}", 'a = ["x",\n: {"y', LABELS) == []
