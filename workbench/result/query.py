"""What users type to find cases: words or a `where` filter, and then perhaps `order by COLUMN`."""

import re
from collections.abc import Callable
from functools import cached_property, reduce
from operator import or_

import polars as pl
from msgspec import Struct

from workbench.base.errors import InputError, suggest
from workbench.base.words import column_key, count
from workbench.cases.cells import numbers
from workbench.cases.kinds import KINDS, Kind
from workbench.cases.where import Filter
from workbench.grading import columns
from workbench.result.result import Result

_ORDER = re.compile(r"""(?:^|\s)order by(?:\s+(?:"([^"]+)"|([^\s']+))(?:\s+(asc|desc))?)?\s*$""", re.IGNORECASE)
_PLAIN = ("score", "output", "trace", "error", "latency", "tokens", "passes")
"""The outcome columns that a query may name as they are."""
_SAMPLE = 2000
_FROM_META = ("id", "split", "must_pass")


class Query(Struct, frozen=True):
    words: str = ""
    where: str | None = None
    order: str | None = None
    descending: bool = False

    @staticmethod
    def unordered(text: str) -> str:
        """The typed query without its `order by`."""
        return _ORDER.sub("", text).strip()

    @classmethod
    def typed(cls, text: str) -> "Query":
        order = None
        descending = False
        found = _ORDER.search(text)
        if found:
            quoted_name, bare_name, direction = found.groups()
            order = quoted_name or bare_name
            descending = (direction or "").lower() == "desc"
        rest = cls.unordered(text)
        if rest.lower().startswith("where "):
            return cls(where=rest[len("where ") :], order=order, descending=descending)
        return cls(words=rest, order=order, descending=descending)


EVERYTHING = Query()


class Matches(Struct, frozen=True):
    cases: pl.Series
    skipped: pl.Series
    """The veiled cases that might have matched, had their text been searched."""

    def note(self, among: pl.Series) -> str:
        skipped = int((self.skipped & among).sum())
        return f"{count(skipped, 'hidden case')} not searched" if skipped else ""


def filter_matches(where: Filter, column: Callable[[str], pl.Series]) -> Matches:
    """Applies a filter to veiled cases. A veiled cell is not an empty one, so it meets neither `= 'x'` nor `<> 'x'`."""
    found = where.mask()
    veiled = where.cases.meta["veiled"]
    used = map(column, where.columns)
    if any(cells.count() and not cells.filter(veiled).count() for cells in used):
        return Matches(found & ~veiled, veiled)
    return Matches(found, pl.repeat(False, len(found), eager=True))


class Searchable:
    """A column of text, prepared for finding words in any letter case.

    It keeps the text in capitals, since an exact search is several times quicker than a case-insensitive one. If the
    values repeat, as labels do, only the distinct values are searched.
    """

    def __init__(self, cells: pl.Series) -> None:
        sample = cells.gather_every(len(cells) // _SAMPLE + 1).drop_nulls()
        self._cells = cells
        self._distinct = cells.unique() if sample.n_unique() <= len(sample) / 2 else None
        searched = cells if self._distinct is None else self._distinct
        self._capitals = searched.str.to_uppercase()

    def having(self, words: str) -> pl.Series:
        capitals = pl.Series([words]).str.to_uppercase().item()
        hits = self._capitals.str.contains(capitals, literal=True).fill_null(False)
        if self._distinct is None:
            return hits
        if not hits.any():
            return pl.repeat(False, len(self._cells), eager=True)
        return self._cells.is_in(self._distinct.filter(hits).implode()).fill_null(False)


class CaseFinder:
    """Answers queries over the cases and both systems' answers."""

    def __init__(self, result: Result, new: pl.DataFrame, old: pl.DataFrame | None) -> None:
        """`new` and `old` are the outcomes in the candidate's place and the baseline's."""
        self.cases = result.cases
        self.classes = result.gate.evidence.classes
        self.sides = {"candidate": new}
        if old is not None:
            self.sides["baseline"] = old
        self._latest: tuple[Query, Matches] | None = None

    @cached_property
    def _answers(self) -> dict[str, tuple[pl.Series, Kind]]:
        """The answer columns by name: `candidate` is the label given, and `candidate.rule` or `rule` another part."""
        found = {}
        for role, side in self.sides.items():
            parts = self._parts_of(side)
            if self.cases.label_column:
                found[role] = side["predicted"], self.classes.kind()
            else:
                found[role] = parts["output"]
            found |= {f"{role}.{name}": part for name, part in parts.items()}
            if role == "candidate":
                found |= {name: part for name, part in parts.items() if name != "label"}
        return {name: part for name, part in found.items() if name not in self.cases.values}

    def _parts_of(self, side: pl.DataFrame) -> dict[str, tuple[pl.Series, Kind]]:
        label = side["predicted"], self.classes.kind()
        parts = {"label": label, self.cases.label_column or "label": label}
        plain = KINDS["label"]
        for column, key in columns.named(side.columns, columns.extra("")).items():
            parts[key] = side[column], plain
        for name in _PLAIN:
            parts[name] = side[name], plain
        for column, field in columns.named(side.columns, columns.given("")).items():
            parts[column_key(field)] = side[column], self.classes.kind(field)
        return parts

    def column(self, name: str) -> pl.Series:
        answers = self._answers.get(column_key(name))
        if answers:
            return answers[0]
        try:
            return self.cases.column(name)
        except InputError:
            raise InputError(f"There is no column {name!r}.{suggest(name, self.names)}") from None

    @property
    def names(self) -> list[str]:
        """The names of the columns that are not empty."""
        answers = [name for name, (cells, _) in self._answers.items() if cells.count()]
        bare = [name for name in answers if "." not in name]
        dotted = [name for name in answers if "." in name]
        return [*bare, *self.cases.values.columns, *dotted]

    @cached_property
    def searchable(self) -> list[Searchable]:
        searched = [*self.cases.meta.select("id", "split"), *self.cases.values.select(pl.exclude(_FROM_META))]
        for side in self.sides.values():
            further = columns.named(side.columns, columns.given(""), columns.extra(""))
            searched += [side[name] for name in ("predicted", "output", *further)]
        return [Searchable(cells) for cells in searched if cells.count()]

    def cell(self, name: str) -> Callable[[int], str]:
        """Returns a function that formats this column's cell for a case's row number."""
        cells, kind = self._answers.get(column_key(name)) or (self.column(name), self.cases.kind(name))

        def shown(case: int) -> str:
            value = cells[case]
            if isinstance(value, float):
                return f"{value:.4g}"
            text = None if value is None else str(value)
            return kind.shown(text) or ""

        return shown

    def find(self, query: Query) -> Matches:
        """The cases that match the query. The latest answer is cached, since each redraw asks again."""
        latest = self._latest
        if latest is None or latest[0] != query:
            latest = self._latest = query, self._find(query)
        return latest[1]

    def _find(self, query: Query) -> Matches:
        veiled = self.cases.meta["veiled"]
        none = pl.repeat(False, len(self.cases), eager=True)
        if query.where is not None:
            where = Filter(query.where, self.cases, lambda name: self._answers.get(column_key(name)))
            return filter_matches(where, self.column)
        if not query.words:
            return Matches(~none, none)
        found = reduce(or_, (column.having(query.words) for column in self.searchable), none)
        return Matches(found, veiled & ~found)

    def ordered(self, rows: pl.Series, query: Query) -> pl.Series:
        """Numbers sort as numbers, and empty cells come last."""
        if query.order is None:
            return rows
        cells = self.column(query.order).gather(rows)
        ranked = pl.DataFrame({"row": rows, "key": _sort_key(cells)})
        return ranked.sort("key", descending=query.descending, nulls_last=True, maintain_order=True)["row"]


def _sort_key(cells: pl.Series) -> pl.Series:
    # The first cells mostly show that a column is text, which saves parsing it all.
    if not numbers(cells.drop_nulls().head(100)).has_nulls():
        values = numbers(cells)
        if values.count() == cells.count():
            return values
    return cells.cast(pl.String).str.to_lowercase()
