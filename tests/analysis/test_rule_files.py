import json

import pytest

from workbench.analysis.rules.find.files import read_rules
from workbench.base import limits
from workbench.base.errors import InputError
from workbench.suite.load import load_suite

SECTIONS = "fruit:\n  - regex: apple\n  - regex: plum\nunused:\n  - regex: leek\n"


def read(project, files, top=""):
    """The rules' texts, and the reason for each skipped file, if the candidate reads these files."""
    suite = load_suite(project.notes(top=top))
    contents = {name: project.write(name, content).read_bytes() for name, content in files.items()}
    found = read_rules(suite, contents, ["fruit", "veg"])
    return [rule.text for rule in found.rules], {it.file: it.reason for it in found.skipped}


def test_each_file_that_is_not_measured_has_its_reason(project, monkeypatch):
    monkeypatch.setattr(limits, "RULE_FILE_BYTES", 1000)
    project.write(".gitignore", "model/\n")
    project.commit()
    files = {
        "words.txt": b"apple\ncaf\xe9\n",
        "model/tokenizer.json": json.dumps({"vocab": {"a": 1, "b": 2, "c": 3}}),
        "weights.bin": b"\0\1",
        "wide.txt": "pear\n".encode("utf-16"),
        "mac.txt": b"pear\rfig\r",
        "large.txt": "fig\n" * 300,
        "half.yaml": "a: [1\n",
        "engine.py": "import re\n",
        "router.rb": "puts 1\n",
    }
    texts, skipped = read(project, files)
    assert texts == ["apple", "caf?"]
    assert {name: reason.partition(";")[0] for name, reason in skipped.items()} == {
        "model/tokenizer.json": "git ignores it",
        "weights.bin": "it is not a text file",
        "wide.txt": "it is saved as UTF-16",
        "mac.txt": "its lines end in CR alone",
        "large.txt": "it is larger than 1,000 bytes",
        "half.yaml": "line 1 does not parse",
        "engine.py": "no rules were found in it",
        "router.rb": "rules are not looked for in .rb files",
    }


def test_a_phrase_may_be_its_own_label(project):
    texts, _ = read(project, {"r.json": '{"fruit": "fruit", "veg": "veg", "leek": "veg"}'})
    assert texts == ["fruit", "veg", "leek"]


MANY = "apple pear plum fig quince lime lemon"
SENTENCE = "this is a whole sentence of well over eleven words about one apple"


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        ("r.py", f'"""{SENTENCE}"""\nVEG = ["leek", "kale"]\nFRUIT = words_of("{MANY}")\nprint("{SENTENCE}")\n', [3]),
        ("r.py", f'VEG = ["leek", "kale"]\nFRUIT = "{MANY}".split()\n', []),
        ("r.js", f'const VEG = ["leek", "kale"];\n\nconst FRUIT = "{MANY}";\n', [3]),
        ("r.yaml", f"description: {SENTENCE}\nveg: [leek, kale]\nfruit: {MANY}\n", [3]),
        ("r.yaml", f"veg: [leek, kale]\nfruit:\n  - {SENTENCE}\n", [3]),
        ("r.yaml", f"- regex: leek\n  why: {SENTENCE}\n- regex: kale\n  why: {SENTENCE}\n", []),
    ],
)
def test_a_long_text_beside_the_rules_is_not_left_out_in_silence(project, name, text, lines):
    found = read_rules(load_suite(project.notes()), {name: text.encode()}, ["fruit", "veg"])
    assert [rule.text for rule in found.rules][:2] == ["leek", "kale"]
    assert [it.line for it in found.skipped if "reads as prose" in it.reason] == lines


def test_the_suite_says_which_files_and_sections_hold_the_rules(project):
    project.write(".gitignore", "lists/\n")
    project.write("lists/unread.cf", "kale\n")
    project.commit()
    files = {"r.yaml": SECTIONS, "lists/a.cf": "A whole sentence is a rule here too.\n", "other.txt": "yam\n"}
    texts, skipped = read(project, files, 'rules = ["r.yaml#fruit", "lists/*.cf"]')
    assert texts == ["A whole sentence is a rule here too.", "apple", "plum"]
    assert list(skipped) == ["lists/unread.cf"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [("r.yml", "no such file"), ("r.yaml#fruits", "no rules there. Its rules are under fruit, unused")],
)
def test_a_misspelt_file_or_section_is_refused(project, entry, message):
    with pytest.raises(InputError, match=message):
        read(project, {"r.yaml": SECTIONS}, f'rules = "{entry}"')


def test_a_large_lexicon_is_within_the_limit_and_more_rules_are_refused(project, monkeypatch):
    lexicon = {"lexicon.txt": "".join(f"word{number}\t{number % 5}\n" for number in range(11_000))}
    assert len(read(project, lexicon)[0]) == 11_000
    monkeypatch.setattr(limits, "RULES", 100)
    with pytest.raises(InputError, match=r"more than 100 rules.*lexicon\.txt has 11,000.*`rules` key"):
        read(project, lexicon)
