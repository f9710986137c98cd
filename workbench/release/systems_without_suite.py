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
    known, rows = {column_key(path.stem) for path in suites}, []
    for number, keys in enumerate(_systems(register), 1):
        names = [name for key in _NAME_KEYS if (name := stated(keys.get(key))) != NEEDS_OWNER]
        if not names:
            raise InputError(f"System {number} has no `name` or `id`.", str(register))
        # If a system has a `suite` key, its other names are not matched with suites.
        wanted = [Path(names[0]).name.removesuffix(".toml")] if stated(keys.get("suite")) != NEEDS_OWNER else names
        if not known & set(map(column_key, wanted)):
            facts: dict[str, Any] = {fact: stated(keys.get(fact)) for fact in FACTS}
            rows.append(
                SystemRow(names[-1], "no suite", lacks=list(RECOMMENDED.get(facts["type"].lower(), ())), **facts)
            )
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
