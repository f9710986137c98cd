"""Lists every difference between the old gate and today's, and decides which ones need a ledger entry.

There are two rules. Changing or removing a part of the old gate always needs an entry (`needs_entry`). And if today's
gate passes while the old one does not, every difference that could be the cause needs one too.
"""

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.base.stamps import digest_of
from workbench.base.tracked_files import fingerprint
from workbench.cases.former_names import with_names_of
from workbench.cases.renamed_suite import with_labels_renamed
from workbench.ledger.gate_entries import Edit
from workbench.release.case_edits import answer_columns, with_answers_of
from workbench.release.case_reasons import CaseReasons
from workbench.release.old_gate import OldGate
from workbench.release.setting_edits import needs_entry, setting_edits, source_of
from workbench.release.write_ledger import not_passing
from workbench.result.result import Result
from workbench.result.review import Explanation
from workbench.run.facts import Facts
from workbench.run.pipeline import Pipeline
from workbench.run.plan import plan_gate
from workbench.run.steps import CurrentRun
from workbench.suite.base import listed
from workbench.suite.model import Spec
from workbench.suite.system import System
from workbench.systems.source import Job, NeedsApproval

_DATA_SUFFIXES = (".jsonl", ".csv", ".tsv", ".parquet", ".xlsx")


def _case_sources(spec: Spec) -> set[tuple[str | None, str]]:
    """Each name or glob under `cases`, with the split that it is given."""
    by_split = spec.cases.items() if isinstance(spec.cases, dict) else [(None, spec.cases)]
    return {(split, name) for split, names in by_split for name in listed(names)}


class GateComparison:
    def __init__(self, old: OldGate, current: CurrentRun, pipeline: Pipeline, job: Job) -> None:
        self.old, self.current, self.pipeline, self.job = old, current, pipeline, job
        self.edits: dict[Edit, bool] = {}
        """Each difference, and whether it needs an entry."""
        self.reasons: dict[Edit, tuple[Explanation, ...]] = {}
        """The reasons that were given when cases were changed or disputes were settled."""
        self.case_edits: dict[Edit, pl.Series] = {}
        """Each change to the cases, with their ids."""
        self.result: Result | None = None
        self.verdict: str | None = None
        self.problems: list[str] = []
        self.switched_to: str | None = None
        self.warnings: list[str] = []
        self._changed: set[str] = set()  # `baseline` or `check`, if its files differ
        self._settings: list[Edit] = []
        self._contents: list[Edit] = []
        self._case_reasons: CaseReasons | None = None
        self.edits |= dict.fromkeys(old.explanations(current).edits, True)
        self._compare_files()
        try:
            self._compare_and_judge()
        except InputError as error:
            self.verdict, self.problems = "error", [str(error).replace(str(old.base.tree.home), str(old.base.top))]
        except NeedsApproval:
            pass
        self.turned = self.verdict not in (None, "pass") and current.result.passed
        if self.turned:
            self._require_entries_for_pass()
        if self.switched_to and current.result.passed and current.overrides.candidate is None:
            self._judge_replaced_candidate(with_labels_renamed(old.suite.spec, current.cases.former_names))

    def _compare_files(self) -> None:
        current, suite = self.current, self.current.result.suite
        if self.old.path != suite.path:
            self.edits[Edit("suite file", suite.shown(self.old.path), suite.file)] = True
        for flag, value in (("--split", current.overrides.split), ("--threshold", current.overrides.threshold)):
            if value is not None:
                self.edits[Edit(f"flag {flag}", None, str(value))] = True
        for part in ("check", "baseline"):
            for path, edit in self.old.file_edits(part, current):
                # A check's own code or rubric always needs an entry. Data, or the candidate's code, may not.
                shared = path.suffix in _DATA_SUFFIXES or (path.suffix == ".py" and path in current.files["candidate"])
                self.edits[edit] = part == "check" and needs_entry(edit) and not shared
                self._contents.append(edit)
                self._changed.add(part)

    def _compare_and_judge(self) -> None:
        old, current, now = self.old, self.current, self.current.result.suite.spec
        try:
            spec = with_labels_renamed(old.suite.spec, current.cases.former_names)
        except InputError:
            digests = [digest_of(str(path))[:16] for path in (old.base.old_path(old.path), current.result.suite.path)]
            self.edits[Edit("suite text", digests[0], digests[1])] = True
            raise
        if source_of(spec.candidate) != source_of(now.candidate):
            self.switched_to = source_of(now.candidate)
        try:
            self._compare_git_baselines(spec.baseline, now.baseline)
            same_cases = spec.cases == now.cases and old.case_files == current.files["cases"]
            if not same_cases:
                self._compare_cases(spec)
            same_facts = old.explanations(current).same_facts
            if same_cases and same_facts and not self.edits and structs.replace(spec, candidate=now.candidate) == now:
                self.result = current.result
            else:
                self.result = self._judge(structs.replace(spec, candidate=now.candidate))
            self.verdict, self.problems = self.result.verdict, self.result.problems
        finally:
            self._settings = setting_edits(spec, now, not_passing(self.result) if self.result else ())
            if _case_sources(spec) < _case_sources(now):
                # An added file only adds cases, which are listed as a difference of their own.
                self._settings = [edit for edit in self._settings if edit.kind != "case files"]
            self.edits = {edit: needs_entry(edit) for edit in self._settings} | self.edits

    def _compare_cases(self, spec: Spec) -> None:
        old, current = self.old, self.current
        self.case_edits = edits = old.case_edits(current)
        for edit in edits:
            self._add_content_edit(edit)
        entries = old.explanations(current).new_entries
        self._case_reasons = reasons = CaseReasons(current.result.suite, old.cases(spec), current.cases, edits, entries)
        self.reasons = {edit: reasons.given_for(edit) for edit in edits if reasons.cover(edit)}

    def _reasons_suffice(self, reasons: CaseReasons) -> bool:
        """Whether today's gate also passes with only those changes to the cases that were given a reason."""
        current, suite, spec = self.current, self.current.result.suite, self.old.suite.spec
        old = with_names_of(self.old.cases(spec), spec, current.cases)
        cases = reasons.only_with_reasons(with_answers_of(old, current.cases, answer_columns(suite.spec)))
        if cases is None:
            return True
        try:
            plan = plan_gate(suite, cases, Facts(suite, cases, current.ledger))
            return self.pipeline.evaluate(plan, Job(spend=False, reuse=True), current.setups).result.passed
        except (InputError, NeedsApproval):
            return False

    def _judge(self, spec: Spec) -> Result:
        return self.old.judge(spec, self.current, self._changed, self.pipeline, self.job)

    def _judge_replaced_candidate(self, spec: Spec) -> None:
        """Recorded answers or a commit can be stale, so the old gate also judges the live system that they replace."""
        if not spec.candidate.is_asked or self.current.result.suite.spec.candidate.is_asked:
            return
        was = source_of(spec.candidate)
        try:
            result = None if spec.candidate.is_paid else self._judge(spec)
        except (InputError, NeedsApproval):
            result = None
        if result is None:
            self.warnings.append(f"{was} was not run (it is paid, slow or gone), so its replacement may be stale.")
        elif not result.passed:
            self.result, self.verdict, self.turned = result, result.verdict, True
            self.problems = [f"{was}, which is still here: {problem}" for problem in result.problems]
            self.edits |= {edit: True for edit in self._settings if edit.kind == "candidate"}

    def _compare_git_baselines(self, then: System | None, now: System | None) -> None:
        provenance = self.current.result.provenance.baseline
        if not (then and now and provenance and then.git and then.git == now.git):
            return
        if (commit := self.old.base.baseline_commit(then.git)) != provenance.commit:
            # Today's hash is not recorded, since a ref such as HEAD moves again when the entry is committed.
            self._add_content_edit(Edit(f"baseline {then.git}", commit[:12], "a later commit"))
            self._changed.add("baseline")

    def _add_content_edit(self, edit: Edit) -> None:
        self.edits[edit] = False
        self._contents.append(edit)

    def _require_entries_for_pass(self) -> None:
        """Today's gate passes and the old one does not, so every edit that could be the cause needs an entry."""
        # A new line can only ask for more, and both gates use the same candidate at its own threshold.
        harmless = {
            edit
            for edit in self._settings
            if edit.kind in ("candidate", "candidate threshold") or (edit.kind == "line" and not edit.before)
        }
        if self._contents and self._settings and self._settings_suffice():
            harmless.update(self._contents)
        reasons = self._case_reasons
        if reasons and reasons.exist and self._reasons_suffice(reasons):
            self.reasons = {edit: reasons.given_for(edit) for edit in self.case_edits}
            harmless.update(edit for edit in self.case_edits if not self.reasons[edit])
        self.edits = {edit: needed or edit not in harmless for edit, needed in self.edits.items()}
        if not any(self.edits.values()) and not (self.result and self.result.gate.judgement.gates_nothing):
            provenance = self.current.result.provenance
            after = f"pass for gate {fingerprint(provenance.suite, provenance.cases)[:12]}"
            edit = Edit("verdict", self.verdict, after)
            self.edits[edit], self.reasons[edit] = True, self.old.explanations(self.current).settled_disputes()

    def _settings_suffice(self) -> bool:
        """Whether today's settings also pass on the old cases and files. If so, changes to those were not the cause."""
        try:
            return self._judge(structs.replace(self.current.result.suite.spec, cases=self.old.suite.spec.cases)).passed
        except (InputError, NeedsApproval):
            return False
