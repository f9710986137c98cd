"""Where a rule's text occurs in inputs. This is a guess at where the rule acts, and only a run confirms it."""

import re
from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from workbench.analysis.rules.model import Rule

_REGEX_SYNTAX = re.compile(r"[\\^$*+?\[({|]")
_SHORTEST_STEM, _LONGEST_ENDING = 4, 3


def _pattern(rule: Rule) -> str | None:
    """The rule as a regular expression that Polars can run, if it looks like one."""
    if _REGEX_SYNTAX.search(rule.text) or (rule.kind == "pattern" and "." in rule.text):
        with suppress(pl.exceptions.PolarsError):
            if not pl.Series([""]).str.contains(f"(?i){rule.text}").item():
                return f"(?i){rule.text}"
    return None


def occurrences(rules: Sequence[Rule], cases: pl.DataFrame) -> dict[Rule, pl.Series]:
    """For each rule, the `case` of the rows whose lower-case `text` contains the rule's text or matches its regex."""
    patterns = {rule: pattern for rule in rules if (pattern := _pattern(rule))}
    phrases = list({rule.text.lower() for rule in rules if rule not in patterns})
    holding: dict[str, pl.Series] = {}
    if phrases:
        hits = cases.select("case", phrase=pl.col("text").str.extract_many(phrases, overlapping=True))
        grouped = hits.explode("phrase").drop_nulls().group_by("phrase").agg(pl.col("case").unique().sort())
        holding = dict(zip(grouped["phrase"], grouped["case"], strict=True))
    nowhere = cases["case"].clear()
    return {
        rule: cases["case"].filter(cases["text"].str.contains(patterns[rule]))
        if rule in patterns
        else holding.get(rule.text.lower(), nowhere)
        for rule in rules
    }


def matching_words(rule: Rule, text: str) -> list[str]:
    """The parts of a lower-case text that the rule matches: as written, or with other endings, as a stemmer would."""
    if pattern := _pattern(rule):
        return [found for found in pl.Series([text]).str.extract_all(pattern).item() if found.strip()]
    return [rule.text.lower()] if rule.text.lower() in text else stems_in(rule, text)


def stems_in(rule: Rule, text: str) -> list[str]:
    words = re.findall(r"\w+", rule.text.lower())
    stems = [word[: max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING)] for word in words]
    if not stems or not all(stem in text for stem in stems):
        return []
    return re.findall(r"\W+".join(rf"\b{stem}\w*" for stem in stems), text)
