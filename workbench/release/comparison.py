"""Lists every difference between the old gate and today's, and decides which ones need a ledger entry.

There are two rules. Changing or removing a part of the old gate always needs an entry (`needs_entry`). And if today's
gate passes while the old one does not, every difference that could be the cause needs one too.
"""

from contextlib import suppress

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.base.stamps import digest_of
from workbench.base.tracked_files import fingerprint
from workbench.base.words import count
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
from workbench.systems.cost import NeedsApproval
from workbench.systems.job import Job, Reuse

_DATA_SUFFIXES = (".jsonl", ".csv", ".tsv", ".parquet", ".xlsx")


def _case_sources(spec: Spec) -> set[tuple[str | None, str]]:
    """Each name or glob under `cases`, with the split that it is given."""
    if not isinstance(spec.cases, dict):
        return {(None, name) for name in listed(spec.cases)}
    return {(split, name) for split, names in spec.cases.items() for name in listed(names)}


def _cannot_cause_pass(setting: Edit) -> bool:
    """A new line can only ask for more, and both gates use the same candidate at its own threshold."""
    is_new_line = setting.kind == "line" and not setting.before
    return is_new_line or setting.kind in ("candidate", "candidate threshold")


class GateComparison:
    def __init__(self, old: OldGate, current: CurrentRun, pipeline: Pipeline, job: Job) -> None:
        self.old = old
        self.current = current
        self.pipeline = pipeline
        self.job = job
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
            self.verdict = "error"
            # The old tree is a temporary folder, so the message names the user's own folder instead.
            self.problems = [str(error).replace(str(old.base.tree.home), str(old.base.top))]
        except NeedsApproval:
            pass
        self.turned = self.verdict not in (None, "pass") and current.result.passed
        if self.turned:
            self._require_entries_for_pass()
        if self.switched_to and current.result.passed and current.overrides.candidate is None:
            self._judge_replaced_candidate(with_labels_renamed(old.suite.spec, current.cases.former_names))

    def _compare_files(self) -> None:
        current = self.current
        suite = current.result.suite
        if self.old.path != suite.path:
            moved = Edit("suite file", suite.shown(self.old.path), suite.file)
            self.edits[moved] = True
        flags = {"--split": current.overrides.split, "--threshold": current.overrides.threshold}
        for flag, value in flags.items():
            if value is not None:
                self.edits[Edit(f"flag {flag}", None, str(value))] = True
        for edit in self.old.pointer_edits(current):
            self.edits[edit] = True
        for part in ("check", "baseline"):
            for path, edit in self.old.file_edits(part, current):
                # A check's own code or rubric always needs an entry. Data, or the candidate's code, may not.
                is_data = path.suffix in _DATA_SUFFIXES
                is_candidate_code = path.suffix == ".py" and path in current.files["candidate"]
                belongs_to_check = part == "check" and not is_data and not is_candidate_code
                self.edits[edit] = belongs_to_check and needs_entry(edit)
                self._contents.append(edit)
                self._changed.add(part)

    def _compare_and_judge(self) -> None:
        old = self.old
        current = self.current
        now = current.result.suite.spec
        spec = self._old_spec()
        if source_of(spec.candidate) != source_of(now.candidate):
            self.switched_to = source_of(now.candidate)
        try:
            self._compare_git_baselines(spec.baseline, now.baseline)
            same_cases = spec.cases == now.cases and old.case_files == current.files["cases"]
            if not same_cases:
                self._compare_cases(spec)
            same_facts = old.explanations(current).same_facts
            with_todays_candidate = structs.replace(spec, candidate=now.candidate)
            is_same_gate = same_cases and same_facts and not self.edits and with_todays_candidate == now
            self.result = current.result if is_same_gate else self._judge(with_todays_candidate)
            self.verdict = self.result.verdict
            self.problems = self.result.problems
        finally:
            # The settings are listed even if the old gate could not be run.
            self._compare_settings(spec, now)

    def _old_spec(self) -> Spec:
        """The old suite's settings, with today's names for labels. If it does not load, its text is the difference."""
        old = self.old
        try:
            return with_labels_renamed(old.suite.spec, self.current.cases.former_names)
        except InputError:
            before = digest_of(str(old.base.old_path(old.path)))
            after = digest_of(str(self.current.result.suite.path))
            self.edits[Edit("suite text", before[:16], after[:16])] = True
            raise

    def _compare_settings(self, old: Spec, now: Spec) -> None:
        failing = not_passing(self.result) if self.result else []
        self._settings = setting_edits(old, now, failing)
        if _case_sources(old) < _case_sources(now):
            # An added file only adds cases, which are listed as a difference of their own.
            self._settings = [edit for edit in self._settings if edit.kind != "case files"]
        self.edits = {edit: needs_entry(edit) for edit in self._settings} | self.edits

    def _compare_cases(self, spec: Spec) -> None:
        old = self.old
        current = self.current
        self.case_edits = old.case_edits(current)
        for edit in self.case_edits:
            self._add_content_edit(edit)
        self._doubt_old_answers(spec)
        entries = old.explanations(current).new_entries
        reasons = CaseReasons(current.result.suite, old.cases(spec), current.cases, self.case_edits, entries)
        self._case_reasons = reasons
        self.reasons = {edit: reasons.given_for(edit) for edit in self.case_edits if reasons.cover(edit)}

    def _doubt_old_answers(self, spec: Spec) -> None:
        """Answers that another tool recorded do not say which input they are to, so they cannot lapse by themselves."""
        current = self.current
        now = current.result.suite.spec
        files = current.files["candidate"]
        if not now.candidate.answers or not current.result.passed or spec.input != now.input:
            return
        if any(digest_of(str(self.old.base.old_path(path))) != digest for path, digest in files.items()):
            return
        old = self.old.cases(spec)
        before = pl.DataFrame({"id": old.ids, "before": old.inputs})
        asked = pl.DataFrame({"id": current.cases.ids, "now": current.cases.inputs}).filter(current.result.gate.gated)
        reworded = asked.join(before, on="id", maintain_order="left").filter(pl.col("now") != pl.col("before"))
        if reworded.is_empty():
            return
        cases = count(reworded.height, "case")
        mark = fingerprint(*reworded["id"], *reworded["now"])[:7]
        self.edits[Edit("recorded answers", "up to date", f"older than the input of {cases} ({mark})")] = True
        self.warnings.append(
            f"The input of {cases} has changed, and the candidate's recorded answers have not. Record them again."
        )

    def _reasons_suffice(self, reasons: CaseReasons) -> bool:
        """Whether today's gate also passes with only those changes to the cases that were given a reason."""
        current = self.current
        suite = current.result.suite
        old_spec = self.old.suite.spec
        old_cases = with_names_of(self.old.cases(old_spec), old_spec, current.cases)
        old_cases = with_answers_of(old_cases, current.cases, answer_columns(suite.spec))
        cases = reasons.only_with_reasons(old_cases)
        if cases is None:
            return True
        try:
            plan = plan_gate(suite, cases, Facts(suite, cases, current.ledger))
            return self.pipeline.evaluate(plan, Job(spend=False, reuse=Reuse.ALL), current.setups).result.passed
        except (InputError, NeedsApproval):
            return False

    def _judge(self, spec: Spec) -> Result:
        return self.old.judge(spec, self.current, self._changed, self.pipeline, self.job)

    def _judge_replaced_candidate(self, spec: Spec) -> None:
        """Recorded answers or a commit can be stale, so the old gate also judges the live system that they replace."""
        if not spec.candidate.is_asked or self.current.result.suite.spec.candidate.is_asked:
            return
        was = source_of(spec.candidate)
        result = None
        if not spec.candidate.is_paid:
            with suppress(InputError, NeedsApproval):
                result = self._judge(spec)
        if result is None:
            self.warnings.append(f"{was} was not run (it is paid, slow or gone), so its replacement may be stale.")
        elif not result.passed:
            self.result = result
            self.verdict = result.verdict
            self.turned = True
            self.problems = [f"{was}, which is still here: {problem}" for problem in result.problems]
            self.edits |= {edit: True for edit in self._settings if edit.kind == "candidate"}

    def _compare_git_baselines(self, then: System | None, now: System | None) -> None:
        provenance = self.current.result.provenance.baseline
        if not (then and now and provenance and then.git and then.git == now.git):
            return
        commit = self.old.base.baseline_commit(then.git)
        if commit != provenance.commit:
            # Today's hash is not recorded, since a ref such as HEAD moves again when the entry is committed.
            self._add_content_edit(Edit(f"baseline {then.git}", commit[:12], "a later commit"))
            self._changed.add("baseline")

    def _add_content_edit(self, edit: Edit) -> None:
        self.edits[edit] = False
        self._contents.append(edit)

    def _require_entries_for_pass(self) -> None:
        """Today's gate passes and the old one does not, so every edit that could be the cause needs an entry."""
        harmless = {edit for edit in self._settings if _cannot_cause_pass(edit)}
        if self._contents and self._settings and self._settings_suffice():
            harmless.update(self._contents)
        reasons = self._case_reasons
        if reasons and reasons.exist and self._reasons_suffice(reasons):
            self.reasons = {edit: reasons.given_for(edit) for edit in self.case_edits}
            harmless.update(edit for edit in self.case_edits if not self.reasons[edit])
        for edit in self.edits:
            if edit not in harmless:
                self.edits[edit] = True
        if any(self.edits.values()):
            return
        old_gate_required_nothing = self.result and self.result.gate.judgement.gates_nothing
        if not old_gate_required_nothing:
            self._require_entry_for_verdict()

    def _require_entry_for_verdict(self) -> None:
        """No listed difference accounts for the pass, so the change of verdict itself needs an entry."""
        provenance = self.current.result.provenance
        gate = fingerprint(provenance.suite, provenance.cases)[:12]
        edit = Edit("verdict", self.verdict, f"pass for gate {gate}")
        self.edits[edit] = True
        self.reasons[edit] = self.old.explanations(self.current).settled_disputes()

    def _settings_suffice(self) -> bool:
        """Whether today's settings also pass on the old cases and files. If so, changes to those were not the cause."""
        try:
            on_old_cases = structs.replace(self.current.result.suite.spec, cases=self.old.suite.spec.cases)
            return self._judge(on_old_cases).passed
        except (InputError, NeedsApproval):
            return False
