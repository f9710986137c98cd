"""Undoes each edit, reruns the cases that flipped between passing and failing, and notes which of them flip back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

import polars as pl
from msgspec import Struct

from workbench.analysis.blame.commits import commits_of
from workbench.analysis.blame.edits import EditPart, joined_edits, parts_of, undone_files
from workbench.analysis.blame.since import EarlierVersion, earlier_version
from workbench.analysis.blame.smallest import EditSet, smaller_sets, smallest, solved
from workbench.analysis.time_limit import with_time_limit
from workbench.analysis.variant_gate import variant_verdicts
from workbench.analysis.variants import Variant, VariantResult, Variants
from workbench.base.changeset import ChangeSet, FileContents
from workbench.base.errors import InputError
from workbench.gate.diff import flips
from workbench.gate.status import Verdict
from workbench.result.blame import Blame, BlamedCommit, BlamedEdit, HoldoutCount, Together
from workbench.result.splits import countable_breaks
from workbench.run.steps import Run
from workbench.systems.forks import ForkPool
from workbench.systems.source import Cancelled, Job

_MOST_EDITS = 2000
TRIAL_CASES, PAID_TRIAL_CASES = 20, 3
"""Each variant also runs this many other cases, to check that the candidate still works with the edit undone."""
REPEATS = 8
"""If the system varies, an edit is blamed only for a case that flips back in all but one of this many runs."""


class UndoableBlame(Struct, frozen=True):
    blame: Blame
    undo: Callable[[list[int]], ChangeSet]
    """Takes indexes into `blame.edits`, and gives the change that undoes those edits in the user's files."""


def find_blame(
    run: Run,
    forks: ForkPool,
    job: Job,
    since: str | None = None,
    *,
    seconds: float = float("inf"),
    so_far: Callable[[UndoableBlame], object] = lambda blamed: None,
) -> UndoableBlame:
    """`since` is a git ref or a save. `so_far` gets each step's findings, and after `seconds` those are returned."""
    with Variants(run, forks) as variants:
        search = _Search(variants, earlier_version(variants, since), with_time_limit(job, seconds))
        with suppress(Cancelled):
            for step in (search.undo_each, search.judge_undone, search.find_commits):
                step()
                so_far(search.found(complete=False))
            search.undo_together()
            return search.found(complete=True)
        job.check()
        return search.found(complete=False)


class _Search:
    """Here an edit is the index of its main part in `parts`, and a case is its row number."""

    def __init__(self, variants: Variants, since: EarlierVersion, job: Job) -> None:
        self.variants, self.since, self.job = variants, since, job
        self.gate = variants.original.result.gate
        files = sorted(since.files.items())
        self.parts = [part for name, old in files for part in parts_of(name, old, variants.files.get(name))]
        if len(self.parts) > _MOST_EDITS:
            raise InputError(
                f"There are {len(self.parts):,} edits since {since.name}, and the limit is {_MOST_EDITS:,}."
            )
        texts = pl.Series([text for it in self.parts for text in (it.before, it.after, it.summary)], dtype=pl.String)
        self.redacted = dict(zip(texts, variants.original.holdout.redacted(texts), strict=True))
        """An edit can quote a holdout case, as a new example in a prompt may."""
        self.edits = {at: frozenset([at]) for at in range(len(self.parts))}
        """The parts of each edit."""
        self.stuck: set[int] = set()
        """The edits that the candidate cannot run without."""
        self.flipped = self.unsteady = pl.Series(dtype=pl.UInt32)
        """The cases that flipped. The unsteady ones flip back even with no edit undone, so no edit is blamed."""
        self.countable = countable_breaks(variants.original.result)
        self.varies = False
        self.back: dict[int, pl.Series] = {}
        """For each edit, the cases that flip back when it is undone."""
        self.verdicts: dict[int, Verdict] = {}
        self.commits: dict[EditPart, BlamedCommit] = {}
        self.together: dict[int, EditSet | None] = {}
        self.answered = ~self.gate.cases["unrun"] & self.gate.cases["present"]
        """The cases that both versions answer. A variant that crashes on one of them counts as not running."""

    def _files_without(self, edits: Iterable[int]) -> FileContents:
        parts = {self.parts[at] for edit in edits for at in self.edits[edit]}
        return undone_files(self.since.files, self.variants.files, parts)

    def _without(self, edits: Iterable[int], rows: pl.Series | list[int]) -> Variant:
        return Variant(partial(self._files_without, edits), rows)

    def _crashes(self, result: VariantResult) -> pl.Series:
        rows = result.cases["case"]
        return rows.filter(result.cases["unrun"] & self.answered[rows])

    def _runs(self, result: VariantResult) -> bool:
        return not result.failure and self._crashes(result).is_empty()

    def _flipped_back(self, result: VariantResult) -> pl.Series:
        if result.failure:
            return self.flipped.clear()
        rows = result.cases["case"]
        return rows.filter(result.cases["ok"] != self.gate.cases["ok"][rows])

    def _then(self) -> pl.DataFrame:
        """The earlier version's outcome on each case."""
        if self.since.is_baseline and self.gate.baseline_cases is not None:
            return self.gate.baseline_cases
        [then] = self.variants.run([Variant(self.since.files)], self.job)
        if then.failure:
            raise InputError(f"The candidate's files of {self.since.name} cannot be run: {then.failure}.")
        return then.cases

    def undo_each(self) -> None:
        then = self._then()
        if then["unrun"].all() and self.gate.cases["unrun"].all():
            raise InputError("The candidate answers no case, with or without its edits. `workbench gate` says why.")
        # The other holdout cases are left out from the start, so no figure can tell what an edit does to them.
        studied = self.variants.readable if self.countable is None else self.variants.readable | self.countable
        flipped = (flips(self.gate.cases, then).is_in(["broken", "fixed"]) & studied).arg_true()
        self.answered = self.answered & ~then["unrun"]
        size = PAID_TRIAL_CASES if self.variants.suite.spec.candidate.is_paid else TRIAL_CASES
        trial = self.answered.arg_true()
        trial = trial.gather_every(len(trial) // size or 1).head(size)
        rows = pl.concat([flipped, trial]).unique().sort()
        alone = [self._without([at], rows) for at in self.edits]
        same, *each = self.variants.run([Variant({}, rows), *alone], self.job)
        if same.failure or 0 < len(trial) == self._crashes(same).is_in(trial.implode()).sum():
            raise InputError("The candidate does not run from a copy of the project, so its edits cannot be tried.")
        # An answer that changes with no edit undone depends on chance, or on the cases asked before it.
        self.varies = not self._flipped_back(same).is_empty()
        controls = [same, *self.variants.run([Variant({}, flipped)] * (REPEATS if self.varies else 0), self.job)]
        steady = ~flipped.is_in(pl.concat(map(self._flipped_back, controls)).implode())
        self.flipped, self.unsteady = flipped.filter(steady), flipped.filter(~steady)
        results = dict(enumerate(each))
        failing = [at for at in self.edits if not self._runs(results[at])]
        crashing = [self._crashes(results[at]).head(size) for at in failing if not results[at].failure]
        if joined := self._join(failing, pl.concat([trial, *crashing]).unique().sort()):
            again = self.variants.run([self._without([at], rows) for at in joined], self.job)
            results |= dict(zip(joined, again, strict=True))
        found = {}
        for at in self.edits.keys() - self.stuck:
            back = self._flipped_back(results[at])
            found[at] = back.filter(back.is_in(self.flipped.implode()))
        self.back = self._confirmed(found) if self.varies else found

    def _confirmed(self, found: dict[int, pl.Series]) -> dict[int, pl.Series]:
        """Keeps, of the cases that flipped back without each edit, those that do so again and again."""
        blamed = [at for at, rows in found.items() if len(rows)]
        repeats = [self._without([at], found[at]) for at in blamed for _ in range(REPEATS)]
        backs = [self._flipped_back(result) for result in self.variants.run(repeats, self.job)]
        confirmed = dict(found)
        for place, at in enumerate(blamed):
            times = Counter(pl.concat(backs[place * REPEATS : (place + 1) * REPEATS]))
            confirmed[at] = found[at].filter([times[row] >= REPEATS - 1 for row in found[at]])
        return confirmed

    def _join(self, failing: list[int], trial: pl.Series) -> list[int]:
        """Joins each part that cannot be undone alone with the parts that it needs. Returns the joined edits."""

        def runs(questions: dict[EditSet, list[int]]) -> dict[tuple[EditSet, int], bool]:
            results = self.variants.run([self._without(chosen, trial) for chosen in questions], self.job)
            pairs = zip(questions.items(), results, strict=True)
            return {(chosen, key): self._runs(it) for (chosen, keys), it in pairs for key in keys}

        self.edits, self.stuck = joined_edits(self.parts, failing, runs)
        return [at for at in failing if at in self.edits and at not in self.stuck]

    def judge_undone(self) -> None:
        if self.gate.verdict == "pass":
            return
        broke = {at: int((~self.gate.cases["ok"][back]).sum()) for at, back in self.back.items()}
        guilty = sorted(filter(broke.__getitem__, broke), key=lambda at: -broke[at])
        changes = [partial(self._files_without, [at]) for at in guilty]
        for index, verdict in variant_verdicts(self.variants, changes, self.job):
            self.verdicts[guilty[index]] = verdict

    def find_commits(self) -> None:
        self.commits = commits_of(self.parts, self.since, self.variants, self.job)

    def undo_together(self) -> None:
        explained = pl.concat([self.flipped.clear(), *self.back.values()])
        left = self.flipped.filter(~self.flipped.is_in(explained.implode()) & self.variants.readable[self.flipped])
        edits, cases = sorted(self.back), left.to_list()
        if self.varies:  # Among so many sets of edits, one would seem to flip a case back by chance.
            self.together = dict.fromkeys(cases)
            return
        known: dict[tuple[EditSet, int], bool] = {}

        def flips_back(questions: dict[EditSet, list[int]]) -> dict[tuple[EditSet, int], bool]:
            # No single edit flips these cases back, so only sets of two or more need a run.
            asked = {
                chosen: rows
                for chosen, keys in questions.items()
                if len(chosen) > 1 and (rows := [row for row in keys if (chosen, row) not in known])
            }
            results = self.variants.run([self._without(chosen, rows) for chosen, rows in asked.items()], self.job)
            for (chosen, rows), it in zip(asked.items(), results, strict=True):
                back = set(self._flipped_back(it))
                known.update({(chosen, row): row in back for row in rows})
            return {
                (chosen, row): known.get((chosen, row), False) for chosen, rows in questions.items() for row in rows
            }

        # Usually each of a few edits is enough to flip the case. Keeping one edit at a time finds them quickly.
        others = {at: frozenset(edits) - {at} for at in edits}
        stays = flips_back(dict.fromkeys(others.values(), cases))
        enough = {row: [at for at in edits if not stays[others[at], row]] for row in cases}
        self.together = solved({row: smallest(enough[row], edits) for row in cases}, flips_back)
        if not self.variants.suite.spec.candidate.is_paid:
            self.together |= smaller_sets(self.together, edits, flips_back)

    def found(self, complete: bool) -> UndoableBlame:
        ids, passes, readable = self.variants.cases.ids, self.gate.cases["ok"], self.variants.readable
        edits = {at: self._edit(at) for at in self.edits}
        jointly = {at for row, chosen in self.together.items() if chosen and not passes[row] for at in chosen}
        order = sorted(edits, key=lambda at: (-edits[at].flips.broke, at not in jointly, -edits[at].flips.fixed, at))
        groups: dict[tuple[bool, EditSet], list[str]] = {}
        for row, chosen in sorted(self.together.items()):
            if chosen:
                groups.setdefault((not passes[row], chosen), []).append(ids[row])
        together = [Together(cases, sorted(map(order.index, it)), broke) for (broke, it), cases in groups.items()]
        unexplained = [row for row, chosen in self.together.items() if not chosen]
        found = Blame(
            since=self.since.name,
            edits=[edits[at] for at in order],
            together=sorted(together, key=lambda group: (not group.broke, -len(group.cases))),
            unexplained=[ids[row] for row in sorted(unexplained)],
            complete=complete,
            varying=ids[self.unsteady.filter(readable[self.unsteady])].to_list(),
        )

        def undo(places: list[int]) -> ChangeSet:
            after = self._files_without(order[place] for place in places)
            what = " and ".join(f"“{found.edits[place].summary}”" for place in places)
            before = {name: self.variants.files.get(name) for name in after}
            return ChangeSet.to_source(self.variants.suite.root, before, after, f"undid {what}")

        return UndoableBlame(found, undo)

    def _edit(self, at: int) -> BlamedEdit:
        part, back = self.parts[at], self.back.get(at, self.flipped.clear())
        ids, fixed, readable = self.variants.cases.ids[back], self.gate.cases["ok"][back], self.variants.readable[back]
        return BlamedEdit(
            file=part.file,
            line=part.line,
            before=self.redacted[part.before],
            after=self.redacted[part.after],
            summary=self.redacted[part.summary],
            commit=self.commits.get(part),
            broke=ids.filter(readable & ~fixed).to_list(),
            fixed=ids.filter(readable & fixed).to_list(),
            holdout=HoldoutCount(None if self.countable is None else int((~readable).sum())),
            verdict_if_undone=self.verdicts.get(at),
            undoable=at not in self.stuck,
        )
