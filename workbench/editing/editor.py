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
        return [*self.impact.summary_lines, *self.notes] if self.impact else self.notes


class CaseEditor:
    def __init__(self, path: Path, overrides: Overrides = NO_OVERRIDES, on_pipeline: OnPipeline | None = None) -> None:
        """Without `on_pipeline`, the systems are started for each change that has to be judged."""
        self.path, self.overrides = path, overrides
        self._on_pipeline = on_pipeline or self._on_own_pipeline
        self._snapshot: CaseSnapshot | None = None
        self._growth: dict[str, int] = {}
        """By id, this editor's changes that still stand, each with the number of cases that it added."""
        self.shows_holdout = False
        """Whether the ledger has noted that this editor shows holdout text for labelling."""

    def snapshot(self) -> CaseSnapshot:
        """The files as they are now, read again only if they have changed."""
        suite = load_suite(self.path, self.overrides)
        found = self._snapshot
        if found is None or found.suite != suite or found.tracked.changed():
            self._snapshot = found = read_snapshot(suite, found)
        return found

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
            impact, entries = None, list(proposal.entries)
            marks = _changed_marks(snapshot, proposal)
            if marks and _may_move_verdict(snapshot, proposal, list(marks)):
                impact, reason = self._impact(snapshot, proposal, marks), scrubbed(reason.strip())
                if impact.needs_reason and not reason and not dry_run:
                    raise NeedsReason(impact)
                entries.append(_case_change(snapshot, proposal, marks, impact, reason))
            written = not dry_run and bool(proposal.writes or entries or proposal.kept or proposal.logged)
            if written:
                self._write(snapshot.suite, proposal, entries, marks)
        message = proposal.message or (f"Would have {proposal.what}." if dry_run else _sentence(proposal.what))
        message, *notes = with_names(snapshot.cases, [message, *proposal.notes])
        return Done(message, proposal.ids, notes, impact, written, proposal.figures)

    def _on_own_pipeline(self, task: Callable[[Pipeline], Impact]) -> Impact:
        with Pipeline(self.path, self.overrides) as pipeline:
            return task(pipeline)

    def _impact(self, snapshot: CaseSnapshot, proposal: Proposal, marks: _Marks) -> Impact:
        ledger, ids = read_ledger(snapshot.suite), list(marks)
        # The change's own entry is what ends the dispute over a case that it deletes.
        own_entry = CaseChange(what=proposal.what, marks=marks, before=None, after=None)
        before = snapshot.suite, snapshot.cases, ledger
        after = proposal.files.suite, proposal.files.result, [*ledger, *proposal.entries, own_entry]
        return self._on_pipeline(lambda pipeline: impact_of(pipeline, ids, before, after))

    def _write(self, suite: Suite, proposal: Proposal, entries: list[Entry], marks: _Marks) -> None:
        logs: dict[str, Sequence[LogRecord]] = {ledger_name(suite): entries}
        logs |= {ledger_name(other): its_entries for other, its_entries in proposal.others}
        record = _record(suite, proposal, marks)
        if record:
            logs[label_log.label_log_name(suite)] = [record]
        rules, result = MergeRules(suite.root), proposal.files.result
        if proposal.added or any(map(has_rows_that_span_lines, result.tables)):
            allow_merges(rules, suite, result, [write.name for write in proposal.writes])
        change = ChangeSet(suite.root, proposal.what, [*log_writes(suite.root, logs, rules), *proposal.writes])
        self._growth[change.apply()] = len(proposal.added) - len(proposal.deleted)

    @property
    def added(self) -> int:
        """The number of cases that this editor has added, less those that it has deleted."""
        return sum(self._growth.values())

    def has_made(self, change: PastChange) -> bool:
        return change.record.id in self._growth

    def undo(self, change: PastChange | None = None) -> Done:
        """Takes back a change of any kind: by default, the latest one that this editor made."""
        if change is None and self._growth:
            change = next(filter(self.has_made, undo_stack(project_root(self.path.parent))), None)
        if change is None:
            raise InputError("There is nothing to undo.")
        take_back(change)
        self._growth.pop(change.record.id, None)
        return Done(f"Undone: {change.record.what}.")


def _sentence(what: str) -> str:
    return f"{what[0].upper()}{what[1:]}."


def _record(suite: Suite, proposal: Proposal, marks: _Marks) -> LabelRecord | None:
    added, deleted = tuple(proposal.added), tuple(proposal.deleted)
    if not (added or deleted or proposal.labelled or proposal.kept or marks or proposal.logged):
        return None
    by = user_name(suite.root)
    return LabelRecord(
        label_log.LABEL_LOG_FORMAT,
        by=by,
        added=added,
        labelled=tuple(proposal.labelled),
        deleted=deleted,
        kept=proposal.kept,
        marks=marks,
        **proposal.logged,
    )


def _changed_marks(snapshot: CaseSnapshot, proposal: Proposal) -> _Marks:
    """The cases that change, each with its hash before and after."""
    if not proposal.files.alters:
        return {}
    sides = snapshot.cases, proposal.files.result
    before, after = (case_hashes(cases, [*proposal.ids, *proposal.deleted]) for cases in sides)
    return {id: (mark, after.get(id)) for id, mark in before.items() if mark != after.get(id)}


def _may_move_verdict(snapshot: CaseSnapshot, proposal: Proposal, ids: list[str]) -> bool:
    """A disputed case counts in any split, since a dispute whose case has vanished leaves a pass undecided."""
    suite = snapshot.suite
    if any(ids_behind_verdict(suite, cases).is_in(ids).any() for cases in (snapshot.cases, proposal.files.result)):
        return True
    return not unsettled_opinions(read_ledger(suite)).keys().isdisjoint(proposal.deleted)


def _case_change(snapshot: CaseSnapshot, proposal: Proposal, marks: _Marks, impact: Impact, reason: str) -> CaseChange:
    def in_holdout(cases: Cases) -> dict[str, str]:
        meta = cases.meta.filter(cases.meta["holdout"] & cases.ids.is_in(list(marks)))
        return dict(zip(meta["id"], cases.kind().named(meta["label"]).fill_null(""), strict=True))

    after = proposal.files.result
    was, now = in_holdout(snapshot.cases), in_holdout(after)
    lost = Counter(was[id] for id in impact.failing if id in was and id not in now)
    staying = after.kind().named(after.meta["label"].filter(after.meta["holdout"])).fill_null("")
    return CaseChange(
        what=proposal.what,
        marks=marks,
        before=impact.before,
        after=impact.after,
        reason=reason or None,
        needed_reason=impact.needs_reason,
        by=user_name(snapshot.suite.root),
        candidate=impact.candidate,
        moved_in=tuple(id for id in now if id not in was),
        refill={label: int((staying == label).sum()) + size for label, size in lost.items()},
    )
