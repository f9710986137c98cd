"""One label to a case: the plainest kind of field, from which the others differ."""

from collections.abc import Callable, Mapping

import polars as pl
from polars import col

from workbench.cases.kinds.items import decoded
from workbench.cases.spelling import respelled

NONE = "(none)"


class Kind:
    """One label. The other kinds override what differs."""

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
        """Cells in the one spelling, which is that of the `known` values if given. Null where a cell is unreadable."""
        return respelled(cells, match_case, known)

    def items(self, values: pl.Series) -> pl.DataFrame:
        """`row` and `label` for each label in each value."""
        return values.to_frame("label").with_row_index("row").drop_nulls()

    def labels(self, values: pl.Series) -> pl.Series:
        """The distinct labels or entity types, in order."""
        return self.items(values.unique())["label"].unique().sort()

    def having(self, values: pl.Series, labels: list[str]) -> pl.Series:
        """Whether each value has one of these labels."""
        if self.single:
            return values.is_in(labels).fill_null(False)
        distinct = values.unique()
        rows = self.items(distinct).filter(col("label").is_in(labels))["row"]
        return values.is_in(distinct.gather(rows).implode()).fill_null(False)

    def named(self, values: pl.Series) -> pl.Series:
        """Each value by its labels or entity types alone, which may be shown of a veiled case."""
        return values

    def rarest(self, values: pl.Series) -> pl.Series:
        """One label for each value, by which to balance the splits. The rarest is the hardest to get on both sides."""
        return values

    def rewritten(self, values: pl.Series, change: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.Series:
        """The values after a change to their `items`."""
        items = change(self.items(values))
        return values.clear(len(values)).scatter(items["row"], items["label"])

    def renamed(self, values: pl.Series, names: Mapping[str, str]) -> pl.Series:
        return self.rewritten(values, lambda items: items.with_columns(col("label").replace(names)))

    def usable(self, answers: pl.Series) -> pl.Series:
        """Null for values that a case may hold but a system may not give."""
        return answers

    def ideal(self, truth: pl.Series) -> pl.Series:
        """A right answer."""
        return truth

    def right(self, truth: pl.Series, given: pl.Series) -> pl.Series:
        return truth.eq_missing(given)

    def marks(self, truth: pl.Series, given: pl.Series) -> pl.DataFrame:
        """The items of both sides: `row`, `label`, and whether each is `actual` (expected) and `called` (given)."""
        # Most answers are right, and those need no matching.
        same = truth.eq_missing(given)
        alike, others = same.arg_true(), (~same).arg_true()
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
        """A value for people to read. Only a list needs rewording."""
        if self.single or not (value and value.startswith("[")):
            return value
        return self.joiner.join(self.parts(value)) or NONE

    def difference(self, truth: str, given: str) -> tuple[list[str], list[str]]:
        """The missing items and the extra ones, for kinds whose answers can be partly right."""
        return [], []


def numbered(items: pl.DataFrame, name: str = "label") -> pl.Series:
    """A number for each item, which orders items by row and then by name. Numbers sort and match faster than text."""
    names = pl.Enum(items[name].unique().sort())
    return items["row"].cast(pl.UInt64) * 2**32 + items[name].cast(names).to_physical()


def matched(actual: pl.DataFrame, called: pl.DataFrame, name: str = "label") -> pl.DataFrame:
    """Each side must list an item only once."""
    both = pl.concat([actual.with_columns(actual=True), called.with_columns(actual=False)])
    numbers = numbered(both, name)
    order = numbers.arg_sort()
    numbers = numbers.gather(order)
    twice, again = (numbers.eq_missing(numbers.shift(by)) for by in (-1, 1))
    both = both[order].with_columns(actual=twice | col("actual"), called=twice | ~col("actual"))
    return both.filter(~again)


def first_list(cells: pl.Series) -> int | None:
    """The first row whose cell is a list, which a field that holds one label would take for one odd class."""
    bracketed = cells.filter(cells.str.starts_with("[")).unique(maintain_order=True)
    listed = next((cell for cell in bracketed if isinstance(decoded(cell), list)), None)
    return None if listed is None else cells.index_of(listed)
