"""Decides which members of a file's lists, maps and lines are rules."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from workbench.analysis.rules.find import matchers
from workbench.analysis.rules.find.finder import Finder, Scope
from workbench.analysis.rules.find.lines import sections
from workbench.analysis.rules.find.matchers import Matcher, is_token_list
from workbench.analysis.rules.find.records import (
    ABOUT_KEYS,
    LABEL_KEYS,
    Field,
    Record,
    fields_of,
    is_conjunction_key,
    is_exclusion_key,
    is_match_key,
    is_regex_key,
    key_of,
    matching_column,
    naming_column,
)
from workbench.analysis.rules.model import Rule
from workbench.analysis.syntax.nodes import Node
from workbench.analysis.syntax.pieces import is_long, is_prose
from workbench.analysis.syntax.series import Series

_FILE_NAME = re.compile(r"[\w./-]+\.(?:txt|csv|tsv|jsonl?|ya?ml|toml|pkl|bin|gz)")
_LONGEST_RULE = 11
"""In words. A list of mostly longer texts holds examples or messages."""
_LONGEST_RECORD = 4
"""A list of lists of strings holds records if all have one length, and at most this one."""


class DataFinder(Finder):
    def rules(self, node: Node, scope: Scope) -> list[Rule]:
        """The rules in and under a node."""
        if node.kind == "string":
            return self.listed(node, scope) or self.lone_pattern(node, scope) or self._passed_over(node)
        if node.kind == "list":
            return self._of_list(node, scope)
        if node.kind == "map":
            return self._of_map(node, scope)
        if node.kind == "lines":
            assert node.series
            found = []
            for label, records in sections(self, node):
                found += self.of_records(records, node.series, scope.under(label or "", label))
            return found
        return [rule for child in node.children for rule in self.rules(child, scope)]

    def _passed_over(self, string: Node) -> list[Rule]:
        """A long string may be a list of words that is split elsewhere, so the user is told that it is left out."""
        if is_long(string.value):
            self.prose.append(string.span)
        return []

    def _of_list(self, node: Node, scope: Scope) -> list[Rule]:
        assert node.series
        members = node.children
        if is_token_list(node):
            lone = Series([node.span], "", (node.span, '[{"LOWER": "no-tokens-left"}]'))
            return [self.rule(matchers.of_tokens(node), scope, lone, 0)]
        strings = sum(member.kind == "string" for member in members)
        others = sum(member.kind in ("constant", "list", "map") for member in members)
        if 0 < strings <= others and len(members) <= _LONGEST_RECORD:
            # This is one record, such as `("billing", ["refund", "card"])`.
            return self.inside(Record.of(self, 0, list(fields_of(node))), scope)
        labels = sum(self.label(member) is not None for member in members)
        lists_labels = labels * 2 > len(members)
        if lists_labels and not scope.label:
            return []

        found = []
        records = []
        lengths = {len(member.children) for member in members}
        callees = Counter(member.last_name for member in members if member.kind == "call")
        for index, member in enumerate(members):
            record = Record.of(self, index, list(fields_of(member)))
            is_odd_call = member.kind == "call" and callees[member.last_name] == 1 and len(members) > 1
            if member.kind == "constant" and member.value and (strings or scope.label):
                found.append(self.rule(matchers.of_string(member, is_pattern=False), scope, node.series, index))
            elif _is_phrase_list(member, record, are_alike=len(lengths) == 1):
                found += self._of_list(member, scope)
            elif is_odd_call and not record.label and not any(self.is_pattern(it.value) for it in record.strings):
                # A call that is unlike its neighbours, such as `connect("db")`, is no row of a table.
                found += self.rules(member, scope)
            else:
                records.append(record)
        return found + self.of_records(records, node.series, scope)

    def inside(self, record: Record, scope: Scope) -> list[Rule]:
        """The rules in the fields of a record that only groups them."""
        found = []
        inner = scope.under("", record.label)
        for field in record.fields:
            if field.key not in ABOUT_KEYS:
                found += self.rules(field.value, inner)
        return found

    def of_records(self, records: Sequence[Record], series: Series, scope: Scope) -> list[Rule]:
        """Each record is a rule, unless it only gathers the rules of one label."""
        column = None
        if not all(record.own_tests for record in records):
            column = matching_column(records)
            records = [record.matching_by(self, column) for record in records]
        tests = [record.own_tests or _in_column(record, column) for record in records]
        strings = [field.value for fields in tests for field in fields if field.value.kind == "string"]
        unknown = [string.value for string in strings if not self.is_known_pattern(string)]
        are_patterns = matchers.are_patterns(unknown)
        repeated = _repeated_labels(records)
        are_whole = _are_whole_rules(records, repeated)
        are_headings = not are_whole and self._hold_lists(records, tests, series, scope)
        long = sum(len(text.split()) > _LONGEST_RULE for text in unknown)
        are_mostly_long = long * 2 > len(records)
        if are_mostly_long and not (are_patterns or are_headings or self.named):
            return self._passed_over(max(strings, key=lambda string: len(string.value.split())))

        name_key = naming_column(records)
        found = []
        for record, fields in zip(records, tests, strict=True):
            inner = scope.under("", record.label)
            needs_all = any(is_conjunction_key(field.key) for field in record.containers)
            is_whole = are_whole or needs_all or record.label in repeated
            gathered = []
            if are_headings and fields and not is_whole:
                gathered = self._listed_in_record(record, fields[0], inner)
            if not gathered and not record.own_tests and (record.containers or not fields):
                if is_whole and all(map(_lists_strings, record.containers)):
                    fields = [field for field in record.containers if not is_exclusion_key(field.key)]
                else:
                    others = [field for field in record.fields if field not in fields]
                    gathered = self.inside(replace(record, fields=others), scope)
            matcher = None if gathered else self.matcher(record, fields, are_patterns, scope)
            if matcher:
                found.append(self._of_record(record, matcher, name_key, series, inner))
            else:
                found += gathered
        return found

    def _listed_in_record(self, record: Record, main: Field, scope: Scope) -> list[Rule]:
        """A record may have further lists, such as one of weaker phrases."""
        found = self.listed(main.value, scope)
        for field in record.strings:
            if found and field is not main:
                found += self.plainly_listed(field.value, scope)
        return found

    def _hold_lists(self, records: Sequence[Record], tests: list[list[Field]], series: Series, scope: Scope) -> bool:
        """Whether most records have a whole list in one string, as `("billing", "a, b")` has.

        A phrase may have a comma or two. So a string with no label or name beside it must list many, or be split.
        """
        is_one_line = len(records) == 1 and series.emptied is None
        holding = 0
        for seen, (record, fields) in enumerate(zip(records, tests, strict=True)):
            is_headed = record.label or len(record.fields) > 1 or is_one_line
            listed = self.plainly_listed(fields[0].value, scope) if len(fields) == 1 else []
            if listed and (is_headed or len(listed) > _LONGEST_RECORD or self.may_be_split(fields[0].value)):
                holding += 1
            most_hold_none = (seen - holding) * 2 > len(records)
            if most_hold_none:
                break
        return holding > 0 and holding * 2 >= len(records)

    def matcher(self, record: Record, fields: list[Field], are_patterns: bool, scope: Scope) -> Matcher | None:
        """What a record matches by these of its fields. None if the record is no rule."""
        each = []
        for key, value in fields:
            if is_token_list(value):
                each.append(matchers.of_tokens(value))
                continue
            for string in matchers.matching_strings(value):
                is_pattern = are_patterns or is_regex_key(key) or self.is_known_pattern(string)
                each.append(matchers.of_string(string, is_pattern))
        if not each:
            return None
        if len(each) == 1:
            return each[0]
        values = [field.value for field in fields]
        if fields[0].value.kind == "string":
            return matchers.combined(each[0].text, each, values, each[0].kind)
        return matchers.combined(", ".join(it.text for it in each), each, values)

    def _of_record(self, record: Record, matcher: Matcher, name_key: str | None, series: Series, scope: Scope) -> Rule:
        names = (field.value for field in record.fields if field.key == name_key and field.value.kind == "string")
        name = next(names, None)
        label = None
        if record.label_field and record.label_field.value.quoting:
            label = record.label_field.value
        if matcher.slot and (name or label):
            slot = replace(matcher.slot, label=label, name=name)
            matcher = replace(matcher, slot=slot)
        if name:
            return self.rule(matcher, scope, series, record.index, name.value)
        if matcher.kind == "code":
            return self.rule(matcher, scope, series, record.index, record.inner_name)
        return self.rule(matcher, scope, series, record.index)

    def _of_map(self, node: Node, scope: Scope) -> list[Rule]:
        assert node.series
        pairs = [(index, child) for index, child in enumerate(node.children) if child.kind == "pair"]
        if self._is_keyed_by_phrase([pair for _, pair in pairs], scope):
            entries = [self._entry(index, pair) for index, pair in pairs if not self._is_default(pair)]
            return self.of_records(entries, node.series, scope)

        own = [self.label(pair.children[1]) for _, pair in pairs if key_of(pair) in LABEL_KEYS]
        scope = scope.under("", next(filter(None, own), None))
        found = []
        records = []
        for index, pair in pairs:
            key, value = pair.children
            if value.is_scalar and key_of(pair) in ABOUT_KEYS | LABEL_KEYS:
                continue
            label = self.label_named(key.value)
            if not label and not scope.label:
                label = self.label_in_name(key.value)
            record = Record.of(self, index, list(fields_of(value)))
            if value.kind == "map" and record.own_tests and not label and len(pairs) > 1:
                records.append(replace(record, fields=[Field("name", key), *record.fields]))
            elif value.kind == "string":
                found += self._of_string_value(pair, node.series, index, scope, label)
            else:
                found += self.rules(value, scope.under(key.value, label))
        return found + self.of_records(records, node.series, scope)

    def _of_string_value(self, pair: Node, series: Series, index: int, scope: Scope, label: str | None) -> list[Rule]:
        key, value = pair.children
        listed = self.listed(value, scope.under(key.value, label))
        if listed:
            return listed
        is_pattern = self.is_pattern(value) or is_regex_key(key_of(pair))
        is_short_pattern = is_pattern and len(value.value.split()) <= _LONGEST_RULE
        key_says_phrase = self.label(key) or (scope.label and is_match_key(key_of(pair)))
        is_phrase = key_says_phrase and not is_prose(value.value)
        if not value.value or not (is_phrase or is_short_pattern):
            return self._passed_over(value)
        # A copy with the same key would replace this entry, so it has no slot.
        matcher = replace(matchers.of_string(value, is_pattern), slot=None)
        return [self.rule(matcher, scope.under("", label), series, index, key.value)]

    def _is_default(self, pair: Node) -> bool:
        return key_of(pair) in ("default", "fallback") and self.label(pair.children[1]) is not None

    def _is_keyed_by_phrase(self, pairs: list[Node], scope: Scope) -> bool:
        """Whether a map's keys are what it matches, as in `{"refund": "billing"}` and `{"good": 1.9, …}`."""
        pairs = [pair for pair in pairs if not self._is_default(pair)]
        keys = [pair.children[0] for pair in pairs]
        values = [pair.children[1] for pair in pairs]
        if not pairs or any(key.kind in ("name", "token") for key in keys):
            return False
        known_keys = sum(key_of(it) in ABOUT_KEYS | LABEL_KEYS or is_match_key(key_of(it)) for it in pairs)
        label_keys = sum(self.label(key) is not None for key in keys)
        # A phrase may be its own label, as in `{"refund": "refund", "crash": "bug"}`.
        if not known_keys and label_keys < len(pairs) and all(map(self.label, values)):
            return True
        if (known_keys + label_keys) * 2 >= len(pairs):
            return False
        shallow = [_shallow(value) for value in values]
        if not all(shallow):
            return False
        values_with_label = sum(any(map(self.label, scalars)) for scalars in shallow)
        if values_with_label * 2 > len(pairs):
            return True
        are_alike = len({value.kind for value in values}) == 1
        if not are_alike or (len(pairs) < 3 and not scope.label):
            return False
        strings = [scalar for scalars in shallow for scalar in scalars if scalar.quoting]
        if values[0].kind == "list":
            return not strings
        if values[0].kind == "map":
            key_sets = {tuple(map(key_of, value.children)) for value in values}
            return len(key_sets) * 2 < len(values)
        if strings and all(_FILE_NAME.fullmatch(string.value) for string in strings):
            return False
        rules = sum(self._reads_as_rule(string, scope) for string in strings)
        return rules * 2 < len(pairs)

    def _reads_as_rule(self, string: Node, scope: Scope) -> bool:
        return bool(is_prose(string.value) or self.is_pattern(string) or self.listed(string, scope))

    def _entry(self, index: int, pair: Node) -> Record:
        key, value = pair.children
        scalars = _shallow(value)
        label = next((scalar for scalar in scalars if self.label(scalar)), None)
        fields = [Field("phrase", field.value) for field in fields_of(key)]
        if label is None:
            return Record(index, fields, None, None)
        return Record(index, fields, self.label(label), Field("label", label))


def _is_phrase_list(member: Node, record: Record, are_alike: bool) -> bool:
    """Whether a list of strings inside a list holds phrases, and is no record such as `("refund", "billing")`."""
    if member.kind != "list" or any(child.kind != "string" for child in member.children):
        return False
    return len(member.children) > _LONGEST_RECORD or not (are_alike or record.label)


def _repeated_labels(records: Sequence[Record]) -> set[str]:
    counts = Counter(record.label for record in records)
    return {label for label, count in counts.items() if label and count > 1}


def _are_whole_rules(records: Sequence[Record], repeated: set[str]) -> bool:
    """Whether every record is one rule even if it lists several texts: most repeat a label, or most have one test."""
    if sum(record.label in repeated for record in records) * 2 > len(records):
        return True
    lists = [field.value for record in records for field in record.containers if _lists_strings(field)]
    with_one_text = sum(len(texts.children) == 1 for texts in lists)
    with_function = sum(bool(record.coded_tests) for record in records)
    with_one_test = with_one_text + with_function
    return len(records) > 1 and with_one_test * 2 > len(records)


def _in_column(record: Record, column: str | None) -> list[Field]:
    """The record's strings in this column, or else its first string that is no label."""
    strings = record.strings
    in_column = [field for field in strings if field.key == column]
    if in_column:
        return in_column
    return [field for field in strings if field.key not in LABEL_KEYS][:1]


def _lists_strings(field: Field) -> bool:
    return field.value.kind == "list" and all(child.kind == "string" for child in field.value.children)


def _shallow(value: Node) -> list[Node]:
    """The scalars of a value such as `2`, `("billing", 2)` or `{"billing": 2}`. Empty for any deeper value."""
    if value.is_scalar or value.kind == "name":
        return [value]
    if value.kind == "code":
        return [value] if value.last_name else []
    if value.kind == "map":
        if any(child.kind != "pair" or is_match_key(key_of(child)) for child in value.children):
            return []
        parts = [part for pair in value.children for part in pair.children]
    else:
        parts = list(value.children) if value.kind == "list" else []
        # Several strings are a list of phrases.
        if all(part.kind == "string" for part in parts):
            return []
    if len(parts) > 12 or not all(part.is_scalar for part in parts):
        return []
    return parts
