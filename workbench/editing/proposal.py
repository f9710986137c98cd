"""A change to the cases that is worked out, and not yet written."""

from collections.abc import Mapping, Sequence
from typing import Any

from workbench.base.changeset import Write
from workbench.editing.files import CaseFiles
from workbench.editing.new_faults import refuse_empty_requirements
from workbench.editing.other_suites import refuse_breaking
from workbench.hygiene.draft_check import DraftWarning
from workbench.ledger.file import Entry
from workbench.suite.model import Suite


class Refused(Exception):
    """Nothing was written, since the change has warnings that the user must override."""

    def __init__(self, cautions: list[DraftWarning]) -> None:
        self.cautions = cautions


class Proposal:
    def __init__(
        self,
        files: CaseFiles,
        what: str,
        ids: Sequence[str] = (),
        *,
        entries: Sequence[Entry] = (),
        labelled: Sequence[str] = (),
        kept: Mapping[str, str] | None = None,
        also: Sequence[Write] = (),
        others: Sequence[tuple[Suite, Sequence[Entry]]] = (),
        notes: Sequence[str] = (),
        message: str | None = None,
        figures: Mapping[str, object] | None = None,
        logged: Mapping[str, Any] | None = None,
    ) -> None:
        """`what` is in the past tense, such as "moved H1 to dev". The ledger may keep it, so it quotes no case.

        `ids` must name every case that `files` changes or removes. `also` are writes to other files, such as the queue.
        `others` are other suites as `also` leaves them, each with the entries for its own ledger.
        `labelled` are the cases whose label the user chose, and `kept` the labels, by id, that the user found right.
        `figures` are further keys for a command's JSON, and `logged` further fields for the label log's record.
        """
        self.files = files
        self.what = what
        self.ids = list(ids)
        self.entries = entries
        self.labelled = labelled
        self.kept = dict(kept or {})
        self.others = others
        self.message = message
        self.figures = dict(figures or {})
        self.logged = dict(logged or {})
        # The change is worked out here, and refused if it would leave this suite or another unusable.
        self.writes = [*files.writes, *also]
        refuse_empty_requirements(files.suite, files.cases, files.result)
        refuse_breaking(files, [suite for suite, _ in others])
        self.added, self.deleted = files.added_and_removed
        self.notes = [*files.notes, *notes]
