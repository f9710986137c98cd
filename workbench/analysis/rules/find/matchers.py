"""What a rule looks for in an input: a phrase, a regular expression, a LIKE pattern or a list of token patterns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from workbench.analysis.rules.model import Needle, RuleKind, Slot
from workbench.analysis.syntax.nodes import Node
from workbench.analysis.syntax.pieces import trimmed

_REGEX_SIGN = re.compile(r"\\[bdswBDSW.(/]|\(\?|\.[*+]|\w\|\w|\A\^|\w\$\Z|\[[^]]*\w-\w[^]]*\]|[])][?*+{]|\w\?\w|s\?\Z")
_SPECIAL = re.compile(r"[\\^$|?*+()\[\]{}]")
_NOT_LITERAL = re.compile(r"\\.|\[\^?\]?(?:\\.|[^]\\])*\]|\(\?(?:P?<\w+>|[aiLmsux]+)|\{\d*,?\d*\}")
_TOKEN_TEXTS = {"LOWER", "TEXT", "ORTH", "LEMMA", "NORM"}
_TOKEN_KEYS = _TOKEN_TEXTS | {"OP", "POS", "TAG", "DEP", "SHAPE", "LENGTH", "ENT_TYPE", "MORPH", "SPACY", "_"}


@dataclass(frozen=True, slots=True)
class Matcher:
    text: str
    kind: RuleKind
    needles: tuple[Needle, ...]
    tests: tuple[Node, ...]
    slot: Slot | None = None


def literal_text(pattern: str) -> str:
    """What is left of a pattern without its escapes, character classes and the like."""
    return _NOT_LITERAL.sub("\0", pattern)


def has_word(pattern: str) -> bool:
    return bool(re.search(r"[^\W\d_]{2}|[^\x00-\x7f]", literal_text(pattern)))


def looks_like_pattern(text: str) -> bool:
    """An emoticon has the signs of a regular expression too, but it has no word and no escape."""
    return bool(_REGEX_SIGN.search(text)) and (has_word(text) or bool(re.search(r"\\[bdsw]", text)))


def are_patterns(texts: Sequence[str]) -> bool:
    """Whether a list is one of regular expressions. Its plain words could be either, so only the others decide."""
    special = [text for text in texts if _SPECIAL.search(text)]
    return sum(map(looks_like_pattern, special)) * 3 > len(special)


def of_string(string: Node, is_pattern: bool) -> Matcher:
    """White space around a phrase may be padding, as in a table, so the slot leaves it out."""
    value = string.value
    start, end = trimmed(value, (0, len(value)))
    is_quoted = string.quoting is not None and string.quoting.bodies[0].start > string.span[0]
    is_blank = start == end
    is_alternative = is_pattern and string.whole and "\n" not in value
    if is_quoted or is_blank or is_alternative:
        start, end = 0, len(value)
    text = value[start:end]
    slot = Slot(string, (start, end)) if string.quoting else None
    kind: RuleKind = "pattern" if is_pattern else "phrase"
    return Matcher(text, kind, (Needle(text, is_pattern),), (string,), slot)


def of_like(string: Node, wildcards: str) -> Matcher:
    """A pattern of SQL's LIKE or GLOB. `wildcards` are its signs for any text and for any one character."""
    many = wildcards[0]
    one = wildcards[1]
    value = string.value
    start = len(value) - len(value.lstrip(many))
    inner = value.strip(many)
    if many not in inner and one not in inner:
        slot = Slot(string, (start, start + len(inner)))
        return Matcher(inner, "phrase", (Needle(inner, False),), (string,), slot)
    signs = {many: ".*", one: "."}
    pattern = "".join(signs.get(character) or re.escape(character) for character in inner)
    return Matcher(value, "code", (Needle(pattern, True),), (string,))


def combined(text: str, matchers: Sequence[Matcher], tests: Sequence[Node], kind: RuleKind = "code") -> Matcher:
    """A rule that looks for several things. It has no slot, since no one string is its text."""
    return Matcher(text, kind, tuple(needle for it in matchers for needle in it.needles), tuple(tests))


def _token_key(pair: Node) -> str:
    return pair.children[0].value.upper() if pair.kind == "pair" else ""


def is_token_list(node: Node) -> bool:
    """Whether this is one of spaCy's patterns, such as `[{"LOWER": "no"}, {"LOWER": "sign"}]`."""
    if node.kind != "list" or not node.children or any(child.kind != "map" for child in node.children):
        return False
    pairs = [pair for token in node.children for pair in token.children]
    # Records that each have only a `text` are no tokens.
    are_plain_records = all(pair.children[0].value == "text" for pair in pairs if pair.children)
    if are_plain_records:
        return False
    keys = map(_token_key, pairs)
    return all(key in _TOKEN_KEYS or key.startswith(("IS_", "LIKE_")) for key in keys)


def of_tokens(tokens: Node) -> Matcher:
    shown = []
    patterns = []
    for token in tokens.children:
        keys = {_token_key(pair): pair.children[-1] for pair in token.children}
        texts = [keys[key] for key in sorted(_TOKEN_TEXTS & keys.keys())]
        words = [string.value for text in texts for string in matching_strings(text)]
        is_regex = any(_token_key(pair) == "REGEX" for text in texts for pair in text.children)
        shown.append("|".join(words) or "…")
        if not words or "OP" in keys:
            # A token that names no word, or that may be left out or repeated, could be any text.
            patterns.append(".*")
            continue
        if is_regex:
            choices = [word.strip("^$") for word in words]
        else:
            choices = [re.escape(word) for word in words]
        patterns.append(f"(?:{'|'.join(choices)})")
    matches_anything = set(patterns) == {".*"}
    needles = () if matches_anything else (Needle(r"\s*".join(patterns), True),)
    return Matcher(" ".join(shown), "code", needles, (tokens,))


def matching_strings(node: Node) -> Iterator[Node]:
    """The strings in a rule's test that are compared with the input. A key, or a token's `OP`, is not one."""
    if node.quoting:
        yield node
    elif node.kind == "pair":
        if _token_key(node) not in ("OP", "NOT_IN"):
            yield from matching_strings(node.children[-1])
    else:
        for child in node.children:
            yield from matching_strings(child)
