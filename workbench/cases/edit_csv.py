"""Writes rows in a CSV or TSV file's own dialect."""

from collections.abc import Iterable
from itertools import chain, islice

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
        self.text = text
        self.table = table
        self.dialect = Dialect("\t") if table.name.lower().endswith(".tsv") else Dialect(",")
        self.headers: list[str] = []
        self.sample: list[list[str]] = []
        """The first rows, with their cells as they are written."""
        self.all_quoted = False
        """Whether a file that has only a header quotes it."""
        layout = layout_of(text, table.name, names)
        if layout and layout.dialect.separator == "\t" and '"' in text:
            _, layout = read_separated(text, table.name, names)  # Only the whole file shows whether it quotes at all.
        if layout is None:
            return
        self.dialect = layout.dialect
        self.headers = layout.headers
        rows = records(text, self.dialect, table.name, layout.start)
        filled = (row.raw for row in rows if count_filled(self.dialect.values(row.raw)))
        self.sample = list(islice(filled, SAMPLE_ROWS))
        self.all_quoted = not self.sample and text.rstrip().endswith('"')

    def _record(self, start: int) -> Record:
        return next(records(self.text, self.dialect, self.table.name, start))

    def end_of(self, start: int) -> int:
        return self._record(start).end

    def new_lines(self, rows: list[dict[str, object]]) -> tuple[list[str], list[ExpectedCells]]:
        lines = []
        if not self.headers:
            self.headers = list(dict.fromkeys(chain.from_iterable(rows)))
            raw = [self._written(header, index) for index, header in enumerate(self.headers)]
            lines.append(self._line(raw))
        width = len(self.headers)
        if self.sample:
            width = max(width, len(self.sample[0]))
        first_number = self._first_row_number()
        expected = []
        for number, row in enumerate(rows, self.table.frame.height):
            raw = [self._written("", index) for index in range(width)]
            if first_number is not None:
                raw[0] = self._written(str(first_number + number), 0)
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
            text = self._text_of(value, key)
            indexes = self._indexes_of(key)
            if not indexes:
                # A missing column reads as empty, and so as no.
                if not text or (key == "must_pass" and value is False):
                    continue
                raise CannotHold(f"the file has no column {one_line(key, 60)!r}", self.table.name)
            expected[key] = text or None
            for index in indexes:
                self._set_cell(raw, index, text, key)
        return expected

    def _text_of(self, value: object, key: str) -> str:
        if isinstance(value, bool):
            return flag_text(value, self.table, key)
        return as_read(cell_text(value)) or ""

    def _set_cell(self, raw: list[str], index: int, text: str, key: str) -> None:
        old = self.dialect.value(raw[index]) if index < len(raw) else ""
        if text == old:
            return
        if is_formula(text):
            message = f"a spreadsheet would run the text for {one_line(key, 60)!r} as a formula"
            raise CannotHold(message, self.table.name)
        raw.extend([""] * (index + 1 - len(raw)))
        raw[index] = self._written(text, index)

    def _written(self, text: str, index: int) -> str:
        """A cell as the file will write it, with any quotes and padding."""
        if self.dialect.quotes and (self._needs_quotes(text) or self._always_quotes(index, bool(text))):
            text = '"' + text.replace('"', '""') + '"'
        if not text or index == 0 or not self.dialect.padded:
            return text
        pads_its_rows = not self.sample or self.sample[0][-1].startswith(" ")
        return " " + text if pads_its_rows else text

    def _needs_quotes(self, text: str) -> bool:
        if self.dialect.padded and text != text.strip(" "):
            return True
        # In a file of one column, any separator might be taken for the file's.
        has_one_column = self.dialect.separator == NO_SEPARATOR or len(self.headers) == 1
        separators = ",;\t|" if has_one_column else self.dialect.separator
        return any(mark in text for mark in '"\r\n' + separators)

    def _always_quotes(self, index: int, has_text: bool) -> bool:
        """Whether the column quotes cells like this one even where it need not."""
        column = [row[index] for row in self.sample if index < len(row)]
        alike = [raw for raw in column if bool(self.dialect.value(raw)) == has_text]
        examples = self._needing_no_quotes(alike)
        if not examples:
            examples = self._needing_no_quotes(chain.from_iterable(self.sample[:3]))
        if not examples:
            return self.all_quoted
        return all(raw.lstrip(" ").startswith('"') for raw in examples)

    def _needing_no_quotes(self, cells: Iterable[str]) -> list[str]:
        return [raw for raw in cells if not self._needs_quotes(self.dialect.value(raw))]
