"""The holdout cases that are fresh, and so may replace a spent failure."""

import polars as pl

from workbench.cases.model import Cases
from workbench.editing.spending import id_marks, marks
from workbench.hygiene.texts import Texts
from workbench.ledger.cases import Forced, Resolution, SpentCase, Taint, Transfer
from workbench.ledger.file import Entry, of_kind

col = pl.col
_SPARE = 200  # cases of a label to look at beyond those owed; a large import needs no more
_GREETING = 6  # words


def fresh_ages(
    cases: Cases,
    texts: Texts,
    ledger: list[Entry],
    leaked: pl.Series,
    spent: list[SpentCase],
    born: dict[int, int],
    now: int,
) -> dict[str | None, list[int]]:
    """By label and in order, how many spendings came before each fresh case.

    `spent` bear today's spelling of their labels. `born` has that number for older checksums, and the rest have `now`.
    """
    owed = {case.id: case.label for case in spent if case.failing}
    known = {id for entry in ledger if isinstance(entry, Transfer | Taint | Forced) for id in entry.cases}
    known |= {entry.case for entry in of_kind(ledger, Resolution) if entry.label != entry.first}
    wanted = pl.Series(list(owed.values()), dtype=pl.String)
    among = cases.meta["holdout"] & ~leaked & cases.meta["label"].is_in(wanted.implode(), nulls_equal=True)
    rows = (among & ~cases.ids.is_in(pl.Series([*known, *owed], dtype=pl.String).implode())).arg_true()
    keys = texts.keys(cases.values[rows])
    both = zip(id_marks(cases.ids[rows]), marks(keys), strict=True)
    ages = pl.Series([min(born.get(mark or 0, now) for mark in each) for each in both], dtype=pl.Int64)
    new = (
        pl.DataFrame({"row": rows, "label": cases.meta["label"][rows], "key": keys, "age": ages})
        .filter(col("key").is_first_distinct() | col("key").is_null(), col("age") > 0)
        .sort("age", descending=True, maintain_order=True)
        .filter(pl.int_range(pl.len()).over("label") < len(owed) + _SPARE)
    )
    twins, gone = _twins(cases, texts, new["row"], spent), {case.mark: 0 for case in spent if case.mark}
    found: dict[str | None, list[int]] = {}
    for row, label, key, age in new.iter_rows():
        if row not in twins:
            # Of a deleted case only a checksum is left, which still tells it behind a greeting.
            older = [gone.get(mark, born.get(mark, now)) for mark in marks(_cores(key or "")) if mark]
            found.setdefault(label, []).append(min([age, *older]))
    # A fresh case that was spent in its turn is owed itself, and goes on replacing the older one.
    later = [id for id in owed if id not in known]
    for id, mark in zip(later, id_marks(pl.Series(later, dtype=pl.String)), strict=True):
        found.setdefault(owed[id], []).append(born.get(mark or 0, now))
    return {label: sorted(ages) for label, ages in found.items()}


def _twins(cases: Cases, texts: Texts, new: pl.Series, spent: list[SpentCase]) -> set[int]:
    """Those of the `new` rows that nearly repeat a spent case, whatever its label, or an earlier new row."""
    if new.is_empty():
        return set()
    # Every gate loads this module, and few have a spent case.
    from workbench.hygiene.near_duplicates import near_pairs

    old = cases.ids.is_in([case.id for case in spent]).arg_true()
    rows = pl.concat([old.filter(~old.is_in(new.implode())), new])
    values = cases.values[rows]
    pool = pl.DataFrame({"row": rows, "wording": texts.wording(values, texts.keys(values))}).drop_nulls()
    pool = pool.unique("wording", keep="first", maintain_order=True)
    return set(pool["row"].gather(near_pairs(pool["wording"])["b"]))


def _cores(key: str) -> pl.Series:
    """The input without a few of its first and last words, as long as most of it is left."""
    words = key.split(" ")
    cuts = [(start, end) for start in range(_GREETING + 1) for end in range(_GREETING + 1 - start) if start or end]
    cores = [" ".join(words[start:][: -end or None]) for start, end in cuts]
    return pl.Series([core for core in cores if 2 * len(core) > len(key)], dtype=pl.String)
