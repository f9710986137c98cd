"""Takes back a change of any kind. The ledger and the label log only grow, so each gains a line that says so."""

from workbench.base.changeset import ChangeSet, project_lock
from workbench.base.errors import InputError
from workbench.base.journal import FileRecord, PastChange, undo_stack
from workbench.base.json_log import LogRecord, log_writes
from workbench.base.storage import ChangedMeanwhile, changed_meanwhile, read_if_there
from workbench.editing.label_log import LABEL_LOG_FORMAT, LABEL_LOG_SUFFIX, LabelRecord
from workbench.ledger.case_entries import Undo


def reversal(change: PastChange) -> ChangeSet:
    """What taking the change back would write. Raises if a file has been edited since."""
    record = change.record
    try:
        writes = [change.reverse(file) for file in reversed(record.files) if not file.permanent]
        logs = {file.name: [_undo_entry(change, file)] for file in record.files if file.entries}
    except ChangedMeanwhile as error:
        message = "this file has been changed since, so nothing was undone."
        if any(file.kept for file in record.files):
            message += f" What the change overwrote is in {change.shown}."
        raise InputError(message, error.file) from None
    # The logs come last, so that they never call a change undone while it still stands.
    writes += log_writes(change.root, logs)
    what = f"took back: {record.what}"
    return ChangeSet(change.root, what, writes, is_source=record.is_source, undoable=False, undoes=record.id)


def take_back(change: PastChange) -> None:
    with project_lock(change.root):
        if not any(each.record.id == change.record.id for each in undo_stack(change.root)):
            raise InputError("That change has been taken back already.")
        reversal(change).apply()


def _undo_entry(change: PastChange, log: FileRecord) -> LogRecord:
    data = read_if_there(change.root / log.name, log.name) or b""
    if log.entries[0].encode() not in data:
        raise changed_meanwhile(log.name)  # The change was made on another branch, or git has discarded it.
    if log.name.endswith(LABEL_LOG_SUFFIX):
        return LabelRecord(LABEL_LOG_FORMAT, undoes=log.entries[0])
    return Undo(entries=log.entries)
