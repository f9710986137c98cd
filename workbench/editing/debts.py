"""Which spent cases still count as failures, and which have been replaced by fresh ones."""

from collections import Counter

import polars as pl
from msgspec import Struct, field, structs

from workbench.base.errors import InputError
from workbench.base.words import count, some
from workbench.cases.model import Cases
from workbench.editing.fresh import fresh_ages
from workbench.editing.spending import id_marks, marks, unpacked
from workbench.hygiene.texts import Texts
from workbench.ledger.case_history import as_spelled, rows_of, standing
from workbench.ledger.cases import Spending, SpentCase
from workbench.ledger.file import Entry, of_kind
from workbench.suite.model import Suite


class Debt(Struct, frozen=True):
    """A case that was failing when it was spent, and that no fresh case has replaced."""

    case: SpentCase
    label: str | None
    row: int | None
    """Where it is in the set today, in any split."""
    in_place: bool
    """That row is still in the holdout, with the label and slices that it had.

    A must-pass case never is: as a requirement it is judged on its answer, so a stand-in carries its failure.
    """


class Account(Struct, frozen=True):
    debts: list[Debt] = field(default_factory=list)
    spent: list[int] = field(default_factory=list)
    """The rows of spent cases that are still in the holdout."""
    replaced: list[int] = field(default_factory=list)
    """Those among them whose failure a fresh case has replaced."""


def fresh_needed(labels: list[str | None]) -> str:
    """The holdout cases that would replace failures with these labels, in words."""
    owed = [f"{number:,} {label}" for label, number in sorted(Counter(filter(None, labels)).items())]
    return count(len(labels), "fresh holdout case") + (f" ({some(owed, 12)})" if owed else "")


def account_of(suite: Suite, cases: Cases, ledger: list[Entry], leaked: pl.Series) -> Account:
    entries, live = of_kind(ledger, Spending), standing(ledger)
    if not entries or not cases.has_splits:
        return Account()
    # A case is owed once, from the first time that it was spent while failing.
    first: dict[str, tuple[SpentCase, str]] = {}
    for entry in of_kind(live, Spending):
        for case in entry.cases:
            if case.id not in first or (case.failing and not first[case.id][0].failing):
                first[case.id] = case, entry.id
    spent = [case for case, _ in first.values()]
    labels = dict(zip(first, as_spelled(cases, (case.label for case in spent)), strict=True))
    rows, texts = rows_of(cases, first), Texts(suite, cases)
    # For each checksum, the first spending at which it was there.
    born = {mark: at for at, entry in reversed(list(enumerate(entries))) for mark in unpacked(entry.present)}
    rows |= _renamed(cases, texts, [case for case in spent if case.failing and case.id not in rows], born)
    respelt = [structs.replace(case, label=labels[case.id]) for case in spent]
    ages, paid = fresh_ages(cases, texts, live, leaked, respelt, born, len(entries)), set[str]()
    own_marks = dict(zip(first, id_marks(pl.Series(list(first), dtype=pl.String)), strict=True))
    places = {entry.id: at for at, entry in enumerate(entries)}
    # The latest debts have the fewest cases that are fresh for them, so they choose first.
    for case, entry_id in sorted(first.values(), key=lambda owed: -places[owed[1]]):
        waiting = ages.get(labels[case.id])
        # An entry that lacks its checksums cannot tell what is fresh, so nothing is.
        if case.failing and waiting and waiting[-1] > places[entry_id] and own_marks[case.id] in born:
            waiting.pop()
            paid.add(case.id)
    held = {id: row for id, row in rows.items() if cases.meta["holdout"][row]}
    columns = _slices(cases, {name for case in spent for name in case.slices})
    debts = [
        Debt(
            case,
            labels[case.id],
            rows.get(case.id),
            case.id in held
            and not cases.meta["must_pass"][held[case.id]]
            and cases.meta["label"][held[case.id]] == labels[case.id]
            and all(columns[name][held[case.id]] == was for name, was in case.slices.items() if name in columns),
        )
        for case in spent
        if case.failing and case.id not in paid
    ]
    return Account(debts, sorted(held.values()), sorted(row for id, row in held.items() if id in paid))


def _slices(cases: Cases, names: set[str]) -> dict[str, pl.Series]:
    found = {}
    for name in names:
        try:
            found[name] = cases.column(name)
        except InputError:
            continue
    return found


def _renamed(cases: Cases, texts: Texts, missing: list[SpentCase], born: dict[int, int]) -> dict[str, int]:
    """Holdout rows with a new id, and the input of a spent case whose id is gone."""
    wanted = {case.mark: case.id for case in missing if case.mark is not None}
    if not wanted:
        return {}
    holdout = cases.meta["holdout"].arg_true()
    found = zip(marks(texts.keys(cases.values[holdout])), id_marks(cases.ids[holdout]), holdout, strict=True)
    return {wanted[mark]: row for mark, id, row in found if mark is not None and mark in wanted and id not in born}
