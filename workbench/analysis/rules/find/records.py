"""Reads a member of a list as a record: which of its fields it matches by, and which gives its label."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from workbench.analysis.rules.find.finder import Finder
from workbench.analysis.rules.find.matchers import are_patterns, is_token_list, looks_like_pattern
from workbench.analysis.rules.find.uses import NOT_RULES
from workbench.analysis.syntax.lines import NUMBER
from workbench.analysis.syntax.nodes import Node
from workbench.base.words import column_key

NAME_KEYS = {"name", "id", "title"}
ABOUT_KEYS = NAME_KEYS | {"description", "note", "notes", "comment", "help", "why", "version", "default", "fallback"}
LABEL_KEYS = {"label", "category", "intent", "class", "answer"}
_REGEX_KEY = re.compile(r"(?:\w+_)?(?:re|regexp?)")
_MATCH_KEY = re.compile(
    r"(?:\w+_)?(?:re|regexp?|pattern|literal|phrase|keyword|term|word|text|match|trigger|contains|token|test|when|if)s?"
)
_EXCLUSION_KEY = re.compile(r"(?:none|not|unless|except|exclu[a-z]+|without|must_not)(?:_\w+)?")


class Field(NamedTuple):
    key: str
    """The field's name as `column_key` gives it, or else its position."""
    value: Node


def is_match_key(key: str) -> bool:
    return bool(_MATCH_KEY.fullmatch(key))


def is_exclusion_key(key: str) -> bool:
    return bool(_EXCLUSION_KEY.fullmatch(key))


def is_conjunction_key(key: str) -> bool:
    """Whether a list under this key matches only if all of its items do."""
    return bool(re.fullmatch(r"(?:all|and|requires?|required)(?:_\w+)?", key))


def is_regex_key(key: str) -> bool:
    return bool(_REGEX_KEY.fullmatch(key))


def key_of(pair: Node) -> str:
    return column_key(pair.children[0].value)


def fields_of(node: Node) -> Iterator[Field]:
    """The fields of a map, a tuple, a row or a call. Anything else is its own one field."""
    if node.kind == "code" and node.value == "tagged":
        node = node.children[-1]
    if node.kind == "call" and node.children[-1].kind == "arguments" and node.last_name not in NOT_RULES:
        node = node.children[-1]
    if node.kind not in ("map", "list", "row", "arguments") or is_token_list(node):
        yield Field("0", node)
        return
    for position, child in enumerate(node.children):
        if child.kind == "pair":
            yield Field(key_of(child), _unwrapped(child.children[-1]))
        elif child.kind == "function":
            yield Field(column_key(child.first_name), child)
        else:
            yield Field(str(position), _unwrapped(child))


def _unwrapped(node: Node) -> Node:
    """The string in a call such as `re.compile("a")`."""
    arguments = node.children[-1].children if node.kind == "call" else ()
    is_wrapper = arguments and arguments[0].kind == "string" and node.last_name in ("compile", "RegExp", "Regex")
    return arguments[0] if is_wrapper else node


@dataclass(slots=True)
class Record:
    index: int
    """Its place in its series."""
    fields: list[Field]
    """All but the field that gives its label."""
    label: str | None
    label_field: Field | None

    @classmethod
    def of(cls, finder: Finder, index: int, fields: list[Field]) -> "Record":
        """A record's only string is what it matches, even if that is also a label's name."""
        if len(fields) < 2:
            return cls(index, fields, None, None)
        naming = [field for field in fields if finder.label(field.value)]
        by_key = [field for field in naming if field.key in LABEL_KEYS]
        naming = by_key or [field for field in naming if not is_match_key(field.key)]
        if not naming:
            return cls(index, fields, None, None)
        named = naming[-1]
        others = [field for field in fields if field is not named]
        if not by_key and all(_is_number(field.value) for field in others):
            return cls(index, fields, None, None)
        return cls(index, others, finder.label(named.value), named)

    def matching_by(self, finder: Finder, column: str | None) -> "Record":
        """A text in the column that the other records match by is no label, even if it is a label's name."""
        if self.label_field is None or self.label_field.key != column:
            return self
        rest = Record.of(finder, self.index, [Field("phrase", self.label_field.value), *self.fields])
        return replace(rest, fields=[self.label_field, *rest.fields[1:]])

    @property
    def strings(self) -> list[Field]:
        """The fields that could be what the record matches."""
        return [field for field in self.fields if _is_text(field) and field.key not in ABOUT_KEYS]

    @property
    def own_tests(self) -> list[Field]:
        """The fields that say by their key, or by their form, that the record matches by them."""
        return [field for field in self.fields if _is_test(field)]

    @property
    def coded_tests(self) -> list[Field]:
        """The functions that say by their key, such as `test`, that the record matches by them."""
        return [field for field in self.fields if field.value.kind in ("function", "code") and is_match_key(field.key)]

    @property
    def inner_name(self) -> str:
        """The first `name` anywhere in the record's fields, such as the one that its function gives back."""
        for field in self.fields:
            for node in field.value.walk():
                is_name = node.kind == "pair" and key_of(node) == "name"
                if is_name and node.children[-1].kind == "string":
                    return node.children[-1].value
        return ""

    @property
    def containers(self) -> list[Field]:
        return [field for field in self.fields if field.value.kind in ("list", "map") and field.key not in ABOUT_KEYS]


def _is_text(field: Field) -> bool:
    return field.value.kind == "string" and bool(field.value.value.strip())


def _is_test(field: Field) -> bool:
    if field.value.kind == "string":
        return is_match_key(field.key) and bool(field.value.value)
    return is_token_list(field.value)


def _is_number(node: Node) -> bool:
    return node.kind == "constant" or bool(NUMBER.fullmatch(node.value))


def matching_column(records: Sequence[Record]) -> str | None:
    """Where no key says so, the column that holds what the records match: patterns, or else the first that varies."""
    columns: dict[str, list[str]] = defaultdict(list)
    for record in records:
        for field in record.strings:
            if field.key not in LABEL_KEYS:
                columns[field.key].append(field.value.value)
    wordy = {key: texts for key, texts in columns.items() if not all(map(NUMBER.fullmatch, texts))}
    columns = wordy or columns
    for key, texts in columns.items():
        if sum(map(looks_like_pattern, texts)) * 4 > len(records) and are_patterns(texts):
            return key
    most = max((len(set(texts)) for texts in columns.values()), default=0)
    for key, texts in columns.items():
        if len(set(texts)) * 2 > most:
            return key
    return None


def naming_column(records: Sequence[Record]) -> str | None:
    """The key whose text tells the records apart for a reader, such as `name`."""
    keys = {field.key for record in records for field in record.fields if field.value.kind == "string"}
    naming = [key for key in sorted(keys) if key in NAME_KEYS or key.endswith(("_name", "_id"))]
    return min(naming, key=lambda key: key != "name", default=None)
