"""The stages of a run that need Polars: from cases and answers to a `Result`."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import polars as pl

from workbench.base.repo import commit_of, top_of
from workbench.base.tracked_files import TrackedFiles, fingerprint
from workbench.base.version import __version__
from workbench.cases.load import load_cases
from workbench.cases.model import Cases
from workbench.editing.stand_ins import StandIns
from workbench.gate.cautions import cautions
from workbench.gate.evidence import Evidence, Side, planned
from workbench.gate.scopes import check_probabilities, scopes_of
from workbench.gate.verdict import Gate
from workbench.grading import guards
from workbench.grading.checks import Checker
from workbench.grading.classes import Classes, classes_of
from workbench.grading.outcomes import Fields, read_answers, settled, spread
from workbench.hygiene.texts import Sketches, leaked
from workbench.ledger.changes import EASED, Change
from workbench.ledger.file import Entry, of_kind, read_ledger
from workbench.ledger.scored import note_scored
from workbench.result import veil
from workbench.result.result import Provenance, Result
from workbench.run.calibration import Calibrations
from workbench.run.facts import Facts, facts_of
from workbench.suite.model import Suite
from workbench.systems.process import WorkerPool
from workbench.systems.source import Identity, Job, Request, Source
from workbench.systems.summary import SummarySource


class Stages:
    """Keeps the cases and the ledger from run to run, while their files and settings stay the same."""

    def __init__(self, spares: WorkerPool) -> None:
        self.checker = Checker(spares, Calibrations())
        self.cases: Cases | None = None
        """Unveiled, for hygiene and editing. No view shows it."""
        self.ledger: list[Entry] = []
        self.seen: dict[str, TrackedFiles] = {}
        self._keys: dict[str, object] = {}
        self._leaked: pl.Series | None = None
        self._sketches = Sketches()
        self._facts: tuple[list[Entry], Facts] | None = None

    def _stale(self, name: str, suite: Suite, key: object) -> bool:
        if name in self._keys and self._keys[name] == key:
            return False
        self._keys.pop(name, None)
        self.seen[name] = TrackedFiles(suite.root)
        return True

    def drop_stale(self) -> None:
        for name in [name for name, seen in self.seen.items() if seen.changed()]:
            del self.seen[name]
            self._keys.pop(name, None)
        self.checker.drop_stale()

    def load(self, suite: Suite) -> Cases:
        key = suite.spec.loading
        if self._stale("cases", suite, key):
            self.cases, self._leaked, self._facts = load_cases(suite, self.seen["cases"]), None, None
            self._keys["cases"] = key
        if self._stale("ledger", suite, suite.path):
            self.ledger = read_ledger(suite, self.seen["ledger"])
            self._keys["ledger"] = suite.path
        assert self.cases is not None
        return self.cases

    def _facts_of(self, suite: Suite, cases: Cases, ledger: list[Entry]) -> Facts:
        """Those of the suite's own cases are kept, since a save of the candidate changes none of them."""
        if cases is not self.cases:
            return facts_of(suite, cases, ledger, leaked(suite, cases))
        if self._leaked is None:
            self._leaked = leaked(suite, cases, self._sketches)
        if self._facts is None or self._facts[0] is not ledger:
            self._facts = ledger, facts_of(suite, cases, ledger, self._leaked)
        return self._facts[1]

    def run(
        self,
        suite: Suite,
        cases: Cases,
        ledger: list[Entry],
        sources: dict[str, Source],
        job: Job,
        every_split: bool,
        revealed: Collection[str],
    ) -> Result:
        spec, classes = suite.spec, classes_of(suite, cases)
        guards.check_gradable(suite, cases)
        self.checker.prepare(suite)
        scopes, known = scopes_of(suite, cases, classes), _known(suite, cases)
        needed, veiled = planned(known, scopes), veil.veiled_cases(cases, revealed)
        baseline = sources.get("baseline")
        summary = baseline.summary() if isinstance(baseline, SummarySource) else None
        asked = {role: source for role, source in sources.items() if not isinstance(source, SummarySource)}
        wanted = needed | every_split
        request = Request(cases, wanted, veiled, spec.attempts)
        with ThreadPoolExecutor(4) as pool:
            commit = pool.submit(commit_of, suite.root, "HEAD") if top_of(suite.root) else None
            pending = {role: pool.submit(source.answers, request, job) for role, source in asked.items()}
            try:
                facts = self._facts_of(suite, cases, ledger)
                slices = veil.slice_columns(suite, cases)
                shown = veil.veil_cases(suite, cases, veiled, slices)
                answers = {role: future.result() for role, future in pending.items()}
            except BaseException:
                job.cancelled.set()
                raise
        job.check()
        graded = [
            self._grade(answers[role], source, suite, request, needed, classes, job) for role, source in asked.items()
        ]
        graded = veil.veil_outcomes(graded, suite, cases, classes, veiled)
        spent = StandIns(suite, cases, facts.account.debts)
        graded = [spent.outcomes(outcomes, role) for role, outcomes in zip(asked, graded, strict=True)]
        if spent.debts:
            counted = spent.cases()
            classes, known = classes_of(suite, counted), _known(suite, counted)
            scopes = spent.scopes(scopes_of(suite, counted, classes))
            shown = veil.veil_cases(suite, counted, spent.padded(veiled, True), slices)
        identities = {role: source.identity() for role, source in sources.items()}
        sides = [Side(outcomes, identities[role].threshold) for role, outcomes in zip(asked, graded, strict=True)]
        doubts = list(spec.doubts)
        if spec.match_case is None and len(asked) == 2 and all(source.live for source in asked.values()):
            fields = [Fields(answers[role], source.columns) for role, source in asked.items()]
            doubts += filter(None, [guards.respelt(suite, cases, spread(needed, spec.attempts), *fields)])
        evidence = Evidence(
            cases=known.with_columns(
                leaked=spent.padded(facts.leaked, False), other_label=spent.padded(facts.other_label, None)
            ),
            lines=spec.lines,
            scopes=scopes,
            classes=classes,
            candidate=sides[0],
            baseline=sides[1] if len(sides) == 2 else None,
            summary=summary,
            split=(suite.split or spec.split).strip().lower() if cases.has_splits else None,
            attempts=spec.attempts,
            passes_when=spec.passes_when,
            doubts=tuple(doubts),
            doubted_checks=dict(self.checker.doubts),
        )
        gate = Gate(evidence)
        candidate, old = identities["candidate"], identities.get("baseline")
        if cases is self.cases and (cases.meta["holdout"] & wanted).any():
            note_scored(suite, candidate)
        provenance = Provenance(
            workbench=__version__,
            at=datetime.now(UTC).isoformat(timespec="seconds"),
            commit=commit.result() if commit else None,
            suite=fingerprint(suite.text, *suite.overridden),
            cases=cases.fingerprint,
            candidate=candidate,
            baseline=old,
        )
        warnings = [*_sameness(candidate, old), *facts.warnings, *cautions(gate), *self.checker.warnings]
        warnings += [warning for source in sources.values() for warning in source.warnings]
        printed = {role: source.printed for role, source in sources.items() if source.printed}
        return Result(suite, shown, slices, gate, provenance, warnings, _notes(suite, ledger, candidate), printed)

    def _grade(
        self,
        answers: pl.DataFrame,
        source: Source,
        suite: Suite,
        request: Request,
        needed: pl.Series,
        classes: Classes,
        job: Job,
    ) -> pl.DataFrame:
        cases, role, attempts = request.cases, source.setup.role, request.attempts
        if role == "candidate":
            guards.check_also_stated(suite, cases, source)
        outcomes = read_answers(answers, source, suite, cases, classes)
        outcomes = settled(self.checker.apply(outcomes, suite, request, job), attempts)
        # Only planned cases can stop a run, so that the screen, which asks about more, agrees with CI.
        needed = spread(needed, attempts)
        guards.check_two_classes(suite, outcomes, needed, classes, role)
        check_probabilities(
            suite, role, pl.select(pl.when(needed).then(outcomes["score"])).to_series(), spread(cases.ids, attempts)
        )
        return outcomes.with_columns(asked=needed | outcomes["present"])


def _known(suite: Suite, cases: Cases) -> pl.DataFrame:
    with suite.at("split"):
        gated = cases.in_split(suite.split or (suite.spec.split if cases.has_splits else None))
    return cases.meta.select("id", "label", "must_pass", gated=gated, counted=True)


def _notes(suite: Suite, ledger: list[Entry], candidate: Identity) -> list[str]:
    notes = [f"overridden: {', '.join(suite.overridden)}"] if suite.overridden else []
    changes = [change for change in of_kind(ledger, Change) if change.candidate == candidate.fingerprint]
    if any(edit.eased_while_failing for change in changes for edit in change.edits):
        notes.insert(0, EASED)
    return notes


def _sameness(candidate: Identity, baseline: Identity | None) -> list[str]:
    if baseline and (candidate.fingerprint, candidate.threshold) == (baseline.fingerprint, baseline.threshold):
        return ["The candidate is the baseline: the same code and files. Comparing them shows nothing."]
    return []
