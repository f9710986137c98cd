"""Finds the cases in which a rule's text occurs. That is a guess at where the rule acts, and only a run confirms it."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Protocol, TypeVar

import polars as pl
from polars import col

from workbench.analysis.rules.model import Needle, Rule

Matches = dict[Rule, list[int]]
"""For each rule, the row numbers of some cases, in order."""

_JSON_STRING = r'"(?:[^"\\]|\\.)*"'
_JSON_KEY = rf"{_JSON_STRING}\s*:"
_ESCAPE = re.compile(r"\\[pP]\{[^}]*\}|\\.|\(\?P")
_ASCII_CLASSES = {r"\d": "[0-9]", r"\D": "[^0-9]", r"\w": "[0-9A-Za-z_]", r"\W": "[^0-9A-Za-z_]"}
"""Polars allows one class inside another, so these can stand wherever the escapes do."""
_SHORTEST_STEM = 4
_LONGEST_ENDING = 3
_WORD_START = "\x02"
_WORD_END = "\x03"
_PATTERN_SECONDS = 1


class Searched(Protocol):
    """A rule, or an edit to some rules."""

    @property
    def needles(self) -> Sequence[Needle]: ...


S = TypeVar("S", bound=Searched)


def searchable(inputs: pl.Series, structured: bool) -> pl.Series:
    """The text of each input. An input of several columns is JSON, and gives one line for each of its strings."""
    if not structured:
        return inputs.fill_null("")
    strings = inputs.fill_null("").str.replace_all(_JSON_KEY, "").str.extract_all(_JSON_STRING)
    return strings.list.eval(pl.element().str.json_path_match("$")).list.join("\n")


def occurrences(rules: Sequence[S], cases: pl.DataFrame, by_line: bool = True) -> dict[S, list[int]]:
    """The cases whose `text` has one of a rule's phrases in any letter case, or matches one of its patterns.

    With `by_line`, `^` and `$` match at each line break.
    """
    phrases, patterns = _phrases_and_patterns(rules)
    with_phrase = _with_phrases({phrase.lower() for phrase in phrases}, cases, _lower_case(cases))
    flags = "(?m)" if by_line else ""
    with_pattern = _with_patterns([flags + pattern for pattern in patterns], cases)

    def found(needle: Needle) -> list[int]:
        if needle.is_pattern:
            return with_pattern[flags + needle.text]
        return with_phrase.get(needle.text.lower(), [])

    return {rule: united(map(found, rule.needles)) for rule in rules}


def whole_word_occurrences(rules: Sequence[Rule], cases: pl.DataFrame) -> Matches:
    """Like `occurrences` for rules that have only phrases, but a phrase does not count inside a longer word."""
    phrases, _ = _phrases_and_patterns(rules)
    lower = pl.Series([phrase.lower() for phrase in phrases], dtype=pl.String)
    marked = dict(zip(phrases, _with_marked_words(lower), strict=True))
    texts = _with_marked_words(_lower_case(cases))
    with_phrase = _with_phrases(set(marked.values()), cases, texts)

    def found(needle: Needle) -> list[int]:
        return with_phrase.get(marked[needle.text], [])

    return {rule: united(map(found, rule.needles)) for rule in rules}


def loose_occurrences(rules: Sequence[Rule], cases: pl.DataFrame) -> Matches:
    """Where the rules would match if the candidate ignored letter case and the endings of words."""
    phrases, patterns = _phrases_and_patterns(rules)
    stems = {}
    for phrase in phrases:
        stems[phrase] = [_WORD_START + stem for stem in _stems(phrase)]
    texts = _with_marked_words(_lower_case(cases))
    with_stem = _with_phrases(set(chain.from_iterable(stems.values())), cases, texts)
    with_pattern = _with_patterns([f"(?im){pattern}" for pattern in patterns], cases)

    def found(needle: Needle) -> Collection[int]:
        if needle.is_pattern:
            return with_pattern[f"(?im){needle.text}"]
        each = [set(with_stem.get(stem, ())) for stem in stems[needle.text]]
        return set.intersection(*each) if each else ()

    return {rule: united(map(found, rule.needles)) for rule in rules}


def _phrases_and_patterns(rules: Sequence[Searched]) -> tuple[list[str], list[str]]:
    needles = {needle for rule in rules for needle in rule.needles}
    phrases = [needle.text for needle in needles if not needle.is_pattern]
    patterns = [needle.text for needle in needles if needle.is_pattern]
    return phrases, patterns


def matching_words(rule: Rule, text: str) -> list[str]:
    """The parts of a text that the rule matches, in lower case: as they are written, or with other endings."""
    words: list[str] = []
    for needle in rule.needles:
        if needle.is_pattern:
            words += _found_by(f"(?i){needle.text}", text)
        elif needle.text.lower() in text.lower():
            words.append(needle.text)
        else:
            any_endings = r"\W+".join(rf"\b{stem}\w*" for stem in _stems(needle.text))
            words += re.findall(any_endings, text.lower())
    return [word.lower() for word in words if word.strip()]


def united(lists: Iterable[Iterable[int]]) -> list[int]:
    return sorted(set[int]().union(*lists))


def _stems(phrase: str) -> list[str]:
    words = re.findall(r"\w+", phrase.lower())
    return [word[: max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING)] for word in words]


def _lower_case(cases: pl.DataFrame) -> pl.Series:
    return cases["text"].str.to_lowercase()


def _with_marked_words(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(r"\w+", f"{_WORD_START}${{0}}{_WORD_END}")


def _with_phrases(phrases: set[str], cases: pl.DataFrame, texts: pl.Series) -> dict[str, list[int]]:
    """The cases of each phrase that occurs at all. One pass over the texts finds every phrase."""
    phrases = phrases - {""}
    if not phrases:
        return {}
    hits = cases.select("case", phrase=texts.str.extract_many(list(phrases), overlapping=True))
    pairs = hits.explode("phrase").drop_nulls()
    return dict(pairs.group_by("phrase").agg(col("case").unique()).iter_rows())


def _with_patterns(patterns: Sequence[str], cases: pl.DataFrame) -> dict[str, list[int]]:
    """A pattern with no capital letter is tried on the text in lower case, as most classifiers would try it."""
    if not patterns:
        return {}
    cases = cases.with_columns(lower=_lower_case(cases))
    texts = cases["text"]
    is_ascii = (texts.str.len_bytes() == texts.str.len_chars()).all()
    columns = {pattern: _column_for(pattern) for pattern in patterns}
    searches: list[pl.Expr] = []
    for pattern, column in columns.items():
        quick = _for_ascii(pattern) if is_ascii else pattern
        # A pattern that Polars cannot run gives nulls, and so seems to match every case.
        matches = col(column).str.contains(quick, strict=False).fill_null(True)
        searches.append(col("case").filter(matches).implode().alias(str(len(searches))))
    found = dict(zip(columns, cases.select(searches).row(0), strict=True))
    for pattern, column in columns.items():
        if len(found[pattern]) == cases.height:
            found[pattern] = _searched(pattern, cases["case"], cases[column])
    return found


def _column_for(pattern: str) -> str:
    letters = _ESCAPE.sub("", pattern)
    return "text" if any(map(str.isupper, letters)) else "lower"


def _for_ascii(pattern: str) -> str:
    """The pattern without Unicode's large classes, which take Polars longer to compile than to search for."""
    return _ESCAPE.sub(lambda escape: _ASCII_CLASSES.get(escape[0], escape[0]), pattern)


def _searched(pattern: str, cases: pl.Series, texts: pl.Series) -> list[int]:
    """For what Polars cannot run, such as a lookahead. A pattern that is invalid or far too slow matches nothing."""
    import regex

    try:
        search = regex.compile(pattern).search
        return [case for case, text in zip(cases, texts, strict=True) if search(text, timeout=_PATTERN_SECONDS)]
    except (regex.error, TimeoutError):
        return []


def _found_by(pattern: str, text: str) -> list[str]:
    import regex

    try:
        return [found[0] for found in regex.finditer(pattern, text, regex.MULTILINE, timeout=_PATTERN_SECONDS)]
    except (regex.error, TimeoutError):
        return []
