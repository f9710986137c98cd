"""Gathers the changes to a file into edits, and names each by the rule that it concerns."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from workbench.analysis.blame.changes import Change, Drop, Entry, PutBack
from workbench.analysis.blame.parts import EditPart, Wording
from workbench.analysis.rules.find import parts_of
from workbench.analysis.rules.find.matchers import literal_text, looks_like_pattern
from workbench.analysis.rules.model import Needle, Rule
from workbench.analysis.syntax.nodes import Node, SyntaxTree
from workbench.analysis.syntax.pieces import separator_of
from workbench.analysis.syntax.series import Series, TextSpan

_SHORT_PATTERN = 20
_MOST_WORDS = 3
_EITHER_CASE = re.compile(r"(?i)(?:\[|\((?:\?:)?)([a-z])\|?\1[])]")
"""A letter such as `[Bb]` or `(?:B|b)`."""
_MOST_APART = 20
"""If more members than this have moved, or more comments have changed, they are one edit."""
_ALL_MOVES = object()
_ALL_COMMENTS = object()
"""The keys under which the changes of those two edits are gathered."""


class RuleIndex:
    """The rules of one version of a file, by their place in its text."""

    def __init__(self, tree: SyntaxTree, rules: Sequence[Rule]) -> None:
        self.tree = tree
        self.rules = rules
        self._starts = [rule.span[0] for rule in rules]
        self._rules_of_label = Counter(rule.label for rule in rules)

    @cached_property
    def _docstrings(self) -> set[TextSpan]:
        is_program = bool(self.tree.false)
        if not is_program:
            return set()
        spans = set()
        for node in self.tree.root.walk():
            if node.kind == "block":
                spans |= {statement.span for statement in node.children if statement.kind == "string"}
        return spans

    def is_comment(self, node: Node | None) -> bool:
        """Also true of no node at all."""
        return node is None or node.kind == "comment" or node.whole_string.span in self._docstrings

    def around(self, node: Node | None) -> Rule | None:
        return self.at(node.span) if node else None

    def at(self, span: TextSpan) -> Rule | None:
        index = bisect_right(self._starts, span[0]) - 1
        if index < 0:
            return None
        rule = self.rules[index]
        return rule if span[1] <= rule.span[1] else None

    def inside(self, node: Node | None) -> Sequence[Rule]:
        if node is None:
            return ()
        first = bisect_left(self._starts, node.span[0])
        end = bisect_left(self._starts, node.span[1])
        return self.rules[first:end]

    def phrases_in(self, node: Node | None) -> list[str]:
        around = self.around(node)
        rules = [around] if around and node and not node.is_scalar else self.inside(node)
        return [needle.text for rule in rules for needle in rule.needles]

    def is_whole(self, rule: Rule, node: Node) -> bool:
        """Whether the node is all of the rule. A rule's span also holds the dash of a YAML item."""
        start, end = rule.span
        node_start, node_end = node.span
        if end != node_end:
            return False
        before_node = self.tree.text[start:node_start]
        return before_node.strip() in ("", "-")

    def node_of(self, rule: Rule) -> Node:
        """A node that stands for a rule."""
        is_bare = len(rule.tests) == 1 and self.is_whole(rule, rule.tests[0])
        return rule.tests[0] if is_bare else Node("code", rule.span, value=rule.text)

    def name(self, rule: Rule) -> str:
        """A pattern is hard to read. It goes by its label if no other rule has that label, or else by its words."""
        if rule.name:
            return rule.name
        if rule.kind != "pattern":
            return rule.text
        states_its_label = rule.slot and rule.slot.label
        if rule.label and states_its_label and self._rules_of_label[rule.label] == 1:
            return rule.label
        if len(rule.text) <= _SHORT_PATTERN:
            return rule.text
        in_one_case = _EITHER_CASE.sub(r"\1", rule.text)
        words: list[str] = re.findall(r"[^\W_][\w -]+[^\W_]", literal_text(in_one_case))
        if len(words) > _MOST_WORDS:
            return max(words[:_MOST_WORDS], key=len) + "…"
        return "…".join(words) or rule.text

    @cached_property
    def _by_text(self) -> dict[tuple[Series, str], list[Rule]]:
        found = defaultdict(list)
        for rule in self.rules:
            found[rule.series, rule.text].append(rule)
        return found

    def twin(self, rule: Rule) -> Rule | None:
        """Another rule of the same list that matches the same text."""
        for other in self._by_text[rule.series, rule.text]:
            if other is not rule:
                return other
        return None

    def text(self, node: Node | None) -> str:
        """A string's value, or the source of anything else."""
        if node is None:
            return ""
        return node.value if node.kind == "string" else self.tree.source(node)


class Namer:
    def __init__(self, file: str, old: RuleIndex, new: RuleIndex) -> None:
        self.file = file
        self.old = old
        self.new = new
        self._line_ends = [end.start() for end in re.finditer("\n", new.tree.text)]

    def line(self, at: int) -> int:
        return bisect_left(self._line_ends, at) + 1

    def edits(self, changes: Sequence[Change]) -> list[EditPart]:
        moves = sum(change.kind == "moved" for change in changes)
        comments = sum(map(self._is_layout, changes))
        groups: dict[object, list[Change]] = defaultdict(list)
        for change in changes:
            key: object
            if self._is_layout(change):
                key = _ALL_COMMENTS if comments > _MOST_APART else change
            elif change.kind == "moved" and moves > _MOST_APART:
                key = _ALL_MOVES
            else:
                key = self._record_changed(change) or change
            groups[key].append(change)

        found = []
        for key, group in groups.items():
            if key is _ALL_MOVES:
                wording = Wording("reordered", more=moves)
                line = self.line(group[0].at)
                found.append(EditPart(self.file, line, wording, tuple(group)))
            elif len(group) == 1:
                found += [self._edit([change]) for change in self._by_rule(group[0])]
            else:
                found.append(self._edit(group))
        return found

    def _is_layout(self, change: Change) -> bool:
        """A program may read a docstring, or a comment or white space in a text file, so a change to one is tried."""
        if self.old.is_comment(change.was) and self.new.is_comment(change.now):
            return True
        is_text = not self.new.tree.false and self.new.tree.root.kind == "lines"
        if not is_text or change.kind == "moved":
            return False
        old_words = self.old.text(change.was).split()
        new_words = self.new.text(change.now).split()
        return old_words == new_words

    def _enclosing(self, change: Change) -> Rule | None:
        """The rule of the new file that a change lies inside, unless the change adds or removes that whole rule."""
        if change.now:
            rule = self.new.around(change.now)
            if rule and change.kind != "changed" and self.new.is_whole(rule, change.now):
                return None
            return rule
        old = self.old.around(change.was)
        if old is None or (change.was and self.old.is_whole(old, change.was)):
            return None
        rule = self.new.at((change.at, change.at))
        # What was one rule with a list may now be a rule for each item. Then this is only the removed item's neighbour.
        return None if rule and rule.span in _members_left(change) else rule

    def _record_changed(self, change: Change) -> Rule | None:
        """The changes to one record are one edit, but for the phrases and alternatives that it gained or lost."""
        rule = self._enclosing(change)
        if rule is None or rule.never:
            return None
        if change.kind == "changed":
            return rule
        node = change.now or change.was
        is_piece = node is not None and node.whole is not None
        lists = [test for test in rule.tests if is_piece or test.kind != "string"]
        in_test = any(test.span[0] <= change.at < test.span[1] for test in lists)
        left_one_phrase = _members_left(change) == [test.span for test in rule.tests]
        return None if in_test or left_one_phrase else rule

    def _by_rule(self, change: Change) -> list[Change]:
        """A new entry or branch with several phrases is one edit for each. A new variable is one edit with its use."""
        [step, *_] = change.steps
        if change.kind != "added" or not isinstance(step, Drop) or self._enclosing(change):
            return [change]
        assert change.now
        if change.now.is_definition:
            return [change]
        rules = self.new.inside(change.now)
        if len(rules) == 1:
            [only] = rules
            if only.never and only.tests[0].kind == "either":
                rules = parts_of({self.file: self.new.tree.text}, only)
        if len(rules) < 2:
            return [change]
        entry = Entry(step, len(rules))
        changes = []
        for rule in rules:
            drop = Drop(rule.series, rule.index)
            node = self.new.node_of(rule)
            start, _ = rule.span
            changes.append(replace(change, now=node, at=start, steps=(drop,), entry=entry))
        return changes

    def _edit(self, changes: list[Change]) -> EditPart:
        first = changes[0]
        rule = self._enclosing(first)
        wording = self._part_wording(first, rule) if rule else self._whole_wording(first)
        old_nodes = [change.was for change in changes if change.was]
        new_nodes = [change.now for change in changes if change.now]
        before = "\n".join(self.old.tree.source(node) for node in old_nodes)
        after = "\n".join(self.new.tree.source(node) for node in new_nodes)
        contexts = [node.whole_string.value for node in old_nodes + new_nodes if node.whole]
        contexts += [concerned.text for concerned in self._rules(first)[:2]]
        needles = [needle for change in changes for needle in self._needles(change)]
        return EditPart(
            file=self.file,
            line=self.line(first.at),
            wording=replace(wording, more=len(changes) - 1),
            changes=tuple(changes),
            before=before,
            after=after,
            contexts=tuple(dict.fromkeys(contexts)),
            needles=tuple(dict.fromkeys(needles)),
            is_layout=self._is_layout(first),
        )

    def _texts(self, change: Change) -> tuple[str, str]:
        """What was removed and what was added. A regex literal's flags are no part of its value, and may be all."""
        if change.was and change.now and _flags(change.was) != _flags(change.now):
            return self.old.tree.source(change.was), self.new.tree.source(change.now)
        return self.old.text(change.was), self.new.text(change.now)

    def _part_wording(self, change: Change, rule: Rule) -> Wording:
        removed, added = self._texts(change)
        name = self.new.name(rule)
        if rule.label and name == rule.text and separator_of(rule.text):
            name = rule.label  # Its text is the whole list, which would hide the edit.
        if name == added.strip():
            # A change to all of a rule's text names the rule by itself.
            return Wording(change.kind, removed, added)
        return Wording(change.kind, removed, added, subject=name)

    def _whole_wording(self, change: Change) -> Wording:
        """For a whole rule, or for something that is no rule and lies in none."""
        removed, added = self._texts(change)
        if change.kind == "changed":
            old_phrases = self.old.phrases_in(change.was)
            new_phrases = self.new.phrases_in(change.now)
            if old_phrases != new_phrases and set(old_phrases) & set(new_phrases):
                # A list that is written in a new form is best told by its phrases.
                removed, added = ", ".join(old_phrases), ", ".join(new_phrases)
            return Wording("changed", removed, added, subject=change.place.key)
        index = self.new if change.now else self.old
        node = change.now or change.was
        assert node
        rules_inside = index.inside(node)
        rule = index.around(node) or next(iter(rules_inside), None)
        if rule is None or node.is_scalar or node.is_definition or len(rules_inside) > 1:
            return Wording(change.kind, removed, added)
        name = index.name(rule)
        twin = index.twin(rule) if change.kind == "added" else None
        twin_line = twin.line if twin else 0
        return Wording(change.kind, removed, added, rule=name, gives=_what_it_gives(node, name), twin_line=twin_line)

    def _rules(self, change: Change) -> list[Rule]:
        found: list[Rule] = []
        for index, node in ((self.new, change.now), (self.old, change.was)):
            around = index.around(node)
            if around:
                found.append(around)
            else:
                found += index.inside(node)
        enclosing = self._enclosing(change)
        if enclosing:
            found.append(enclosing)
        return found

    def _needles(self, change: Change) -> Iterator[Needle]:
        """What an input probably holds if the change matters to it."""
        rule = self._enclosing(change)
        node = change.now or change.was
        if rule and node and node.whole and self._record_changed(change) is None and not rule.never:
            yield Needle(node.value.strip(), rule.kind == "pattern" or looks_like_pattern(node.value))
            return
        for concerned in self._rules(change):
            yield from concerned.needles


def _members_left(change: Change) -> list[TextSpan]:
    """The members that a list still has, if the change took one out of it."""
    step = change.steps[0]
    return list(step.series.spans) if isinstance(step, PutBack) else []


def _flags(node: Node) -> str:
    if node.quoting is None:
        return ""
    return node.quoting.regex_flags or ""


def _what_it_gives(member: Node, name: str) -> str:
    """The weight or label beside a rule's text, in a row, an entry or a tuple."""
    if member.kind not in ("row", "pair", "list"):
        return ""
    starts_with_rule = member.children and member.children[0].value.strip() == name
    if not starts_with_rule:
        return ""
    for cell in member.children:
        text = cell.value.strip()
        if cell.is_scalar and text not in ("", name):
            return text
    return ""
