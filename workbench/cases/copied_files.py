"""Remembers which files `init` copied the cases from, so that a gate can say when one of them has changed since."""

import shlex
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from workbench.base.changeset import Write
from workbench.base.errors import InputError
from workbench.base.json_log import read_log
from workbench.base.storage import read_bytes, read_if_there
from workbench.suite.model import Suite

_FORMAT = 1


class CopiedFile(Struct, frozen=True, omit_defaults=True):
    format: int
    file: str
    """Its path from the project's root."""
    sha256: str
    tool: str | None = None
    """The tool whose file it is, if the cases were converted from it."""


def record_path(suite_path: Path) -> Path:
    return suite_path.with_name(f"{suite_path.stem}.copied.jsonl")


def record_of(root: Path, names: list[str], tool: str | None = None) -> bytes:
    """The content of the record for these files as they are now."""
    records = [CopiedFile(_FORMAT, name, _digest(root, name), tool) for name in names]
    return msgspec.json.Encoder().encode_lines(records)


def _digest(root: Path, name: str) -> str:
    """The hash of a file, or of a folder's files. It ignores line ends, which git may change in a checkout."""
    path = root / name
    digest = sha256()
    files = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
    for file in filter(Path.is_file, files):
        if file != path:
            digest.update(file.relative_to(path).as_posix().encode(errors="replace"))
        digest.update(read_bytes(file, name).replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def _read(suite: Suite) -> tuple[bytes | None, list[CopiedFile]]:
    path = record_path(suite.path)
    data = read_if_there(path, suite.shown(path))
    records = read_log(data or b"", suite.shown(path), msgspec.json.Decoder(CopiedFile), _FORMAT)
    return data, [record for record, _ in records]


def changed_originals(suite: Suite) -> list[str]:
    """A warning for each copied file that has changed. One that is gone needs none, since nobody edits it."""
    warnings = []
    _, records = _read(suite)
    for copied in records:
        if not _has_changed(suite.root, copied):
            continue
        remedy = f"`workbench import {suite.name} {shlex.quote(copied.file)}` brings in its new rows and labels."
        if copied.tool:
            remedy = f"Run `init` on it again, or delete {suite.shown(record_path(suite.path))}."
        warnings.append(f"{copied.file} has changed since `init` copied it, and the gate reads only the copy. {remedy}")
    return warnings


def _has_changed(root: Path, copied: CopiedFile) -> bool:
    try:
        return (root / copied.file).exists() and _digest(root, copied.file) != copied.sha256
    except InputError:
        return True


def noted_as_imported(suite: Suite, path: Path) -> list[Write]:
    """The write that ends the warning about a file, once all of it has been imported."""
    data, records = _read(suite)
    updated = []
    for copied in records:
        if (suite.root / copied.file).resolve() == path.resolve():
            updated.append(structs.replace(copied, sha256=_digest(suite.root, copied.file)))
        else:
            updated.append(copied)
    if updated == records:
        return []
    name = suite.shown(record_path(suite.path))
    return [Write(name, data, msgspec.json.Encoder().encode_lines(updated))]
