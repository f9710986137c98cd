"""Reads `matrix --register`: a YAML list of systems, which adds a row for each system that has no suite."""

from pathlib import Path
from typing import Any

import msgspec

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.storage import decode, read_bytes
from workbench.base.words import column_key
from workbench.release.matrix import FACTS, SystemRow, stated
from workbench.release.recommended_lines import RECOMMENDED
from workbench.suite.base import NEEDS_OWNER

_NAME_KEYS = ("suite", "id", "name", "system")


def unsuited_rows(register: Path, suites: list[Path]) -> list[SystemRow]:
    suite_names = {column_key(path.stem) for path in suites}
    rows = []
    for number, system in enumerate(_systems(register), 1):
        values = [stated(system.get(key)) for key in _NAME_KEYS]
        names = [value for value in values if value != NEEDS_OWNER]
        if not names:
            raise InputError(f"System {number} has no `name` or `id`.", str(register))
        if _has_suite(system, names, suite_names):
            continue
        facts: dict[str, Any] = {fact: stated(system.get(fact)) for fact in FACTS}
        lacks = RECOMMENDED.get(facts["type"].lower(), ())
        rows.append(SystemRow(names[-1], "no suite", lacks=list(lacks), **facts))
    return rows


def _has_suite(system: dict[str, Any], names: list[str], suite_names: set[str]) -> bool:
    suite = stated(system.get("suite"))
    if suite != NEEDS_OWNER:
        # If a system has a `suite` key, its other names are not matched with suites.
        names = [Path(suite).name.removesuffix(".toml")]
    return any(column_key(name) in suite_names for name in names)


def _systems(register: Path) -> list[dict[str, Any]]:
    """The keys of each system. The register may be a list or a map by id, alone or under `systems:`."""
    found = _read_yaml(register)
    if isinstance(found, dict):
        for key, value in found.items():
            if column_key(str(key)) == "systems":
                found = value
                break
    is_map_by_id = isinstance(found, dict) and all(isinstance(keys, dict | None) for keys in found.values())
    if is_map_by_id:
        found = [{"id": id} | (keys or {}) for id, keys in found.items()]
    if not isinstance(found, list) or not found:
        message = "A register is a list of systems, alone or under `systems:`, each with a `name`."
        raise InputError(message, str(register))
    return [_keys_of(system) for system in found]


def _keys_of(system: object) -> dict[str, Any]:
    if not isinstance(system, dict):
        return {"name": system}
    return {column_key(str(key)): value for key, value in system.items()}


def _read_yaml(path: Path) -> Any:
    name = str(path)
    try:
        data = read_bytes(path, name, limits.SUITE_BYTES)
        return msgspec.yaml.decode(decode(data, name))
    except (msgspec.DecodeError, RecursionError, ValueError) as error:
        # Only the YAML parser's own error, which msgspec wraps, has the problem and its line.
        cause = error.__cause__ or error.__context__
        problem = getattr(cause, "problem", None) or "it cannot be read"
        mark = getattr(cause, "problem_mark", None)
        line = mark.line + 1 if mark else None
        raise InputError(f"Not valid YAML: {problem}.", name, line) from None
