import ast
import json
import random
import tomllib
from itertools import permutations

import msgspec
import pytest

from workbench.analysis.rules.edit import beside, moved, parts_of, with_text, without
from workbench.analysis.rules.find import find_rules
from workbench.analysis.syntax.parse import parse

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
        'R = [(re.compile("refund"), "billing"), (re.compile("my card"), "billing"),\n'
        '     (re.compile("reader"), "hardware"),\n'
        '     (re.compile("café till", re.I), "hardware")]\n',
    ),
    (
        "py",
        'R = {"billing": ["refund, my card"], "hardware": ["reader, café till"]}\nf = lambda it: it.split(", ")\n',
    ),
    (
        "py",
        'def add(label, *words): ...\nadd("billing", "refund", "my card")\nadd("hardware", "reader", "café till")\n',
    ),
    ("js", 'add("billing", "refund", "my card");\nadd("hardware", "reader");\nadd("hardware", "café till");\n'),
    ("js", "router\n" + "\n".join(f'  .on(/{phrase}/i, "{label}")' for phrase, label in FOUR.items()) + ";\n"),
    ("py", "R = (\n    Router()\n" + "".join(f'    .on("{it}", "{label}")\n' for it, label in FOUR.items()) + ")\n"),
    ("py", "".join(f'WORDS["{label}"].append("{phrase}")\n' for phrase, label in FOUR.items())),
    ("py", 'BILLING = """\n    refund\n    my card\n""".splitlines()\nHARDWARE = "reader; café till".split("; ")\n'),
    (
        "py",
        'def f(t):\n    """Routes, sorts."""\n    if re.search("refund|my card", t):\n        return "billing"\n'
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
    ("txt", "billing: refund, my card\nhardware: reader, café till\n"),
    ("txt", "refund => billing\nmy card => billing\n\n# Tills\nreader => hardware\ncafé till => hardware\n"),
    ("tsv", "refund\t2\tbilling\nmy card \t-1\tbilling\nreader\t1\thardware\ncafé till\t1\thardware\n"),
    ("jsonl", "".join(json.dumps({"label": label, "pattern": phrase}) + "\n" for phrase, label in FOUR.items())),
    (
        "py",
        'add("refund", "billing")\nadd("my card", "billing")\ndef f(t):\n    match t:\n        case "reader":\n'
        '            return HARDWARE\n        case "café till":\n            return HARDWARE\n',
    ),
    ("js", "const billingWords = ['refund', `my card`];\nmodule.exports = {hardware: /\\b(reader|café till)\\b/i}\n"),
    (
        "js",
        'function f(t) {\n  if (t.includes("refund")) return "billing";\n  if (/my card/.test(t)) {\n'
        '    return "billing"\n  } else if (t.startsWith("reader")) {\n    return "hardware"\n  }\n  switch (t) {\n'
        '    case "café till":\n      return "hardware";\n    default:\n      return "other";\n  }\n}\n',
    ),
    (
        "ts",
        "export const RULES: Rule[] = [\n"
        + "".join(f"  {{ pattern: /{phrase}/i, label: '{label}' }}, // why\n" for phrase, label in FOUR.items())
        + "] as const;\n",
    ),
    (
        "sql",
        "SELECT CASE\n  WHEN t LIKE '%refund%' THEN 'billing' -- money\n  WHEN t REGEXP 'my card' THEN 'billing'\n"
        "  WHEN t IN ('reader', 'café till') THEN 'hardware'\n  ELSE 'other' END\nFROM (SELECT lower(:text) AS t)\n",
    ),
    (
        "sql",
        "INSERT INTO rules (phrase, label) VALUES\n  ('refund', 'billing'),\n  ('my card', 'billing');\n"
        "SELECT CASE t WHEN 'reader' THEN 'hardware' WHEN 'café till' THEN 'hardware' END FROM asks;\n",
    ),
]


def found(suffix, text):
    PARSERS.get(suffix, str)(text)
    assert parse(f"rules.{suffix}", text).unread_line is None, text
    return find_rules(f"rules.{suffix}", text, LABELS)


@pytest.fixture(params=["\n", "\r\n"], ids=["lf", "crlf"])
def newline(request):
    return request.param


@pytest.mark.parametrize(("suffix", "text"), FILES)
def test_rules_are_found_with_their_lines_and_labels(suffix, text, newline):
    rules = found(suffix, text.replace("\n", newline))
    assert {rule.text: rule.label for rule in rules} == FOUR
    for rule in rules:
        first_line = text.split("\n")[rule.line - 1]
        assert rule.text[:3] in first_line or first_line.strip() in ("{", "[[rule]]")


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
        assert [it.line for it in found(suffix, new) if "open" in it.text] == [line]
        assert new.count("\r\n") in (0, new.count("\n"))


@pytest.mark.parametrize(
    ("text", "remove", "left"),
    [
        ('A = ("x", "y")', "y", 'A = ("x",)'),
        ('A = ("x", "y")', "x", 'A = ("y",)'),
        ('A = {"x", "y"}', "xy", "A = set()"),
        ('A = "xx|yy"', "xxyy", 'A = "(?!)"'),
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


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ('R = {"billing": ("a1, b, c, d, e, f, g, h, i, j, k, l", "m, n")}', "a1 b c d e f g h i j k l m n"),
        ('R = [("billing", "a, b", "c, d"), ("hardware", "e, f", "g, h")]', "a b c d e f g h"),
        ('R = {"billing": ["hello, you", "hi, you"]}', "hello,_you hi,_you"),
        ('R = {"billing": "a, b, $, error:, c, d"}', "a b $ error: c d"),
        ('WAIT = "a, b, inv. no"\nf = lambda it: it.split(",")', "a b inv._no"),
        ('BILLING = "a, b, why was I charged twice for this"', "a b why_was_I_charged_twice_for_this"),
        # Only the records of a label that has several are whole rules, and what they exclude is not what they match.
        (
            'R = [R("billing", ["a", "b"]), R("other", ["c", "d"]), R("how-to", ["e", "f"], none_of=["x"]), '
            'R("how-to", ["g", "h"])]',
            "a b c d e,_f g,_h",
        ),
        ('R = [R("billing", all_of=["a", "b"]), R("other", any_of=["c", "d"])]', "a,_b c d"),
        ('def f(t):\n    score["billing"] += 2 * t.count("refund")', "refund"),
        ('R = {"billing": "Invoices, fees, and so on."}', ""),
    ],
)
def test_every_phrase_of_every_list_in_a_string_is_a_rule(text, rules):
    assert [rule.text.replace(" ", "_") for rule in found("py", text)] == rules.split()


@pytest.mark.parametrize(
    ("text", "refused"),
    [('BILLING = "a b".split()', "c d"), ('BILLING = "a, b"', "c,d"), ('BILLING = ["a", "b"]', "")],
)
def test_an_item_of_a_string_cannot_become_a_phrase_with_its_separator(text, refused):
    rule = found("py", text)[0]
    assert "".join(phrase for phrase in ("c", "c d", "c,d") if not rule.can_become(phrase)) == refused


def test_a_suffix_is_no_alternative_and_a_new_alternative_keeps_the_word_boundaries():
    text = 'BILLING = re.compile(r"\\bcharge(d|s)\\b|\\b(?:fee|bill)\\b|\\b[a|b]{1,2}x\\b")'
    rules = found("py", text)
    assert [rule.text for rule in rules] == [r"\bcharge(d|s)\b", r"\b(?:fee|bill)\b", r"\b[a|b]{1,2}x\b"]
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


@pytest.mark.parametrize(("suffix", "text"), FILES)
def test_a_rule_can_be_given_any_other_text_or_made_to_match_nothing(suffix, text, newline):
    sources = {f"rules.{suffix}": text.replace("\n", newline)}
    for rule in found(suffix, *sources.values()):
        others = {phrase: label for phrase, label in FOUR.items() if phrase != rule.text}
        (new,) = with_text(sources, rule, 'it\'s "on" #1').values()
        assert {it.text: it.label for it in found(suffix, new)} == others | {'it\'s "on" #1': rule.label}, new
        (silent,) = without(sources, [], silence=[rule]).values()
        assert rule.can_silence
        assert {it.text for it in found(suffix, silent) if "nothing" not in it.text} == set(others), silent


@pytest.mark.parametrize(("suffix", "text"), FILES)
def test_a_rule_moves_within_its_list(suffix, text, newline):
    sources = {f"rules.{suffix}": text.replace("\n", newline)}
    rules = found(suffix, *sources.values())
    for rule, before in permutations(rules, 2):
        if rule.series is before.series:
            expected = [it.text for it in rules if it is not rule]
            expected.insert(expected.index(before.text), rule.text)
            (new,) = moved(sources, rule, before).values()
            assert [it.text for it in found(suffix, new)] == expected, new


def test_a_copy_of_a_record_gets_its_own_label_and_name_and_may_go_first():
    text = "- name: Pay\n  regex: '\\bfees?\\b'\n  label: billing\n\n- name: Till\n  regex: till\n  label: hardware\n"
    first, _ = found("yaml", text)
    changed, line = beside({"rules.yaml": text}, first, "c++ (old)", label="how-to", before=True)
    copy = {"name": "c++ (old)", "regex": r"\bc\+\+ \(old\)\b", "label": "how-to"}
    assert (msgspec.yaml.decode(changed["rules.yaml"]), line) == ([copy, *msgspec.yaml.decode(text)], 1)


NESTED_RECORDS = [
    {"literal": "due to", "pattern": [{"LOWER": {"IN": ["due", "owing"]}}, {"LOWER": "to"}], "way": "ON"},
    {"literal": "no sign", "pattern": None, "way": "BACK"},
    {"pattern": "^Owl", "seen_in": ["Owl 1", "Owl 2"]},
]
# A format, a file, and each rule's text with the number of its parts.
WHOLE_RULES = [
    ("py", r'BOT = [r"(?<!my )bots?(?:\b|_)", "spider|crawl"]', {r"(?<!my )bots?(?:\b|_)": 0, "spider|crawl": 2}),
    ("yaml", "p:\n- regex: '(Fox|Owl)/(\\d+)'\n- regex: a+b\n  family: B\n", {r"(Fox|Owl)/(\d+)": 2, "a+b": 0}),
    ("py", 'if "fee" in t or "tax" in t:\n    a = "billing"\n', {'"fee" in t or "tax" in t': 2}),
    ("py", "a = OTHER if len(t.split()) < 5 else None", {"len(t.split()) < 5": 0}),
    ("py", 'a = BILLING if re.search(r"pay.*now", t, flags=re.I) else None', {"pay.*now": 0}),
    ("py", 'R = [("fee, tax", "billing"), ("card", "billing")]', {"fee, tax": 2, "card": 0}),
    ("txt", ':-)\t1.3\t[1, 2]\n(-*\t1.1\t[2, 1]\n"a\t0\t[0]\n#no\t-1\t[1]\n', {":-)": 0, "(-*": 0, '"a': 0, "#no": 0}),
    ("txt", "no change\t\t[SKIP]\nno\t\t[NEG]\nnever\t\t[NEG]\n", {"no change": 0, "no": 0, "never": 0}),
    ("txt", "good\t2\t[1]\nbilling\t1\t[2]\nbad\t3\t[3]\n", {"good": 0, "billing": 0, "bad": 0}),
    ("py", 'a = "billing" if tags(t)[-1:] == ["FEE"] else "other"', {}),
    (
        "js",
        "R = [{test: [/owl/i], say(t) { return /owl (v\\d)/ }}, {test: [/fox/]}, {test: [/cat/, /dog/]}]",
        {"owl": 0, "fox": 0, "cat, dog": 2},
    ),
    ("csv", "Our rules\n\nphrase,label\nfee,billing\n", {"fee": 0}),
    ("py", 'WORDS, KINDS = ["fee", "till"], ["billing", "hardware"]', {"fee": 0, "till": 0}),
    ("py", 'run((connect("db"), load("model")), [word("fee"), word("till")])', {"fee": 0, "till": 0}),
    ("js", "BOT = /spider|crawl|^[^ ]{50,}$|\\(\\)/", {"spider": 0, "crawl": 0, "^[^ ]{50,}$": 0, r"\(\)": 0}),
    ("js", 'function isBilling(t) { return L.find((p) => new RegExp(p, "i").test(t)) != null ? 1 : 0 }', {}),
    (
        "js",
        "R = [{test(p) { return p.has('Owl') }, v() { return /v(\\d)/ }}, {test: (p) => p.ok}]",
        {"Owl": 0, "(p) => p.ok": 0},
    ),
    ("py", 'FILES = {"da": "words-da.txt", "en": "words-en.txt", "sv": "words-sv.txt"}', {}),
    ("txt", "good 2\nnot bad 1\n", {"good": 0, "not bad": 0}),
    ("yaml", "billing: [fee, 402, tax]", {"fee": 0, "402": 0, "tax": 0}),
    ("sql", "SELECT CASE WHEN t LIKE 'a%b' OR t LIKE '%fee' THEN 'billing' END", {"t LIKE 'a%b' OR t LIKE '%fee'": 2}),
    ("json", json.dumps({"rules": NESTED_RECORDS}), {"due to": 0, "no sign": 0, "^Owl": 0}),
]


@pytest.mark.parametrize(("suffix", "text", "expected"), WHOLE_RULES)
def test_a_rule_is_what_its_author_would_call_one_and_its_alternatives_are_its_parts(suffix, text, expected):
    sources = {f"rules.{suffix}": text}
    assert {rule.text: len(parts_of(sources, rule)) for rule in found(suffix, text)} == expected


def test_a_part_is_removed_from_its_rule():
    sources = {"rules.py": 'BOT = [r"(?:web|news)bot/\\d", "spider"]'}
    web, news = parts_of(sources, found("py", sources["rules.py"])[0])
    assert (web.text, news.text) == ("web", "news")
    assert without(sources, [web]) == {"rules.py": 'BOT = [r"(?:news)bot/\\d", "spider"]'}
