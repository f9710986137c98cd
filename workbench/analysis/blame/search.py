"""Undoes each edit, runs what is left on the cases that flipped, and notes which of them flip back."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import polars as pl
from msgspec import Struct

from workbench.analysis.blame.commits import commits_of
from workbench.analysis.blame.edits import Part, Undone, parts_of
from workbench.analysis.blame.model import Blame, Commit, Edit, Flips, Together
from workbench.analysis.blame.since import Since, earlier_version
from workbench.analysis.blame.smallest import Chosen, smallest, solved
from workbench.analysis.rewrite import Rewrite
from workbench.analysis.variants import Tried, Variant, Variants
from workbench.base.errors import InputError
from workbench.gate.diff import flips
from workbench.gate.rows import Verdict
from workbench.run.steps import Run
from workbench.systems.forks import ForkPool
from workbench.systems.source import Job

MOST_EDITS = 2000
TRIAL_CASES = 3
"""Every variant also answers so many cases that the candidate answers. It does not run if it fails on them all."""


class Blamed(Struct, frozen=True):
    blame: Blame
    undo: Callable[[list[int]], Rewrite]
    """The change to the user's files that undoes some edits, which are given by their places in `blame.edits`."""


def blame(
    run: Run,
    forks: ForkPool,
    job: Job,
    since: str | None = None,
    *,
    seconds: float = float("inf"),
    so_far: Callable[[Blamed], object] = lambda blamed: None,
) -> Blamed:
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
        if len(self.parts) > MOST_EDITS:
            raise InputError(
                f"There are {len(self.parts):,} edits since {since.name}, and the limit is {MOST_EDITS:,}."
            )
        self.edits = {at: frozenset([at]) for at in range(len(self.parts))}
        """The parts of each edit, under the number of its main part."""
        self.stuck: set[int] = set()
        """The edits without which nothing runs."""
        self.flipped = pl.Series(dtype=pl.UInt32)
        self.unsteady = pl.Series(dtype=pl.UInt32)
        self.back: dict[int, pl.Series] = {}
        """The cases that flip back when an edit is undone."""
        self.verdicts: dict[int, Verdict] = {}
        self.commits: dict[Part, Commit] = {}
        self.together: dict[int, Chosen | None] = {}
        self.trial = (~self.gate.cases["unrun"] & self.gate.cases["present"]).arg_true().head(TRIAL_CASES)

    def _undone(self, parts: Iterable[int]) -> Undone:
        return Undone(self.since.files, self.variants.files, (self.parts[at] for at in parts))

    def _without(self, edits: Iterable[int], rows: pl.Series | list[int]) -> Variant:
        return Variant(self._undone({part for edit in edits for part in self.edits[edit]}), rows)

    def _runs(self, tried: Tried) -> bool:
        return not tried.failure and (self.trial.is_empty() or not tried.cases["unrun"].all())

    def _flipped_back(self, tried: Tried) -> pl.Series:
        if tried.failure:
            return self.flipped.clear()
        rows = tried.cases["case"]
        return rows.filter(tried.cases["ok"] != self.gate.cases["ok"][rows])

    def _flips(self) -> pl.Series:
        if self.since.is_baseline:
            return self.gate.flips.is_in(["broken", "fixed"]).arg_true()
        rows = self.gate.cases["present"].arg_true()
        [then] = self.variants.all([Variant(self.since.files, rows)], self.job)
        if then.failure:
            raise InputError(f"The candidate's files of {self.since.name} cannot be run: {then.failure}.")
        return rows.filter(flips(self.gate.cases[rows], then.cases).is_in(["broken", "fixed"]))

    def undo_each(self) -> None:
        flipped = self._flips()
        rows = pl.concat([flipped, self.trial]).unique().sort()
        same, *each = self.variants.all(
            [Variant({}, rows), *(self._without([at], rows) for at in self.edits)], self.job
        )
        if not self._runs(same):
            raise InputError("The candidate does not run from a copy of the project, so its edits cannot be tried.")
        # An answer that changes with no edit undone depends on chance, or on the cases asked before it.
        steady = ~flipped.is_in(self._flipped_back(same).implode())
        self.flipped, self.unsteady = flipped.filter(steady), flipped.filter(~steady)
        tried = dict(enumerate(each))
        if joined := self._join([at for at in self.edits if not self._runs(tried[at])]):
            again = self.variants.all([self._without([at], rows) for at in joined], self.job)
            tried |= dict(zip(joined, again, strict=True))
        for at in self.edits.keys() - self.stuck:
            back = self._flipped_back(tried[at])
            self.back[at] = back.filter(back.is_in(self.flipped.implode()))

    def _join(self, failing: list[int]) -> list[int]:
        """Gives each part that cannot be undone alone the parts that must go with it, such as a new name's uses."""

        def runs(questions: dict[Chosen, list[int]]) -> dict[tuple[Chosen, int], bool]:
            tried = self.variants.all([self._without(chosen, self.trial) for chosen in questions], self.job)
            pairs = zip(questions.items(), tried, strict=True)
            return {(chosen, key): self._runs(it) for (chosen, keys), it in pairs for key in keys}

        def nearest_first(at: int) -> list[int]:
            return sorted(self.edits.keys() - {at}, key=lambda other: abs(other - at))

        def size(at: int) -> int:
            return len(self.parts[at].before + self.parts[at].after)

        found = solved({at: smallest(nearest_first(at), always=frozenset([at])) for at in failing}, runs)
        for at in sorted(failing, key=size, reverse=True):
            if (group := found[at]) is None:
                self.stuck.add(at)
            elif at in self.edits:
                self.edits[at] = group
                # Several uses of one new name stay edits of their own as well, since each can be undone alone.
                for other in group - {at}:
                    if found.get(other) == group or (other not in found and len(group) == 2):
                        self.edits.pop(other, None)
        return [at for at in failing if at in self.edits and at not in self.stuck]

    def judge_undone(self) -> None:
        if self.gate.verdict == "pass":
            return
        broke = {at: int((~self.gate.cases["ok"][back]).sum()) for at, back in self.back.items()}
        guilty = sorted(filter(broke.__getitem__, broke), key=lambda at: -broke[at])
        needed = self.variants.original.plan.needed.arg_true()
        for tried in self.variants.run([self._without([at], needed) for at in guilty], self.job):
            self.verdicts[guilty[tried.index]] = self.variants.verdict(tried)

    def find_commits(self) -> None:
        self.commits = commits_of(self.parts, self.since, self.variants.suite.root, self.job)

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

    def found(self, complete: bool) -> Blamed:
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

        return Blamed(found, undo)

    def _edit(self, at: int) -> Edit:
        part, back = self.parts[at], self.back.get(at, self.flipped.clear())
        ids, fixed, readable = self.variants.cases.ids[back], self.gate.cases["ok"][back], self.variants.readable[back]
        return Edit(
            file=part.file,
            line=part.line,
            before=part.before,
            after=part.after,
            summary=part.summary,
            commit=self.commits.get(part),
            broke=ids.filter(readable & ~fixed).to_list(),
            fixed=ids.filter(readable & fixed).to_list(),
            holdout=Flips(int((~readable & ~fixed).sum()), int((~readable & fixed).sum())),
            verdict_if_undone=self.verdicts.get(at),
            undoable=at not in self.stuck,
        )
