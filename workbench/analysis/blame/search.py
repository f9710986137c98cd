"""Undoes each edit, reruns the cases that flipped between passing and failing, and notes which of them flip back."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import polars as pl
from msgspec import Struct

from workbench.analysis.blame.commits import commits_of
from workbench.analysis.blame.edits import joined_edits, parts_between
from workbench.analysis.blame.parts import EditPart
from workbench.analysis.blame.shown import ShownTexts
from workbench.analysis.blame.since import EarlierVersion, earlier_version
from workbench.analysis.blame.smallest import EditSet
from workbench.analysis.blame.together import set_for_pass, sets_for_cases
from workbench.analysis.blame.trials import REPEATS, EditTrials
from workbench.analysis.rules.occurrences import occurrences, searchable
from workbench.analysis.rules.rounds import FEWEST_GROUPS, Findings, Rounds
from workbench.analysis.variants import Variant, Variants
from workbench.base.changeset import ChangeSet
from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.gate.diff import flips
from workbench.gate.status import Verdict
from workbench.result.blame import Blame, BlamedCommit, BlamedEdit, HoldoutCount, Together
from workbench.result.splits import countable_breaks
from workbench.run.steps import Run
from workbench.systems.forks import ForkPool
from workbench.systems.job import Cancelled, Job

_MOST_EDITS = 20_000
TRIAL_CASES = 20
PAID_TRIAL_CASES = 3
"""Each variant also runs this many other cases, to check that the candidate still works with the edit undone."""
_MOST_FOR_PASS = 30
"""Edits that broke no known case are searched for a set that passes only if there are at most this many edits."""
_EXAMPLE_CHARACTERS = 200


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
        search = _Search(variants, earlier_version(variants, since), job.with_time_limit(seconds))
        steps = {
            "every edit was tried": search.undo_each,
            "the verdict without each edit was known": search.judge_undone,
            "edits were tried together": search.undo_together,
            "the edits to undo for a pass were found": search.find_pass,
            "every edit's commit was found": search.find_commits,
        }
        for number, (goal, step) in enumerate(steps.items()):
            if number:
                so_far(search.found(unfinished=goal))
            try:
                step()
            except Cancelled:
                job.check()
                return search.found(unfinished=goal)
        return search.found()


class _Search:
    """Here an edit is the index of its main part in `parts`, and a case is its row number."""

    def __init__(self, variants: Variants, since: EarlierVersion, job: Job) -> None:
        self.variants = variants
        self.since = since
        self.job = job
        run = variants.original
        self.gate = run.result.gate
        self.labels = tuple(run.plan.classes.labels)
        self.parts = parts_between(since.files, variants.files, self.labels)
        if len(self.parts) > _MOST_EDITS:
            raise InputError(
                f"There are {len(self.parts):,} edits since {since.name}, and the limit is {_MOST_EDITS:,}. "
                "Name a later commit with --since."
            )
        self.shown = ShownTexts(self.parts, run.holdout)
        self.trials = EditTrials(variants, since, self.parts, job)
        self.countable = countable_breaks(run.result)
        self.is_paid = variants.suite.spec.candidate.is_paid
        self.varies = False
        self.unsteady: list[int] = []
        """The cases that flip back even with no edit undone, so that no edit is blamed for them."""
        self.touched: dict[int, list[int]] = {}
        """For each edit, a guess at which of the flipped cases it acts on."""
        self.stuck: set[int] = set()
        """The edits that the candidate cannot run without."""
        self.back: dict[int, list[int]] = {}
        """For each edit, the cases that flip back when it is undone."""
        self.verdicts: dict[int, Verdict] = {}
        self.together: dict[int, EditSet | None] = {}
        self.for_pass: list[int] = []
        self.commits: dict[EditPart, BlamedCommit] = {}

    def _then(self) -> pl.DataFrame:
        """The earlier version's outcome on each case."""
        if self.since.is_baseline and self.gate.baseline_cases is not None:
            return self.gate.baseline_cases
        [then] = self.variants.run([Variant(self.since.files)], self.job)
        if then.failure:
            raise InputError(f"The candidate's files of {self.since.name} cannot be run: {then.failure}.")
        return then.cases

    def _choose_cases(self) -> list[int]:
        """Notes which cases have flipped. Returns a few cases that show whether a variant works at all."""
        trials = self.trials
        then = self._then()
        if then["unrun"].all() and self.gate.cases["unrun"].all():
            raise InputError("The candidate answers no case, with or without its edits. `workbench gate` says why.")
        # The other holdout cases are left out from the start, so no figure can tell what an edit does to them.
        studied = self.variants.readable
        if self.countable is not None:
            studied = studied | self.countable
        has_flipped = flips(self.gate.cases, then).is_in(["broken", "fixed"])
        flipped = (has_flipped & studied).arg_true().to_list()
        trials.answered = trials.answered & ~then["unrun"]
        size = PAID_TRIAL_CASES if self.is_paid else TRIAL_CASES
        answered = trials.answered.arg_true()
        stride = max(1, len(answered) // size)
        sample: list[int] = answered.gather_every(stride).head(size).to_list()
        trials.flipped = set(flipped)
        return sample

    def _check_steadiness(self, rows: list[int]) -> None:
        """A case that passes or fails otherwise with no edit undone depends on chance, or on the cases before it."""
        trials = self.trials
        [same] = trials.run([((), rows)])
        by_themselves = trials.changed(same)
        self.varies = bool(by_themselves)
        if self.varies:
            nothing_undone = ((), sorted(trials.flipped))
            for repeat in trials.run([nothing_undone] * REPEATS):
                by_themselves |= trials.changed(repeat)
        self.unsteady = sorted(by_themselves & trials.flipped)
        trials.flipped -= by_themselves

    def _guess_touched(self) -> dict[int, list[int]]:
        """An edit that lies in no rule may act on any case."""
        rows = sorted(self.trials.flipped)
        cases = self.variants.cases
        texts = searchable(cases.inputs.gather(rows), cases.structured)
        flipped = pl.DataFrame({"case": pl.Series(rows, dtype=pl.UInt32), "text": texts})
        matches = occurrences(self.parts, flipped)
        touched = {}
        for at in self.trials.edits:
            part = self.parts[at]
            touched[at] = matches[part] if part.needles else rows
        return touched

    def undo_each(self) -> None:
        trials = self.trials
        sample = self._choose_cases()
        rows = sorted({*trials.flipped, *sample})
        self.touched = self._guess_touched()
        findings = self._measure(rows)
        found = {at: sorted(changes) for at, changes in findings.changes.items()}

        joined = self._join(sorted(findings.crashing), sorted({*sample, *trials.crashed_on}))
        results = trials.run(([at], rows) for at in joined)
        for at, result in zip(joined, results, strict=True):
            found[at] = sorted(trials.changed(result) & trials.flipped)
            self.touched[at] = sorted(trials.flipped)
        found = {at: found.get(at, []) for at in trials.edits if at not in self.stuck}
        self.back = trials.confirmed(found) if self.varies else found

    def _measure(self, rows: list[int]) -> Findings[int]:
        """What undoing each edit alone does to these cases."""
        findings = Findings[int]()
        if self.trials.edits and not self.is_paid:
            # The control runs beside the first edits. Most systems pass it, and need no check of their own.
            if all(self.variants.varying.is_empty() for _ in self._rounds(rows, findings)):
                return findings
            findings = Findings[int]()
        self._check_steadiness(rows)
        for _ in self._rounds(rows, findings):
            pass
        return findings

    def _rounds(self, rows: list[int], findings: Findings[int]) -> Iterator[None]:
        touched = dict(self.touched)
        unguessed = [at for at in touched if not self.parts[at].needles]
        if self.varies:
            # Answers that vary cannot be predicted, so each edit is run alone.
            touched = dict.fromkeys(touched, rows)
        elif len(unguessed) > FEWEST_GROUPS and not self.is_paid:
            # Each would need a run of its own. Most change nothing, and halving finds the few that do.
            touched |= {at: [] for at in unguessed}
        rounds = Rounds(self.trials, findings, touched, rows, list_of=lambda at: self.parts[at].line)
        return rounds.run()

    def _join(self, failing: list[int], sample: list[int]) -> list[int]:
        """Joins each edit that cannot be undone alone with the edits that it needs. Returns the joined edits."""
        trials = self.trials

        def runs(questions: dict[EditSet, list[int]]) -> dict[tuple[EditSet, int], bool]:
            results = trials.run((chosen, sample) for chosen in questions)
            answers = {}
            for chosen, result in zip(questions, results, strict=True):
                for key in questions[chosen]:
                    answers[chosen, key] = trials.runs(result)
            return answers

        trials.edits, self.stuck = joined_edits(self.parts, trials.edits, failing, runs)
        return [at for at in failing if at in trials.edits and at not in self.stuck]

    def _guilty(self) -> list[int]:
        """The edits that broke a case, those that broke most first."""
        broke = {}
        for at, rows in self.back.items():
            broke[at] = sum(not self.trials.passes[row] for row in rows)
        guilty = [at for at in broke if broke[at]]
        return sorted(guilty, key=lambda at: -broke[at])

    def _jointly_guilty(self) -> set[int]:
        guilty: set[int] = set()
        for row, chosen in self.together.items():
            if chosen and not self.trials.passes[row]:
                guilty |= chosen
        return guilty

    def judge_undone(self) -> None:
        if self.gate.verdict == "pass":
            return
        guilty = self._guilty()
        for index, verdict in self.trials.verdicts([[at] for at in guilty]):
            self.verdicts[guilty[index]] = verdict

    def undo_together(self) -> None:
        left = self.trials.flipped.difference(*self.back.values())
        readable = [row for row in sorted(left) if self.variants.readable[row]]
        suspects: dict[int, list[int]] = {row: [] for row in readable}
        if self.varies:  # Among so many sets of edits, one would seem to flip a case back by chance.
            self.together = dict.fromkeys(suspects)
            return
        for at in self.back:
            for row in suspects.keys() & self.touched[at]:
                suspects[row].append(at)
        self.together = sets_for_cases(self.trials, list(self.back), suspects)

    def find_pass(self) -> None:
        """If undoing no one edit makes the gate pass, finds several that do."""
        if self.gate.verdict == "pass" or "pass" in self.verdicts.values():
            return
        if self.varies or self.is_paid:
            return
        guilty = list(dict.fromkeys([*self._guilty(), *sorted(self._jointly_guilty())]))
        if len(guilty) > 1:
            self.for_pass = set_for_pass(self.trials, guilty)
        # With a holdout, a set of edits that broke no counted case would show which of them suit the holdout.
        may_try_all = self.variants.readable.all() and len(self.back) <= _MOST_FOR_PASS
        if not self.for_pass and may_try_all and len(self.back) > max(1, len(guilty)):
            self.for_pass = set_for_pass(self.trials, list(dict.fromkeys([*guilty, *self.back])))

    def find_commits(self) -> None:
        self.commits = commits_of(self.parts, self.since, self.variants, self.labels, self.job)

    def found(self, unfinished: str = "") -> UndoableBlame:
        ids = self.variants.cases.ids
        edits = {at: self._edit(at) for at in self._listed_edits()}
        order = self._worst_first(edits)
        place_of = {at: place for place, at in enumerate(order)}
        groups = self._cases_by_set()
        together = []
        for (broke, chosen), rows in groups.items():
            places = sorted(place_of[at] for at in chosen)
            together.append(Together([ids[row] for row in rows], places, broke))
        unexplained = sorted(row for row, chosen in self.together.items() if not chosen)
        varying = [row for row in self.unsteady if self.variants.readable[row]]
        together.sort(key=lambda group: (not group.broke, -len(group.cases)))
        examples = self._examples([*self.back.values(), *groups.values(), unexplained, varying])
        found = Blame(
            since=self.since.name,
            edits=[edits[at] for at in order],
            together=together,
            unexplained=[ids[row] for row in unexplained],
            complete=not unfinished,
            unfinished=unfinished,
            varying=[ids[row] for row in varying],
            undo_for_pass=sorted(place_of[at] for at in self.for_pass),
            newer_files=self.since.newer_files,
            examples=examples,
        )

        def undo(places: list[int]) -> ChangeSet:
            after = self.trials.files_without(order[place] for place in places)
            what = " and ".join(f"“{found.edits[place].summary}”" for place in places)
            before = {name: self.variants.files.get(name) for name in after}
            return ChangeSet.to_source(self.variants.suite.root, before, after, f"undid {what}")

        return UndoableBlame(found, undo)

    def _listed_edits(self) -> list[int]:
        """A change to comments or white space is listed only if it has an effect, alone or with others."""
        with_effect = {at for at, rows in self.back.items() if rows}
        with_effect.update(self.for_pass)
        for chosen in self.together.values():
            with_effect.update(chosen or ())
        return [at for at in self.trials.edits if at in with_effect or not self.parts[at].is_layout]

    def _worst_first(self, edits: dict[int, BlamedEdit]) -> list[int]:
        jointly_guilty = self._jointly_guilty()

        def rank(at: int) -> tuple[int, bool, int, int]:
            counts = edits[at].flips
            return -counts.broke, at not in jointly_guilty, -counts.fixed, at

        return sorted(edits, key=rank)

    def _cases_by_set(self) -> dict[tuple[bool, EditSet], list[int]]:
        """The cases that flip back only with several edits undone, by whether they broke and by those edits."""
        groups: dict[tuple[bool, EditSet], list[int]] = {}
        for row, chosen in sorted(self.together.items()):
            if chosen:
                broke = not self.trials.passes[row]
                groups.setdefault((broke, chosen), []).append(row)
        return groups

    def _examples(self, lists: list[list[int]]) -> dict[str, str]:
        """The input of the first readable case that is broken, and of the first that is fixed, in each list."""
        cases = self.variants.original.result.cases
        firsts: set[int] = set()
        for rows in lists:
            first_by_outcome: dict[bool, int] = {}
            for row in rows:
                if self.variants.readable[row]:
                    first_by_outcome.setdefault(self.trials.passes[row], row)
            firsts.update(first_by_outcome.values())
        chosen = sorted(firsts)
        texts = searchable(cases.inputs.gather(chosen), cases.structured).str.replace_all("\n", " · ")
        examples = {}
        for row, text in zip(chosen, texts, strict=True):
            examples[cases.ids[row]] = one_line(text or "", _EXAMPLE_CHARACTERS)
        return examples

    def _edit(self, at: int) -> BlamedEdit:
        part = self.parts[at]
        back = pl.Series(self.back.get(at, ()), dtype=pl.UInt32)
        ids = self.variants.cases.ids[back]
        fixed = self.trials.passes[back]
        readable = self.variants.readable[back]
        broke_on_holdout = None if self.countable is None else int((~readable).sum())
        before, after = self.shown.before_and_after(part)
        return BlamedEdit(
            file=part.file,
            line=part.line,
            before=before,
            after=after,
            summary=self.shown.summary(part),
            commit=self.commits.get(part),
            broke=ids.filter(readable & ~fixed).to_list(),
            fixed=ids.filter(readable & fixed).to_list(),
            holdout=HoldoutCount(broke_on_holdout),
            verdict_if_undone=self.verdicts.get(at),
            undoable=at not in self.stuck,
            whole_file=not (part.changes or part.rename),
        )
