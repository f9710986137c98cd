"""Decides which of a file's strings, lists and maps are rules, and which label each rule gives."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise

from workbench.analysis.rules.find.nodes import Node
from workbench.analysis.rules.find.strings import alternatives, is_prose, phrases
from workbench.analysis.rules.model import Rule, RuleKind, Series, Slot, TextSpan
from workbench.base.words import column_key

NEVER_MATCHES = "(?!)"
# This replaces a string's last phrase, since an empty string is a phrase that every input contains.
_NO_PHRASES = "no-phrases-left"
_ABOUT = {"name", "id", "description", "note", "notes", "comment", "help", "why", "version", "default", "fallback"}
_LABEL_KEYS = {"label", "category", "intent", "class", "answer", "default", "fallback"}


class Collector:
    def __init__(self, file: str, text: str, labels: Iterable[str]) -> None:
        self.file, self.text = file, text
        self._labels = {column_key(label): label for label in labels}
        self._line_ends = [end.start() for end in re.finditer("\n", text)]

    def label_named(self, text: str) -> str | None:
        return self._labels.get(column_key(text))

    def label(self, node: Node) -> str | None:
        return self.label_named(node.value) if node.is_scalar else None

    def label_in_name(self, name: str) -> str | None:
        """The label that a name such as `BILLING_WORDS` holds."""
        words = f"_{column_key(name)}_"
        found = [key for key in self._labels if f"_{key}_" in words]
        return self._labels[max(found, key=len)] if found else None

    def rule(self, text: str, kind: RuleKind, label: str | None, series: Series, index: int, slot: Slot | None) -> Rule:
        line = bisect_left(self._line_ends, slot.span[0] if slot else series.spans[index][0]) + 1
        return Rule(self.file, line, text, kind, label, series, index, slot)

    def slot(self, node: Node, span: TextSpan | None = None) -> Slot | None:
        """The part of a string that holds its phrase, inside any word boundaries."""
        if not node.parts or (span is None and len(node.parts) > 1):
            return None
        start, end = span or node.parts[0]
        inside = re.fullmatch(r"(?:\(\?i\))?(?:\\{1,2}b)?(.*?)(?:\\{1,2}b)?", self.text[start:end], re.S)
        assert inside
        return Slot((start + inside.start(1), start + inside.end(1)), node.escapes)

    def rules(self, node: Node, label: str | None) -> list[Rule]:
        if node.kind == "string":
            return self.alternatives(node, label) or self.phrases(node, label)
        if node.kind == "map":
            return list(self._of_map(node, label))
        return list(self._of_list(node, label)) if node.kind == "list" else self._of_record(node, label)

    def alternatives(self, node: Node, label: str | None, alone: bool = False) -> list[Rule]:
        """With `alone`, a pattern that has no alternatives is one rule."""
        groups = alternatives(node.value) or ([[(0, len(node.value))]] if alone and node.value else [])
        if any(is_prose(node.value[start:end]) and " | " in node.value for group in groups for start, end in group):
            return []
        found = [rule for group in groups for rule in self._of_string(node, group, "|", "alternative", label)]
        # An alternative that only wraps a group of others is no rule itself.
        return [
            rule
            for rule in found
            if len(groups) == 1 or not any(rule.span[0] < it.span[0] and it.span[1] < rule.span[1] for it in found)
        ]

    def phrases(self, node: Node, label: str | None) -> list[Rule]:
        spans, separator = phrases(node.value, node.split_at_spaces)
        return self._of_string(node, spans, separator, "phrase", label) if spans else []

    def _of_string(
        self, node: Node, spans: list[TextSpan], joiner: str, kind: RuleKind, label: str | None
    ) -> list[Rule]:
        offsets = node.offsets(self.text)
        if not offsets or any(start == end for start, end in spans):
            return []
        written = [(offsets[start][0], offsets[end - 1][1]) for start, end in spans]
        quotes = [(left[1], right[0]) for left, right in pairwise(node.parts)]
        whole = (written[0][0], written[-1][1])
        kept = "".join(self.text[start:end] for start, end in quotes if whole[0] <= start and end <= whole[1])
        filler = NEVER_MATCHES if kind == "alternative" else _NO_PHRASES
        series = Series(written, joiner, (whole, filler + kept), quotes=quotes)
        return [
            self.rule(text, kind, label, series, index, self.slot(node, written[index]))
            for index, (start, end) in enumerate(spans)
            if re.search(r"\w", text := node.value[start:end].strip())
        ]

    def _of_list(self, node: Node, label: str | None) -> Iterator[Rule]:
        assert node.series
        kinds = {child.kind for child in node.children}
        if "string" in kinds and kinds & {"constant", "list", "map"}:
            yield from self._of_record(node, label)
            return
        if not label and all(self.label(child) for child in node.children):
            return
        for index, child in enumerate(node.children):
            if child.kind == "string":
                if inner := self.alternatives(child, label):
                    yield from inner
                elif child.value.strip() and len(child.value.split()) < 12:
                    yield self.rule(child.value, "item", label, node.series, index, self.slot(child))
            elif child.kind == "list" and not self._is_record(child, node):
                yield from self._of_list(child, label)
            elif child.kind == "map" and not any(self.label(value) or value.is_scalar for value in child.values):
                yield from self._of_map(child, label)
            else:
                yield from self._of_record(child, label) or self._entry(child, label, node.series, index)

    def _is_record(self, node: Node, parent: Node) -> bool:
        """Whether a list in a list is like `("refund", "billing")`, and so is not a list of phrases."""
        if any(child.kind != "string" for child in node.children):
            return True
        return len(node.children) <= 4 and all(len(it.children) == len(node.children) for it in parent.children[:20])

    def _fields(self, record: Node) -> tuple[str | None, list[Node]]:
        """The label that a record names, and its other values, without those that only describe it."""
        keys = [column_key(child.children[0].value) if child.kind == "pair" else "" for child in record.children]
        fields = list(zip(keys, record.values, strict=True))
        naming = [field for field in fields if self.label(field[1])]
        named = next((value for key, value in naming if key in _LABEL_KEYS), naming[-1][1] if naming else None)
        others = [value for key, value in fields if value is not named and key not in _ABOUT]
        return self.label(named) if named else None, others

    def _of_record(self, record: Node, label: str | None) -> list[Rule]:
        named, values = self._fields(record)
        return [rule for value in values for rule in self.rules(value, named or label)]

    def _entry(self, record: Node, label: str | None, series: Series, index: int) -> Iterator[Rule]:
        named, values = self._fields(record)
        plain = record.kind == "record" or all(value.is_scalar for value in values)
        values = [inner for value in values for inner in (value.values if value.kind == "record" else [value])]
        strings = [value for value in values if value.kind == "string" and value.value.strip()]
        if len(strings) == 1 and (named or label or plain):
            yield self.rule(strings[0].value, "entry", named or label, series, index, self.slot(strings[0]))
        elif strings and (named or label):
            yield self.rule(" & ".join(it.value for it in strings), "entry", named or label, series, index, None)
        elif named and (code := next((value for value in values if value.kind == "other"), None)):
            yield self.rule(self.text[slice(*code.span)], "entry", named, series, index, None)

    def _of_map(self, node: Node, label: str | None) -> Iterator[Rule]:
        assert node.series
        pairs = [(at, it.children[0], it.children[1]) for at, it in enumerate(node.children) if it.kind == "pair"]
        own = [self.label(value) for _, key, value in pairs if column_key(key.value) in _LABEL_KEYS - _ABOUT]
        label = next(filter(None, own), label)
        alike = len(pairs) >= 3 and len({value.kind for _, _, value in pairs}) == 1
        for index, key, value in pairs:
            name = column_key(key.value)
            if value.is_scalar and name in _ABOUT | _LABEL_KEYS:
                continue
            of_key = self.label(key)
            of_value = self.label(value) or next(filter(None, map(self.label, _shallow(value))), None)
            if value.is_scalar and of_value and not of_key:
                inner = self.rules(key, of_value)
            else:
                inner = self.rules(value, of_key or label or self.label_in_name(name))
                inner = inner or ([] if key.kind != "list" else self.rules(key, of_value))
            if inner:
                yield from inner
            elif key.kind == "string" and (of_value or (value.is_scalar and not of_key and (alike or label))):
                if not (value.kind == "string" and is_prose(value.value)):
                    yield self.rule(key.value, "entry", of_value or label, node.series, index, self.slot(key))
            elif of_key and value.kind == "string" and not is_prose(value.value):
                # This is the label's only phrase. It gets no slot, since a copy with the same key would replace it.
                yield self.rule(value.value, "entry", of_key, node.series, index, None)


def _shallow(node: Node) -> Iterator[Node]:
    """The keys and values of a record such as `("billing", 2)` or `{"billing": 2}`."""
    parts = [part for child in node.children for part in (child.children if child.kind == "pair" else [child])]
    return iter(parts if len(parts) <= 6 and all(part.is_scalar for part in parts) else [])
