"""Undoes each edit, runs what is left on the cases that flipped, and notes which of them flip back."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import polars as pl
from msgspec import Struct

from workbench.analysis.blame.commits import commits_of
from workbench.analysis.blame.edits import EditPart, Undone, joined_edits, parts_of, shown_words
from workbench.analysis.blame.since import Since, earlier_version
from workbench.analysis.blame.smallest import Chosen, smaller_sets, smallest, solved
from workbench.analysis.rewrite import Rewrite
from workbench.analysis.variants import Tried, Variant, Variants
from workbench.base.errors import InputError
from workbench.gate.diff import flips
from workbench.gate.rows import Verdict
from workbench.result.blame import Blame, BlamedCommit, BlamedEdit, FlipCounts, Together
from workbench.run.steps import Run
from workbench.systems.forks import ForkPool
from workbench.systems.source import Job

_MOST_EDITS = 2000
TRIAL_CASES, PAID_TRIAL_CASES = 20, 3
"""Each edit is also tried on so many cases that did not flip, to see that the candidate still runs without it."""


class UndoableBlame(Struct, frozen=True):
    blame: Blame
    undo: Callable[[list[int]], Rewrite]
    """The change to the user's files that undoes some edits, which are given by their places in `blame.edits`."""


def find_blame(
    run: Run,
    forks: ForkPool,
    job: Job,
    since: str | None = None,
    *,
    seconds: float = float("inf"),
    so_far: Callable[[UndoableBlame], object] = lambda blamed: None,
) -> UndoableBlame:
    """`since` is a git ref or a save. After `seconds` it gives what it has. `so_far` gets each step's findings."""
    with Variants(run, forks) as variants:
        search = _Search(variants, earlier_version(variants, since), _Timed(job, seconds))
        with suppress(_OutOfTime):
            for step in (search.undo_each, search.judge_undone, search.find_commits):
                step()
                so_far(search.found(complete=False))
            search.undo_together()
            return search.found(complete=True)
        return search.found(complete=False)


class _OutOfTime(Exception):
    pass


class _Timed(Job):
    def __init__(self, job: Job, seconds: float) -> None:
        super().__init__(job.progress, spend=job.spend, reuse=job.reuse)
        self.cancelled, self.deadline = job.cancelled, time.monotonic() + seconds

    def check(self) -> None:
        super().check()
        if time.monotonic() > self.deadline:
            raise _OutOfTime


class _Search:
    """Edits and cases are both known by their numbers: places in `parts`, and rows."""

    def __init__(self, variants: Variants, since: Since, job: Job) -> None:
        self.variants, self.since, self.job = variants, since, job
        self.gate = variants.original.result.gate
        files = sorted(since.files.items())
        self.parts = [part for name, old in files for part in parts_of(name, old, variants.files.get(name))]
        if len(self.parts) > _MOST_EDITS:
            raise InputError(
                f"There are {len(self.parts):,} edits since {since.name}, and the limit is {_MOST_EDITS:,}."
            )
        self.words = shown_words(self.parts, variants)
        self.edits = {at: frozenset([at]) for at in range(len(self.parts))}
        """The parts of each edit, under the number of its main part."""
        self.stuck: set[int] = set()
        """The edits without which nothing runs."""
        self.flipped = pl.Series(dtype=pl.UInt32)
        self.unsteady = pl.Series(dtype=pl.UInt32)
        self.back: dict[int, pl.Series] = {}
        """The cases that flip back when an edit is undone."""
        self.verdicts: dict[int, Verdict] = {}
        self.commits: dict[EditPart, BlamedCommit] = {}
        self.together: dict[int, Chosen | None] = {}
        self.answered = ~self.gate.cases["unrun"] & self.gate.cases["present"]
        """The cases that both versions answer. A variant that cannot answer one of them does not run."""

    def _undone(self, parts: Iterable[int]) -> Undone:
        return Undone(self.since.files, self.variants.files, (self.parts[at] for at in parts))

    def _without(self, edits: Iterable[int], rows: pl.Series | list[int]) -> Variant:
        return Variant(self._undone({part for edit in edits for part in self.edits[edit]}), rows)

    def _crashes(self, tried: Tried) -> pl.Series:
        rows = tried.cases["case"]
        return rows.filter(tried.cases["unrun"] & self.answered[rows])

    def _runs(self, tried: Tried) -> bool:
        return not tried.failure and self._crashes(tried).is_empty()

    def _flipped_back(self, tried: Tried) -> pl.Series:
        if tried.failure:
            return self.flipped.clear()
        rows = tried.cases["case"]
        return rows.filter(tried.cases["ok"] != self.gate.cases["ok"][rows])

    def _then(self) -> pl.DataFrame:
        """The earlier version's outcome on each case."""
        if self.since.is_baseline and self.gate.baseline_cases is not None:
            return self.gate.baseline_cases
        [then] = self.variants.all([Variant(self.since.files)], self.job)
        if then.failure:
            raise InputError(f"The candidate's files of {self.since.name} cannot be run: {then.failure}.")
        return then.cases

    def undo_each(self) -> None:
        then = self._then()
        if then["unrun"].all() and self.gate.cases["unrun"].all():
            raise InputError("The candidate answers no case, with or without its edits. `workbench gate` says why.")
        flipped = flips(self.gate.cases, then).is_in(["broken", "fixed"]).arg_true()
        self.answered = self.answered & ~then["unrun"]
        size = PAID_TRIAL_CASES if self.variants.suite.spec.candidate.is_paid else TRIAL_CASES
        trial = self.answered.arg_true()
        trial = trial.gather_every(len(trial) // size or 1).head(size)
        rows = pl.concat([flipped, trial]).unique().sort()
        alone = [self._without([at], rows) for at in self.edits]
        same, *each = self.variants.all([Variant({}, rows), *alone], self.job)
        if same.failure or 0 < len(trial) == self._crashes(same).is_in(trial.implode()).sum():
            raise InputError("The candidate does not run from a copy of the project, so its edits cannot be tried.")
        # An answer that changes with no edit undone depends on chance, or on the cases asked before it.
        steady = ~flipped.is_in(self._flipped_back(same).implode())
        self.flipped, self.unsteady = flipped.filter(steady), flipped.filter(~steady)
        tried = dict(enumerate(each))
        failing = [at for at in self.edits if not self._runs(tried[at])]
        crashing = [self._crashes(tried[at]).head(size) for at in failing if not tried[at].failure]
        if joined := self._join(failing, pl.concat([trial, *crashing]).unique().sort()):
            again = self.variants.all([self._without([at], rows) for at in joined], self.job)
            tried |= dict(zip(joined, again, strict=True))
        for at in self.edits.keys() - self.stuck:
            back = self._flipped_back(tried[at])
            self.back[at] = back.filter(back.is_in(self.flipped.implode()))

    def _join(self, failing: list[int], trial: pl.Series) -> list[int]:
        """Joins the parts that cannot be undone alone with others, and gives the edits that this makes."""

        def runs(questions: dict[Chosen, list[int]]) -> dict[tuple[Chosen, int], bool]:
            tried = self.variants.all([self._without(chosen, trial) for chosen in questions], self.job)
            pairs = zip(questions.items(), tried, strict=True)
            return {(chosen, key): self._runs(it) for (chosen, keys), it in pairs for key in keys}

        self.edits, self.stuck = joined_edits(self.parts, failing, runs)
        return [at for at in failing if at in self.edits and at not in self.stuck]

    def judge_undone(self) -> None:
        if self.gate.verdict == "pass":
            return
        broke = {at: int((~self.gate.cases["ok"][back]).sum()) for at, back in self.back.items()}
        guilty = sorted(filter(broke.__getitem__, broke), key=lambda at: -broke[at])
        for index, verdict in self.variants.verdicts([self._undone(self.edits[at]) for at in guilty], self.job):
            self.verdicts[guilty[index]] = verdict

    def find_commits(self) -> None:
        self.commits = commits_of(self.parts, self.since, self.variants, self.job)

    def undo_together(self) -> None:
        explained = pl.concat([self.flipped.clear(), *self.back.values()])
        left = self.flipped.filter(~self.flipped.is_in(explained.implode()) & self.variants.readable[self.flipped])
        edits, cases = sorted(self.back), left.to_list()
        known: dict[tuple[Chosen, int], bool] = {}

        def flips_back(questions: dict[Chosen, list[int]]) -> dict[tuple[Chosen, int], bool]:
            # No single edit takes these cases back, so smaller sets need no run.
            asked = {
                chosen: rows
                for chosen, keys in questions.items()
                if len(chosen) > 1 and (rows := [row for row in keys if (chosen, row) not in known])
            }
            tried = self.variants.all([self._without(chosen, rows) for chosen, rows in asked.items()], self.job)
            for (chosen, rows), it in zip(asked.items(), tried, strict=True):
                back = set(self._flipped_back(it))
                known.update({(chosen, row): row in back for row in rows})
            return {
                (chosen, row): known.get((chosen, row), False) for chosen, rows in questions.items() for row in rows
            }

        # Most often each of a few edits would flip the case by itself. Those are the set, and are quickly found.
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
        groups: dict[tuple[bool, Chosen], list[str]] = {}
        for row, chosen in sorted(self.together.items()):
            if chosen:
                groups.setdefault((not passes[row], chosen), []).append(ids[row])
        together = [Together(cases, sorted(map(order.index, it)), broke) for (broke, it), cases in groups.items()]
        unexplained = [row for row, chosen in self.together.items() if not chosen]
        unexplained += self.unsteady.filter(readable[self.unsteady]).to_list()
        found = Blame(
            since=self.since.name,
            edits=[edits[at] for at in order],
            together=sorted(together, key=lambda group: (not group.broke, -len(group.cases))),
            unexplained=[ids[row] for row in sorted(unexplained)],
            complete=complete,
        )

        def undo(places: list[int]) -> Rewrite:
            after = dict(self._without([order[place] for place in places], []).files)
            what = " and ".join(f"“{found.edits[place].summary}”" for place in places)
            before = {name: self.variants.files.get(name) for name in after}
            return Rewrite(self.variants.suite.root, before, after, f"undid {what}")

        return UndoableBlame(found, undo)

    def _edit(self, at: int) -> BlamedEdit:
        part, back = self.parts[at], self.back.get(at, self.flipped.clear())
        ids, fixed, readable = self.variants.cases.ids[back], self.gate.cases["ok"][back], self.variants.readable[back]
        return BlamedEdit(
            file=part.file,
            line=part.line,
            before=self.words[part.before],
            after=self.words[part.after],
            summary=self.words[part.summary],
            commit=self.commits.get(part),
            broke=ids.filter(readable & ~fixed).to_list(),
            fixed=ids.filter(readable & fixed).to_list(),
            holdout=FlipCounts(int((~readable & ~fixed).sum()), int((~readable & fixed).sum())),
            verdict_if_undone=self.verdicts.get(at),
            undoable=at not in self.stuck,
        )
