"""A whole run in one file: a zip of `run.json` and Parquet tables. Like any `Result`, it holds no veiled text."""

import io
import zipfile
from pathlib import Path
from typing import Any

import msgspec
import polars as pl
from msgspec import Struct, structs

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.secrets import scrubbed
from workbench.base.storage import read_bytes
from workbench.cases.model import Cases
from workbench.gate.churn import Churn
from workbench.gate.evidence import Evidence, Scope, Side
from workbench.gate.status import RANK
from workbench.gate.verdict import Gate
from workbench.grading import columns
from workbench.grading.classes import Classes
from workbench.grading.judge_usage import JudgeUsage
from workbench.result.change import ChangeSummary
from workbench.result.result import Provenance, Result
from workbench.result.review import Review
from workbench.suite.model import Spec, Suite
from workbench.suite.system import System
from workbench.systems.answers import Summary

_FORMAT = 1
# These fields of a `Result` and of its `Evidence` are saved unchanged, under the same names.
_OF_RESULT = ("provenance", "warnings", "notes", "slices", "review", "change", "judges")
_OF_EVIDENCE = (
    *("split", "classes", "summary", "doubts", "doubted_checks", "incomparable", "churn"),
    *("in_files", "files_reasons", "gain_reason", "unsupported", "picked_among"),
)


class Header(Struct):
    format: int


class Saved(Header):
    verdict: str
    name: str
    file: str
    text: str
    spec: Spec
    split: str | None
    overridden: tuple[str, ...]
    provenance: Provenance
    warnings: list[str]
    notes: list[str]
    slices: list[str]
    structured: bool
    label_column: str | None
    classes: Classes
    summary: Summary | None
    doubts: tuple[str, ...]
    doubted_checks: dict[str, str]
    scopes: list[tuple[list[str] | None, int, str | None]]
    review: Review | None
    incomparable: str | None = None
    churn: dict[str, Churn] = {}
    change: ChangeSummary | None = None
    judges: tuple[JudgeUsage, ...] = ()
    in_files: dict[str, list[str]] = {}
    files_reasons: tuple[str, ...] = ()
    gain_reason: str | None = None
    unsupported: dict[str, list[str]] = {}
    picked_among: int = 0


def _fields(record: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}


def is_saved_run(path: Path) -> bool:
    """Whether a name on the command line stands for saved runs, and not for a suite."""
    if path.is_dir():
        return any(map(is_run_file, path.iterdir()))
    if not path.is_file():
        return False
    is_named_like_suite = path.suffix.lower() in (".toml", ".json")
    return not is_named_like_suite or zipfile.is_zipfile(path)


def _scrubbed(spec: Spec) -> Spec:
    """A command's arguments and a request's options may hold a key."""
    checks = []
    for check in spec.check:
        if isinstance(check.judge, System):
            checks.append(structs.replace(check, judge=_scrubbed_system(check.judge)))
        else:
            checks.append(check)
    baseline = spec.baseline and _scrubbed_system(spec.baseline)
    return structs.replace(spec, candidate=_scrubbed_system(spec.candidate), baseline=baseline, check=tuple(checks))


def _scrubbed_system(system: System) -> System:
    if system.command:
        system = structs.replace(system, command=tuple(map(scrubbed, system.command)))
    if system.chat:
        options = dict(system.chat.options)
        for name, value in options.items():
            if isinstance(value, str):
                options[name] = scrubbed(value)
        system = structs.replace(system, chat=structs.replace(system.chat, options=options))
    return system


def saved_bytes(result: Result) -> bytes:
    suite = result.suite
    cases = result.cases
    evidence = result.gate.evidence
    header = Saved(
        format=_FORMAT,
        verdict=result.verdict,
        name=suite.name,
        file=suite.file,
        text=scrubbed(suite.text),
        spec=_scrubbed(suite.spec),
        overridden=suite.overridden,
        structured=cases.structured,
        label_column=cases.label_column,
        scopes=[(scope.labels, scope.label_at, scope.of) for scope in evidence.scopes],
        **_fields(result, _OF_RESULT),
        **_fields(evidence, _OF_EVIDENCE),
    )
    tables = {
        "values": cases.values,
        "cases": cases.meta.with_columns(input=cases.inputs),
        "facts": evidence.cases,
        "scopes": _scope_table(evidence.scopes),
        "candidate": evidence.candidate.outcomes,
    }
    if evidence.baseline:
        tables["baseline"] = evidence.baseline.outcomes
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("run.json", msgspec.json.encode(header))
        for name, table in tables.items():
            part = io.BytesIO()
            table.write_parquet(part)
            archive.writestr(f"{name}.parquet", part.getvalue())
    return data.getvalue()


def _scope_table(scopes: tuple[Scope, ...]) -> pl.DataFrame:
    found = {}
    for index, scope in enumerate(scopes):
        for name, cells in (("matches", scope.matches), ("split", scope.split), ("slices", scope.slices)):
            if cells is not None:
                found[f"{index}:{name}"] = cells
    return pl.DataFrame(found)


def load_saved_runs(path: Path) -> list[Result]:
    """The run in a file, or those in a CI artifact, zipped or not. Worst first.

    It runs no code of the project's: each verdict is worked out again from the saved outcomes.
    """
    try:
        files = sorted(filter(is_run_file, path.iterdir())) if path.is_dir() else [path]
        runs = []
        for file in files:
            runs += _runs_in(read_bytes(file, str(file)), str(file))
    except (zipfile.BadZipFile, LookupError, ValueError, msgspec.DecodeError, pl.exceptions.PolarsError):
        runs = []
    if not runs:
        raise InputError("This is neither a suite (.toml, .json) nor a whole run from `gate --save`.", str(path))
    return sorted(runs, key=lambda run: RANK[run.verdict])


def is_run_file(path: Path) -> bool:
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    with zipfile.ZipFile(path) as archive:
        return "run.json" in archive.namelist()


def _runs_in(data: bytes, name: str, is_inner: bool = False) -> list[Result]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.FILE_BYTES:
            raise InputError(f"It unpacks to more than the limit of {limits.size(limits.FILE_BYTES)}.", name)
        if "run.json" not in archive.namelist():
            return [] if is_inner else _runs_in_artifact(archive, name)
        if msgspec.json.decode(archive.read("run.json"), type=Header).format > _FORMAT:
            raise InputError("A newer workbench saved this run. Upgrade to open it.", name)
        saved = msgspec.json.decode(archive.read("run.json"), type=Saved)
        parquet = [part for part in archive.namelist() if part.endswith(".parquet")]
        tables = {part.removesuffix(".parquet"): pl.read_parquet(archive.read(part)) for part in parquet}
    return [_rebuilt(saved, tables)]


def _runs_in_artifact(archive: zipfile.ZipFile, name: str) -> list[Result]:
    runs = []
    for member in sorted(archive.namelist()):
        data = archive.read(member)
        if data.startswith(b"PK"):
            runs += _runs_in(data, name, is_inner=True)
    return runs


def _rebuilt(saved: Saved, tables: dict[str, pl.DataFrame]) -> Result:
    spec = saved.spec
    provenance = saved.provenance
    root = Path.cwd()
    suite = Suite(saved.name, root / saved.file, root, saved.text, spec, None, saved.overridden)
    meta = tables["cases"]
    cases = Cases(
        tables["values"],
        meta.drop("input"),
        meta["input"],
        saved.structured,
        (),
        saved.label_column,
        saved.classes.match_case,
        provenance.cases,
        spec.kinds,
    )
    masks = tables["scopes"]
    scopes = []
    for index, (labels, label_at, of) in enumerate(saved.scopes):
        split = masks.get_column(f"{index}:split", default=None)
        slices = masks.get_column(f"{index}:slices", default=None)
        scopes.append(Scope(masks[f"{index}:matches"], split, slices, labels, label_at, of))
    evidence = Evidence(
        cases=tables["facts"],
        lines=spec.lines,
        scopes=tuple(scopes),
        candidate=Side(_without_spent_marks(tables["candidate"]), provenance.candidate.threshold),
        attempts=spec.attempts,
        passes_when=spec.passes_when,
        **_fields(saved, _OF_EVIDENCE),
    )
    if "baseline" in tables and provenance.baseline:
        evidence = structs.replace(evidence, baseline=Side(tables["baseline"], provenance.baseline.threshold))
    gate = Gate(evidence)
    if saved.verdict != "pass" and not (saved.review and saved.review.problems):
        gate = gate.without_pass(f"workbench {provenance.workbench} gave this run the verdict {saved.verdict}")
    saved.review = saved.review and _with_edit_kinds(saved.review)
    return Result(suite=suite, cases=cases, gate=gate, **_fields(saved, _OF_RESULT))


def _with_edit_kinds(review: Review) -> Review:
    """0.1.0 saved no `kind` with an edit, and reports point out a change to the candidate."""
    differences = []
    for difference in review.differences:
        edit = difference.edit
        if edit.what == "candidate":
            edit = structs.replace(edit, kind="candidate")
        differences.append(structs.replace(difference, edit=edit))
    return structs.replace(review, differences=differences)


def _without_spent_marks(outcomes: pl.DataFrame) -> pl.DataFrame:
    """Runs saved by 0.1.0 mark the cases that counted as failures whatever they answered. They must still fail."""
    if "stuck" not in outcomes:
        return outcomes
    # No suite can have a check with an empty name, so this one is counted and never shown as a column.
    spent = pl.when("stuck").then(False).alias(columns.holds(""))
    on_label = {
        "answer": pl.when("stuck_label").then(pl.lit("(spent)")).otherwise("answer"),
        "score": pl.when(~pl.col("stuck_label")).then("score"),
    }
    checks = [pl.col(name) & ~pl.col("stuck") for name in columns.named(outcomes.columns, columns.holds(""))]
    return outcomes.with_columns(spent, *checks, **on_label).drop("stuck", "stuck_label")
