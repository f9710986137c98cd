"""Proposals that change the label list: rename, merge, describe, and send a label's cases back to the queue."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import polars as pl
from msgspec import structs

from workbench.base.changeset import Write
from workbench.base.errors import InputError, suggest
from workbench.base.secrets import scrubbed
from workbench.base.words import column_key, count, one_line
from workbench.cases.entered_values import cell_of
from workbench.cases.former_names import Names, translated
from workbench.cases.model import Cases
from workbench.cases.read import TableCache
from workbench.cases.renamed_suite import with_labels_renamed
from workbench.cases.spelling import fold
from workbench.cases.where import matching
from workbench.editing import changes
from workbench.editing.files import CaseRow
from workbench.editing.form import labels_for
from workbench.editing.label_list import MOST_WITH_DIGITS, label_list
from workbench.editing.labeller import user_name
from workbench.editing.new_faults import new_labels
from workbench.editing.other_suites import cases_of, suites_sharing_files
from workbench.editing.proposal import Proposal
from workbench.editing.queue import Queue, case_item
from workbench.editing.snapshot import CaseSnapshot
from workbench.editing.waiting import Waiting
from workbench.grading.classes import Classes
from workbench.hygiene.case_names import id_named
from workbench.ledger.file import Entry
from workbench.ledger.gate_entries import Change, former_name_edits
from workbench.suite.edit import rewritten_suite, with_label_tables
from workbench.suite.model import LabelTable, Spec, Suite


def rename(snapshot: CaseSnapshot, old: str, new: str, reason: str = "", field: str | None = None) -> Proposal:
    field = _field(snapshot, field)
    old, new = _known(snapshot, old, field), _checked_name(new)
    if (taken := _find(snapshot, new, field)) not in (None, old):
        raise InputError(f"{taken!r} is a label already. To join the two, merge them.")
    if old == new:
        raise InputError(f"The label is called {new!r} already.")
    what = f"renamed {old} to {new}"
    return _renaming(snapshot, field, {old: new}, what, reason.strip() or what, merges=False)


def merge(snapshot: CaseSnapshot, labels: Sequence[str], new: str, reason: str, field: str | None = None) -> Proposal:
    """Fewer labels are easier to get right, so a merge always needs a reason."""
    field = _field(snapshot, field)
    new = _find(snapshot, new, field) or _checked_name(new)
    names = {old: new for old in (_known(snapshot, label, field) for label in labels) if old != new}
    if len(names) + (_find(snapshot, new, field) is not None) < 2:
        raise InputError("A merge takes two labels or more.")
    if not reason.strip():
        raise InputError("A merge makes the gate easier to pass, so it needs a reason. The ledger keeps it.")
    return _renaming(snapshot, field, names, f"merged {' and '.join(names)} into {new}", reason, merges=True)


def describe(snapshot: CaseSnapshot, meanings: Mapping[str, str]) -> Proposal:
    """Says what some labels mean. A label that is not on the list is added to it."""
    spec, done = snapshot.suite.spec, []
    if len(labels := label_list(snapshot)) <= MOST_WITH_DIGITS:
        # Listed labels come first in the picker. So all are listed, or these would take the others' digits.
        unlisted = {entry.label: LabelTable() for entry in labels if not _table_key(spec, entry.label)}
        spec = structs.replace(spec, labels=spec.labels | unlisted)
    for label, means in meanings.items():
        known = _find(snapshot, label, _field(snapshot, None))
        label = known or _checked_name(label)
        key = _table_key(spec, label) or label
        table = structs.replace(spec.labels.get(key, LabelTable()), means=means.strip())
        spec = structs.replace(spec, labels={**spec.labels, key: table})
        done.append(f"described {label}" if known else f"added the label {label}")
    return Proposal(snapshot.files(), ", ".join(done), also=[_saved(snapshot.suite, spec)[1]])


def requeue(snapshot: CaseSnapshot, label: str) -> Proposal:
    """The cases stay in the set, and count with this label until each is given another."""
    cases, queue = snapshot.cases, Queue(snapshot.suite)
    label = _known(snapshot, label, _field(snapshot, None))
    queued = Waiting(snapshot).case_ids
    ids = [id for id in cases.ids.filter(cases.kind().having(cases.meta["label"], [label])) if id not in queued]
    return Proposal(
        snapshot.files(),
        f"queued {count(len(ids), 'case')} of {label} to be labelled again",
        also=queue.changed(add=[case_item(id) for id in ids]),
        notes=[f"Each stays {label} until then. To label them: `workbench label {snapshot.suite.name} --queue`."],
    )


def label_again(snapshot: CaseSnapshot, id: str, label: str) -> Proposal:
    """Gives a requeued case its label, which may be the one that it has."""
    proposal = changes.relabel(snapshot, {id: label})
    what = proposal.what if proposal.ids else f"left {id} unchanged"
    taken = Queue(snapshot.suite).changed(drop=[id])
    return Proposal(proposal.files, what, [id], labelled=[id], also=taken, logged={"left_queue": (id,)})


def set_labels(snapshot: CaseSnapshot, labels: Mapping[str, str], *, force: bool = False) -> Proposal:
    """Relabels cases by id or `FILE:LINE`. A label that is not on the list needs `force`."""
    field = _field(snapshot, None)
    spelled = {label: _find(snapshot, label, field) or label for label in set(labels.values())}
    proposal = changes.relabel(
        snapshot, {id_named(snapshot.cases, name): spelled[label] for name, label in labels.items()}
    )
    cautions = new_labels(snapshot, [{field: label} for label in spelled.values()])
    proposal.entries = changes.overridden(proposal.ids, list(cautions), force)
    return proposal


def _field(snapshot: CaseSnapshot, name: str | None) -> str:
    graded = [column_key(field) for field in snapshot.suite.spec.graded]
    if (key := column_key(name) if name else snapshot.cases.label_column) is None:
        raise InputError("This suite has no `label`, so it has no label list.")
    if key not in graded:
        raise InputError(f"{name!r} is neither the suite's `label` nor in its `also`.{suggest(key, graded)}")
    return key


def _find(snapshot: CaseSnapshot, name: str, field: str) -> str | None:
    return Classes(labels_for(snapshot, field), snapshot.cases.match_case).find(name)


def _known(snapshot: CaseSnapshot, name: str, field: str) -> str:
    if (label := _find(snapshot, name, field)) is None:
        raise InputError(f"There is no label {one_line(name, 60)!r}.{suggest(name, labels_for(snapshot, field))}")
    return label


def _checked_name(name: str) -> str:
    if not (name := name.strip()) or name != one_line(name):
        raise InputError("A label needs a name, on one line.")
    return name


def _table_key(spec: Spec, label: str) -> str | None:
    match_case = bool(spec.match_case)
    return next((key for key in spec.labels if fold(key, match_case) == fold(label, match_case)), None)


def _renaming(snapshot: CaseSnapshot, field: str, names: Names, what: str, reason: str, *, merges: bool) -> Proposal:
    suite, cases, [new] = snapshot.suite, snapshot.cases, set(names.values())
    if cases.field_table(field).kind == "votes":
        raise InputError(
            "This would keep only each case's majority, so change the label in the files of votes by hand."
        )
    after, write = _saved(suite, spec := _renamed_spec(suite.spec, field, names))
    files, values = snapshot.files(), cases.truth(field)
    files.suite = after  # Its lines and checks must fit the cases as they will be.
    rows = cases.kind(field).having(values, list(names)).arg_true()
    for row, value in zip(rows, translated(cases, values.gather(rows), field, names), strict=True):
        change: CaseRow = {field: cell_of(cases, value, field)}
        files.change(row, change)
    moved, notes = _moved_filters(suite.spec, cases, spec, files.result), []
    if old := [name for name in names if name in spec.former_names]:
        notes.append(
            f"The candidate must now answer {new}, not {' or '.join(old)}. The baseline's answers are translated."
        )
    if suite.spec.sealed:
        notes.append("The sealed set keeps the old name until its custodian changes it.")
    also, others = [write, *_renamed_in_queue(suite, cases, field, names)], []
    for other in suites_sharing_files(files):
        try:
            theirs = cases_of(other, {}, TableCache())
        except InputError:
            continue
        graded = field in map(column_key, other.spec.graded)
        if graded and _is_in_other_files(theirs, field, names, files.after):
            command = f'workbench labels {other.name} --merge "{",".join(names)}={new}"'
            notes.append(f"{other.file} has the old name in further case files. To finish: `{command}`.")
        elif (its_spec := _renamed_spec(other.spec, field, names)) != other.spec:
            its_suite, its_write = _saved(other, its_spec)
            also += [its_write, *(_renamed_in_queue(other, theirs, field, names) if graded else [])]
            others.append((its_suite, _entries(other, its_spec, reason)))
            notes.append(f"Also changed {other.file}, which reads the same cases.")
        with suppress(InputError):  # The proposal refuses a change after which this suite would not load.
            now = next((it for it, _ in others if it.path == other.path), other)
            result = cases_of(now, files.after, TableCache())
            moved += [f"{other.file}: {it}" for it in _moved_filters(other.spec, theirs, now.spec, result)]
    if moved and not merges:
        raise InputError(f"Nothing was written. {moved[0]} Name the label in it with = or IN.")
    return Proposal(
        files,
        f"{what} in {count(len(rows), 'case')}",
        cases.ids.gather(rows).to_list(),
        entries=_entries(suite, spec, reason),
        also=also,
        others=others,
        notes=[*moved, *notes],
    )


def _renamed_spec(spec: Spec, field: str, names: Names) -> Spec:
    """A suite that does not grade the field may still name its labels in a filter."""
    [new], graded = set(names.values()), field in map(column_key, spec.graded)
    labels = _tables(spec, names, new) if graded else spec.labels
    return structs.replace(with_labels_renamed(spec, {field: names}), labels=labels)


def _entries(suite: Suite, spec: Spec, reason: str) -> list[Entry]:
    edits = tuple(former_name_edits(suite.spec.former_names, spec.former_names))
    role = user_name(suite.root) or "label author"
    return [Change(edits=edits, reason=scrubbed(reason.strip()), role=role)] if edits else []


def _is_in_other_files(cases: Cases, field: str, names: Names, written: Collection[str]) -> bool:
    having = cases.meta["file"].filter(cases.kind(field).having(cases.truth(field), list(names)))
    return any(cases.tables[at].name not in written for at in having.unique())


def _tables(spec: Spec, names: Names, new: str) -> dict[str, LabelTable]:
    """The new label list. The label `new` inherits the meanings and older names of the labels that it replaces."""
    keys = [key for label in (new, *names) if (key := _table_key(spec, label))]
    old = [spec.labels[key] for key in dict.fromkeys(keys)]
    was = dict.fromkeys([*(name for table in old for name in table.was), *names])
    gone = {fold(name, bool(spec.match_case)) for name in (new, *was)}

    def without(table: LabelTable) -> LabelTable:
        return structs.replace(table, was=tuple(it for it in table.was if fold(it, bool(spec.match_case)) not in gone))

    joined = LabelTable(
        means=" ".join(dict.fromkeys(table.means for table in old if table.means)),
        was=tuple(name for name in was if fold(name, bool(spec.match_case)) != fold(new, bool(spec.match_case))),
    )
    tables = dict((new, joined) if key in keys else (key, without(table)) for key, table in spec.labels.items())
    return tables | {new: joined}


def _saved(suite: Suite, spec: Spec) -> tuple[Suite, Write]:
    """The suite with these lines, checks, score and labels, and the write that keeps the file's comments."""
    was = suite.spec
    parts = [
        *((("line", at), *pair) for at, pair in enumerate(zip(was.line, spec.line, strict=True))),
        *((("check", at), *pair) for at, pair in enumerate(zip(was.check, spec.check, strict=True))),
        (("score",), was.score, spec.score),
    ]
    values = {
        (*place, key): value
        for place, old, new in parts
        if new is not None
        for key, value in structs.asdict(new).items()
        if value != getattr(old, key)
    }
    after, before, data = rewritten_suite(suite, values, lambda text: with_label_tables(text, was.labels, spec.labels))
    return after, Write(suite.file, before, data)


def _moved_filters(before: Spec, cases: Cases, after: Spec, result: Cases) -> list[str]:
    """A sentence for each `where` that would match other cases than it did."""

    def filters(spec: Spec) -> list[str]:
        return list(filter(None, [*(line.where for line in spec.line), *(check.where for check in spec.check)]))

    def matched(where: str, among: Cases) -> pl.Series:
        return among.ids.filter(matching(where, among)).sort()

    pairs = zip(filters(before), filters(after), strict=True)
    moved = [new for old, new in pairs if not matched(old, cases).equals(matched(new, result))]
    return [f"The filter `{where}` would then match other cases." for where in moved]


def _renamed_in_queue(suite: Suite, cases: Cases, field: str, names: Names) -> list[Write]:
    queue = Queue(suite)
    cells = pl.Series([item.cells.get(field) for item in queue.items], dtype=pl.String)
    items = [
        item if was == now else structs.replace(item, cells={**item.cells, field: cell_of(cases, now, field)})
        for item, was, now in zip(queue.items, cells, translated(cases, cells, field, names), strict=True)
    ]
    return queue.replaced(items)
