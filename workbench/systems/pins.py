"""Splits a requirements file, a manifest or a lock file into entries, each of which is about one package.

An entry's text is only ever compared, so no range, marker or address has to be understood.
"""

import ast
import configparser
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatch
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, structs

from workbench.base.errors import InputError
from workbench.base.stamps import digest_of
from workbench.base.storage import decode, read_bytes

Language = Literal["python", "node"]
ANY_PACKAGE = ""
"""The package of an entry that names none, such as a bare address, an index or a file that cannot be read."""
INTERPRETERS = {"python": "Python", "node": "Node", "nodejs": "Node"}
"""An entry for an interpreter has one of these names as its package. Those of real packages are in lower case."""

_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*+)\s*($|[\[(<>=!~;@\d].*)")
_EGG = re.compile(r"[#&]egg=([\w.-]+)")
_INCLUDE = re.compile(r"(?:-[rc]|--requirement|--constraint|file:(?!/))[\s=]*(?!.*://)(.+)")
_EXACT_CLAUSE = re.compile(r"(?:\[.*?\])?[\s(]*===?\s*([\w.+!-]+)(?![\w.*])")
_PIN_IN_TEXT = re.compile(r"(?<![\w.-])[A-Za-z][\w.-]*+(?:\[[\w,-]*\])?(?:[=~!]=|[<>]=?)\d[\w.*+!,<>=-]*")
_BASE_IMAGE = re.compile(r"^FROM +(?:--\S+ +)?(?:\S*/)?(python|node):(\d[\d.]*|\S+)", re.MULTILINE)
_IMAGE_ARGUMENT = re.compile(r"""^ARG +(PYTHON|NODE)\w*=["']?(\d[\d.]*)""", re.MULTILINE)
_TOOL_VERSION = re.compile(r"^(python|nodejs|node)[ =-]+(\d[\d.]*)", re.MULTILINE)
_UNFINISHED = re.compile(r"[=<>]$|[{%]")
"""Code finishes a requirement such as `words==` or `words=={}`."""
_PATCHED = re.compile(r"^diff --git a/\S*node_modules/((?:@[^/]+/)?[^/]+)/", re.MULTILINE)
_PROSE_OR_DATA = (".md", ".rst", ".html", ".csv", ".tsv", ".json", ".jsonl", ".ipynb")
_LARGEST_OTHER_FILE = 200_000
_EXACT_VERSION = re.compile(r"\d+\.\d+\.\d+[\w.+-]*")
_LOGIN = re.compile(r"://[^/\s]*@")
_NODE_NAME = re.compile(r"(?<![\w.@-])(?:@[\w.-]+/)?[\w.-]+")
_SECTION = re.compile(r"dependenc|^(overrides|resolutions|catalogs?|sources)$", re.IGNORECASE)
_WHO_NEEDS_IT = ("category", "dev", "devOptional", "groups", "optional", "peer")
"""These keys of a locked package change when another package is added, and do not say what is installed."""
_UNREADABLE = (InputError, ValueError, LookupError, AttributeError, TypeError, SyntaxError, configparser.Error)


class Entry(Struct, frozen=True):
    package: str
    text: str
    """It may hold a token, so it is never shown or stored."""
    version: str = ""
    """The one version that it asks for, if it plainly does."""
    inside: str = ""
    """For a Node package that is installed inside another, that one. No other code can load this copy."""
    is_only_pin: bool = False
    """Whether it says nothing but its package and version."""


class _Include(Struct, frozen=True):
    """A requirements file that another file names, as with `-r`."""

    name: str


Entries = Iterator[Entry | _Include]


def plain_name(name: str) -> str:
    """A package's name in the form that Python's installers compare (PEP 503)."""
    return re.sub(r"[-_.]+", "-", name).lower()


def _entry(package: str, said: object, version: str = "", inside: str = "") -> Entry:
    text = json.dumps(said, sort_keys=True, default=str)
    # A new password installs nothing new.
    return Entry(plain_name(package), _LOGIN.sub("://", text), version, plain_name(inside))


def _requirement(line: str, place: tuple[str, ...] = ()) -> Entry:
    said = [place, "".join(line.split())]
    named = _REQUIREMENT.fullmatch(line)
    if named and not named[1].endswith((".whl", ".gz", ".zip")):
        exact = _EXACT_CLAUSE.match(named[2])
        version = exact[1] if exact else ""
        is_only_pin = "".join(named[2].split()) == f"=={version}"
        return structs.replace(_entry(named[1], said, version), is_only_pin=is_only_pin)
    egg = _EGG.search(line)
    package = egg[1] if egg else ANY_PACKAGE
    return _entry(package, said)


def _requirements(text: str) -> Entries:
    for written in text.replace("\\\n", " ").splitlines():
        line = re.sub(r"(^|\s)#.*", "", written).strip()
        included = _INCLUDE.fullmatch(line)
        if included:
            for name in included[1].split(","):
                yield _Include(name.strip("\"' "))
        elif line:
            yield _requirement(line)


def _setup_script(text: str) -> Entries:
    """The script is not run, so any of its strings may be a requirement, or name a file of them."""
    script = ast.parse(text)
    for node in ast.walk(script):
        if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
            continue
        if re.fullmatch(r"[a-z0-9_./-]+\.(txt|in)", node.value):  # A name such as README.txt is not one of them.
            yield _Include(node.value)
            continue
        for entry in _requirements(node.value):
            if isinstance(entry, Entry) and entry.package[:1].isalpha():
                yield _entry(entry.package, ast.dump(script)) if _UNFINISHED.search(node.value) else entry


def _pins_in_text(text: str) -> Entries:
    """Any file may install a package: a Dockerfile, a script's own header, or a list with an unusual name."""
    yield from map(_requirement, _PIN_IN_TEXT.findall(text))
    for name, version in _BASE_IMAGE.findall(text) + _IMAGE_ARGUMENT.findall(text):
        yield Entry(INTERPRETERS[name.lower()], version)


def _tool_versions(text: str) -> Entries:
    """These files have lines such as `python 3.12`, `nodejs=22` or `python-3.12.1`."""
    for name, version in _TOOL_VERSION.findall(text):
        yield Entry(INTERPRETERS[name], version)


def _versions_of(name: str, text: str) -> Entries:
    """Such a file says nothing but an interpreter's version."""
    for version in re.sub(r"#.*", "", text).split():
        yield Entry(INTERPRETERS[name], version.removeprefix("v"))


def _node_patch(text: str) -> Entries:
    """patch-package applies such a file to the installed package."""
    for name in set(_PATCHED.findall(text)):
        yield _entry(name, text)


def _setup_config(text: str) -> Entries:
    config = configparser.ConfigParser(interpolation=None)
    config.read_string(text)
    for section in config.sections():
        for key, lines in config.items(section):
            if key == "install_requires" or section == "options.extras_require":
                yield from _requirements(lines)


def _conda_environment(text: str) -> Entries:
    for environment in _yaml_documents(text):
        for _, line in _leaves(environment.get("dependencies", [])):
            without_channel = re.sub(r"^[\w./-]+::", "", line)
            yield from _requirements(without_channel)
            yield from _tool_versions(without_channel)


def _leaves(value: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each plain value in a document, with the keys that lead to it. An item of a list has the key `[]`."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, (*keys, key))
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, (*keys, "[]"))
    else:
        yield keys, value


def _keys_below_section(keys: tuple[str, ...]) -> tuple[str, ...] | None:
    """The keys that follow one such as `dependencies`. None for a value that is in no such section."""
    for index, key in enumerate(keys):
        if _SECTION.search(key):
            return keys[index + 1 :]
    return None


def _named_by_keys(names: Iterable[str], keys: tuple[str, ...], value: object) -> Entries:
    """Any of the keys may be the package's name, as in `overrides.debug.ms` or `dependencies.numpy.version`."""
    version = str(value) if _EXACT_VERSION.fullmatch(str(value)) else ""
    for key in names:
        for name in _NODE_NAME.findall(key):
            yield _entry(name, [keys, value], version)


def _pyproject(text: str) -> Entries:
    for keys, value in _leaves(tomllib.loads(text)):
        below = _keys_below_section(keys)
        if below is None:
            continue
        if "dynamic" in keys and "file" in below:
            yield _Include(value)
        elif keys[-1] == "[]":
            yield _requirement(str(value).strip(), keys)
            if "extras" in below:
                yield from _named_by_keys(below, keys, value)
        else:
            yield from _named_by_keys(below, keys, value)


def _pipfile(text: str) -> Entries:
    for keys, value in _leaves(tomllib.loads(text)):
        yield from _named_by_keys(keys[1:2], keys, value)


def _locked(name: str, package: dict[str, Any], inside: str = "") -> Entry:
    said = {key: value for key, value in package.items() if key not in _WHO_NEEDS_IT}
    version = package.get("version", "").removeprefix("==")
    return _entry(name, said, version, inside)


def _toml_lock(text: str) -> Entries:
    lock = tomllib.loads(text)
    for package in lock.get("package") or lock.get("packages") or ():
        source = package.get("source") or {}
        is_folder = "directory" in package or source.get("type") == "directory"
        if is_folder or source.keys() & {"editable", "directory", "virtual"}:
            continue  # Its source is in the repository, so each commit has its own.
        yield _locked(package["name"], package)


def _pipfile_lock(text: str) -> Entries:
    for section, packages in json.loads(text).items():
        if section != "_meta":
            for name, package in packages.items():
                yield _locked(name, package)


def _node_manifest(manifest: dict[str, Any]) -> Entries:
    for keys, value in _leaves(manifest):
        yield from _named_by_keys(_keys_below_section(keys) or (), keys, value)


def _package_json(text: str) -> Entries:
    return _node_manifest(json.loads(text))


def _npm_lock(text: str) -> Entries:
    lock = json.loads(text)
    if "packages" not in lock:  # This is how npm 6 writes it.
        yield from _node_manifest(lock)
        return
    for place, package in lock["packages"].items():
        names = [name.rstrip("/") for name in place.split("node_modules/")[1:]]
        if names:
            inside = names[-2] if len(names) > 1 else ""
            yield _locked(names[-1], package | {"place": place}, inside)


def _yarn_lock(text: str) -> Entries:
    """A package's block starts with a line that is not indented, such as `"ms@^2.0.0", ms@^2.1.0:`."""
    for block in re.findall(r"^[^\s#].*(?:\n .*)*", text, re.MULTILINE):
        version = re.search(r'^  version:? "?([^"\s]+)', block, re.MULTILINE)
        yield _entry(_NODE_NAME.findall(block)[0], block, version[1] if version else "")


def _lock_by_keys(lock: dict[str, Any]) -> Entries:
    """pnpm and Bun name each package in its key, as in `ms@2.1.3` or `debug/ms`."""
    for section in ("packages", "snapshots"):
        packages = lock.pop(section, {})
        if isinstance(packages, dict):
            for key, package in packages.items():
                without_peers = key.partition("(")[0]
                for name in _NODE_NAME.findall(without_peers):
                    yield _entry(name, [key, package])
    yield from _node_manifest(lock)


def _pnpm_file(text: str) -> Entries:
    for document in _yaml_documents(text):
        yield from _lock_by_keys(document)


def _bun_lock(text: str) -> Entries:
    without_last_commas = re.sub(r",(\s*[}\]])", r"\1", text)
    return _lock_by_keys(json.loads(without_last_commas))


def _yaml_documents(text: str) -> list[Any]:
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        return list(yaml.load_all(text, loader))
    except yaml.YAMLError as error:
        raise ValueError from error


@lru_cache(maxsize=64)
def _parsed(split: Callable[[str], Entries], data: bytes) -> list[Entry | _Include]:
    """An open screen asks after every save, and a lock file can take a second to parse."""
    return list(split(decode(data, "").replace("\r\n", "\n")))


class PinFormat(Struct, frozen=True):
    language: Language
    patterns: tuple[str, ...]
    split: Callable[[str], Entries]
    has_includes: bool = False

    def read(self, path: Path, including: tuple[Path, ...] = ()) -> Iterator[tuple[Path, Entry]]:
        """The entries of a file and of those that it includes, each with the file that it stands in."""
        if path in including or not path.is_file():
            return
        try:
            items = _parsed(self.split, read_bytes(path, path.name))
        except _UNREADABLE:
            items = [] if self is _OTHER_FILE else [Entry(ANY_PACKAGE, digest_of(str(path)))]
        for item in items:
            if isinstance(item, Entry):
                yield path, item
            else:
                included = Path(os.path.normpath(path.parent / item.name))
                yield from _REQUIREMENTS.read(included, (*including, path))

    def entries_in(self, data: bytes) -> set[Entry]:
        """The entries of one version of a file, without those that it includes."""
        try:
            return {item for item in _parsed(self.split, data) if isinstance(item, Entry)}
        except _UNREADABLE:
            return set()


_LISTS = ("*requirements*.txt", "*requirements*.in", "*requirements*.lock", "*constraints*.txt")
_REQUIREMENTS = PinFormat("python", _LISTS, _requirements, has_includes=True)
_FORMATS = (
    _REQUIREMENTS,
    PinFormat("python", ("setup.py",), _setup_script, has_includes=True),
    PinFormat("python", ("setup.cfg",), _setup_config, has_includes=True),
    PinFormat("python", ("environment*.y*ml",), _conda_environment, has_includes=True),
    PinFormat("python", ("pyproject.toml",), _pyproject, has_includes=True),
    PinFormat("python", ("Pipfile",), _pipfile),
    PinFormat("python", ("uv.lock", "poetry.lock", "pdm.lock", "pylock*.toml"), _toml_lock),
    PinFormat("python", ("Pipfile.lock",), _pipfile_lock),
    PinFormat("node", ("package.json",), _package_json),
    PinFormat("node", ("package-lock.json", "npm-shrinkwrap.json"), _npm_lock),
    PinFormat("node", ("yarn.lock",), _yarn_lock),
    PinFormat("node", ("pnpm-lock.yaml", "pnpm-workspace.yaml"), _pnpm_file),
    PinFormat("node", ("bun.lock", "bun.lockb"), _bun_lock),
    PinFormat("node", ("*+*.patch",), _node_patch),
    PinFormat("python", (".python-version",), partial(_versions_of, "python")),
    PinFormat("node", (".nvmrc", ".node-version"), partial(_versions_of, "node")),
    PinFormat("python", (".tool-versions", "runtime.txt"), _tool_versions),
)
_OTHER_FILE = PinFormat("python", (), _pins_in_text)


def format_of(name: str) -> PinFormat | None:
    """`name` is a file's path from the top of the repository."""
    folder, _, file = name.rpartition("/")
    if folder.endswith("requirements") and file.endswith((".txt", ".in")):
        return _REQUIREMENTS
    for pin_format in _FORMATS:
        if any(fnmatch(file, pattern) for pattern in pin_format.patterns):
            return pin_format
    return None


def formats_of_changed(paths: Iterable[Path], top: Path) -> dict[Path, PinFormat]:
    """The files among these that may say what is installed. `top` is the top of the repository."""
    formats = {}
    for path in paths:
        pin_format = format_of(path.relative_to(top).as_posix())
        is_large = path.is_file() and path.stat().st_size > _LARGEST_OTHER_FILE
        if pin_format or not (is_large or path.suffix in _PROSE_OR_DATA):
            formats[path] = pin_format or _OTHER_FILE
    return formats
