"""Makes a rule match less, so that it keeps the cases that it helps and loses those that it hurts.

A longer phrase acts as the rule did where it occurs, and not at all elsewhere. So one run without the rule is enough to
choose among thousands of phrases. Another run then counts what the chosen ones really do.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import regex

from workbench.analysis.fix.phrases import LEAST_SUPPORT, UNSPACED
from workbench.analysis.fix.steps import Step, on_rule
from workbench.analysis.rules.edit import replaced_by, with_text
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.rule_set import RuleSet

MOST_PHRASES = 3
"""A rule is replaced by at most this many longer phrases."""
MOST_EXCEPTIONS = 2
"""A pattern gets at most this many guards."""
MOST_TEXTS = 2000
_LETTER = rf"[\w--[{UNSPACED}]]"
_WORD = rf"(?:[{UNSPACED}]|{_LETTER}+(?:'{_LETTER}+)?)"
_REST_OF_WORD = f"{_LETTER}*"
_BEFORE = regex.compile(rf"(?rV1)({_WORD} ?)?({_WORD} ?)?({_REST_OF_WORD})$")
_AFTER = regex.compile(rf"(?V1)({_REST_OF_WORD})([ /]?{_WORD})?( ?{_WORD})?")
_CONTEXT = 60
_EXTENSIONS = ((0, 0), (0, 1), (1, 0), (1, 1), (0, 2), (2, 0))
"""How many words a longer phrase takes before the match, and how many after it."""


@dataclass(frozen=True)
class Record:
    """What one rule does to the cases that it matches."""

    rule: Rule
    texts: Mapping[int, str]
    """The input of each case that it matches."""
    helps: frozenset[int]
    hurts: frozenset[int]
    right: frozenset[int]
    """The cases that pass with it, whether or not they need it."""
    barred: frozenset[int]
    """The hurt cases that a narrower rule must not match."""


def narrowed(rule_set: RuleSet, record: Record, whole_texts: set[str]) -> Iterator[Step]:
    """`whole_texts` are the inputs in lower case. A phrase that is one of them would only memorise its case."""
    rule = record.rule
    if rule.slot is None or rule.kind == "code" or not record.helps:
        return
    phrases = _longer_phrases(record, whole_texts)
    if phrases:
        yield on_rule(rule_set, rule, "narrow", partial(_replaced_by, phrases), phrases)
    # What reads as a plain word may be used as a pattern. If it is not, the run shows that these keep nothing.
    as_pattern = replace(rule, kind="pattern")
    for pattern in _stricter_patterns(replace(record, rule=as_pattern)):
        yield on_rule(rule_set, rule, "narrow", partial(_with_pattern, pattern), (pattern,))


def _surroundings(rule: Rule, text: str) -> Iterator[tuple[list[str], str, list[str]]]:
    """For each match: ever longer texts before it, the match itself, and ever longer texts after it."""
    pattern = rule.text if rule.kind == "pattern" else regex.escape(rule.text)
    try:
        matches = list(regex.finditer(pattern, text, regex.IGNORECASE, timeout=1))[:3]
    except (regex.error, TimeoutError):
        return
    for found in matches:
        left = _BEFORE.search(text[max(0, found.start() - _CONTEXT) : found.start()])
        right = _AFTER.match(text, found.end(), found.end() + _CONTEXT)
        if found[0].strip() and left and right:
            far, near, rest = left.groups("")
            before = [rest, near + rest, far + near + rest]
            rest, near, far = right.groups("")
            yield before, found[0], [rest, rest + near, rest + near + far]


def _in_rule_case(rule: Rule, text: str) -> str:
    """Most classifiers put the input into lower case, unless their rules have capitals."""
    letters = re.sub(r"\\.", "", rule.text) if rule.kind == "pattern" else rule.text
    if letters.isupper():
        return text.upper()
    has_capitals = letters != letters.lower()
    return text if has_capitals else text.lower()


def _general_phrases(record: Record, whole_texts: set[str]) -> dict[str, set[int]]:
    """The longer phrases that several right cases hold and no barred one does, each with the cases that hold it."""
    rule = record.rule
    candidates: dict[str, set[int]] = defaultdict(set)
    for case in sorted(record.helps)[:MOST_TEXTS]:
        for before, match, after in _surroundings(rule, record.texts[case]):
            for left, right in _EXTENSIONS:
                phrase = _in_rule_case(rule, before[left] + match + after[right])
                if rule.can_become(phrase):
                    candidates[phrase].add(case)
    lower = {case: text.lower() for case, text in record.texts.items()}
    commonest = sorted(candidates, key=lambda phrase: (-len(candidates[phrase]), phrase))[:200]
    # Of phrases that do equally well, the one with fewer and longer words reads best: `card payment`, not `a card`.
    commonest.sort(key=lambda phrase: (phrase.count(" "), -len(phrase)))
    holding = {}
    for phrase in commonest:
        wanted = phrase.lower()
        cases = {case for case, text in lower.items() if wanted in text}
        is_general = len(cases & record.right) >= LEAST_SUPPORT and wanted not in whole_texts
        if is_general and cases.isdisjoint(record.barred):
            holding[phrase] = cases
    return holding


def _longer_phrases(record: Record, whole_texts: set[str]) -> tuple[str, ...]:
    """Picks, time and again, the phrase that wins most of the helped cases that no earlier one has."""
    holding = _general_phrases(record, whole_texts)
    chosen: list[str] = []
    taken: set[int] = set()

    def gain(phrase: str) -> int:
        new = holding[phrase] - taken
        return len(new & record.helps) - len(new & record.hurts)

    while holding and len(chosen) < MOST_PHRASES:
        best = max(holding, key=gain)
        if gain(best) <= 0:
            break
        chosen.append(best)
        taken |= holding.pop(best)
    return tuple(chosen)


def _possible_guards(record: Record) -> dict[tuple[str, str], set[int]]:
    """The cases that each guard would keep the pattern from matching, by the guard's side and text."""
    rule = record.rule
    cases_with: dict[tuple[str, str], set[int]] = defaultdict(set)
    for case, text in record.texts.items():
        for before, _, after in _surroundings(rule, text):
            if before[0]:
                cases_with["before", r"\b"].add(case)
            if after[0]:
                cases_with["after", r"\b"].add(case)
            for left in filter(None, before):
                cases_with["before", f"(?<!{_literal(rule, left)})"].add(case)
            for right in filter(None, after):
                cases_with["after", f"(?!{_literal(rule, right)})"].add(case)
    return cases_with


def _stricter_patterns(record: Record) -> Iterator[str]:
    """The pattern as a whole word, and the pattern with a lookaround against what stands beside it in hurt cases."""
    flags, body = re.findall(r"^(\(\?[a-z]+\))?(.*)", record.rule.text, re.DOTALL)[0]
    outside_groups = re.sub(r"\\.|\[.*?\]|\(.*\)", "", body)
    if "|" in outside_groups:
        body = f"(?:{body})"
    cases_with = _possible_guards(record)
    options = []
    for (side, guard), cases in cases_with.items():
        if len(cases) >= LEAST_SUPPORT or guard == r"\b":
            options.append((side, guard))
    if not options:
        return
    # Of guards that do equally well, the shortest is taken.
    options.sort(key=lambda option: (len(option[1]), option))
    excluded: set[int] = set()
    guards = {"before": "", "after": ""}

    def gain(option: tuple[str, str]) -> int:
        new = cases_with[option] - excluded
        # One barred case outweighs all the others.
        barred = len(record.texts) * len(new & record.barred)
        return barred + len(new & record.hurts) - len(new & record.helps)

    for _ in range(MOST_EXCEPTIONS):
        side, guard = max(options, key=gain)
        if gain((side, guard)) <= 0:
            return
        excluded |= cases_with[side, guard]
        guards[side] += guard
        yield f"{flags}{guards['before']}{body}{guards['after']}"


def _literal(rule: Rule, text: str) -> str:
    return re.escape(_in_rule_case(rule, text)).replace("\\ ", " ")


def _with_pattern(pattern: str, rule_set: RuleSet, rule: Rule) -> dict[str, str]:
    return with_text(rule_set.sources, rule, pattern)


def _replaced_by(phrases: tuple[str, ...], rule_set: RuleSet, rule: Rule) -> dict[str, str]:
    return replaced_by(rule_set.sources, rule, phrases)
