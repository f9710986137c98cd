"""Changes to a suite file that keep its comments and layout."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.storage import codec_of, decode, read_bytes, replace_if_unchanged
from workbench.base.words import column_key
from workbench.suite.load import parse_suite
from workbench.suite.model import Suite

Key = tuple[str | int, ...]
"""A place in the file, such as `("line", 0, "min")`."""


def edited(text: str, changes: Mapping[Key, object]) -> str:
    import tomlkit

    document = tomlkit.parse(text)
    for (*tables, key), value in changes.items():
        table: Any = document
        for name in tables:
            table = table[_as_written(table, name)]
        old = table.get(_as_written(table, key)) if isinstance(table, dict) else None
        if isinstance(old, dict) and isinstance(value, dict):
            # A table owns the comments that follow it, so it is changed in place.
            gone = [each for each in old if each not in value]
            old.update(value)
            for each in gone:
                del old[each]
        else:
            table[_as_written(table, key)] = value
    return tomlkit.dumps(document)


def _as_written(table: Any, key: str | int) -> str | int:
    return key if isinstance(key, int) else next((name for name in table if column_key(name) == key), key)


def save_suite(suite: Suite, changes: Mapping[Key, object]) -> None:
    """Writes the changes, unless the file is no longer what `suite` was read from or would no longer load."""
    path: Path = suite.path
    if path.suffix.lower() != ".toml":
        raise InputError("A flat thresholds file is not edited. `workbench init` turns it into a suite.", suite.file)
    before = read_bytes(path, suite.file, limits.SUITE_BYTES)
    if decode(before, suite.file) != suite.text:
        raise InputError("The file was changed meanwhile, so nothing was written. Try again.", suite.file)
    text = edited(suite.text, changes)
    parse_suite(text, path, suite.root)
    codec = codec_of(before)
    mark = "\ufeff" if before.decode(codec).startswith("\ufeff") else ""
    replace_if_unchanged(path, before, (mark + text).encode(codec))
