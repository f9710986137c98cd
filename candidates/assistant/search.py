"""Finds the handbook's line for a question. The assistant and its judge both use it."""

import re
from pathlib import Path

LINES = [line[2:] for line in Path(__file__).with_name("handbook.md").read_text().splitlines() if line[:2] == "- "]
COMMON = {"the", "and", "for", "how", "what", "does", "can", "are", "your", "you", "which", "when", "there"}


def stems(text):
    return {word[:5].rstrip("s") for word in re.findall(r"[a-z]{3,}", text.lower()) if word not in COMMON}


def passages(question):
    best = max(LINES, key=lambda line: len(stems(line) & stems(question)))
    return [best] if stems(best) & stems(question) else []
