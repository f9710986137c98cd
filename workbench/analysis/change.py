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
from workbench.analysis.branch_changes import BranchChanges, built_files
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
from workbench.systems.cost import NeedsApproval
from workbench.systems.job import Cancelled, Job, Reuse
from workbench.systems.project_guard import ProjectChanged

MOST_DIFF_LINES = 2000
MOST_DIFF_BYTES = 500_000
LONGEST_LINE = 1000


class ChangeAnalysis:
    def __init__(self, pipeline: Pipeline, current: CurrentRun, result: Result, seconds: float) -> None:
        """`result` is `current.result`, with the review of `--against` if there is one."""
        self._pipeline = pipeline
        self._setups = current.setups
        self._result = result
        self._run: Run = current
        self._change = ChangeSummary()
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds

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
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise Cancelled
        return left

    def _free_job(self) -> Job:
        """A job that pays for nothing. If no system is paid, `spend` only lets a slow one use the time that is left."""
        is_free = not self._pipeline.is_paid(self._run.plan.suite)
        return Job(spend=is_free, reuse=Reuse.ALL)

    def _timed_job(self) -> Job:
        return self._free_job().with_time_limit(self._seconds_left())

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
        failing = gate.cases["asked"] & ~gate.cases["ok"]
        if not failing.any() and not gate.flips.is_not_null().any():
            return
        self._seconds_left()  # With no time left, this raises before the slow import.
        from workbench.analysis.themes.find import result_themes

        self._note(themes=result_themes(self._result, check=self._seconds_left))

    def _find_other_changes(self) -> None:
        """Blame cannot look inside a model, and sees nothing of a model that should have been trained again."""
        result = self._result
        candidate = result.provenance.candidate
        baseline = result.provenance.baseline
        is_from_working_tree = candidate.files and not candidate.commit
        if not baseline or not is_from_working_tree or not self._seconds:
            return
        since = (result.review and result.review.commit) or baseline.commit
        if not since:
            return
        all_built = built_files(result)
        is_unchanged = bool(same_system_warnings(candidate, baseline))
        # The baseline knows a `shared` file under another name.
        old_digests = set(baseline.files.values())
        same = [name for name, digest in candidate.files.items() if digest in old_digests]
        branch = BranchChanges(result, since)
        as_before = [name for name in all_built if name in same]
        as_before += branch.written_by_a_script([name for name in same if name not in all_built])
        untested = branch.inputs_of(as_before)
        built = [name for name in all_built if is_unchanged or name not in as_before]
        self._note(built_files=built, candidate_is_unchanged=is_unchanged, not_rebuilt=as_before, untested=untested)
        if is_unchanged or built or untested:
            self._note(other_changes=branch.described(all_built, self._run.holdout))

    def _ask_other_splits(self) -> None:
        first = self._result.gate
        pipeline = self._pipeline
        recorded = not any(answers.live for answers in self._run.answers.values())
        if recorded or self._run.request.wanted.all() or pipeline.is_paid(self._run.plan.suite):
            return
        if self._run.plan.cases.meta["holdout"].any() and not self._run.asked_holdout:
            return  # Whoever gates dev alone is sparing the holdout.
        pipeline.every_split = True
        wider = pipeline.evaluate(self._run.plan, self._timed_job(), self._setups)
        if _agree(first, wider.result.gate):
            self._run = wider
            self._result = structs.replace(self._result, gate=wider.result.gate)
        else:
            varies = "The other splits are left out: the answers changed when they were asked too."
            self._note(left_out=(*self._change.left_out, varies))

    def _asks_a_different_baseline(self) -> bool:
        new = self._run.answers["candidate"]
        old = self._run.answers.get("baseline")
        if not (new.live and old and old.live) or self._result.gate.evidence.incomparable:
            return False
        if new.identity.fingerprint != old.identity.fingerprint:
            return True
        return new.identity.threshold != old.identity.threshold

    def _since(self) -> str | None:
        """The commit to blame since: the merge-base if the baseline cannot be run, or else None for the baseline."""
        baseline = self._run.answers.get("baseline")
        if baseline and baseline.live:
            return None
        review = self._result.review
        if not review or review.is_new:
            return None
        return review.commit[:12]

    def _has_earlier_version(self) -> bool:
        new = self._run.answers["candidate"]
        from_working_tree = new.live and new.identity.files and not new.identity.commit
        return bool(from_working_tree and (self._since() or self._asks_a_different_baseline()))

    def _find_blame(self) -> None:
        run = self._run
        forks = self._pipeline.forks
        since = self._since()
        with Variants(run, forks) as variants:
            self._note(source_diff=_source_diff(variants, since))
        if not self._change.source_diff:
            return
        if since or run.result.gate.flips.is_in(["broken", "fixed"]).any():
            found = find_blame(run, forks, self._free_job(), since, seconds=self._seconds_left())
            self._note(blame=found.blame)

    def _may_be_fixed(self) -> bool:
        """Whether the gate fails, and blame has found an edit that broke a readable case."""
        blame = self._change.blame
        if self._run.result.verdict != "fail" or blame is None:
            return False
        return any(edit.broke for edit in blame.edits) or any(group.broke for group in blame.together)

    def _find_fix(self) -> None:
        """Nobody asked for this patch, so the holdout does not judge it, and it counts as no candidate scored."""
        from workbench.analysis.fix.find import find_fix

        fix = find_fix(
            self._run,
            self._pipeline.forks,
            self._free_job(),
            since=self._since(),
            seconds=self._seconds_left(),
            asks_holdout=False,
        ).fix
        if not (fix.steps or fix.complete):
            raise Cancelled
        self._note(fix=fix)

    def _study_traffic(self) -> None:
        job = self._timed_job()
        study = TrafficStudy(self._pipeline, self._run.plan, job)
        summary = study.summary()
        self._note(traffic=summary)
        with suppress(Cancelled):  # If the time runs out, the flows are shown without their edits.
            self._note(traffic=study.with_blame(summary, job))


def _agree(first: Gate, second: Gate) -> bool:
    """Whether two gates give the same result."""
    if first.verdict != second.verdict or first.problems != second.problems:
        return False
    if _shown_figures(first) != _shown_figures(second):
        return False
    passed_first = first.cases["ok"].filter(first.planned)
    passed_second = second.cases["ok"].filter(first.planned)
    return passed_first.equals(passed_second)


def _shown_figures(gate: Gate) -> list[tuple[str, str]]:
    """Each row's status and value. Values are compared as shown, since a sum's last digits can vary."""
    return [(row.status, row.figure(row.value)) for row in gate.rows]


def _source_diff(variants: Variants, since: str | None) -> str:
    lines: list[str] = []
    for name, old in sorted(earlier_version(variants, since).files.items()):
        old = old or b""
        new = variants.files.get(name, b"")
        if old == new:
            continue
        if any(b"\0" in data or len(data) > MOST_DIFF_BYTES for data in (old, new)):
            lines.append(f"{name} differs, and is binary or too large to show.")
            continue
        before = old.decode(errors="replace").splitlines()
        after = new.decode(errors="replace").splitlines()
        lines += unified_diff(before, after, name, name, lineterm="")
    # A prompt's new example may quote a holdout case, and code may hold a key.
    redacted = variants.original.holdout.redacted(pl.Series(lines[:MOST_DIFF_LINES], dtype=pl.String))
    shown = redacted.str.head(LONGEST_LINE).to_list()
    if len(lines) > MOST_DIFF_LINES:
        shown.append(f"… and {len(lines) - MOST_DIFF_LINES:,} more lines")
    return "\n".join(shown)
