"""Generated rule classifiers of several kinds, with cases for them."""

import json
import random
from pathlib import Path

from benchmarks.data import FILLER

SUITE = """cases = "cases/set.jsonl"
input = "text"
label = "label"
candidate = {python = "candidates/rules.py:predict"}
line = [{metric = "accuracy", min = 0}]
"""
CODE = {
    "first-match": """
def predict(text):
    text = text.lower()
    for label, phrases in RULES.items():
        if any(phrase in text for phrase in phrases):
            return label
    return "other"
""",
    "voting": """
def predict(text):
    text = text.lower()
    votes = {label: sum(phrase in text for phrase in phrases) for label, phrases in RULES.items()}
    return max(votes, key=votes.get) if any(votes.values()) else "other"
""",
    "regex": """
import re

PATTERNS = {label: re.compile(pattern, re.I) for label, pattern in RULES.items()}


def predict(text):
    return next((label for label, pattern in PATTERNS.items() if pattern.search(text)), "other")
""",
    "regex-voting": """
import re

PATTERNS = {label: [re.compile(rf"\\b{phrase}", re.I) for phrase in phrases] for label, phrases in RULES.items()}


def predict(text):
    votes = {label: sum(bool(pattern.search(text)) for pattern in patterns) for label, patterns in PATTERNS.items()}
    return max(votes, key=votes.get) if any(votes.values()) else "other"
""",
    "stemming": """
def stem(word):
    for ending in ("ing", "ed", "s"):
        if word.endswith(ending):
            return word[: -len(ending)]
    return word


def predict(text):
    stems = {stem(word) for word in text.lower().split()}
    votes = {label: sum(stem(phrase) in stems for phrase in phrases) for label, phrases in RULES.items()}
    winners = [label for label in votes if votes[label] == max(votes.values())]
    return winners[0] if len(winners) == 1 else "other"
""",
}


def source(kind: str, rules: dict[str, list[str]]) -> str:
    def written(phrases: list[str]) -> str:
        return rf'r"\b(?:{"|".join(phrases)})\b"' if kind == "regex" else json.dumps(phrases)

    entries = "".join(f'    "{label}": {written(phrases)},\n' for label, phrases in rules.items())
    return f"RULES = {{\n{entries}}}\n\n{CODE[kind]}"


def generated(kind: str, rules: int, labels: int, cases: int, seed: int = 0) -> tuple[dict[str, list[str]], list[dict]]:
    """A case has up to two words of its label's, and at times one of another label's. With stemming, endings vary."""
    chance, words = random.Random(seed), set()
    while len(words) < rules:
        words.add("".join(chance.choice("bdfklmprtvz") + chance.choice("aeiou") for _ in range(3)) + "k")
    stems = {f"topic_{number}": sorted(words)[number::labels] for number in range(labels)}
    endings = ("", "s", "ed", "ing") if kind == "stemming" else ("",)
    rows = []
    for number in range(cases):
        label = chance.choice(list(stems))
        said = chance.sample(stems[label], chance.choice((0, 1, 1, 1, 2)))
        said += chance.sample(stems[chance.choice(list(stems))], chance.choice((0, 0, 1)))
        said = [stem + chance.choice(endings) for stem in said] + chance.choices(FILLER, k=9)
        chance.shuffle(said)
        rows.append({"id": f"c{number}", "text": f"{' '.join(said)} {number}", "label": label})
    return {label: [stem + chance.choice(endings) for stem in own] for label, own in stems.items()}, rows


def write_project(root: Path, code: str, rows: list[dict]) -> Path:
    cases = "".join(json.dumps(row) + "\n" for row in rows)
    for name, text in {"candidates/rules.py": code, "cases/set.jsonl": cases, "thresholds/set.toml": SUITE}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root / "thresholds/set.toml"
