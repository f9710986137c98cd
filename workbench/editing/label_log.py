"""Who added, labelled and deleted which cases. It is a file of its own, since it would flood the ledger."""

import os
from collections import Counter
from datetime import UTC, datetime

import msgspec
from msgspec import Struct, field

from workbench.base.json_log import read_log
from workbench.base.storage import read_if_there
from workbench.suite.model import Suite

LABEL_LOG_FORMAT = 1
LABEL_LOG_SUFFIX = ".labels.jsonl"


class LabelRecord(Struct, frozen=True, omit_defaults=True):
    format: int
    id: str = field(default_factory=lambda: os.urandom(6).hex())
    at: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="microseconds"))
    by: str | None = None
    """Git's user name."""
    added: tuple[str, ...] = ()
    labelled: tuple[str, ...] = ()
    labellers: dict[str, str] = field(default_factory=dict)
    """By id, who had labelled the rows that shared one id until this change."""
    deleted: tuple[str, ...] = ()
    kept: dict[str, str] = field(default_factory=dict)
    """By id, the labels of suspects that were found right."""
    marks: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    """By id, each changed case's hash before and after. After a merge, they tell which copy of a row is the latest."""
    left_queue: tuple[str, ...] = ()
    """The rows that were answered or dropped, which a merge must not bring back."""
    unsure: dict[str, str] = field(default_factory=dict)
    """By id, a note on each row of the queue that was set aside."""
    people: tuple[str, ...] | None = None
    """From now on, the queue is shared among these people."""
    undoes: str | None = None
    """The id of a record whose change was taken back."""


def label_log_name(suite: Suite) -> str:
    return suite.shown(suite.path.with_name(suite.name + LABEL_LOG_SUFFIX))


def given_by(label: str | None, person: str | None) -> str:
    """A label with the name of the person who gave it, if that is known."""
    return f"{label} ({person})" if person else f"{label}"


class LabelLog:
    def __init__(self, suite: Suite) -> None:
        name = label_log_name(suite)
        data = read_if_there(suite.root / name, name) or b""
        lines = read_log(data, name, msgspec.json.Decoder(LabelRecord), LABEL_LOG_FORMAT)
        records = [record for record, _ in lines]
        undone = {record.undoes for record in records}
        self.labellers: dict[str, str] = {}
        """By case, who gave its latest label."""
        self.version_labellers: dict[tuple[str, str | None], str] = {}
        """Who gave the label of each version of a case, by its id and hash."""
        self.present: dict[str, bool] = {}
        """By case, whether it was last added or deleted."""
        self.kept: dict[str, str] = {}
        self.replaced: set[tuple[str, str | None]] = set()
        """The id and hash of each version of a case that a change replaced, and no later change brought back."""
        self.made: Counter[tuple[str, str | None]] = Counter()
        """For each version that a change has made, how often it was made and not replaced."""
        self.left_queue: dict[str, str] = {}
        """By id, when a row last left the queue."""
        self.unsure: dict[str, str] = {}
        """By id, the note on each unsure row, with its author."""
        self.people: tuple[str, ...] = ()
        for record in sorted(records, key=lambda record: record.at):
            if record.id not in undone:
                self._follow_cases(record)
                self._follow_queue(record)

    def _follow_cases(self, record: LabelRecord) -> None:
        if record.by:
            self.labellers |= dict.fromkeys(record.labelled, record.by)
        self.labellers |= record.labellers
        self.kept |= record.kept
        labelled = set(record.labelled)
        for id, (before, after) in record.marks.items():
            labeller = record.by if id in labelled else self.version_labellers.get((id, before))
            if labeller:
                self.version_labellers[id, after] = labeller
            # If two branches made one version, replacing it on one of them leaves it standing on the other.
            if self.made[id, before] <= 1:
                self.replaced.add((id, before))
            self.made[id, before] = max(0, self.made[id, before] - 1)
            self.made[id, after] += 1
            self.replaced.discard((id, after))
        self.present |= dict.fromkeys(record.added, True)
        self.present |= dict.fromkeys(record.deleted, False)

    def _follow_queue(self, record: LabelRecord) -> None:
        for id in record.left_queue:
            self.left_queue[id] = record.at
            self.unsure.pop(id, None)
        for id, note in record.unsure.items():
            text = note or "unsure"
            self.unsure[id] = f"{record.by}: {text}" if record.by else text
        if record.people is not None:
            self.people = record.people
