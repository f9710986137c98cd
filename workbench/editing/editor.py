"""Writes changes to a suite's cases. Every change is a `Proposal`, and goes through `CaseEditor.apply`."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct, field

from workbench.base.changeset import ChangeSet, project_lock
from workbench.base.errors import InputError
from workbench.base.journal import PastChange, undo_stack
from workbench.base.json_log import LogRecord, log_writes
from workbench.base.merge_rules import MergeRules
from workbench.base.secrets import scrubbed
from workbench.cases.model import Cases
from workbench.editing import label_log
from workbench.editing.impact import Impact, impact_of
from workbench.editing.label_log import LabelRecord
from workbench.editing.labeller import user_name
from workbench.editing.merging import allow_merges, has_rows_that_span_lines
from workbench.editing.proposal import Proposal
from workbench.editing.snapshot import CaseSnapshot, read_snapshot
from workbench.editing.undo import take_back
from workbench.hygiene.case_names import with_names
from workbench.ledger.case_entries import CaseChange, LabellingSession
from workbench.ledger.case_hashes import case_hashes, ids_behind_verdict
from workbench.ledger.case_history import unsettled_opinions
from workbench.ledger.file import Entry, append, ledger_name, read_ledger
from workbench.run.pipeline import Pipeline
from workbench.suite.find import project_root
from workbench.suite.load import NO_OVERRIDES, load_suite
from workbench.suite.model import Suite
from workbench.suite.overrides import Overrides

_Marks = dict[str, tuple[str, str | None]]
"""By id, a case's hash before and after a change. The second is None if the case is deleted."""
Propose = Callable[[CaseSnapshot], Proposal]
OnPipeline = Callable[[Callable[[Pipeline], Impact]], Impact]
"""Runs a task on a pipeline of the suite."""


class NeedsReason(InputError):
    """Nothing was written, since the change may turn the verdict into a pass."""

    def __init__(self, impact: Impact) -> None:
        super().__init__(f"Nothing was written, since this change needs a reason. {impact.summary}")
        self.impact = impact


class Done(Struct, frozen=True):
    message: str
    ids: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    impact: Impact | None = None
    """None where no case that the verdict rests on was changed."""
    written: bool = True
    figures: dict[str, object] = field(default_factory=dict)

    @property
    def details(self) -> list[str]:
        if self.impact is None:
            return self.notes
        return [*self.impact.summary_lines, *self.notes]


class CaseEditor:
    def __init__(self, path: Path, overrides: Overrides = NO_OVERRIDES, on_pipeline: OnPipeline | None = None) -> None:
        """Without `on_pipeline`, the systems are started for each change that has to be judged."""
        self.path = path
        self.overrides = overrides
        self._on_pipeline = on_pipeline or self._on_own_pipeline
        self._snapshot: CaseSnapshot | None = None
        self._growth: dict[str, int] = {}
        """By id, this editor's changes that still stand, each with the number of cases that it added."""
        self.shows_holdout = False
        """Whether the ledger has noted that this editor shows holdout text for labelling."""

    def snapshot(self) -> CaseSnapshot:
        """The files as they are now, read again only if they have changed."""
        suite = load_suite(self.path, self.overrides)
        snapshot = self._snapshot
        if snapshot is None or snapshot.suite != suite or snapshot.tracked.changed():
            snapshot = read_snapshot(suite, snapshot)
            self._snapshot = snapshot
        return snapshot

    def begin_showing_holdout(self, how: str) -> None:
        """Call this before holdout text is shown for labelling. One entry covers all that this editor then shows."""
        if not self.shows_holdout:
            suite = load_suite(self.path, self.overrides)
            append(suite, LabellingSession(how=how, by=user_name(suite.root)))
            self.shows_holdout = True

    def apply(self, propose: Propose, reason: str = "", *, dry_run: bool = False) -> Done:
        """Reads, judges and writes under one lock, so that two running workbenches never overwrite each other."""
        with project_lock(project_root(self.path.parent)):
            snapshot = self.snapshot()
            proposal = propose(snapshot)
            entries = list(proposal.entries)
            marks = _changed_marks(snapshot, proposal)
            impact = None
            if marks and _may_move_verdict(snapshot, proposal, list(marks)):
                impact = self._impact(snapshot, proposal, marks)
                reason = scrubbed(reason.strip())
                if impact.needs_reason and not reason and not dry_run:
                    raise NeedsReason(impact)
                entries.append(_case_change(snapshot, proposal, marks, impact, reason))
            changes_something = bool(proposal.writes or entries or proposal.kept or proposal.logged)
            written = changes_something and not dry_run
            if written:
                self._write(snapshot.suite, proposal, entries, marks)
        message, *notes = with_names(snapshot.cases, [_message(proposal, dry_run), *proposal.notes])
        return Done(message, proposal.ids, notes, impact, written, proposal.figures)

    def _on_own_pipeline(self, task: Callable[[Pipeline], Impact]) -> Impact:
        with Pipeline(self.path, self.overrides) as pipeline:
            return task(pipeline)

    def _impact(self, snapshot: CaseSnapshot, proposal: Proposal, marks: _Marks) -> Impact:
        ledger = read_ledger(snapshot.suite)
        ids = list(marks)
        # The change's own entry is what ends the dispute over a case that it deletes.
        own_entry = CaseChange(what=proposal.what, marks=marks, before=None, after=None)
        before = snapshot.suite, snapshot.cases, ledger
        after = proposal.files.suite, proposal.files.result, [*ledger, *proposal.entries, own_entry]
        return self._on_pipeline(lambda pipeline: impact_of(pipeline, ids, before, after))

    def _write(self, suite: Suite, proposal: Proposal, entries: list[Entry], marks: _Marks) -> None:
        logs: dict[str, Sequence[LogRecord]] = {ledger_name(suite): entries}
        for other, its_entries in proposal.others:
            logs[ledger_name(other)] = its_entries
        record = _label_record(suite, proposal, marks)
        if record:
            logs[label_log.label_log_name(suite)] = [record]
        rules = MergeRules(suite.root)
        written = {write.name for write in proposal.writes}
        tables = [table for table in proposal.files.result.tables if table.name in written]
        if proposal.added or any(map(has_rows_that_span_lines, tables)):
            allow_merges(rules, suite, tables)
        writes = [*log_writes(suite.root, logs, rules), *proposal.writes]
        change_id = ChangeSet(suite.root, proposal.what, writes).apply()
        self._growth[change_id] = len(proposal.added) - len(proposal.deleted)

    @property
    def added(self) -> int:
        """The number of cases that this editor has added, less those that it has deleted."""
        return sum(self._growth.values())

    def has_made(self, change: PastChange) -> bool:
        return change.record.id in self._growth

    def undo(self, change: PastChange | None = None) -> Done:
        """Takes back a change of any kind: by default, the latest one that this editor made."""
        if change is None and self._growth:
            past_changes = undo_stack(project_root(self.path.parent))
            change = next(filter(self.has_made, past_changes), None)
        if change is None:
            raise InputError("There is nothing to undo.")
        take_back(change)
        self._growth.pop(change.record.id, None)
        return Done(f"Undone: {change.record.what}.")


def _message(proposal: Proposal, dry_run: bool) -> str:
    if proposal.message:
        return proposal.message
    what = proposal.what
    if dry_run:
        return f"Would have {what}."
    return f"{what[0].upper()}{what[1:]}."


def _label_record(suite: Suite, proposal: Proposal, marks: _Marks) -> LabelRecord | None:
    """The change's line in the label log, if there is anything to log."""
    to_log = (proposal.added, proposal.deleted, proposal.labelled, proposal.kept, marks, proposal.logged)
    if not any(to_log):
        return None
    return LabelRecord(
        label_log.LABEL_LOG_FORMAT,
        by=user_name(suite.root),
        added=tuple(proposal.added),
        labelled=tuple(proposal.labelled),
        deleted=tuple(proposal.deleted),
        kept=proposal.kept,
        marks=marks,
        **proposal.logged,
    )


def _changed_marks(snapshot: CaseSnapshot, proposal: Proposal) -> _Marks:
    """The cases that change, each with its hash before and after."""
    if not proposal.files.alters:
        return {}
    ids = [*proposal.ids, *proposal.deleted]
    before = case_hashes(snapshot.cases, ids)
    after = case_hashes(proposal.files.result, ids)
    marks: _Marks = {}
    for id, old_hash in before.items():
        new_hash = after.get(id)
        if new_hash != old_hash:
            marks[id] = (old_hash, new_hash)
    return marks


def _may_move_verdict(snapshot: CaseSnapshot, proposal: Proposal, ids: list[str]) -> bool:
    """A disputed case counts in any split, since a dispute whose case has vanished leaves a pass undecided."""
    for cases in (snapshot.cases, proposal.files.result):
        if ids_behind_verdict(snapshot.suite, cases).is_in(ids).any():
            return True
    disputed = unsettled_opinions(read_ledger(snapshot.suite))
    return any(id in disputed for id in proposal.deleted)


def _holdout_labels(cases: Cases, ids: list[str]) -> dict[str, str]:
    """By id, the labels of those of these cases that are in the holdout."""
    meta = cases.meta.filter(cases.meta["holdout"] & cases.ids.is_in(ids))
    labels = cases.kind().named(meta["label"]).fill_null("")
    return dict(zip(meta["id"], labels, strict=True))


def _case_change(snapshot: CaseSnapshot, proposal: Proposal, marks: _Marks, impact: Impact, reason: str) -> CaseChange:
    after = proposal.files.result
    holdout_before = _holdout_labels(snapshot.cases, list(marks))
    holdout_after = _holdout_labels(after, list(marks))
    # A failing case that leaves the holdout makes it easier, so the ledger notes the size to which to refill its label.
    left_holdout = holdout_before.keys() - holdout_after.keys()
    lost = Counter(holdout_before[id] for id in impact.failing if id in left_holdout)
    labels_staying = after.meta["label"].filter(after.meta["holdout"])
    staying = after.kind().named(labels_staying).fill_null("")
    return CaseChange(
        what=proposal.what,
        marks=marks,
        before=impact.before,
        after=impact.after,
        reason=reason or None,
        needed_reason=impact.needs_reason,
        by=user_name(snapshot.suite.root),
        candidate=impact.candidate,
        moved_in=tuple(id for id in holdout_after if id not in holdout_before),
        refill={label: int((staying == label).sum()) + size for label, size in lost.items()},
    )
