"""Finds the texts that act as rules, although they are written in a form that is not read as one.

No list of forms is complete. So each text that stands outside every rule, and occurs in an input, is made to match
nothing. If that changes only the answers of cases that have it, the text works as a rule, and the user is told so.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from workbench.analysis.rules.edit import MATCHES_NOTHING
from workbench.analysis.rules.find.matchers import has_word, looks_like_pattern
from workbench.analysis.rules.model import Needle, Rule, Skipped
from workbench.analysis.rules.occurrences import occurrences
from workbench.analysis.rules.rule_set import RuleSet, encoded
from workbench.analysis.rules.trials import Trials
from workbench.analysis.syntax.nodes import Node
from workbench.analysis.syntax.parse import parse
from workbench.analysis.syntax.pieces import is_long, rewritten
from workbench.analysis.syntax.series import replaced
from workbench.analysis.variant_grading import VariantResult
from workbench.analysis.variants import Variant
from workbench.base.changeset import FileContents

MOST_TRIED = 30
SAMPLE = 100
"""A text is tried on this many of the cases that have it, and on as many that do not."""
UNRECOGNISED = "a text here decides cases as a rule does, but is written in a form that is not read as one"
NOT_TRIED = "from here on, many texts outside the rules occur in inputs, and were not tried"


@dataclass(frozen=True, eq=False)
class _Text:
    file: str
    source: str
    node: Node

    @property
    def needles(self) -> Sequence[Needle]:
        return [Needle(self.node.value, looks_like_pattern(self.node.value))]

    def silenced(self) -> FileContents:
        """The file, with a word that no input has in place of this text."""
        node = self.node
        replacement = node.span, MATCHES_NOTHING
        if node.quoting:
            replacement = rewritten(self.source, node, (0, len(node.value)), MATCHES_NOTHING)
        return encoded({self.file: replaced(self.source, [replacement])})

    def skipped(self, reason: str) -> Skipped:
        return Skipped(self.file, self.source.count("\n", 0, self.node.span[0]) + 1, reason)


def unrecognised_rules(trials: Trials) -> list[Skipped]:
    rule_set = trials.rule_set
    matches = occurrences(list(_outside_the_rules(rule_set)), rule_set.cases)
    texts = [text for text, cases in matches.items() if cases]
    tried = texts[:MOST_TRIED]
    every_case = rule_set.cases["case"]
    variants = []
    for text in tried:
        others = every_case.filter(~every_case.is_in(matches[text]))
        cases = [*matches[text][:SAMPLE], *others.gather_every(len(others) // SAMPLE + 1)]
        variants.append(Variant(text.silenced, cases))

    found = []
    for text, result in zip(tried, trials.run(variants), strict=True):
        if _acted_as_a_rule(trials, result, matches[text]):
            found.append(text.skipped(UNRECOGNISED))
    first_untried = {text.file: text for text in reversed(texts[MOST_TRIED:])}
    found += [text.skipped(NOT_TRIED) for text in first_untried.values()]
    return list(dict.fromkeys(found))


def _acted_as_a_rule(trials: Trials, result: VariantResult, matches: list[int]) -> bool:
    if result.failure:
        return False
    changes = trials.compared(result, trials.base)
    if changes.is_empty() or changes["crashed"].any():
        return False
    # A text that comes back as the answer is a label.
    is_answer = any(changes[field.given].str.contains(MATCHES_NOTHING).any() for field in trials.rule_set.fields)
    return not is_answer and set(changes["case"]) <= set(matches)


def _outside_the_rules(rule_set: RuleSet) -> Iterator[_Text]:
    """Where the suite names sections, the rest of their file is not wanted."""
    for file, rules in groupby(rule_set.rules, lambda rule: rule.file):
        if "" not in rule_set.found.sections.get(file, {""}):
            continue
        source = rule_set.sources[file]
        for node in _texts_beside(parse(file, source).root, list(rules)):
            if has_word(node.value) and node.value.isprintable() and not is_long(node.value):
                yield _Text(file, source, node)


def _texts_beside(root: Node, rules: Sequence[Rule]) -> Iterator[Node]:
    """The strings, and the keys such as `a` in `dict(a=1)`, that touch none of the rules. Both are in file order."""
    ends = [rule.span[1] for rule in rules]
    waiting = [root]
    while waiting:
        node = waiting.pop()
        start, end = node.span
        following = bisect_right(ends, start)
        touches_a_rule = following < len(rules) and rules[following].span[0] < end
        if touches_a_rule and rules[following].span[0] <= start and end <= ends[following]:
            continue
        if node.quoting and not touches_a_rule:
            yield node
        elif node.kind == "pair" and node.children[0].kind == "name":
            yield node.children[0]
        waiting += reversed(node.children)
