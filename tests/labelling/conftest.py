import pytest

from workbench.editing import changes, form
from workbench.editing.audit import audit
from workbench.editing.editor import CaseEditor
from workbench.editing.importing import import_file
from workbench.editing.waiting import Waiting
from workbench.ledger.file import read_ledger
from workbench.run.pipeline import Pipeline

ROWS = [
    ("D1", "dev", "an apple pie for the fair", "fruit"),
    ("D2", "dev", "leek soup on a cold night", "veg"),
    ("H1", "holdout", "the apple tree by the gate", "fruit"),
    ("H2", "holdout", "ripe plums in a wooden bowl", "fruit"),
    ("H3", "holdout", "carrots pulled this morning", "veg"),
    ("H4", "holdout", "a sack of muddy potatoes", "veg"),
]
CASES = [dict(zip(("id", "split", "text", "kind"), row, strict=True)) for row in ROWS]
STRICT = '[[line]]\nmetric = "accuracy"\nmin = 0.8\n'


class Author:
    """Works on the suite `notes`, whose candidate fails H2 alone, and so the gate: 3 of 4."""

    cases = CASES

    def __init__(self, project):
        self.project = project
        self.editor = CaseEditor(project.notes(STRICT, cases=CASES), on_pipeline=self.on_pipeline)
        self.pipeline = Pipeline(self.editor.path)

    def suite(self, rest=STRICT, cases=CASES, **more):
        self.project.notes(rest, cases=cases, **more)

    def run(self):
        return self.pipeline.run()

    def on_pipeline(self, task):
        self.pipeline.drop_stale()
        return task(self.pipeline)

    def apply(self, propose, *arguments, reason="", dry_run=False, **options):
        return self.editor.apply(lambda now: propose(now, *arguments, **options), reason, dry_run=dry_run)

    def audit(self):
        snapshot = self.editor.snapshot()
        return audit(snapshot.suite, snapshot.cases, read_ledger(snapshot.suite), None)

    def findings(self, kind):
        return [finding.message for finding in self.audit().by_kind().get(kind, [])]

    def opened(self, id):
        snapshot = self.editor.snapshot()
        return form.draft_of(snapshot, *snapshot.rows([id]))

    def waiting(self):
        """The queue's items that still wait."""
        found = Waiting(self.editor.snapshot())
        return found.items(found.rows["item"])

    def queue(self, rows, **options):
        """Imports the text of a CSV file, for dev unless told otherwise."""
        return self.apply(import_file, self.project.write("../in.csv", rows), **{"split": "dev"} | options)

    def draft(self, text, kind, split=None, **cells):
        return form.completed(self.editor.snapshot(), {"text": text, "kind": kind, **cells}, split)

    def add(self, text, kind, split=None, force=False, **cells):
        return self.apply(changes.add, self.draft(text, kind, split, **cells), force=force).ids[0]

    def edit(self, id, force=False, reason="", **cells):
        before = self.opened(id)
        whole = {**before.cells, "split": before.split, "must_pass": str(before.must_pass), **cells}
        after = form.completed(self.editor.snapshot(), whole)
        return self.apply(changes.edit, id, before, after, force=force, reason=reason)

    def tune(self):
        """Teaches the candidate the one holdout case that it fails."""
        self.project.replace("candidates/rules.py", '"apple" in text', '"apple" in text or "plums" in text')

    @property
    def ledger(self):
        path = self.project.root / "thresholds/notes.ledger.jsonl"
        return path.read_text() if path.exists() else ""


@pytest.fixture
def author(project):
    found = Author(project)
    with found.pipeline:
        yield found
