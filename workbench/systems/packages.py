"""Python packages that were installed from the project's own repository, as by `pip install ./libs/shop`.

Their installed files are a copy of today's source, so they belong to the commit and not to the environment.
"""

import csv
import os
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec import Struct

from workbench.base.stamps import digest_of


class DirectUrl(Struct):
    """Where an installer says that a package came from (PEP 610)."""

    url: str
    subdirectory: str = ""
    dir_info: dict[str, object] = {}
    vcs_info: dict[str, str | None] = {}


def direct_url(information: Path) -> DirectUrl | None:
    """`information` is a `.dist-info` folder. A package from an index has no such address."""
    try:
        return msgspec.json.decode((information / "direct_url.json").read_bytes(), type=DirectUrl)
    except (OSError, msgspec.DecodeError):
        return None


class RepositoryPackage(Struct, frozen=True):
    source: Path
    """The folder in the working tree that it was installed from."""
    installed: tuple[Path, ...]
    """Its modules and packages in `site-packages`. An editable install has none."""

    @property
    def import_folder(self) -> Path:
        return self.source / "src" if (self.source / "src").is_dir() else self.source

    def files(self) -> dict[Path, Path]:
        """Each installed file, with the place of its source. A file that was built has no source there."""
        sources = {}
        for top in self.installed:
            paths = sorted(top.rglob("*")) if top.is_dir() else [top]
            for path in paths:
                if path.is_file() and "__pycache__" not in path.parts:
                    sources[path] = self.import_folder / path.relative_to(top.parent)
        return sources

    def outdated_source(self) -> Path | None:
        """A source file that has changed since the package was installed."""
        for path, source in self.files().items():
            if source.is_file() and digest_of(str(path)) != digest_of(str(source)):
                return source
        return None

    def is_plain_copy(self) -> bool:
        """Whether importing the source is the same as importing what is installed."""
        return all(digest_of(str(path)) == digest_of(str(source)) for path, source in self.files().items())


def library_folders(programs: Iterable[str]) -> set[Path]:
    """The `site-packages` of each program's environment, such as that of `.venv/bin/python`."""
    found = set()
    for program in filter(None, map(shutil.which, programs)):
        found |= set(Path(os.path.abspath(program)).parent.parent.glob("lib/python*/*-packages"))
        if program == sys.executable:
            found |= {Path(entry) for entry in sys.path if entry.endswith("-packages")}
    return found


def repository_packages(project: Path, folders: Iterable[Path]) -> Iterator[RepositoryPackage]:
    """Those that are installed in these `site-packages` folders."""
    for folder in sorted(folders):
        for record in sorted(folder.glob("*.dist-info/direct_url.json")):
            origin = direct_url(record.parent)
            if origin is None:
                continue
            with suppress(OSError):
                source = _source_of(origin)
                if source and source.is_relative_to(project):
                    is_editable = origin.dir_info.get("editable")
                    installed = () if is_editable else installed_entries(record.parent)
                    yield RepositoryPackage(source, installed)


def packages_among(project: Path, libraries: Collection[Path]) -> list[RepositoryPackage]:
    """The packages from the repository that some installed libraries belong to."""
    # A `*` stands for a folder that is only watched, and reading its records would find nothing.
    folders = {path.parent for path in libraries if path.parent.name != "node_modules" and path.name != "*"}
    packages = repository_packages(project, folders)
    return [package for package in packages if any(top in libraries for top in package.installed)]


def _source_of(origin: DirectUrl) -> Path | None:
    url = urlsplit(origin.url)
    if url.scheme != "file":
        return None
    path = Path(unquote(url.path), origin.subdirectory).resolve()
    if path.name.endswith((".whl", ".tar.gz")):  # It was built first, usually into `dist`.
        return next((folder for folder in path.parents if _is_package(folder)), None)
    return path


def _is_package(folder: Path) -> bool:
    return (folder / "pyproject.toml").is_file() or (folder / "setup.py").is_file()


def installed_entries(information: Path) -> tuple[Path, ...]:
    """A distribution's modules and packages in `site-packages`, given its `.dist-info` folder."""
    names = {information.name.partition("-")[0]}
    with suppress(OSError), open(information / "RECORD", encoding="utf-8", newline="") as record:
        names = {row[0].partition("/")[0] for row in csv.reader(record) if row}
    paths = (information.parent / name for name in sorted(names - {information.name, "..", "__pycache__"}))
    return tuple(path for path in paths if path.exists())
