"""One row for each system: what has been decided about it, what has not, and its verdict."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field, structs

from workbench import limits
from workbench.errors import InputError
from workbench.run.pipeline import Pipeline
from workbench.run.release.changes import evidence_level
from workbench.run.release.usual import lacking
from workbench.run.result import Result
from workbench.storage import decode, read_bytes
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.line import Line
from workbench.suite.model import Spec
from workbench.systems.source import Held, Job
from workbench.words import column_key

FACTS = ("type", "costly_error", "label_owner", "release_owner")
_NAMES = ("suite", "id", "name", "system")
_UNSAID = {"", "needs_owner", "tbd", "todo", "unknown", "none", "?"}
_WORST_FIRST = ("fail", "undecided", "pass", "reported", "skipped")


class Stated(Struct, frozen=True):
    line: str
    bounds: str
    status: str | None


class SystemRow(Struct, frozen=True):
    system: str
    verdict: str
    """Besides a gate's: `error`, `not run` (it is paid for) and `no suite`."""
    type: str = NEEDS_OWNER
    costly_error: str = NEEDS_OWNER
    label_owner: str = NEEDS_OWNER
    release_owner: str = NEEDS_OWNER
    sealed: str = NEEDS_OWNER
    evidence: str | None = None
    lines: list[Stated] = field(default_factory=list)
    lacks: list[str] = field(default_factory=list)
    problem: str | None = None


def suite_row(path: Path, job: Job) -> SystemRow:
    with Pipeline(path) as pipeline:
        try:
            result = pipeline.run(job)
            row = SystemRow(path.stem, result.verdict, evidence=evidence_level(result))
        except Held:
            result, row = None, SystemRow(path.stem, "not run", problem="It is paid for: --spend asks it.")
        except InputError as error:
            result, row = None, SystemRow(path.stem, "error", problem=str(error))
        return _with_spec(row, pipeline.suite.spec, result) if pipeline.suite else row


def _with_spec(row: SystemRow, spec: Spec, result: Result | None) -> SystemRow:
    pin = spec.sealed
    return structs.replace(
        row,
        sealed=f"{pin.sha256[:7]}, held by {_said(pin.custodian)}" if pin else NEEDS_OWNER,
        lines=[_stated(line, index, result) for index, line in enumerate(spec.lines)],
        lacks=lacking(spec.type, spec),
        **{name: _said(getattr(spec, name)) for name in FACTS},
    )


def _stated(line: Line, index: int, result: Result | None) -> Stated:
    found = {row.status for row in result.lines if row.index == index} if result else set()
    bounds = ", ".join(
        f"{key} {bound if isinstance(bound, str) else f'{bound:g}'}" for key, bound in line.bounds.items()
    )
    return Stated(
        line.title + f" per {'/'.join(line.slices)}" * bool(line.per and not line.name),
        bounds or "reported",
        next((status for status in _WORST_FIRST if status in found), None),
    )


def _said(value: object) -> str:
    text = str(value).strip() if isinstance(value, str | int | float) else ""
    return NEEDS_OWNER if column_key(text) in _UNSAID else text


def unsuited_rows(register: Path, suites: list[Path]) -> list[SystemRow]:
    """The systems of a register that have no suite, with what the register itself says of them."""
    known, rows = {column_key(path.stem) for path in suites}, []
    for number, keys in enumerate(_systems(register), 1):
        names = [name for key in _NAMES if (name := _said(keys.get(key))) != NEEDS_OWNER]
        if not names:
            raise InputError(f"System {number} has no `name` or `id`.", str(register))
        # A `suite` key says which it is, and then a namesake is not it.
        wanted = [Path(names[0]).name.removesuffix(".toml")] if _said(keys.get("suite")) != NEEDS_OWNER else names
        if not known & set(map(column_key, wanted)):
            name = next((said for key in _NAMES[::-1] if (said := _said(keys.get(key))) != NEEDS_OWNER), names[0])
            facts: dict[str, Any] = {fact: _said(keys.get(fact)) for fact in FACTS}
            rows.append(SystemRow(name, "no suite", lacks=lacking(facts["type"].lower(), None), **facts))
    return rows


def _systems(register: Path) -> list[dict[str, Any]]:
    name = str(register)
    try:
        found = msgspec.yaml.decode(decode(read_bytes(register, name, limits.SUITE_BYTES), name))
    except (msgspec.DecodeError, RecursionError, ValueError) as error:
        cause = error.__cause__ or error.__context__
        mark = getattr(cause, "problem_mark", None)
        message = f"Not valid YAML: {getattr(cause, 'problem', None) or 'it cannot be read'}."
        raise InputError(message, name, mark and mark.line + 1) from None
    if isinstance(found, dict):
        found = next((value for key, value in found.items() if column_key(str(key)) == "systems"), found)
    if isinstance(found, dict) and all(isinstance(keys, dict | None) for keys in found.values()):
        found = [{"id": key} | (keys or {}) for key, keys in found.items()]
    if not isinstance(found, list) or not found:
        raise InputError("A register is a list of systems, alone or under `systems:`, each with a `name`.", name)
    tables = [keys if isinstance(keys, dict) else {"name": keys} for keys in found]
    return [{column_key(str(key)): value for key, value in keys.items()} for keys in tables]
