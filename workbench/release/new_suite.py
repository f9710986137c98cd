"""Finds the bounds that were eased after a failing result in a new suite, which has no old gate to compare with."""

from contextlib import suppress

from msgspec import structs

from workbench.base import repo
from workbench.base.errors import InputError
from workbench.ledger.file import of_kind
from workbench.ledger.gate_entries import Change, Edit
from workbench.ledger.scored import failed_versions
from workbench.release.setting_edits import setting_edits
from workbench.release.write_ledger import not_passing
from workbench.result.review import Difference, Explanation
from workbench.run.facts import Facts
from workbench.run.pipeline import Pipeline
from workbench.run.plan import plan_gate
from workbench.run.steps import CurrentRun
from workbench.suite.line import Line
from workbench.suite.load import parse_suite
from workbench.suite.model import Suite
from workbench.systems.cost import NeedsApproval
from workbench.systems.job import Job, Reuse

_MOST_VERSIONS = 10


def eased_lines(current: CurrentRun, pipeline: Pipeline, since: str) -> list[Difference]:
    """The eased lines that the ledger records, and those with an earlier bound that today's candidate fails."""
    found = []
    for change in of_kind(current.ledger, Change):
        explanation = Explanation(change.reason, change.role, change.at)
        for edit in change.edits:
            if edit.eased_while_failing:
                found.append(Difference(edit, explained=(explanation,)))
    for lines in _earlier_lines(current.result.suite, since):
        known = {difference.edit.what for difference in found}
        for edit in _eased_since(lines, current, pipeline):
            if edit.what not in known:
                found.append(Difference(edit))
    return found


def _earlier_lines(suite: Suite, since: str) -> list[tuple[Line, ...]]:
    """The suite's lines in each commit on this branch, then in each version that failed in this checkout."""
    versions = []
    for text in [*_committed_texts(suite, since), *failed_versions(suite)]:
        with suppress(InputError):
            earlier = parse_suite(text, suite.path, suite.root)
            versions.append(earlier.spec.line)
    return [lines for lines in dict.fromkeys(versions) if lines != suite.spec.line]


def _committed_texts(suite: Suite, since: str) -> list[str]:
    folder = suite.path.parent
    name = suite.path.name
    commits = repo.git(folder, "--literal-pathspecs", "rev-list", "--reverse", f"{since}..HEAD", "--", name) or ""
    texts = []
    for commit in commits.split()[:_MOST_VERSIONS]:
        blob = repo.blob(folder, commit, name)
        if blob:
            texts.append(blob.decode("utf-8-sig", "replace"))
    return texts


def _eased_since(lines: tuple[Line, ...], current: CurrentRun, pipeline: Pipeline) -> list[Edit]:
    now = current.plan.suite
    then = structs.replace(now, spec=structs.replace(now.spec, line=lines))
    try:
        plan = plan_gate(then, current.cases, Facts(then, current.cases, current.ledger))
        result = pipeline.evaluate(plan, Job(spend=False, reuse=Reuse.ALL), current.setups).result
    except (InputError, NeedsApproval):
        return []
    edits = setting_edits(then.spec, now.spec, not_passing(result))
    return [edit for edit in edits if edit.eased_while_failing]
