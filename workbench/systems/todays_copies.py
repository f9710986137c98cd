"""Finds today's source among what a baseline uses outside its commit, as after installing a wheel that was built here.

It does not matter how the copy was made: it has the bytes of a file that has changed since the commit.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from workbench.base.stamps import digest_of


def copied_from_today(changed: list[Path], libraries: Collection[Path], shared: Collection[Path]) -> Path | None:
    """One of the `changed` files of which there is a copy in an installed library, or among the `shared` files."""
    by_name: dict[str, list[Path]] = {}
    for path in (*libraries, *shared):
        by_name.setdefault(path.name, []).append(path)
    node_folders = {path.parent for path in libraries if path.parent.name == "node_modules"}
    for source in changed:
        if not source.is_file() or not source.stat().st_size:
            continue
        for copy in (*_by_folder_name(source, by_name), *_in_node_modules(source, node_folders)):
            is_another_file = copy.is_file() and copy.resolve() != source
            if is_another_file and digest_of(str(copy)) == digest_of(str(source)):
                return source
    return None


def _by_folder_name(source: Path, by_name: dict[str, list[Path]]) -> Iterator[Path]:
    """`lib/src/shop/rules.py` would be installed as `site-packages/shop/rules.py`."""
    for position, name in enumerate(source.parts):
        for top in by_name.get(name, ()):
            yield top.joinpath(*source.parts[position + 1 :])


def _in_node_modules(source: Path, node_folders: Collection[Path]) -> Iterator[Path]:
    """npm installs a package under the name that its `package.json` gives."""
    if not node_folders:
        return
    package = next((folder for folder in source.parents if os.path.isfile(folder / "package.json")), None)
    if package is None:
        return
    with suppress(OSError, msgspec.DecodeError, KeyError, TypeError):
        name = msgspec.json.decode((package / "package.json").read_bytes())["name"]
        yield from [folder / name / source.relative_to(package) for folder in node_folders]
