"""What waits in the queue, sorted into lists, and whose work each row is."""

from collections.abc import Sequence
from enum import Enum
from zlib import crc32

import polars as pl
from polars import col

from workbench.cases.ids import digests
from workbench.editing.label_log import LabelLog
from workbench.editing.labeller import user_name
from workbench.editing.queue import Queue, QueueItem
from workbench.editing.sharing import is_same_person, mixed, owners_of
from workbench.editing.snapshot import CaseSnapshot


class WorkList(Enum):
    """Each row is in exactly one. The values are the lists' titles."""

    SECOND = "Second labels"
    AGAIN = "To label again"
    HOLDOUT = "Drawn for the holdout"
    NEW = "New rows"
    UNSURE = "Unsure"


class Waiting:
    """The queue at one moment, without the rows that are cases by now, or that a merge has doubled or brought back."""

    def __init__(self, snapshot: CaseSnapshot) -> None:
        self.snapshot = snapshot
        queue = Queue(snapshot.suite)
        log = LabelLog(snapshot.suite)
        self._items = queue.items
        self._splits = snapshot.splits
        self.me = user_name(snapshot.suite.root) or ""
        self.people = log.people
        """Those among whom the work is shared. It is empty if it is not shared."""
        rows = queue.frame(snapshot.checker.texts).with_row_index("item")
        rows = _still_waiting(snapshot, rows, log)
        rows = rows.with_columns(
            holdout=_is_holdout(snapshot, rows),
            note=_looked_up(rows["id"], log.unsure),
            number=_numbers(rows["id"]),
        )
        owners = _owners(rows, log)
        my_names = [person for person in self.people if is_same_person(person, self.me)]
        is_mine = owners.is_in(my_names).fill_null(True)
        self.rows = rows.with_columns(list=_LIST, owner=owners, mine=is_mine)
        """Its columns are `id`, `text`, `holdout`, `list` (a `WorkList`'s name), `note`, `owner` and `mine`.

        `text` is not veiled, so a view must hide it where `holdout` is true. `item` is for `items`.
        """

    def __len__(self) -> int:
        return self.rows.height

    @property
    def is_left_out(self) -> bool:
        """Whether the work is shared among other people only."""
        return bool(self.people) and not any(is_same_person(person, self.me) for person in self.people)

    @property
    def why_no_groups(self) -> str:
        """Why the rows cannot be grouped to find labels, or an empty text."""
        cases = self.snapshot.cases
        if cases.label_column is None or cases.kind().quotes_input:
            return "Groups are named with labels, and this suite has none for a whole row."
        return ""

    @property
    def why_no_pages(self) -> str:
        """Why several rows cannot be given one label at once, or an empty text."""
        if not self.snapshot.splits:
            return "Rows that you choose go to dev, and these cases have no splits. Label them one at a time."
        if self.why_no_groups or not self.snapshot.cases.kind().exclusive or self.snapshot.suite.spec.also:
            return "These rows need more than one label each, so label them one at a time."
        return ""

    @property
    def case_ids(self) -> set[str]:
        """The cases that wait for a second label, or to be labelled again."""
        return set(self.rows.filter(_IS_CASE)["id"])

    def items(self, places: Sequence[int] | pl.Series) -> list[QueueItem]:
        """The items for values of the column `item`."""
        return [self._items[place] for place in places]

    def mine(self, which: WorkList) -> pl.DataFrame:
        """This person's rows of a list, in the order in which to label them.

        Each person has an order of their own, so two who have not shared the work still start on different rows.
        The holdout's order is random, so that it is a fair sample wherever the labelling stops.
        """
        rows = self.rows.filter(col("list") == which.name, "mine")
        if which is WorkList.HOLDOUT:
            return rows[mixed(rows["number"], f"order of {self.me}").arg_sort()]
        if rows.height <= _SHORT_LIST:
            return rows
        start = int(mixed(rows["number"], f"order of {self.me}").arg_min() or 0)
        return pl.concat([rows[start:], rows[:start]])

    def split_of(self, item: QueueItem, holdout: bool) -> str | None:
        """The split that a row goes to. `holdout` is its value in that column."""
        splits = self._splits
        if not splits:
            return None
        if holdout:
            return splits[-1]
        if item.split and not self.snapshot.checker.is_holdout(item.split):
            return item.split
        return splits[0]


_SHORT_LIST = 9
"""So few rows keep the order in which they were queued."""
_LIST = (
    pl.when(col("note").is_not_null())
    .then(pl.lit(WorkList.UNSURE.name))
    .when("second")
    .then(pl.lit(WorkList.SECOND.name))
    .when("again")
    .then(pl.lit(WorkList.AGAIN.name))
    .when("holdout")
    .then(pl.lit(WorkList.HOLDOUT.name))
    .otherwise(pl.lit(WorkList.NEW.name))
)
_IS_CASE = col("second") | col("again")


def _owners(rows: pl.DataFrame, log: LabelLog) -> pl.Series:
    """Whose work each row is, or null if it is anybody's."""
    # A second label must not come from the person who gave the first.
    barred = _looked_up(rows["id"], log.labellers).set(~rows["second"], None)
    owners = owners_of(rows["number"], log.people, barred)
    # An unsure row is a question, which anybody may answer.
    return owners.set(rows["note"].is_not_null(), None)


def _looked_up(ids: pl.Series, values: dict[str, str]) -> pl.Series:
    if not values:
        return ids.clear(len(ids))
    return ids.replace_strict(values, default=None, return_dtype=pl.String)


def _numbers(ids: pl.Series) -> pl.Series:
    """A number for each id that is the same in every checkout, which the hashes of Polars need not be."""
    return pl.Series([crc32(id.encode()) for id in ids.to_list()], dtype=pl.UInt32)


def _still_waiting(snapshot: CaseSnapshot, rows: pl.DataFrame, log: LabelLog) -> pl.DataFrame:
    """Git keeps both branches' lines, so a merge can bring back a row that one of them has answered."""
    queued_at = col("at").fill_null("")
    has_left = (queued_at < _looked_up(rows["id"], log.left_queue)).fill_null(False)
    case_keys = snapshot.checker.rows["key"].drop_nulls()
    is_case_now = col("key").is_in(case_keys.implode()).fill_null(False)
    case_exists = col("id").is_in(snapshot.cases.ids.implode())
    is_due = pl.when(_IS_CASE).then(case_exists).otherwise(~is_case_now)
    return rows.filter(is_due & ~has_left).unique(["id", "second"], keep="first", maintain_order=True)


def _is_holdout(snapshot: CaseSnapshot, rows: pl.DataFrame) -> pl.Series:
    """Whether each row is, or will be, a veiled case."""
    checker = snapshot.checker
    if not snapshot.splits:
        return pl.repeat(False, rows.height, eager=True)
    holdout_names = [name for name in rows["split"].drop_nulls().unique() if checker.is_holdout(name)]
    drawn = rows["split"].is_in(holdout_names)
    # An older version queued rows with no split. They are drawn by a hash, so that every checkout agrees.
    undrawn = rows.select(col("split").is_null() & ~_IS_CASE).to_series().arg_true()
    hashes = digests(rows[undrawn].select(pl.coalesce("group", "key", "id")).to_series())
    drawn = drawn.scatter(undrawn, hashes.str.to_integer(base=16) < checker.balance.share * 16**12)
    # A row follows the cases of its group, which may have been added since it was drawn.
    groups = checker.rows.drop_nulls("group").group_by("group").agg(col("holdout").all())
    by_group = rows.select("group").join(groups, on="group", how="left", maintain_order="left")["holdout"]
    will_be_veiled = by_group.fill_null(drawn)
    is_veiled_case = col("id").is_in(snapshot.cases.ids.filter(checker.veiled).implode())
    return rows.select(pl.when(_IS_CASE).then(is_veiled_case).otherwise(will_be_veiled)).to_series()
