"""The field kind for one label to a case, which is also the base class of the other kinds."""

from collections.abc import Callable, Mapping

import polars as pl
from polars import col

from workbench.cases.kinds.items import decoded
from workbench.cases.spelling import respelled

NONE = "(none)"


class Kind:
    holds = answer = "one label"
    """What a cell holds and what a system gives, for messages."""
    single = True
    """A case has one label, so its value is also its class."""
    exclusive = True
    """An answer names one class, as chance-corrected metrics assume."""
    quotes_input = False
    """Its values are words from the input. They are veiled with it, and there are no true negatives."""
    joiner = ", "

    def spelled(
        self, cells: pl.Series, match_case: bool, separator: str | None = None, known: pl.Series | None = None
    ) -> pl.Series:
        """Cells in canonical form, spelled like the `known` values if given. Null where a cell is unreadable."""
        return respelled(cells, match_case, known)

    def items(self, values: pl.Series) -> pl.DataFrame:
        """`row` and `label` for each label in each value."""
        return values.to_frame("label").with_row_index("row").drop_nulls()

    def labels(self, values: pl.Series) -> pl.Series:
        """The distinct labels or entity types, in order."""
        if self.single:
            return values.unique().drop_nulls().sort().alias("label")
        return self.items(values.unique())["label"].unique().sort()

    def having(self, values: pl.Series, labels: list[str]) -> pl.Series:
        """Whether each value has one of these labels."""
        if self.single:
            return values.is_in(labels).fill_null(False)
        distinct = values.unique()
        rows = self.items(distinct).filter(col("label").is_in(labels))["row"]
        return values.is_in(distinct.gather(rows).implode()).fill_null(False)

    def named(self, values: pl.Series) -> pl.Series:
        """Each value reduced to its labels or entity types, which is safe to show for a veiled case."""
        return values

    def rarest(self, values: pl.Series) -> pl.Series:
        """Each value's rarest label. Splits are balanced on it, since it is the hardest to get into each split."""
        return values

    def rewritten(self, values: pl.Series, change: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.Series:
        """The values after a change to their `items`."""
        items = change(self.items(values))
        return values.clear(len(values)).scatter(items["row"], items["label"])

    def renamed(self, values: pl.Series, names: Mapping[str, str]) -> pl.Series:
        return self.rewritten(values, lambda items: items.with_columns(col("label").replace(names)))

    def usable(self, answers: pl.Series) -> pl.Series:
        """The answers, with null for any that a case may hold but a system may not give."""
        return answers

    def ideal(self, truth: pl.Series) -> pl.Series:
        """An answer that would be graded as right, for each case."""
        return truth

    def right(self, truth: pl.Series, given: pl.Series) -> pl.Series:
        return truth.eq_missing(given)

    def marks(self, truth: pl.Series, given: pl.Series) -> pl.DataFrame:
        """The items of both sides: `row`, `label`, and whether each is `actual` (expected) and `called` (given)."""
        # Most answers are right, and those need no matching.
        same = truth.eq_missing(given)
        alike = same.arg_true()
        others = (~same).arg_true()
        right = self.items(truth.gather(alike)).with_columns(actual=True, called=True)
        rest = self._compared(truth.gather(others), given.gather(others))
        return pl.concat(
            part.select(rows.gather(part["row"]).alias("row"), "label", "actual", "called")
            for part, rows in ((right, alike), (rest, others))
        )

    def _compared(self, truth: pl.Series, given: pl.Series) -> pl.DataFrame:
        return matched(self.items(truth), self.items(given))

    def parts(self, value: str) -> list[str]:
        return [value]

    def shown(self, value: str | None) -> str | None:
        """A value for people to read. A list is joined into one line."""
        if self.single or not (value and value.startswith("[")):
            return value
        return self.joiner.join(self.parts(value)) or NONE

    def difference(self, truth: str, given: str) -> tuple[list[str], list[str]]:
        """The missing items and the extra ones, for kinds whose answers can be partly right."""
        return [], []


def numbered(items: pl.DataFrame, name: str = "label") -> pl.Series:
    """A number for each item, which orders items by row and then by name. Numbers sort and match faster than text."""
    names = pl.Enum(items[name].unique().sort())
    rank = items[name].cast(names).to_physical()
    return items["row"].cast(pl.UInt64) * 2**32 + rank


def matched(actual: pl.DataFrame, called: pl.DataFrame, name: str = "label") -> pl.DataFrame:
    """A full join of the expected and the given items, done by sorting. Each side must list an item only once."""
    both = pl.concat([actual.with_columns(actual=True), called.with_columns(actual=False)])
    numbers = numbered(both, name)
    order = numbers.arg_sort()
    numbers = numbers.gather(order)
    # An item that both sides have is now in two neighbouring rows, of which the first is kept.
    same_as_next = numbers.eq_missing(numbers.shift(-1))
    same_as_previous = numbers.eq_missing(numbers.shift(1))
    both = both[order].with_columns(actual=same_as_next | col("actual"), called=same_as_next | ~col("actual"))
    return both.filter(~same_as_previous)


def first_list(cells: pl.Series) -> int | None:
    """The first row whose cell is a list, which a field that holds one label would take for one odd class."""
    bracketed = cells.filter(cells.str.starts_with("[")).unique(maintain_order=True)
    listed = next((cell for cell in bracketed if isinstance(decoded(cell), list)), None)
    return None if listed is None else cells.index_of(listed)
