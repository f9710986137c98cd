"""Writes rows in a CSV or TSV file's own dialect."""

from itertools import islice

from workbench.base.json_text import cell_text
from workbench.base.words import column_key, one_line
from workbench.cases.cells import is_formula
from workbench.cases.edit_values import CannotHold, ExpectedCells, as_read, flag_text
from workbench.cases.formats.delimited import layout_of, read_separated
from workbench.cases.formats.grid import SAMPLE_ROWS, count_filled
from workbench.cases.formats.records import NO_SEPARATOR, Dialect, Record, records
from workbench.cases.table import Table


class CsvWriter:
    def __init__(self, text: str, table: Table, names: tuple[str, ...] | None) -> None:
        self.text, self.table = text, table
        layout = layout_of(text, table.name, names)
        if layout and layout.dialect.separator == "\t" and '"' in text:
            layout = read_separated(text, table.name, names)[1]  # Only the whole file shows whether it quotes at all.
        self.dialect = layout.dialect if layout else Dialect("\t" if table.name.lower().endswith(".tsv") else ",")
        self.headers = layout.headers if layout else []
        rows = records(text, self.dialect, table.name, layout.start) if layout else iter(())
        self.sample = list(islice((row.raw for row in rows if count_filled(self.dialect.values(row.raw))), SAMPLE_ROWS))
        self.all_quoted = bool(layout) and not self.sample and text.rstrip().endswith('"')

    def _record(self, start: int) -> Record:
        return next(records(self.text, self.dialect, self.table.name, start))

    def end_of(self, start: int) -> int:
        return self._record(start).end

    def new_lines(self, rows: list[dict[str, object]]) -> tuple[list[str], list[ExpectedCells]]:
        lines, expected = [], []
        if not self.headers:
            self.headers = list(dict.fromkeys(key for row in rows for key in row))
            lines.append(self._line([self._written(header, index) for index, header in enumerate(self.headers)]))
        width = max(len(self.headers), len(self.sample[0]) if self.sample else 0)
        for number, row in enumerate(rows, self.table.frame.height):
            raw = [self._written("", index) for index in range(width)]
            if (first := self._first_row_number()) is not None:
                raw[0] = self._written(str(first + number), 0)
            expected.append(self._fill(raw, row))
            lines.append(self._line(raw))
        return lines, expected

    def changed(self, start: int, changes: dict[str, object]) -> tuple[str, ExpectedCells]:
        raw = self._record(start).raw
        expected = self._fill(raw, changes)
        return self._line(raw), expected

    def _line(self, raw: list[str]) -> str:
        return self.dialect.separator.join(raw)

    def _first_row_number(self) -> int | None:
        """Where the row numbers start, in a file whose unnamed first column holds them."""
        if self.sample and not self._indexes_of(column_key(self.headers[0]) or "column_1"):
            first = self.dialect.value(self.sample[0][0])
            return int(first) if first.isdecimal() else None
        return None

    def _indexes_of(self, key: str) -> list[int]:
        if self.table.headers and key not in self.table.headers:
            return []
        named = [index for index, header in enumerate(self.headers) if column_key(header) == key]
        return named or [index for index in range(len(self.headers)) if key == f"column_{index + 1}"]

    def _fill(self, raw: list[str], values: dict[str, object]) -> ExpectedCells:
        """Writes the values into the `raw` cells of one row."""
        expected: ExpectedCells = {}
        for key, value in values.items():
            text = flag_text(value, self.table, key) if isinstance(value, bool) else as_read(cell_text(value)) or ""
            indexes = self._indexes_of(key)
            if not indexes:
                if not text or (key == "must_pass" and value is False):
                    continue
                raise CannotHold(f"the file has no column {one_line(key, 60)!r}", self.table.name)
            expected[key] = text or None
            for index in indexes:
                if text == (self.dialect.value(raw[index]) if index < len(raw) else ""):
                    continue
                if is_formula(text):
                    message = f"a spreadsheet would run the text for {one_line(key, 60)!r} as a formula"
                    raise CannotHold(message, self.table.name)
                raw += [""] * (index + 1 - len(raw))
                raw[index] = self._written(text, index)
        return expected

    def _written(self, text: str, index: int) -> str:
        """A cell as the file will write it, with any quotes and padding."""
        if self.dialect.quotes and (self._needs_quotes(text) or self._always_quotes(index, bool(text))):
            text = '"' + text.replace('"', '""') + '"'
        spaced = self.dialect.padded and index and (not self.sample or self.sample[0][-1].startswith(" "))
        return " " + text if spaced and text else text

    def _needs_quotes(self, text: str) -> bool:
        # In a file of one column, any separator might be taken for the file's.
        lone = self.dialect.separator == NO_SEPARATOR or len(self.headers) == 1
        marks = '"\r\n' + (",;\t|" if lone else self.dialect.separator)
        return any(mark in text for mark in marks) or (self.dialect.padded and text != text.strip(" "))

    def _always_quotes(self, index: int, has_text: bool) -> bool:
        """Whether the column quotes cells like this one even where it need not."""
        value = self.dialect.value
        cells = [row[index] for row in self.sample if index < len(row)]
        free = [raw for raw in cells if bool(value(raw)) == has_text and not self._needs_quotes(value(raw))]
        free = free or [raw for row in self.sample[:3] for raw in row if not self._needs_quotes(value(raw))]
        return all(raw.lstrip(" ").startswith('"') for raw in free) if free else self.all_quoted
