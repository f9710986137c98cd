"""Adding saves and commits to the history, and going back to one."""

from datetime import UTC, datetime

from msgspec import structs

from workbench.analysis.history.outcomes import as_parquet
from workbench.analysis.history.source import changed_files, may_store, read_source, source_files
from workbench.analysis.history.store import History, Point, digest
from workbench.base.changeset import ChangeSet, FileContents
from workbench.base.commits import Commit
from workbench.base.errors import InputError
from workbench.base.storage import read_if_there
from workbench.base.tracked_files import fingerprint
from workbench.base.words import some
from workbench.result.result import Result
from workbench.run.pipeline import Pipeline
from workbench.run.steps import CurrentRun
from workbench.systems.job import Job
from workbench.systems.system_pool import setups_of


def gate_fingerprint(result: Result) -> str:
    """While this fingerprint is unchanged, a stored verdict on the same candidate is still valid."""
    made = result.provenance
    baseline = made.baseline.fingerprint if made.baseline else ""
    return fingerprint(made.suite, made.cases, baseline)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def _scored(point: Point, result: Result) -> tuple[Point, list[bytes]]:
    """The point with this result's verdict and outcomes, and the contents to store for it."""
    ids, outcomes = as_parquet(result)
    candidate = result.provenance.candidate
    point = structs.replace(
        point,
        candidate=candidate.fingerprint,
        threshold=candidate.threshold,
        gate=gate_fingerprint(result),
        verdict=result.verdict,
        ids=digest(ids),
        outcomes=digest(outcomes),
    )
    return point, [ids, outcomes]


def record_save(result: Result, files: dict[str, str], source: list[bytes]) -> None:
    """Adds a save. If only the cases or the suite have changed since the latest save, that save is updated instead."""
    history = History(result.suite)
    saves = history.saves()
    point, contents = _scored(Point(at=_now(), files=files), result)
    if saves:
        last = saves[-1]
        is_same_candidate = last.candidate == point.candidate and last.threshold == point.threshold
        is_same_result = last.gate == point.gate and last.outcomes == point.outcomes
        if is_same_candidate and is_same_result:
            return
        if is_same_candidate:
            point, _ = _scored(last, result)
        else:
            same_answers = last.ids == point.ids and last.outcomes == point.outcomes
            subject = some(changed_files(last.files, files), 3)
            point = structs.replace(point, same_answers=same_answers, subject=subject)
    history.put(point, [*source, *contents])


def record_commit(commit: Commit, run: CurrentRun, pipeline: Pipeline, job: Job) -> None:
    """Run the commit's candidate on today's cases and lines. It changes the overrides of `pipeline`."""
    history = History(run.plan.suite)
    subject = run.holdout.redacted_lines(commit.subject)
    point = Point(at=commit.at, commit=commit.id, subject=subject, gate=gate_fingerprint(run.result))
    pipeline.overrides = structs.replace(run.overrides, candidate=f"git:{commit.id}")
    try:
        plan = structs.replace(run.plan, earlier=("baseline", "candidate"))
        at_commit = pipeline.evaluate(plan, job, setups_of(pipeline.read_suite()))
    except InputError as error:
        history.put(structs.replace(point, error=error.message), [])
        return
    pipeline.count_as_scored(at_commit)
    result = at_commit.result
    files = source_files(run, result.provenance.candidate)
    point, contents = _scored(structs.replace(point, files=files), result)
    root_at_commit = pipeline.systems.sources["candidate"].root
    history.put(point, [*read_source(history, root_at_commit, files), *contents])


def restoring(history: History, point: Point) -> ChangeSet:
    """The change that restores a point's source. It first adds today's text to the history, even if that never ran."""
    source = history.source(point)
    saves = history.saves()
    now: FileContents = {name: read_if_there(history.root / name, name) for name in point.files}
    texts = {name: data for name, data in now.items() if data is not None}
    digests = {name: digest(data) for name, data in texts.items()}
    differing = [name for name in now if digests.get(name) != point.files[name]]
    if not differing:
        raise InputError(f"The source is already that of {point.title}. A restore leaves the suite file as it is.")

    def has_both_versions(name: str) -> bool:
        return name in source and may_store(name, texts.get(name, b""))

    lost = [name for name in differing if not has_both_versions(name)]
    if lost:
        raise InputError(f"Nothing was restored: the history cannot keep {some(lost)} (too large, or may hold a key).")
    latest = saves[-1].files if saves else {}
    overwritten = [name for name in differing if name in digests]
    has_unsaved_text = any(latest.get(name) != digests[name] for name in overwritten)
    if has_unsaved_text:
        unrun = Point(at=_now(), files=latest | digests, subject="before a restore", error="This text was never run.")
        history.put(unrun, [data for name, data in texts.items() if may_store(name, data)])
    after: FileContents = {name: source[name] for name in differing}
    return ChangeSet.to_source(history.root, now, after, f"restored {point.title}")
