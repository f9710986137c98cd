"""Adding, editing, moving and deleting cases. `result` is the latest run, which tells which holdout cases fail."""

from collections.abc import Sequence

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.base.words import count, one_line, some
from workbench.editing.debts import fresh_needed
from workbench.editing.editor import CaseEditor, CaseSnapshot, Done, Refused, new_id
from workbench.editing.files import Row
from workbench.editing.form import checked, draft_of
from workbench.editing.queue import Queue
from workbench.editing.spending import spending
from workbench.hygiene.guard import ORIGIN, CaseDraft, Caution
from workbench.ledger.cases import Forced, Reading, Spending, Transfer
from workbench.ledger.file import Entry, append
from workbench.result.result import Result

_REMARKS = {"rationale", "labelled_by", ORIGIN}
"""Columns that no verdict depends on."""


def add(desk: CaseEditor, draft: CaseDraft, *, force: bool = False, waiting: str | None = None) -> Done:
    """`waiting` is the item of the queue that this case comes from."""
    with desk.writing() as (shelf, _, files):
        draft = checked(shelf, draft)
        cells = {key: value for key, value in draft.cells.items() if value is not None}
        given = cells.pop("id", "").strip()
        id, cautions = given or waiting or new_id(), shelf.guard.cautions(draft)
        if given and given in shelf.cases.ids:
            raise InputError(f"The id {id!r} is taken.")
        id = new_id() if id in shelf.cases.ids else id
        entries = _overridden([id], cautions, force)
        files.add(cells, draft.split, draft.must_pass, id, keep_id=bool(given or entries))
        taken = Queue(shelf.suite).changed(drop=[waiting]) if waiting else []
        desk.commit(files, f"added {id}", entries, also=taken)
    if id not in files.result.ids:
        id = files.result.ids.filter(~files.result.ids.is_in(shelf.cases.ids.implode()))[0]
    place = f" to {draft.split}" if draft.split else ""
    notes = [*files.notes, *(caution.message for caution in cautions)]
    if (label := cells.get(shelf.cases.label_column or "")) and label not in shelf.guard.labels and not cautions:
        notes.append(f"{one_line(label, 40)!r} is a new label.")
    return Done(f"Added {id}{place}{', must-pass' * draft.must_pass}.", [id], notes)


def drop(desk: CaseEditor, waiting: str) -> Done:
    with desk.writing() as (shelf, _, files):
        desk.commit(files, f"dropped {waiting}", also=Queue(shelf.suite).changed(drop=[waiting]))
    return Done(f"Dropped {waiting} from the queue.")


def opened(desk: CaseEditor, id: str, how: str = "edit") -> CaseDraft:
    """A case to show. If it is veiled, the ledger notes the reading first."""
    shelf = desk.shelf()
    [row] = shelf.rows([id])
    if shelf.guard.veiled[row]:
        append(shelf.suite, Reading(cases=(id,), how=how))
    return draft_of(shelf, row)


def edit(
    desk: CaseEditor, id: str, before: CaseDraft, after: CaseDraft, result: Result | None, *, force: bool = False
) -> Done:
    """Writes only what differs from `before`, the case as it was opened."""
    with desk.writing() as (shelf, ledger, files):
        [row] = shelf.rows([id])
        now, was, wanted = draft_of(shelf, row), _flat(checked(shelf, before)), _flat(checked(shelf, after))
        changes = {key: value for key, value in wanted.items() if value != was.get(key)}
        if not changes:
            return Done(f"{id} is unchanged.", [id])
        if clashes := [key for key in changes if _flat(checked(shelf, now)).get(key) != was.get(key)]:
            raise InputError(f"Somebody has changed the {clashes[0]} of {id} meanwhile, so nothing was written.")
        entries = _overridden([id], new_cautions(shelf, id, now, after), force)
        held, stays_held = shelf.cases.meta["holdout"][row], shelf.guard.is_holdout(after.split)
        relabelled, lasting = shelf.cases.label_column in changes, list[Entry]()
        if shelf.guard.veiled[row] and ("split" in changes or after.must_pass):
            lasting.append(Reading(cases=(id,), how="move" if "split" in changes else "must-pass"))
        if held and "split" in changes:
            lasting.append(spending(shelf.suite, shelf.cases, ledger, [row], result, "move"))
        elif held and changes.keys() - _REMARKS:
            entries += spent_by_edit(shelf, ledger, [row], result)
        if stays_held and (relabelled or not held):
            entries.append(Transfer(cases=(id,), how="relabelled" if held else "moved in"))
        files.change(row, changes)
        desk.commit(files, f"edited {id}", entries, lasting=lasting, stays=_still_spent(lasting))
    return Done(f"Saved {id}.", [id], [*spent_notes([*lasting, *entries]), *files.notes])


def new_cautions(shelf: CaseSnapshot, id: str, before: CaseDraft, after: CaseDraft) -> list[Caution]:
    """Those that a change brings about. One that was there before is no reason to refuse it."""
    old = {(caution.kind, caution.others) for caution in shelf.guard.cautions(before, id)}
    return [caution for caution in shelf.guard.cautions(after, id) if (caution.kind, caution.others) not in old]


def move(
    desk: CaseEditor, ids: Sequence[str], split: str, result: Result | None, *, force: bool = False, check: bool = True
) -> Done:
    """`check` is False for hygiene's own fixes, after which it looks again anyway."""
    with desk.writing() as (shelf, ledger, files):
        cases, target = shelf.cases, shelf.split_named(split)
        if target is None:
            raise InputError("These cases have no `split` column, so there is nowhere to move one.")
        rows = [row for row in shelf.rows(ids) if cases.meta["split"][row] != target]
        if not rows:
            return Done(f"Already in {target}: {some(ids)}.")
        moved, inward = cases.ids.gather(rows).to_list(), shelf.guard.is_holdout(target)
        crossing = [row for row in rows if cases.meta["holdout"][row] != inward]
        entries = _overridden(moved, _left_behind(shelf, crossing, target) if check else [], force)
        lasting: list[Entry] = []
        if not inward and (read := [cases.ids[row] for row in rows if shelf.guard.veiled[row]]):
            lasting.append(Reading(cases=tuple(read), purpose="tuning", how="move"))
        if inward:
            entries.append(Transfer(cases=tuple(moved), how="moved in"))
        elif crossing:
            lasting.append(spending(shelf.suite, cases, ledger, crossing, result, "move"))
        for row in rows:
            files.change(row, {"split": target})
        what = f"{_named(moved)} to {target}"
        desk.commit(files, f"moved {what}", entries, lasting=lasting, stays=_still_spent(lasting))
    notes = ["Coming from dev, it is not fresh. So it replaces no spent case."] * inward
    return Done(f"Moved {what}.", moved, [*spent_notes(lasting), *files.notes, *notes])


def _left_behind(shelf: CaseSnapshot, rows: list[int], split: str) -> list[Caution]:
    """The leaks that moving these rows together would open."""
    together, found = set(shelf.cases.ids.gather(rows)), []
    for row in rows:
        id, draft = shelf.cases.ids[row], draft_of(shelf, row)
        for caution in shelf.guard.cautions(structs.replace(draft, split=split), id):
            if caution.kind in ("leak", "near_leak") and not together.issuperset(caution.others):
                # The twin's text would give away that of a veiled case.
                twins = some([twin for twin in caution.others if twin not in together])
                message = f"{id} would {'nearly ' * (caution.kind != 'leak')}leak, unless {twins} moves with it."
                found.append(structs.replace(caution, message=message))
    return found


def delete(desk: CaseEditor, ids: Sequence[str], result: Result | None) -> Done:
    with desk.writing() as (shelf, ledger, files):
        rows = shelf.rows(ids)
        held = [row for row in rows if shelf.cases.meta["holdout"][row]]
        entries = [spending(shelf.suite, shelf.cases, ledger, held, result, "delete")] if held else []
        for row in rows:
            files.remove(row)
        desk.commit(files, f"deleted {_named(ids)}", entries)
    return Done(f"Deleted {_named(ids)}.", list(ids), [*spent_notes(entries), *files.notes])


def relabel(desk: CaseEditor, labels: dict[str, str], result: Result | None) -> Done:
    """Gives cases, by id, other labels."""
    with desk.writing() as (shelf, ledger, files):
        cases, rows = shelf.cases, shelf.rows(list(labels))
        held = pl.Series(rows).filter(cases.meta["holdout"].gather(rows)).to_list()
        entries: list[Entry] = []
        if held:
            entries += spent_by_edit(shelf, ledger, held, result)
            entries.append(Transfer(cases=tuple(cases.ids.gather(held)), how="relabelled"))
        for row in rows:
            files.change(row, {cases.label_column or "label": labels[cases.ids[row]]})
        desk.commit(files, f"relabelled {_named(list(labels))}", entries)
    return Done(f"Relabelled {_named(list(labels))}.", list(labels), [*spent_notes(entries), *files.notes])


def spent_by_edit(shelf: CaseSnapshot, ledger: list[Entry], rows: list[int], result: Result | None) -> list[Entry]:
    """Changing a passing case spends nothing."""
    spent = spending(shelf.suite, shelf.cases, ledger, rows, result, "edit")
    failing = tuple(case for case in spent.cases if case.failing)
    return [structs.replace(spent, cases=failing)] if failing else []


def _named(ids: Sequence[str]) -> str:
    return some(ids) if len(ids) <= 2 else count(len(ids), "case")


def _flat(draft: CaseDraft) -> Row:
    return {**draft.cells, "split": draft.split, "must_pass": draft.must_pass}


def _overridden(ids: list[str], cautions: list[Caution], force: bool) -> list[Entry]:
    blocking = [caution for caution in cautions if caution.blocks]
    if blocking and not force:
        raise Refused(blocking)
    noted = [caution for caution in cautions if caution.blocks or caution.kind == "seen_answer"]
    kinds = dict.fromkeys(caution.kind for caution in noted)
    twins = dict.fromkeys(twin for caution in noted for twin in caution.others)
    return [Forced(cases=tuple(ids), warnings=tuple(kinds), twins=tuple(twins))] if noted else []


def _still_spent(lasting: list[Entry]) -> str:
    spent = any(isinstance(entry, Spending) for entry in lasting)
    return "It stays spent, since it was readable in dev." * spent


def spent_notes(entries: Sequence[Entry]) -> list[str]:
    cases = [case for entry in entries if isinstance(entry, Spending) for case in entry.cases if case.failing]
    if not cases:
        return []
    why = "With no run to judge by, taken as failing" if any(case.assumed for case in cases) else "Failing"
    return [
        f"The holdout keeps {count(len(cases), 'failure')} until replaced. {why}: "
        f"{some([case.id for case in cases], 4)}. Add {fresh_needed([case.label for case in cases])}."
    ]
