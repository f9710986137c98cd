"""What the finders for data and for code share: the suite's labels, and the rules that one string holds."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from pathlib import PurePath
from typing import NamedTuple

from workbench.analysis.rules.find import matchers
from workbench.analysis.rules.find.matchers import Matcher, has_word, literal_text
from workbench.analysis.rules.model import Needle, Rule
from workbench.analysis.syntax.nodes import Node, SyntaxTree
from workbench.analysis.syntax.pieces import Group, is_prose, phrases, pieces, regex_groups, separator_of, trimmed
from workbench.analysis.syntax.series import Replacement, Series, TextSpan
from workbench.base.words import column_key

# These replace a string's last piece, since every input contains the empty string.
NO_ALTERNATIVES = "(?!)"
_NO_PHRASES = "no-phrases-left"


class Scope(NamedTuple):
    """What the text around a rule says of it."""

    label: str | None = None
    section: str = ""

    def under(self, name: str, label: str | None = None) -> "Scope":
        return Scope(label or self.label, ".".join(filter(None, (self.section, name))))


def _printable(text: str) -> str:
    """A byte that is not UTF-8 stays in the file's text, but cannot be shown or searched for."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _has_letter(alternative: Rule) -> bool:
    return bool(re.search(r"[^\W_]", literal_text(alternative.text)))


class Finder:
    def __init__(self, file: str, tree: SyntaxTree, labels: Iterable[str], named: bool) -> None:
        self.file = file
        self.tree = tree
        self.text = tree.text
        self.named = named
        self._labels = {column_key(label): label for label in labels}
        self._label_of_text: dict[str, str | None] = {}
        self._line_ends = [end.start() for end in re.finditer("\n", self.text)]
        self.known_patterns: set[TextSpan] = set()
        """The strings that the code uses as regular expressions."""
        self.known_separators: dict[TextSpan, str] = {}
        """For each string that the code splits, what it splits it at."""
        self.other_separators: set[str] = set()
        self.prose: list[TextSpan] = []
        """The texts that stand where rules could, and were passed over because they read as prose."""

    def line_at(self, offset: int) -> int:
        return bisect_left(self._line_ends, offset) + 1

    def label_named(self, text: str) -> str | None:
        if text not in self._label_of_text:
            self._label_of_text[text] = self._labels.get(column_key(text))
        return self._label_of_text[text]

    def label(self, node: Node) -> str | None:
        """The label that a string, a number or a constant's name such as `SPAM` stands for."""
        if node.is_scalar:
            return self.label_named(node.value)
        name = node.last_name if node.kind in ("name", "code") else ""
        return self.label_named(name) if name.isupper() else None

    def label_in_name(self, name: str) -> str | None:
        """The label that a name such as `BILLING_WORDS` or `billingWords` holds."""
        words = "_" + column_key(re.sub(r"(?<=[a-z])(?=[A-Z])|\.", "_", name)) + "_"
        found = [key for key in self._labels if f"_{key}_" in words]
        return self._labels[max(found, key=len)] if found else None

    def label_of_file(self) -> str | None:
        return self.label_in_name(PurePath(self.file).stem)

    def rule(
        self,
        matcher: Matcher,
        scope: Scope,
        series: Series,
        index: int,
        name: str = "",
        never: Replacement | None = None,
    ) -> Rule:
        start, _ = trimmed(self.text, series.spans[index])
        needles = tuple([Needle(_printable(text), is_pattern) for text, is_pattern in matcher.needles if text])
        return Rule(
            file=self.file,
            line=self.line_at(start),
            text=_printable(matcher.text),
            kind=matcher.kind,
            needles=needles,
            label=scope.label,
            section=_printable(scope.section),
            series=series,
            index=index,
            slot=matcher.slot,
            name=name,
            tests=matcher.tests,
            never=never,
        )

    def is_known_pattern(self, string: Node) -> bool:
        is_regex_literal = string.quoting is not None and string.quoting.regex_flags is not None
        return is_regex_literal or string.span in self.known_patterns

    def is_pattern(self, string: Node) -> bool:
        return self.is_known_pattern(string) or matchers.looks_like_pattern(string.value)

    def listed(self, string: Node, scope: Scope) -> list[Rule]:
        """The items of a string that holds a whole list, such as `"a, b, c"` or `"a|b|c"`."""
        if string.quoting is None:
            return []
        if string.span in self.known_separators or not self.is_pattern(string):
            return self.phrases(string, scope)
        whole = regex_groups(string.value)
        choices = list(whole.choices()) if whole else []
        if len(choices) != 1:
            return []
        start, end = choices[0].inside
        around = string.value[:start] + "\0" + string.value[end:]
        # Brackets, anchors and a plural are all that may stand around a list.
        if not re.fullmatch(r"(?:\(\?[a-z]*[:)]|\(\?P?<\w+>|\\[bWs][*+]?|[()^$\0]|s\?|\.\*)*", around):
            return []
        found = self.alternatives(string, choices[0], scope)
        return found if sum(map(_has_letter, found)) > 1 else []

    def plainly_listed(self, string: Node, scope: Scope) -> list[Rule]:
        """The items of a string that holds a whole list, if they are plain words and no patterns."""
        found = self.listed(string, scope)
        texts = (rule.text.replace(r"\b", "") for rule in found)
        if any(map(matchers.looks_like_pattern, texts)):
            return []
        return found

    def may_be_split(self, string: Node) -> bool:
        """Whether the code splits some value at the separator that this string has."""
        if not self.other_separators:
            return False
        return separator_of(string.value, is_expected=True) in self.other_separators

    def phrases(self, string: Node, scope: Scope) -> list[Rule]:
        value = string.value
        separator = self.known_separators.get(string.span)
        if not separator:
            separator = separator_of(value, is_expected=bool(scope.label) or self.may_be_split(string))
        if not separator:
            return []
        spans = phrases(value, separator)
        if not spans:
            return []
        is_followed_by_space = separator.strip() and separator + " " in value
        joiner = separator + " " if is_followed_by_space else separator
        items = pieces(self.text, string, spans, joiner, _NO_PHRASES)
        if items is None or items.series is None:
            return []
        are_patterns = matchers.are_patterns([item.value for item in items.children])
        return [
            self.rule(matchers.of_string(item, are_patterns), scope, items.series, index)
            for index, item in enumerate(items.children)
        ]

    def alternatives(self, string: Node, group: Group, scope: Scope) -> list[Rule]:
        value = string.value
        if " | " in value and any(is_prose(value[start:end].strip()) for start, end in group.alternatives):
            return []
        items = pieces(self.text, string, group.alternatives, "|", NO_ALTERNATIVES)
        if items is None or items.series is None:
            return []
        return [
            self.rule(matchers.of_string(item, is_pattern=True), scope, items.series, index)
            for index, item in enumerate(items.children)
            if item.value.strip()
        ]

    def parts_of_string(self, string: Node, scope: Scope, is_pattern: bool) -> list[Rule]:
        if not is_pattern:
            return self.phrases(string, scope)
        whole = regex_groups(string.value)
        if whole is None:
            return []
        found = []
        for group in whole.choices():
            # The ending in `charge(d|s)` is a fragment of a word, and says nothing alone.
            is_ending = re.search(r"(?<!\\)[^\W\d]\Z", string.value[: group.opens])
            if is_ending:
                continue
            choices = self.alternatives(string, group, scope)
            # A choice such as `(?:^|\s)` only says where the words around it may stand.
            if any(map(_has_letter, choices)):
                found += choices
        return found

    def lone_pattern(self, string: Node, scope: Scope) -> list[Rule]:
        """A pattern that stands in no list is a rule if it has a word, or a label. It can only be made to fail."""
        if not self.is_pattern(string) or string.quoting is None:
            return []
        if not scope.label and not has_word(string.value):
            return []
        if not self.is_known_pattern(string) and len(string.value.split()) > 6:
            return []
        items = pieces(self.text, string, [(0, len(string.value))], "|", NO_ALTERNATIVES)
        if items is None or items.series is None:
            return []
        return [self.rule(matchers.of_string(items.children[0], is_pattern=True), scope, items.series, 0)]
