"""Writes rows in a JSONL file's own style, which is learnt from its first row."""

import json
import re

from workbench.base.json_text import cell_text
from workbench.base.words import column_key
from workbench.cases.edit_values import CannotHold, ExpectedCells, as_read, as_value, flag_text
from workbench.cases.formats.scanning import JsonScanner, Member
from workbench.cases.table import Table

_SAMPLE_CHARS = 1 << 20


class JsonlWriter:
    def __init__(self, text: str, table: Table) -> None:
        self.text = text
        self.table = table
        self.scanner = JsonScanner(text, table.name)
        sample = text[:_SAMPLE_CHARS]
        self.escapes_unicode = sample.isascii() and re.search(r"(?<!\\)\\u(?!00[01])", sample) is not None
        self.escapes_slashes = re.search(r"(?<!\\)\\/", sample) is not None
        self.colon = ": "
        self.comma = ", "
        self.margin = ""
        """The space inside a row's braces."""
        self.first_row: dict[str, str] = {}
        """The first row's values as they are written, by column key."""
        start = self.scanner.skip(0)
        if start < len(text):
            self._learn_from_row(start)

    def _learn_from_row(self, start: int) -> None:
        text = self.text
        members = self._members(start)
        self.first_row = {column_key(member.key): text[member.start : member.end] for member in members}
        if not members or "\n" in text[start : members[-1].end]:
            return
        first = members[0]
        self.margin = text[start + 1 : first.key_at]
        self.colon = text[first.key_at : first.start].rpartition('"')[2]
        if len(members) > 1:
            self.comma = text[first.end : members[1].key_at]
        else:
            self.comma = self.colon.replace(":", ",")

    def _members(self, start: int) -> list[Member]:
        at = self.scanner.skip(start)
        if self.text[at] != "{":
            raise CannotHold("the file holds a JSON list, not one object a line", self.table.name)
        return list(self.scanner.members(at))

    def end_of(self, start: int) -> int:
        return self.scanner.value_at(self.scanner.skip(start))[1]

    def new_lines(self, rows: list[dict[str, object]]) -> tuple[list[str], list[ExpectedCells]]:
        lines = []
        expected = []
        for row in rows:
            keys_in_order = [key for key in (*self.table.headers, *row) if key in row]
            values = {key: self._value(key, row[key]) for key in keys_in_order}
            pairs = []
            for key, value in values.items():
                if value is not None or key in self.first_row:
                    pairs.append(self._pair(key, value))
            lines.append("{" + self.margin + self.comma.join(pairs) + self.margin + "}")
            expected.append(self._expected(values))
        return lines, expected

    def changed(self, start: int, changes: dict[str, object]) -> tuple[str, ExpectedCells]:
        values = {key: self._value(key, value) for key, value in changes.items()}
        expected = self._expected(values)
        pieces = []
        keys_in_row = set()
        at = start
        for member in self._members(start):
            key = column_key(member.key)
            keys_in_row.add(key)
            written = self.text[member.start : member.end]
            if key in values and as_read(cell_text(json.loads(written))) != expected[key]:
                written = self._json(values[key])
            pieces += [self.text[at : member.start], written]
            at = member.end
        for key, value in values.items():
            if key not in keys_in_row and value is not None:
                pieces.append(self.comma + self._pair(key, value))
        pieces.append(self.text[at : self.end_of(start)])
        return "".join(pieces), expected

    def _expected(self, values: dict[str, object]) -> ExpectedCells:
        return {key: as_read(cell_text(value)) for key, value in values.items()}

    def _value(self, key: str, value: object) -> object:
        """`value` as the kind of JSON that its column holds."""
        if value is None or value == "":
            return None
        frame = self.table.frame
        if key not in frame.columns or not frame[key].count() or isinstance(value, list | tuple | dict):
            return value
        text = flag_text(value, self.table, key) if isinstance(value, bool) else cell_text(value)
        if key not in self.table.typed:
            return text or None
        value = as_value(text or value)
        writes_floats = self.first_row.get(key, "").endswith(".0")
        if writes_floats and type(value) is int and abs(value) < 2**53:
            return float(value)
        return value

    def _pair(self, key: str, value: object) -> str:
        return self._json(self.table.headers.get(key, key)) + self.colon + self._json(value)

    def _json(self, value: object) -> str:
        text = json.dumps(value, ensure_ascii=self.escapes_unicode, separators=(self.comma, self.colon))
        # Some programs treat these characters as line breaks, so they are escaped.
        text = re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)
        return text.replace("/", "\\/") if self.escapes_slashes else text
