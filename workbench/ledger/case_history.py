"""Applies the ledger's entries to today's cases: which are leaked or disputed, and why any were changed."""

from collections.abc import Iterable

import polars as pl
from msgspec import structs

from workbench.cases.entered_values import values_of
from workbench.cases.former_names import translated
from workbench.cases.ids import digests
from workbench.cases.kept_rows import KeptRows
from workbench.cases.model import Cases
from workbench.hygiene.texts import Texts, keys_of, words_of
from workbench.ledger.case_entries import CaseChange, Opinion, Reading, Resolution, Spending, Taint, Undo
from workbench.ledger.entity_values import from_ledger
from workbench.ledger.file import Entry, of_kind
from workbench.ledger.gate_entries import Decision
from workbench.suite.model import Suite

# The sign after a hash's length says what was hashed. Ledgers of 0.2.0 have hashes of an input's words alone, which
# cannot tell 50 from -50, so both of those count as read.
_WHOLE_KEY = "="
_WORDS_ALONE = "-"


def not_undone(ledger: list[Entry]) -> list[Entry]:
    undone = {entry for undo in of_kind(ledger, Undo) for entry in undo.entries}
    return [entry for entry in ledger if entry.id not in undone]


def rows_of(cases: Cases, ids: Iterable[str]) -> dict[str, int]:
    """Each id's row number, in the order of the cases. Unknown ids are left out."""
    rows = cases.ids.is_in(pl.Series(list(ids), dtype=pl.String).implode()).arg_true()
    return dict(zip(cases.ids.gather(rows), rows, strict=True))


def in_current_spelling(cases: Cases, labels: Iterable[str | None]) -> list[str | None]:
    """Translates stored labels to the names and spellings that the cases use today."""
    return translated(cases, values_of(cases, labels)).to_list()


def ids_leaked_by_ledger(ledger: list[Entry]) -> list[str]:
    entries = not_undone(ledger)
    ids: list[str] = []
    for taint in of_kind(entries, Taint):
        ids += taint.cases
    for reading in of_kind(entries, Reading):
        if reading.purpose == "tuning":
            ids += reading.cases
    return ids


def input_hashes(keys: pl.Series, separator: str = _WHOLE_KEY) -> pl.Series:
    """`keys` are from `Texts.keys`. A hash starts with the key's length, so that few keys need hashing to match."""
    return keys.str.len_bytes().cast(pl.String) + separator + digests(keys)


def _rows_hashed(keys: pl.Series, hashes: list[str], separator: str) -> pl.Series:
    lengths = {hashed.partition(separator)[0] for hashed in hashes if separator in hashed}
    wanted = pl.Series(list(lengths), dtype=pl.String)
    rows = keys.str.len_bytes().cast(pl.String).is_in(wanted.implode()).arg_true()
    return rows.filter(input_hashes(keys.gather(rows), separator).is_in(hashes))


def leaked_by_ledger(suite: Suite, cases: Cases, ledger: list[Entry], kept: KeptRows | None = None) -> pl.Series:
    """Marks the holdout cases that count as leaked because of a ledger entry."""
    ids = ids_leaked_by_ledger(ledger)
    read = [hashed for entry in of_kind(not_undone(ledger), Reading) for hashed in entry.inputs]
    if read:
        ids += _holdout_ids_hashed(suite, cases, read, kept or KeptRows())
    if not ids:
        return pl.repeat(False, len(cases), eager=True)
    return cases.meta["holdout"] & cases.ids.is_in(ids)


def _holdout_ids_hashed(suite: Suite, cases: Cases, hashes: list[str], kept: KeptRows) -> list[str]:
    """The ids of the holdout cases whose input has one of these hashes."""
    holdout = cases.meta["holdout"]
    texts = Texts(suite, cases).raw(cases.values.filter(holdout))
    keys = kept.apply(keys_of, texts)
    rows = pl.concat([_rows_hashed(keys, hashes, _WHOLE_KEY), _rows_hashed(words_of(keys), hashes, _WORDS_ALONE)])
    return cases.ids.filter(holdout).gather(rows).to_list()


def case_change_reasons(ledger: list[Entry], candidate: str) -> list[str]:
    """The reasons to show beside a candidate's verdict: those for the changes to the cases that made it pass.

    If no candidate could be run when a change was made, its reason is shown for all candidates until the next decision.
    """
    changes: list[CaseChange] = []
    for entry in not_undone(ledger):
        if isinstance(entry, CaseChange) and entry.needed_reason and entry.candidate in (candidate, None):
            changes.append(entry)
        elif isinstance(entry, Decision):
            changes = [change for change in changes if change.candidate]
    return list(dict.fromkeys(change.reason for change in changes if change.reason))


def unsettled_opinions(ledger: list[Entry]) -> dict[str, Opinion]:
    """By id, the second labels that differed from the first. Only a `Resolution` settles one."""
    unsettled: dict[str, Opinion] = {}
    for entry in not_undone(ledger):
        if isinstance(entry, Opinion) and entry.label != entry.first:
            unsettled[entry.case] = entry
        elif isinstance(entry, Resolution):
            unsettled.pop(entry.case, None)
    return unsettled


def lost_disputes(cases: Cases, ledger: list[Entry]) -> dict[str, Opinion]:
    """By id, the open disputes whose case is gone although the workbench did not delete it.

    It may still be here under another id. A case with no id of its own is known by a hash of its text, split and
    label, so any edit by hand renames it.
    """
    unsettled = unsettled_opinions(ledger)
    if not unsettled:
        return {}
    accounted_for = _deleted_ids(ledger).union(rows_of(cases, unsettled))
    return {id: opinion for id, opinion in unsettled.items() if id not in accounted_for}


def _deleted_ids(ledger: list[Entry]) -> set[str]:
    entries = not_undone(ledger)
    deleted: set[str] = set()
    for change in of_kind(entries, CaseChange):
        deleted.update(id for id, (_, after) in change.marks.items() if not after)
    for spending in of_kind(entries, Spending):
        deleted.update(str(case.get("id")) for case in spending.cases)
    return deleted


def disputes(cases: Cases, ledger: list[Entry]) -> dict[int, Opinion]:
    """The open disputes by row: unsettled second labels that still differ from the case's label."""
    opinions = _reopened(cases, ledger) | unsettled_opinions(ledger)
    if not opinions:
        return {}
    rows = rows_of(cases, opinions)
    stored = [from_ledger(cases, row, opinions[id].label) for id, row in rows.items()]
    found = {}
    for (id, row), other in zip(rows.items(), in_current_spelling(cases, stored), strict=True):
        if other != cases.meta["label"][row]:
            found[row] = structs.replace(opinions[id], label=other or opinions[id].label)
    return found


def _reopened(cases: Cases, ledger: list[Entry]) -> dict[str, Opinion]:
    """The disputes whose case has the label again that their settlement rejected, as after `git checkout`."""
    latest = {entry.case: entry for entry in of_kind(not_undone(ledger), Resolution)}
    corrected = {id: entry for id, entry in latest.items() if entry.label != entry.first}
    if not corrected:
        return {}
    rows = rows_of(cases, corrected)
    stored = [from_ledger(cases, row, corrected[id].first) for id, row in rows.items()]
    found = {}
    for (id, row), rejected in zip(rows.items(), in_current_spelling(cases, stored), strict=True):
        if rejected == cases.meta["label"][row]:
            settled = corrected[id]
            found[id] = Opinion(case=id, first=settled.first, label=settled.label, labelled_by="person", blind=False)
    return found
