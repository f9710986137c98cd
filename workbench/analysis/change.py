"""The analysis that follows a verdict in a report: the other splits, blame, traffic and a fix.

It makes no paid call, keeps to a time limit, and changes the verdict only if the project changed meanwhile.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from difflib import unified_diff

import polars as pl
from msgspec import structs

from workbench.analysis.blame.search import find_blame
from workbench.analysis.blame.since import earlier_version
from workbench.analysis.branch_changes import built_files, other_changes
from workbench.analysis.traffic import TrafficStudy
from workbench.analysis.variants import Variants
from workbench.base import repo
from workbench.base.errors import reportable
from workbench.base.words import one_line
from workbench.gate.verdict import Gate
from workbench.result.change import ChangeSummary
from workbench.result.result import Result
from workbench.run.pipeline import Pipeline
from workbench.run.publish import same_system_warnings
from workbench.run.steps import CurrentRun, Run
from workbench.run.time_limit import with_time_limit
from workbench.systems.cost import NeedsApproval
from workbench.systems.job import Cancelled, Job
from workbench.systems.project_guard import ProjectChanged

MOST_DIFF_LINES, MOST_DIFF_BYTES, LONGEST_LINE = 2000, 500_000, 1000


class ChangeAnalysis:
    def __init__(self, pipeline: Pipeline, current: CurrentRun, result: Result, seconds: float) -> None:
        """`result` is `current.result`, with the review of `--against` if there is one."""
        self._pipeline, self._setups, self._result = pipeline, current.setups, result
        self._run: Run = current
        self._change, self._seconds, self._deadline = ChangeSummary(), seconds, time.monotonic() + seconds

    @property
    def result(self) -> Result:
        """The result, with all that the analysis has found so far."""
        return structs.replace(self._result, change=self._change)

    def run(self) -> None:
        self._attempt("The other splits were not run", self._ask_other_splits)
        self._attempt("The branch is not named", self._find_commit)
        self._attempt("No theme was sought", self._find_themes)
        if self._has_earlier_version():
            self._attempt("No edit was blamed", self._find_blame)
        self._attempt("The branch's other changes are not shown", self._find_other_changes)
        if self._run.plan.suite.spec.traffic and self._asks_a_different_baseline():
            self._attempt("Traffic was not compared", self._study_traffic)
        if self._may_be_fixed():
            self._attempt("No fix was sought", self._find_fix)

    def _attempt(self, lack: str, step: Callable[[], None]) -> None:
        """If the step fails, `lack` and the cause become a sentence of `left_out`."""
        try:
            step()
            return
        except Cancelled:
            if not self._seconds:
                return
            why = "the time ran out. --analyse SECONDS gives it longer."
        except NeedsApproval as needed:
            why = f"the {needed.cause}."
        except ProjectChanged as error:
            why = str(error)
            gate = self._result.gate.without_pass("the project changed during the analysis")
            self._result = structs.replace(self._result, gate=gate)
        except Exception as error:
            why = str(reportable(error))
        self._note(left_out=(*self._change.left_out, f"{lack}: {why}"))

    def _note(self, **found: object) -> None:
        self._change = structs.replace(self._change, **found)

    def _seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise Cancelled
        return left

    def _is_free(self) -> bool:
        """If no system is paid, `spend` only lets a slow one use the time that is left."""
        return not self._pipeline.is_paid(self._run.plan.suite)

    def _timed_job(self) -> Job:
        return with_time_limit(Job(spend=self._is_free(), reuse=True), self._seconds_left())

    def _find_commit(self) -> None:
        root = self._run.plan.suite.root
        if self._result.provenance.commit is None:
            return
        # GitHub checks out a pull request as a merge commit on no branch. Its second parent is the author's commit.
        pull_request = os.environ.get("GITHUB_HEAD_REF")
        merged = pull_request and os.environ.get("GITHUB_SHA") == self._result.provenance.commit
        commit = "HEAD^2" if merged and repo.commit_of(root, "HEAD^2") else "HEAD"
        subject = repo.git(root, "log", "-1", "--no-show-signature", "--format=%s", commit, "--")
        branch = repo.git(root, "branch", "--show-current") or pull_request
        subject = self._run.holdout.redacted_lines(subject or "")
        self._note(branch=branch or None, subject=one_line(subject, 200) or None)

    def _find_themes(self) -> None:
        gate = self._result.gate
        if (gate.cases["asked"] & ~gate.cases["ok"]).any() or gate.flips.is_not_null().any():
            self._seconds_left()
            from workbench.analysis.themes.find import result_themes

            self._note(themes=result_themes(self._result, check=self._seconds_left))

    def _find_other_changes(self) -> None:
        """Blame cannot look inside a model, and sees nothing of a model that should have been trained again."""
        result = self._result
        candidate, baseline = result.provenance.candidate, result.provenance.baseline
        since = (result.review and result.review.commit) or (baseline and baseline.commit)
        if not (since and baseline and candidate.files and self._seconds) or candidate.commit:
            return
        built = built_files(result)
        is_unchanged = bool(same_system_warnings(candidate, baseline))
        if not is_unchanged:
            built = [name for name in built if candidate.files[name] != baseline.files.get(name)]
        self._note(built_files=built, candidate_is_unchanged=is_unchanged)
        if is_unchanged or built:
            self._note(other_changes=other_changes(result, since, self._run.holdout))

    def _ask_other_splits(self) -> None:
        first, pipeline = self._result.gate, self._pipeline
        recorded = not any(answers.live for answers in self._run.answers.values())
        if recorded or self._run.request.wanted.all() or pipeline.is_paid(self._run.plan.suite):
            return
        pipeline.every_split = True
        wider = pipeline.evaluate(self._run.plan, self._timed_job(), self._setups)
        if _agree(first, wider.result.gate):
            self._run, self._result = wider, structs.replace(self._result, gate=wider.result.gate)
        else:
            varies = "The other splits are left out: the answers changed when they were asked too."
            self._note(left_out=(*self._change.left_out, varies))

    def _asks_a_different_baseline(self) -> bool:
        new, old = self._run.answers["candidate"], self._run.answers.get("baseline")
        if not (new.live and old and old.live) or self._result.gate.evidence.incomparable:
            return False
        return (new.identity.fingerprint, new.identity.threshold) != (old.identity.fingerprint, old.identity.threshold)

    def _since(self) -> str | None:
        """The commit to blame since: the merge-base if the baseline cannot be run, or else None for the baseline."""
        baseline, review = self._run.answers.get("baseline"), self._result.review
        return review.commit[:12] if review and not review.is_new and not (baseline and baseline.live) else None

    def _has_earlier_version(self) -> bool:
        new = self._run.answers["candidate"]
        from_working_tree = new.live and new.identity.files and not new.identity.commit
        return bool(from_working_tree and (self._since() or self._asks_a_different_baseline()))

    def _find_blame(self) -> None:
        run, forks, since = self._run, self._pipeline.forks, self._since()
        with Variants(run, forks) as variants:
            self._note(source_diff=_source_diff(variants, since))
        if self._change.source_diff and (since or run.result.gate.flips.is_in(["broken", "fixed"]).any()):
            job = Job(spend=self._is_free(), reuse=True)
            self._note(blame=find_blame(run, forks, job, since, seconds=self._seconds_left()).blame)

    def _may_be_fixed(self) -> bool:
        """Whether the gate fails, and blame has found an edit that broke a readable case."""
        blame = self._change.blame
        if self._run.result.verdict != "fail" or blame is None:
            return False
        return any(edit.broke for edit in blame.edits) or any(group.broke for group in blame.together)

    def _find_fix(self) -> None:
        """Nobody asked for this patch, so the holdout does not judge it, and it counts as no candidate scored."""
        from workbench.analysis.fix.find import find_fix

        seconds, since = self._seconds_left(), self._since()
        # If no system is paid, `spend` only lets a slow one use the time that is left.
        job = Job(spend=not self._pipeline.is_paid(self._run.plan.suite), reuse=True)
        fix = find_fix(self._run, self._pipeline.forks, job, since=since, seconds=seconds, asks_holdout=False).fix
        if not (fix.steps or fix.complete):
            raise Cancelled
        self._note(fix=fix)

    def _study_traffic(self) -> None:
        job = self._timed_job()
        study = TrafficStudy(self._pipeline, self._run.plan, job)
        self._note(traffic=(summary := study.summary()))
        with suppress(Cancelled):  # If the time runs out, the flows are shown without their edits.
            self._note(traffic=study.with_blame(summary, job))


def _agree(first: Gate, second: Gate) -> bool:
    """Whether two gates give the same result. Values are compared as shown, since a sum's last digits can vary."""
    one, other = (
        (gate.verdict, gate.problems, [(row.status, row.figure(row.value)) for row in gate.rows])
        for gate in (first, second)
    )
    return one == other and first.cases["ok"].filter(first.planned).equals(second.cases["ok"].filter(first.planned))


def _source_diff(variants: Variants, since: str | None) -> str:
    lines: list[str] = []
    for name, old in sorted(earlier_version(variants, since).files.items()):
        sides = old or b"", variants.files.get(name, b"")
        if sides[0] == sides[1]:
            continue
        if any(b"\0" in data or len(data) > MOST_DIFF_BYTES for data in sides):
            lines.append(f"{name} differs, and is binary or too large to show.")
        else:
            before, after = (data.decode(errors="replace").splitlines() for data in sides)
            lines += unified_diff(before, after, name, name, lineterm="")
    # A prompt's new example may quote a holdout case, and code may hold a key.
    redacted = variants.original.holdout.redacted(pl.Series(lines[:MOST_DIFF_LINES], dtype=pl.String))
    shown = redacted.str.head(LONGEST_LINE).to_list()
    if len(lines) > MOST_DIFF_LINES:
        shown.append(f"… and {len(lines) - MOST_DIFF_LINES:,} more lines")
    return "\n".join(shown)
