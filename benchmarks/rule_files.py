"""Generated rule files of the shapes that real ones have, each with a small engine and cases.

Each rule is one entry of `RuleFile.entries`, so that brute force can remove it without the workbench's help.
"""

import random
from dataclasses import dataclass
from pathlib import Path

from benchmarks.data import FILLER
from benchmarks.rule_sets import write_project

READ = "import re\nfrom pathlib import Path\n\nTEXT = Path(__file__).with_name({name!r}).read_text()\n"
PATTERNS = """
import yaml

TABLE = [(re.compile(row["regex"]), row["family"]) for row in yaml.load(TEXT, yaml.CSafeLoader)["clients"]]


def predict(text):
    return next((family for pattern, family in TABLE if pattern.search(text)), "other")
"""
LEXICON = """
WEIGHTS = {word: float(weight) for word, weight in (line.split("\\t") for line in TEXT.splitlines())}


def predict(text):
    total = sum(WEIGHTS.get(word, 0) for word in text.lower().split())
    return "neutral" if abs(total) < 0.5 else "positive" if total > 0 else "negative"
"""
STEMMED = """
ROWS = [line.split("\\t") for line in TEXT.splitlines()]
STEMS = [(re.compile(rf"\\b{re.sub('(ing|ed|s)$', '', word)}(ing|ed|s)?\\b"), float(weight)) for word, weight in ROWS]


def predict(text):
    total = sum(weight for stem, weight in STEMS if stem.search(text))
    return "neutral" if abs(total) < 0.5 else "positive" if total > 0 else "negative"
"""
TRIGGERS = """
ROWS = sorted((line.split("\\t") for line in TEXT.splitlines()), key=lambda row: -len(row[0]))
TRIGGERS = [(re.compile(rf"\\b{phrase}\\b"), tag) for phrase, tag in ROWS]


def predict(text):
    for pattern, tag in TRIGGERS:
        text = pattern.sub(tag, text)
    return "negated" if "<NEG>" in text else "affirmed"
"""
ENDINGS = ("", "s", "ed", "ing")


@dataclass
class RuleFile:
    name: str
    engine: str
    entries: list[str]
    cases: list[dict]
    header: str = ""

    def text(self, without: int | None = None) -> str:
        return self.header + "".join(entry for at, entry in enumerate(self.entries) if at != without)

    def line_of(self, entry: int) -> int:
        return (self.header + "".join(self.entries[:entry])).count("\n") + 1

    def write(self, root: Path) -> Path:
        suite = write_project(root, READ.format(name=self.name) + self.engine, self.cases)
        (root / "candidates" / self.name).write_text(self.text())
        return suite


def _words(chance: random.Random, number: int) -> list[str]:
    words = set()
    while len(words) < number:
        words.add("".join(chance.choice("bdfklmprtvz") + chance.choice("aeiou") for _ in range(3)) + "k")
    return chance.sample(sorted(words), number)


def _common_first(chance: random.Random, items: list, number: int) -> list:
    """As in real text, a few of the items are far commoner than the rest."""
    return [items[int(len(items) * chance.random() ** 3)] for _ in range(number)]


def _case(chance: random.Random, number: int, said: list[str], label: str) -> dict:
    words = said + chance.choices(FILLER, k=12)
    chance.shuffle(words)
    return {"id": f"c{number}", "text": f"{' '.join(words)} {number}", "label": label}


def patterns(rules: int = 450, cases: int = 3000, seed: int = 0) -> RuleFile:
    """An ordered table in which the first match wins. Every tenth name has a special case above its general one."""
    chance = random.Random(seed)
    names = [word.title() for word in _words(chance, rules * 10 // 11)]
    table = [(rf"{name}/(\d+)\.(\d+) Mobile", f"{name} Mobile") for name in names[::10]]
    table += [(rf"({name})(?:/(\d+)(?:\.(\d+)|)|)", name) for name in names]
    rows = []
    for number in range(cases):
        said = chance.sample(names, chance.choice((1, 1, 2, 3)))
        suffix = chance.choice(("", "", " Mobile"))
        rows.append(_case(chance, number, [f"{name}/{number % 9}.1{suffix}" for name in said], said[0]))
    entries = [f"  - regex: '{regex}'\n    family: {family}\n" for regex, family in table]
    return RuleFile("clients.yaml", PATTERNS, entries, rows, header="clients:\n")


def lexicon(rules: int = 7500, cases: int = 3000, seed: int = 0, stemmed: bool = False) -> RuleFile:
    """Weights that add up, so that two words can cancel. If `stemmed`, most inputs have other endings than the rule."""
    chance = random.Random(seed)
    weights = {word: chance.choice((-2, -1.5, -1, 1, 1.5, 2)) for word in _words(chance, rules)}
    words, endings, rows = list(weights), ENDINGS if stemmed else ("",), []
    for number in range(cases):
        said = _common_first(chance, words, chance.randrange(5))
        total = sum(weights[word] for word in said) + chance.gauss(0, 1)
        label = "neutral" if abs(total) < 0.5 else "positive" if total > 0 else "negative"
        rows.append(_case(chance, number, [word + chance.choice(endings) for word in said], label))
    entries = [f"{word}{chance.choice(endings)}\t{weight}\n" for word, weight in weights.items()]
    return RuleFile("lexicon.txt", STEMMED if stemmed else LEXICON, entries, rows)


def stemmed(rules: int = 400, cases: int = 1500, seed: int = 0) -> RuleFile:
    return lexicon(rules, cases, seed, stemmed=True)


def triggers(rules: int = 300, cases: int = 2000, seed: int = 0) -> RuleFile:
    """Phrases that negate, and longer phrases that are exceptions to them."""
    chance = random.Random(seed)
    words = _words(chance, rules)
    negating, others = words[: rules * 3 // 4], words[rules * 3 // 4 :]
    exceptions = [f"{word} {other}" for word, other in zip(negating, others, strict=False)]
    rows = []
    for number in range(cases):
        negations = _common_first(chance, negating, chance.choice((0, 0, 1, 1, 2)))
        said = negations + _common_first(chance, exceptions, chance.choice((0, 0, 1)))
        is_negated = bool(negations) != (chance.random() < 0.1)
        rows.append(_case(chance, number, said, "negated" if is_negated else "affirmed"))
    entries = [f"{word}\t<NEG>\n" for word in negating] + [f"{phrase}\t<SKIP>\n" for phrase in exceptions]
    return RuleFile("triggers.txt", TRIGGERS, entries, rows)


SHAPES = {"patterns": patterns, "lexicon": lexicon, "triggers": triggers, "stemmed": stemmed}


def passing(rules: RuleFile, root: Path, without: int | None = None) -> set[str]:
    """One plain run, in this process: writes the rule file, loads the engine and answers every case."""
    (root / "candidates" / rules.name).write_text(rules.text(without))
    engine = root / "candidates/rules.py"
    module = {"__file__": str(engine)}
    exec(engine.read_text(), module)
    return {case["id"] for case in rules.cases if module["predict"](case["text"]) == case["label"]}
