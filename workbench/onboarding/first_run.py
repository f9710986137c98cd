"""Runs the draft before anything is written, to show the values that its lines have today."""

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.cases.load import build_cases
from workbench.cases.model import RESERVED, Cases
from workbench.gate.decide import UNCHOSEN_THRESHOLD
from workbench.grading.outcomes import Fields
from workbench.onboarding.draft import Keys, SuiteDraft
from workbench.onboarding.interview import Interview
from workbench.onboarding.lines import current_values, proposed_lines, settle_bounds
from workbench.onboarding.scores import ask_about_scores_given
from workbench.onboarding.systems import ask_also
from workbench.result.result import Result
from workbench.run.pipeline import Pipeline
from workbench.run.plan import plan_gate
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.load import parse_suite
from workbench.suite.model import Suite
from workbench.suite.template import input_columns
from workbench.systems.cost import NeedsApproval
from workbench.systems.git import CommitFails


class FirstRun:
    def __init__(self, interview: Interview, pipeline: Pipeline, adopted: list[Keys]) -> None:
        self.interview = interview
        self.draft = interview.draft
        self.pipeline = pipeline
        self.adopted = adopted
        self.draft.lines = proposed_lines(interview, adopted)
        self.paid = any(system.get("paid") for system in (self.draft.candidate, self.draft.baseline))
        try:
            self.cases: Cases = build_cases(self.suite(), interview.parts)
        except InputError as error:
            if error.file in interview.new_files:  # Report the fault in the user's own file, and not in our copy.
                build_cases(self.suite(), [(table, None) for table in interview.tables])
            raise
        self._ran = False
        self._measured: Result | None = None
        self._other_fields: frozenset[str] = frozenset()
        self._labels_given = pl.Series(dtype=pl.String)

    @property
    def has_answers(self) -> bool:
        return self._measured is not None

    def suite(self, draft: SuiteDraft | None = None) -> Suite:
        try:
            return parse_suite((draft or self.draft).text(), self.pipeline.path, self.interview.project.root)
        except InputError as error:
            raise InputError(error.message) from None

    def judge(self, draft: SuiteDraft, spend: bool = True) -> Result:
        suite = self.suite(draft)
        with self.interview.terminal.job() as job:
            job.spend = spend
            try:
                run = self.pipeline.evaluate(plan_gate(suite, self.cases), job)
            except InputError as error:
                # The suite file is not written yet, so the error must not point into it.
                if error.file == suite.file:
                    raise type(error)(error.message) from None
                raise error from None
        answers = run.answers["candidate"]
        # A field that only the baseline answers is one that the candidate has lost.
        self._other_fields = frozenset(key for each in run.answers.values() for key in each.other_fields)
        self._labels_given = Fields(answers.frame, answers.columns).label(suite).drop_nulls()
        return run.result

    def may_run(self) -> bool:
        options = self.interview.options
        terminal = self.interview.terminal
        if not self.draft.has_candidate:
            return False
        if options.run is not None or not self.paid:
            return options.run is not False
        try:
            self.judge(self.draft, spend=False)
        except NeedsApproval as needed:
            calls = needed.cost.words
        except InputError:
            return False  # The first real run will report it.
        else:
            return True
        if terminal.interactive:
            return terminal.confirm(f"Make {calls} now, for today's values?", False)
        self.interview.remarks.append(f"No paid call was made, so there are no values yet. A run makes {calls}.")
        return False

    def measure(self, baseline_proposed: bool) -> None:
        """Runs the draft. The run may add a score or `also` fields to it, or drop its baseline."""
        interview = self.interview
        result = None
        try:
            result = self._run_draft()
        except CommitFails as error:
            if not baseline_proposed:
                raise
            interview.remarks.append(f"There is no baseline, since the one in git does not run. {error.message}")
            self.draft.baseline = {}
            self._propose_lines_again()
        if result is None:
            if self.paid:
                return
            result = self._run_draft()
        if not self.paid and ask_about_scores_given(interview, result, self._labels_given):
            self._propose_lines_again()
            result = self._run_draft()
        if self._ask_about_other_fields(result):
            self._propose_lines_again()
            self.cases = build_cases(self.suite(), interview.parts)
            if self.paid:
                # Grading more fields means asking again, and the user agreed to pay for only one run.
                self._ran = False
            else:
                result = self._run_draft()
        self._remark_on_unknown_answers(result)
        self._measured = result

    def _propose_lines_again(self) -> None:
        self.draft.lines = proposed_lines(self.interview, self.adopted)

    def _ask_about_other_fields(self, result: Result) -> bool:
        """Returns whether further fields that the systems answered are now graded."""
        if "also" in self.draft.top or "label" not in self.draft.top:
            return False
        answered = self._other_fields - {*RESERVED, "rationale", *input_columns(result.suite.spec.input)}
        headers = [column.header for key, column in self.interview.columns.all.items() if key in answered]
        return bool(ask_also(self.interview, headers))

    def _remark_on_unknown_answers(self, result: Result) -> None:
        given = result.gate.cases["predicted"].drop_nulls()
        if given.is_empty() or not self.cases.kind().single or given.is_in(self.cases.labels()).any():
            return
        remark = f"None of the candidate's answers is a value of {self.draft.top['label']!r}."
        if not self.draft.score:
            remark += " If it answers with a score, the suite needs [score]: see --positive."
        self.interview.remarks.append(remark)

    def settle(self) -> None:
        """Puts today's values in the draft, and in the bounds that stand for them."""
        draft = self.draft
        result = self._measured
        if result is None:
            return
        if draft.score.get("threshold") == NEEDS_OWNER:
            draft.at_threshold = f", at a threshold of {UNCHOSEN_THRESHOLD}"
        elif not self.adopted and not self.interview.fixtures:
            settle_bounds(self.interview, result.gate)
        rows = [row for row in result.lines if row.index < len(result.suite.spec.line)]
        draft.values = current_values(draft.lines, rows)

    def _run_draft(self) -> Result:
        draft = self.draft
        score = draft.score | {key: UNCHOSEN_THRESHOLD for key, value in draft.score.items() if value == NEEDS_OWNER}
        result = self.judge(structs.replace(draft, top={"also": []} | draft.top, score=score))
        self._ran = True
        return result

    def verdict(self) -> Result | None:
        """The result under the chosen bounds. It makes no further paid call."""
        if not self._ran:
            return None
        try:
            return self.judge(self.draft, spend=not self.paid)
        except NeedsApproval:
            return None
