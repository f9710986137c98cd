"""Changes rules in a file's text, in that file's own style. Nothing here touches a file.

Each function takes the texts by file name, and gives the new text of each file that it changes.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from workbench.analysis.rules.find import parts_of
from workbench.analysis.rules.find.matchers import matching_strings
from workbench.analysis.rules.model import Rule, Slot
from workbench.analysis.syntax.nodes import Node
from workbench.analysis.syntax.pieces import rewritten
from workbench.analysis.syntax.series import Replacement, Series, TextSpan, edited, replaced

__all__ = ["MATCHES_NOTHING", "beside", "moved", "parts_of", "replaced_by", "with_text", "without"]

MATCHES_NOTHING = "zqmatchesnothing"
"""A word that no input holds. It serves as a phrase, as a regex and as a key."""
# What a pattern has around its words, which a copy with other words keeps.
_WRAPPED = re.compile(r"(?:\(\?i\))?(?:\\b)?(.*?)(?:\\b)?", re.DOTALL)


def without(sources: Mapping[str, str], rules: Iterable[Rule], silence: Iterable[Rule] = ()) -> dict[str, str]:
    """Deletes `rules`. Those in `silence` stay where they are, and are made to match nothing."""
    removed: dict[tuple[str, Series], set[int]] = defaultdict(set)
    for rule in rules:
        removed[rule.file, rule.series].add(rule.index)
    replacements: dict[str, list[Replacement]] = defaultdict(list)
    for (file, series), indexes in removed.items():
        replacements[file] += edited(sources[file], series, indexes)
    for rule in silence:
        replacements[rule.file] += _silenced(sources[rule.file], rule)
    return {file: replaced(sources[file], found) for file, found in replacements.items()}


def _silenced(text: str, rule: Rule) -> Iterator[Replacement]:
    if rule.never:
        yield rule.never
        return
    for test in rule.tests:
        for string in matching_strings(test):
            # The number keeps the keys of a map apart.
            yield rewritten(text, string, (0, len(string.value)), f"{MATCHES_NOTHING}{string.span[0]}")


def with_text(sources: Mapping[str, str], rule: Rule, text: str) -> dict[str, str]:
    """Makes the rule match `text`, which is a phrase or a pattern as the rule's own text is. The rule needs a slot."""
    assert rule.slot
    source = sources[rule.file]
    change = rewritten(source, rule.slot.string, rule.slot.part, text)
    return {rule.file: replaced(source, [change])}


def moved(sources: Mapping[str, str], rule: Rule, before: Rule | None) -> dict[str, str]:
    """Moves the rule to stand before another of the same series. With None, it goes to the end of its series."""
    assert before is None or before.series is rule.series
    source = sources[rule.file]
    series = rule.series
    place = before.index if before else _end_of(source, series)
    if place in (rule.index, rule.index + 1):
        return {rule.file: source}
    start, end = rule.span
    changes = edited(source, series, [rule.index], {place: [source[start:end]]})
    return {rule.file: replaced(source, changes)}


def _end_of(source: str, series: Series) -> int:
    """The index after the last member. The empty line that ends a text file stays last."""
    end = len(series.spans)
    while not source[slice(*series.spans[end - 1])].strip():
        end -= 1
    return end


def beside(
    sources: Mapping[str, str],
    rule: Rule,
    phrase: str,
    label: str | None = None,
    before: bool = False,
    *,
    place: int | None = None,
    also: Iterable[Replacement] = (),
) -> tuple[dict[str, str], int]:
    """Writes a copy of the rule after it or before it, to match a literal phrase. Also gives the copy's line.

    The rule needs a slot. The copy can be given another `label` only if that slot has a label. With `place`, it goes
    before that member of the series instead. `also` are further changes to the rule's text, for the copy alone.
    """
    slot = rule.slot
    assert slot
    source = sources[rule.file]
    changes = [*_matching(source, rule, slot, phrase), *also]
    if label is not None and label != rule.label:
        assert slot.label
        changes.append(_whole(source, slot.label, label))

    copy = _copy_of(source, rule, changes)
    if copy is None:
        # The rule is a piece of a string whose quotes cannot hold the phrase, so the whole string gets other quotes.
        values = [slot.string.value, _value_with(rule, slot, phrase)]
        if before:
            values.reverse()
        change = _whole(source, slot.string, rule.series.joiner.join(values))
        (start, _), _ = change
        return {rule.file: replaced(source, [change])}, source.count("\n", 0, start) + 1

    if place is None:
        place = rule.index if before else rule.index + 1
    insertions = edited(source, rule.series, (), {place: [copy]})
    (start, _), added = insertions[-1]
    line = source.count("\n", 0, start) + 1
    if not before:
        line += added.count("\n", 0, added.index(copy))
    return {rule.file: replaced(source, insertions)}, line


def replaced_by(sources: Mapping[str, str], rule: Rule, phrases: Sequence[str]) -> dict[str, str]:
    """Puts a copy of the rule for each literal phrase in its place. The rule needs a slot."""
    slot = rule.slot
    assert slot
    source = sources[rule.file]
    copies = [_copy_of(source, rule, _matching(source, rule, slot, phrase)) for phrase in phrases]
    written = [copy for copy in copies if copy is not None]
    if len(written) < len(copies):
        # The rule is a piece of a string whose quotes cannot hold a phrase, so the whole string gets other quotes.
        joined = rule.series.joiner.join(_value_with(rule, slot, phrase) for phrase in phrases)
        return {rule.file: replaced(source, [_whole(source, slot.string, joined)])}
    *first, last = written
    above = edited(source, rule.series, (), {rule.index: first}) if first else []
    return {rule.file: replaced(source, [*above, (rule.span, last)])}


def _as_text_of(rule: Rule, slot: Slot, phrase: str) -> tuple[TextSpan, str]:
    """The part of the rule's string that a literal phrase replaces, and the phrase as it is written there."""
    if rule.kind == "pattern":
        return _inside_word_boundaries(slot), _as_pattern(phrase)
    return slot.part, phrase


def _value_with(rule: Rule, slot: Slot, phrase: str) -> str:
    """The value of the rule's string, with the phrase in place of the rule's text."""
    (start, end), written = _as_text_of(rule, slot, phrase)
    return slot.string.value[:start] + written + slot.string.value[end:]


def _matching(source: str, rule: Rule, slot: Slot, phrase: str) -> list[Replacement]:
    """What makes a copy of the rule match the phrase. A record that has a name is named after the phrase."""
    changes = [rewritten(source, slot.string, *_as_text_of(rule, slot, phrase))]
    return [*changes, _whole(source, slot.name, phrase)] if slot.name else changes


def _copy_of(source: str, rule: Rule, changes: Sequence[Replacement]) -> str | None:
    """The rule's text with these changes. None if one of them reaches outside the rule."""
    start, end = rule.span
    inside = []
    for (change_start, change_end), text in changes:
        if change_start < start or change_end > end:
            return None
        inside.append(((change_start - start, change_end - start), text))
    return replaced(source[start:end], inside)


def _whole(source: str, string: Node, value: str) -> Replacement:
    return rewritten(source, string, (0, len(string.value)), value)


def _inside_word_boundaries(slot: Slot) -> TextSpan:
    found = _WRAPPED.fullmatch(slot.string.value, *slot.part)
    assert found
    return found.span(1)


def _as_pattern(phrase: str) -> str:
    """`re.escape` also escapes spaces and hyphens, which nobody writes and which JavaScript may refuse."""
    return re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", phrase)
