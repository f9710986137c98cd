"""Changes to a suite file that keep its comments and layout."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from workbench.base import limits
from workbench.base.changeset import Write
from workbench.base.errors import InputError
from workbench.base.storage import codec_of, decode, read_bytes
from workbench.base.words import column_key
from workbench.suite.load import parse_suite
from workbench.suite.model import LabelTable, Suite
from workbench.suite.places import KeyPath


def edited(text: str, changes: Mapping[KeyPath, object]) -> str:
    import tomlkit

    document = tomlkit.parse(text)
    for (*tables, key), value in changes.items():
        table: Any = document
        for name in tables:
            table = table[_as_written(table, name)]
        old = table.get(_as_written(table, key)) if isinstance(table, dict) else None
        if isinstance(old, dict) and isinstance(value, dict):
            # Replacing the table would delete the comments that follow it, so it is changed in place.
            gone = [each for each in old if each not in value]
            old.update(value)
            for each in gone:
                del old[each]
        else:
            table[_as_written(table, key)] = value
    return tomlkit.dumps(document)


def _as_written(table: Any, key: str | int) -> str | int:
    """The key as the file spells it, such as `Min` for `min`."""
    if isinstance(key, int):
        return key
    return next((name for name in table if column_key(name) == key), key)


def with_label_tables(text: str, old: Mapping[str, LabelTable], new: Mapping[str, LabelTable]) -> str:
    """A suite's text with its `[labels]` changed from `old` to `new`."""
    import tomlkit

    document = tomlkit.parse(text)
    key = str(_as_written(document, "labels"))
    if key not in document:
        tables = {label: msgspec.to_builtins(table) for label, table in new.items()}
        return f"{text.rstrip()}\n\n{tomlkit.dumps({key: tables})}"
    listed: Any = document[key]
    for label in old.keys() - new.keys():
        del listed[label]
    for label, table in new.items():
        if table != old.get(label):
            listed[label] = msgspec.to_builtins(table)
        if label not in old and isinstance(listed[label], tomlkit.items.Table):
            listed[label].add(tomlkit.nl())  # A blank line keeps it apart from the table that follows.
    return tomlkit.dumps(document)


def check_editable(suite: Suite) -> None:
    if suite.path.suffix.lower() != ".toml":
        raise InputError("A flat thresholds file is not edited. `workbench init` turns it into a suite.", suite.file)


def suite_write(suite: Suite, changes: Mapping[KeyPath, object]) -> Write:
    _, before, after = rewritten_suite(suite, changes)
    return Write(suite.file, before, after)


def rewritten_suite(
    suite: Suite, changes: Mapping[KeyPath, object], then: Callable[[str], str] = str
) -> tuple[Suite, bytes, bytes]:
    """The suite with the changes, and its file's bytes before and after. `then` changes the text further.

    Raises if the file is no longer what `suite` was read from, or would no longer load.
    """
    path = suite.path
    check_editable(suite)
    before = read_bytes(path, suite.file, limits.SUITE_BYTES)
    if decode(before, suite.file) != suite.text:
        raise InputError("The file was changed meanwhile, so nothing was written. Try again.", suite.file)
    text = then(edited(suite.text, changes))
    changed = parse_suite(text, path, suite.root)
    codec = codec_of(before)
    mark = "\ufeff" if before.decode(codec).startswith("\ufeff") else ""
    return changed, before, (mark + text).encode(codec)
