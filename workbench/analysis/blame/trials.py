"""Runs the candidate with some of its edits undone. An edit is the index of its main part, and a case is its row."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial

from workbench.analysis.blame.edits import first_edits, undone_files
from workbench.analysis.blame.parts import EditPart
from workbench.analysis.blame.since import EarlierVersion
from workbench.analysis.blame.smallest import EditSet
from workbench.analysis.rules.rounds import Observation, Outcome, Removal
from workbench.analysis.variant_gate import variant_verdicts
from workbench.analysis.variant_grading import VariantResult
from workbench.analysis.variants import Variant, Variants
from workbench.base.changeset import FileContents
from workbench.gate.status import Verdict
from workbench.systems.job import Job

REPEATS = 8
"""If the system varies, an edit is blamed only for a case that flips back in all but one of this many runs."""


class EditTrials:
    def __init__(self, variants: Variants, since: EarlierVersion, parts: list[EditPart], job: Job) -> None:
        self.variants = variants
        self.since = since
        self.parts = parts
        self.job = job
        self.edits: dict[int, EditSet] = first_edits(parts)
        """The parts of each edit."""
        now = variants.original.result.gate.cases
        self.passes = now["ok"]
        self.answered = ~now["unrun"] & now["present"]
        """The cases that both versions answer. A variant that crashes on one of them counts as not running."""
        self.flipped: set[int] = set()
        """The cases whose flip is to be explained."""
        self.crashed_on: set[int] = set()
        """A few of the cases on which the candidate crashed with a single edit undone."""

    def files_without(self, edits: Iterable[int]) -> FileContents:
        parts = {self.parts[at] for edit in edits for at in self.edits[edit]}
        return undone_files(self.since.files, self.variants.files, parts)

    def run(self, trials: Iterable[tuple[Collection[int], Sequence[int]]]) -> Iterator[VariantResult]:
        """Each trial is some edits to undo, and the cases to run."""
        variants = []
        for edits, rows in trials:
            needs_first = bool(edits and rows and self.answered[rows[0]])
            variants.append(Variant(partial(self.files_without, edits), rows, needs_first))
        return self.variants.run(variants, self.job)

    def verdicts(self, sets: Sequence[Iterable[int]]) -> Iterator[tuple[int, Verdict]]:
        """The index of each set of edits, with the gate's verdict if they are undone."""
        return variant_verdicts(self.variants, [partial(self.files_without, edits) for edits in sets], self.job)

    def crashes(self, result: VariantResult) -> list[int]:
        rows = result.cases["case"]
        return rows.filter(result.cases["unrun"] & self.answered[rows]).to_list()

    def runs(self, result: VariantResult) -> bool:
        return not result.failure and not self.crashes(result)

    def changed(self, result: VariantResult) -> set[int]:
        """The cases that pass in this variant and fail now, or the other way round."""
        if result.failure:
            return set()
        rows = result.cases["case"]
        return set(rows.filter(result.cases["ok"] != self.passes[rows]))

    def confirmed(self, found: Mapping[int, list[int]]) -> dict[int, list[int]]:
        """Keeps, of the cases that flipped back without each edit, those that do so again and again."""
        repeated = []
        for edit, rows in found.items():
            if rows:
                repeated += [edit] * REPEATS
        results = self.run(([edit], found[edit]) for edit in repeated)
        times: Counter[tuple[int, int]] = Counter()
        for edit, result in zip(repeated, results, strict=True):
            times.update((edit, row) for row in self.changed(result))
        confirmed = {}
        for edit, rows in found.items():
            confirmed[edit] = [row for row in rows if times[edit, row] >= REPEATS - 1]
        return confirmed

    # The rounds that measure rules also measure edits, through these two methods.

    def without(self, removals: Sequence[Removal[int]]) -> Iterator[Observation]:
        results = self.run((removal.rules, removal.cases) for removal in removals)
        for removal, result in zip(removals, results, strict=True):
            if result.failure:
                self.crashed_on.update(removal.cases[:1])
                yield Observation({}, removal.cases)
                continue
            crashes = self.crashes(result)
            if len(removal.rules) == 1:
                self.crashed_on.update(crashes[:3])
            back = (self.changed(result) & self.flipped).difference(crashes)
            yield Observation({row: Outcome(not self.passes[row], ()) for row in back}, crashes)

    def silence(self, rule: int) -> bool:
        return False
