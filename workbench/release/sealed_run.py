"""Runs the gate on a sealed set: a case file that is kept outside the repository and pinned by its hash."""

import os
from hashlib import sha256
from pathlib import Path

import polars as pl
from msgspec import structs

from workbench.base import repo
from workbench.base.errors import InputError
from workbench.base.secrets import scrubbed
from workbench.base.storage import read_bytes
from workbench.base.words import count, some
from workbench.cases.load import build_cases
from workbench.cases.model import Cases
from workbench.cases.read import read_table
from workbench.gate.metrics import metric_named
from workbench.hygiene.texts import Texts
from workbench.ledger.file import append, of_kind, read_ledger
from workbench.ledger.gate_entries import Exposure, Seal, SealedRun
from workbench.release.sealed_totals import Totals, totals_of
from workbench.release.setting_edits import source_of
from workbench.release.write_ledger import figures
from workbench.result.result import Result, fingerprints
from workbench.run.facts import Facts
from workbench.run.pipeline import Pipeline
from workbench.run.plan import plan_gate
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.line import Line
from workbench.suite.model import Suite
from workbench.suite.system import System
from workbench.systems.job import Job, Reuse

_SPLIT = "sealed"
_LABELLER_COLUMNS = (
    "labelled_by",
    "labeled_by",
    "label_source",
    "labeller",
    "labeler",
    "annotator",
    "author",
    "source",
)
VENDOR = "(?i)vendor|supplier"


def read_sealed(suite: Suite, name: str) -> tuple[bytes, str]:
    """The file's bytes and their hash. Raises if the file is in the repository or its history."""
    path = (suite.root / os.path.expandvars(os.path.expanduser(name))).resolve()
    home = (repo.top_of(suite.root) or suite.root).resolve()
    if path.is_relative_to(home):
        raise InputError("A sealed set is kept outside the repository, and this file is inside it.", name)
    data = read_bytes(path, name)
    blob = repo.git(home, "hash-object", "--no-filters", "--", str(path)) if repo.top_of(home) else None
    if blob and repo.git(home, "cat-file", "-e", blob) is not None:
        raise InputError("The repository's history holds this very file, so anyone with a clone can read it.", name)
    return data, sha256(data).hexdigest()


def sealed_cases(suite: Suite, name: str, data: bytes, digest: str) -> Cases:
    """Loads the sealed cases. Every row is gated, whatever split it names."""
    try:
        table = read_table(data, Path(name).name, suite.spec.reading)
        table = structs.replace(table, frame=table.frame.drop("split", strict=False))
        cases = build_cases(_sealed_suite(suite), [(table, _SPLIT)], digest[:16])
    except InputError as error:
        message = "The sealed set does not load as this suite's cases. The cause is withheld, as it may quote one."
        line = None if error.file == suite.file else error.line
        raise InputError(message, name, line) from None
    for column in _LABELLER_COLUMNS:
        if column not in cases.values:
            continue
        # `source` and `author` may describe the input, not the label, so only a cell of just "vendor" counts.
        pattern = "(?i)^\\s*vendor\\s*$" if column in ("source", "author") else VENDOR
        found = int(cases.values[column].str.contains(pattern).sum())
        if found:
            message = f"`{column}` says that a vendor labelled {count(found, 'case')}, and those cannot be sealed."
            raise InputError(message, name)
    return cases


def also_open(suite: Suite, sealed: Cases, open_cases: Cases) -> pl.Series:
    """Marks the sealed cases whose input is also among the suite's own cases."""
    texts = Texts(suite, open_cases)
    sealed_keys = texts.keys(sealed.values)
    open_keys = texts.keys(open_cases.values).drop_nulls()
    return sealed_keys.is_in(open_keys.implode()).fill_null(False)


def _sealed_suite(suite: Suite, keep_baseline: bool = True) -> Suite:
    spec = suite.spec
    applying = [line for line in spec.line if _applies(line, spec.split)]
    lines = tuple(structs.replace(line, split=None) for line in applying)
    baseline = spec.baseline if keep_baseline else None
    return structs.replace(suite, spec=structs.replace(spec, split=_SPLIT, line=lines, baseline=baseline))


def _applies(line: Line, holdout: str) -> bool:
    gated_splits = (holdout.strip().lower(), _SPLIT)
    if line.split is not None and line.split.strip().lower() not in gated_splits:
        return False
    return not metric_named(line.metric).unlabelled


def run_sealed(pipeline: Pipeline, job: Job, allow_remote: bool) -> Totals:
    suite = pipeline.read_suite()
    pin = suite.spec.sealed
    if pin is None:
        raise suite.error("This suite names no sealed set. `workbench seal` pins one.")
    if pin.custodian.strip() in ("", NEEDS_OWNER):
        raise suite.error("The sealed set has no custodian.", "sealed", "custodian")
    data, digest = read_sealed(suite, pin.cases)
    if digest != pin.sha256.strip().lower():
        raise suite.error("The sealed file is not the one that was pinned: its hash differs.", "sealed", "sha256")
    seals = of_kind(read_ledger(suite), Seal)
    if not any(seal.sha256 == digest for seal in seals):
        raise suite.error("The ledger does not say who labelled this set. Pin it with `workbench seal`.", "sealed")
    cases = sealed_cases(suite, pin.cases, data, digest)
    open_cases = pipeline.cases()
    leaked = also_open(suite, cases, open_cases)

    # A baseline of recorded answers has none for the sealed cases.
    baseline_is_recorded = _is_file_of_results(suite.spec.baseline) and pipeline.overrides.baseline is None
    sealed_suite = _sealed_suite(suite, keep_baseline=not baseline_is_recorded)
    remote = pipeline.remote_systems(sealed_suite)
    if remote and not allow_remote:
        raise InputError(
            f"The sealed set would leave this machine for {' and '.join(remote)}, so nothing was run. "
            f"If {pin.custodian} consents, add --allow-remote."
        )
    # The exposure is recorded first, since the systems see the cases even if the run then fails.
    exposure = Exposure(sha256=digest, to=_systems(sealed_suite), remote=tuple(remote))
    append(suite, exposure)
    job.store = False
    job.reuse = Reuse.NONE
    try:
        facts = Facts(sealed_suite, cases, [], lambda: leaked)
        plan = plan_gate(sealed_suite, cases, facts, open_cases)
        result = pipeline.evaluate(plan, job).result
    except InputError:
        message = "The sealed run ended in an error, which is withheld as it may quote a case."
        raise InputError(f"{message} Try the gate without --sealed.", suite.file) from None
    finally:
        pipeline.forget()
    if digest in result.provenance.candidate.files.values():
        raise InputError("The candidate reads the sealed file itself, so its answers show nothing.", suite.file)

    lines_left_out = len(suite.spec.line) - len(sealed_suite.spec.line)
    warnings = _warnings(result, lines_left_out, baseline_is_recorded, int(leaked.sum()))
    totals = totals_of(result, pin.custodian, warnings)
    append(suite, _entry_for(suite, exposure, totals))
    return totals


def _is_file_of_results(baseline: System | None) -> bool:
    return baseline is not None and bool(baseline.answers or baseline.summary)


def _warnings(result: Result, lines_left_out: int, baseline_is_recorded: bool, leaked: int) -> list[str]:
    warnings = []
    if lines_left_out:
        warnings.append(f"Left out, as they are about other inputs: {count(lines_left_out, 'line')}.")
    if baseline_is_recorded:
        warnings.append("The baseline is a file of results on other cases, so nothing is compared with it.")
    if leaked:
        warnings.append(f"The repository also holds {count(leaked, 'sealed case')}. No pass may rest on them.")
    ids_by_file = result.gate.evidence.in_files
    if ids_by_file:
        known_ids = {id for ids in ids_by_file.values() for id in ids}
        known = count(len(known_ids), "sealed case")
        files = some(list(ids_by_file), 3)
        warnings.append(f"The text of {known} is in {files}. No pass may rest on them.")
    return warnings


def _entry_for(suite: Suite, exposure: Exposure, totals: Totals) -> SealedRun:
    system = totals.provenance.candidate.name
    flags = scrubbed(", ".join(f"with {flag}" for flag in suite.overridden))
    if flags:
        system += f" ({flags})"
    return SealedRun(
        sha256=exposure.sha256,
        exposure=exposure.id,
        system=system,
        fingerprints=fingerprints(totals.provenance),
        verdict=totals.verdict,
        lines=figures(totals.rows),
        evidence=totals.evidence,
    )


def _systems(suite: Suite) -> tuple[str, ...]:
    """Everything that will see the sealed cases, in words."""
    spec = suite.spec
    systems = [f"candidate {source_of(spec.candidate)}"]
    if spec.baseline:
        systems.append(f"baseline {source_of(spec.baseline)}")
    for check in spec.check:
        if check.python or check.judge:
            systems.append(f"check {check.name}")
    return tuple(systems)
