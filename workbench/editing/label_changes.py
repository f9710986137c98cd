"""Proposals that change the label list: rename, merge, describe, and send a label's cases back to the queue."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import polars as pl
from msgspec import Struct, structs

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
from workbench.editing.files import CaseFiles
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
from workbench.suite.places import KeyPath


def rename(snapshot: CaseSnapshot, old: str, new: str, reason: str = "", field: str | None = None) -> Proposal:
    field = _field(snapshot, field)
    old = _known(snapshot, old, field)
    new = _checked_name(new)
    taken = _find(snapshot, new, field)
    if taken is not None and taken != old:
        raise InputError(f"{taken!r} is a label already. To join the two, merge them.")
    if old == new:
        raise InputError(f"The label is called {new!r} already.")
    what = f"renamed {old} to {new}"
    return _renaming(snapshot, field, {old: new}, what, reason.strip() or what, merges=False)


def merge(snapshot: CaseSnapshot, labels: Sequence[str], new: str, reason: str, field: str | None = None) -> Proposal:
    """Fewer labels are easier to get right, so a merge always needs a reason."""
    field = _field(snapshot, field)
    existing = _find(snapshot, new, field)
    new = existing or _checked_name(new)
    known = [_known(snapshot, label, field) for label in labels]
    names = {old: new for old in known if old != new}
    merged = set(names)
    if existing is not None:
        merged.add(existing)
    if len(merged) < 2:
        raise InputError("A merge takes two labels or more.")
    if not reason.strip():
        raise InputError("A merge makes the gate easier to pass, so it needs a reason. The ledger keeps it.")
    return _renaming(snapshot, field, names, f"merged {' and '.join(names)} into {new}", reason, merges=True)


def describe(snapshot: CaseSnapshot, meanings: Mapping[str, str]) -> Proposal:
    """Says what some labels mean. A label that is not on the list is added to it."""
    spec = snapshot.suite.spec
    labels = label_list(snapshot)
    if len(labels) <= MOST_WITH_DIGITS:
        # Listed labels come first in the picker. So all are listed, or these would take the others' digits.
        unlisted = {entry.label: LabelTable() for entry in labels if not _table_key(spec, entry.label)}
        spec = structs.replace(spec, labels=spec.labels | unlisted)
    done = []
    for label, means in meanings.items():
        known = _find(snapshot, label, _field(snapshot, None))
        label = known or _checked_name(label)
        key = _table_key(spec, label) or label
        table = structs.replace(spec.labels.get(key, LabelTable()), means=means.strip())
        spec = structs.replace(spec, labels={**spec.labels, key: table})
        if known:
            done.append(f"described {label}")
        else:
            done.append(f"added the label {label}")
    _, write = _saved(snapshot.suite, spec)
    return Proposal(snapshot.files(), ", ".join(done), also=[write])


def requeue(snapshot: CaseSnapshot, label: str) -> Proposal:
    """The cases stay in the set, and count with this label until each is given another."""
    cases = snapshot.cases
    queue = Queue(snapshot.suite)
    label = _known(snapshot, label, _field(snapshot, None))
    queued = Waiting(snapshot).case_ids
    has_label = cases.kind().having(cases.meta["label"], [label])
    ids = [id for id in cases.ids.filter(has_label) if id not in queued]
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
    queue_writes = Queue(snapshot.suite).changed(drop=[id])
    return Proposal(proposal.files, what, [id], labelled=[id], also=queue_writes, logged={"left_queue": (id,)})


def set_labels(snapshot: CaseSnapshot, labels: Mapping[str, str], *, force: bool = False) -> Proposal:
    """Relabels cases by id or `FILE:LINE`. A label that is not on the list needs `force`."""
    field = _field(snapshot, None)
    spelled = {label: _find(snapshot, label, field) or label for label in set(labels.values())}
    by_id = {id_named(snapshot.cases, name): spelled[label] for name, label in labels.items()}
    proposal = changes.relabel(snapshot, by_id)
    cautions = new_labels(snapshot, [{field: label} for label in spelled.values()])
    proposal.entries = changes.overridden(proposal.ids, cautions, force)
    return proposal


def _field(snapshot: CaseSnapshot, name: str | None) -> str:
    """The key of a graded field, which by default is the suite's `label`."""
    graded = [column_key(field) for field in snapshot.suite.spec.graded]
    key = column_key(name) if name else snapshot.cases.label_column
    if key is None:
        raise InputError("This suite has no `label`, so it has no label list.")
    if key not in graded:
        raise InputError(f"{name!r} is neither the suite's `label` nor in its `also`.{suggest(key, graded)}")
    return key


def _find(snapshot: CaseSnapshot, name: str, field: str) -> str | None:
    return Classes(labels_for(snapshot, field), snapshot.cases.match_case).find(name)


def _known(snapshot: CaseSnapshot, name: str, field: str) -> str:
    label = _find(snapshot, name, field)
    if label is None:
        raise InputError(f"There is no label {one_line(name, 60)!r}.{suggest(name, labels_for(snapshot, field))}")
    return label


def _checked_name(name: str) -> str:
    name = name.strip()
    if not name or name != one_line(name):
        raise InputError("A label needs a name, on one line.")
    return name


def _table_key(spec: Spec, label: str) -> str | None:
    """The name under which the suite's label list has this label, if it has."""
    for key in spec.labels:
        if _folded(spec, key) == _folded(spec, label):
            return key
    return None


def _folded(spec: Spec, label: str) -> str:
    return fold(label, bool(spec.match_case))


def _grades(spec: Spec, field: str) -> bool:
    return field in map(column_key, spec.graded)


def _renaming(snapshot: CaseSnapshot, field: str, names: Names, what: str, reason: str, *, merges: bool) -> Proposal:
    """Gives the old `names` their one new name: in the cases, the suite, the queue, and the suites on these cases."""
    suite = snapshot.suite
    cases = snapshot.cases
    if cases.field_table(field).kind == "votes":
        raise InputError(
            "This would keep only each case's majority, so change the label in the files of votes by hand."
        )
    spec = _renamed_spec(suite.spec, field, names)
    renamed_suite, suite_write = _saved(suite, spec)
    files = snapshot.files()
    files.suite = renamed_suite  # Its lines and checks must fit the cases as they will be.
    values = cases.truth(field)
    rows = cases.kind(field).having(values, list(names)).arg_true()
    new_values = translated(cases, values.gather(rows), field, names)
    for row, value in zip(rows, new_values, strict=True):
        files.change(row, {field: cell_of(cases, value, field)})

    moved_filters = _moved_filters(suite.spec, cases, spec, files.result)
    queue_writes = _renamed_in_queue(suite, cases, field, names)
    others = _OtherSuites(files, field, names, reason)
    moved_filters += others.moved_filters
    if moved_filters and not merges:
        raise InputError(f"Nothing was written. {moved_filters[0]} Name the label in it with = or IN.")
    return Proposal(
        files,
        f"{what} in {count(len(rows), 'case')}",
        cases.ids.gather(rows).to_list(),
        entries=_entries(suite, spec, reason),
        also=[suite_write, *queue_writes, *others.writes],
        others=others.rewritten,
        notes=[*moved_filters, *_renaming_notes(spec, names), *others.notes],
    )


def _renaming_notes(spec: Spec, names: Names) -> list[str]:
    [new] = set(names.values())
    notes = []
    former = " or ".join(name for name in names if name in spec.former_names)
    if former:
        notes.append(f"The candidate must now answer {new}, not {former}. The baseline's answers are translated.")
    if spec.sealed:
        notes.append("The sealed set keeps the old name until its custodian changes it.")
    return notes


class _OtherSuites:
    """What a renaming does to the other suites that read the files which it changes."""

    def __init__(self, files: CaseFiles, field: str, names: Names, reason: str) -> None:
        self._files = files
        self._field = field
        self._names = names
        self._reason = reason
        self.writes: list[Write] = []
        self.rewritten: list[tuple[Suite, list[Entry]]] = []
        """Each suite that changes, as it will be, with the entries for its ledger."""
        self.notes: list[str] = []
        self.moved_filters: list[str] = []
        for suite in suites_sharing_files(files):
            try:
                cases = cases_of(suite, {}, TableCache())
            except InputError:
                continue
            renamed = self._rename_in(suite, cases)
            with suppress(InputError):  # The proposal refuses a change after which this suite would not load.
                result = cases_of(renamed, files.after, TableCache())
                for sentence in _moved_filters(suite.spec, cases, renamed.spec, result):
                    self.moved_filters.append(f"{suite.file}: {sentence}")

    def _rename_in(self, suite: Suite, cases: Cases) -> Suite:
        """Returns the suite as it will be."""
        field = self._field
        names = self._names
        is_graded = _grades(suite.spec, field)
        if is_graded and _is_in_other_files(cases, field, names, self._files.after):
            [new] = set(names.values())
            command = f'workbench labels {suite.name} --merge "{",".join(names)}={new}"'
            self.notes.append(f"{suite.file} has the old name in further case files. To finish: `{command}`.")
            return suite
        spec = _renamed_spec(suite.spec, field, names)
        if spec == suite.spec:
            return suite
        renamed, write = _saved(suite, spec)
        self.writes.append(write)
        if is_graded:
            self.writes += _renamed_in_queue(suite, cases, field, names)
        self.rewritten.append((renamed, _entries(suite, spec, self._reason)))
        self.notes.append(f"Also changed {suite.file}, which reads the same cases.")
        return renamed


def _renamed_spec(spec: Spec, field: str, names: Names) -> Spec:
    """A suite that does not grade the field may still name its labels in a filter."""
    labels = _renamed_tables(spec, names) if _grades(spec, field) else spec.labels
    return structs.replace(with_labels_renamed(spec, {field: names}), labels=labels)


def _entries(suite: Suite, spec: Spec, reason: str) -> list[Entry]:
    edits = tuple(former_name_edits(suite.spec.former_names, spec.former_names))
    if not edits:
        return []
    role = user_name(suite.root) or "label author"
    return [Change(edits=edits, reason=scrubbed(reason.strip()), role=role)]


def _is_in_other_files(cases: Cases, field: str, names: Names, written: Collection[str]) -> bool:
    has_old_name = cases.kind(field).having(cases.truth(field), list(names))
    files = cases.meta["file"].filter(has_old_name).unique()
    return any(cases.tables[at].name not in written for at in files)


def _renamed_tables(spec: Spec, names: Names) -> dict[str, LabelTable]:
    """The new label list. The new label inherits the meanings and older names of the labels that it replaces."""
    [new] = set(names.values())
    replaced: dict[str, LabelTable] = {}
    for label in (new, *names):
        key = _table_key(spec, label)
        if key:
            replaced[key] = spec.labels[key]
    older_names = [name for table in replaced.values() for name in table.was]
    former_names = dict.fromkeys([*older_names, *names])
    meanings = dict.fromkeys(table.means for table in replaced.values() if table.means)
    joined = LabelTable(
        means=" ".join(meanings),
        was=tuple(name for name in former_names if _folded(spec, name) != _folded(spec, new)),
    )

    # The new label stands where the first of those stood, and no other label keeps one of its names.
    taken = {_folded(spec, name) for name in (new, *former_names)}
    tables = {}
    for key, table in spec.labels.items():
        if key in replaced:
            tables[new] = joined
        else:
            was = tuple(name for name in table.was if _folded(spec, name) not in taken)
            tables[key] = structs.replace(table, was=was)
    tables[new] = joined
    return tables


def _saved(suite: Suite, spec: Spec) -> tuple[Suite, Write]:
    """The suite with these lines, checks, score and labels, and the write that keeps the file's comments."""
    old = suite.spec
    values: dict[KeyPath, object] = {}
    for at, lines in enumerate(zip(old.line, spec.line, strict=True)):
        values |= _changed_keys(("line", at), *lines)
    for at, checks in enumerate(zip(old.check, spec.check, strict=True)):
        values |= _changed_keys(("check", at), *checks)
    if old.score is not None and spec.score is not None:
        values |= _changed_keys(("score",), old.score, spec.score)
    after, before, data = rewritten_suite(suite, values, lambda text: with_label_tables(text, old.labels, spec.labels))
    return after, Write(suite.file, before, data)


def _changed_keys(place: KeyPath, old: Struct, new: Struct) -> dict[KeyPath, object]:
    """The new values in the table at this place of the suite file."""
    old_values = structs.asdict(old)
    return {(*place, key): value for key, value in structs.asdict(new).items() if value != old_values[key]}


def _moved_filters(before: Spec, cases: Cases, after: Spec, result: Cases) -> list[str]:
    """A sentence for each `where` that would match other cases than it did."""
    sentences = []
    for old, new in zip(_filters(before), _filters(after), strict=True):
        if not _matched_ids(old, cases).equals(_matched_ids(new, result)):
            sentences.append(f"The filter `{new}` would then match other cases.")
    return sentences


def _filters(spec: Spec) -> list[str]:
    of_lines = [line.where for line in spec.line if line.where]
    of_checks = [check.where for check in spec.check if check.where]
    return of_lines + of_checks


def _matched_ids(where: str, cases: Cases) -> pl.Series:
    return cases.ids.filter(matching(where, cases)).sort()


def _renamed_in_queue(suite: Suite, cases: Cases, field: str, names: Names) -> list[Write]:
    queue = Queue(suite)
    cells = pl.Series([item.cells.get(field) for item in queue.items], dtype=pl.String)
    items = []
    for item, old, new in zip(queue.items, cells, translated(cases, cells, field, names), strict=True):
        if old == new:
            items.append(item)
        else:
            items.append(structs.replace(item, cells={**item.cells, field: cell_of(cases, new, field)}))
    return queue.replaced(items)
