"""Reads which versions of which packages a requirements file, a manifest or a lock file asks for."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from workbench.base.errors import InputError
from workbench.base.storage import decode, read_bytes
from workbench.systems.addresses import Address, address_of, name_in

Language = Literal["python", "node"]
Asked = str | Address
"""What a file asks of a package: a version or a range of them, or an address."""
Entries = Iterator[tuple[str, Asked]]

_URL = r"""[\w+]+://[^\s"']+"""
_NAME = r"([A-Za-z][\w.-]*)(?:\[[^\]]*\])?"
_CLAUSE = r"(?:[=!~<>]=|===|[<>=])\s*\d[\w.*+!-]*"
_REQUIREMENT = re.compile(rf"{_NAME}[ (]*({_CLAUSE}(?:\s*,\s*{_CLAUSE})*)")
_NAME_AT_ADDRESS = re.compile(rf"{_NAME} *@ *({_URL})")
_ADDRESS_ALONE = re.compile(rf"^[ \t]*(?:- +)?(?:-e +|--editable[ =])?({_URL})", re.MULTILINE)
_KEY_AND_VERSION = re.compile(
    r"""^"?([\w.-]+)"? *= *(?:\{.*?version *= *)?["']([\d*^~<>=!][^"'/]*)["']""", re.MULTILINE
)
_NODE_NAME = r"(?:@[\w.-]+/)?[\w.-]+"
_NAME_AT_VERSION = re.compile(rf"""(?<![\w@.-])({_NODE_NAME})[@/](\d+\.\d+\.\d+[\w.+-]*)""")
_YARN_ENTRY = re.compile(rf'^"?({_NODE_NAME})@.*:\n +version:? "?([^"\s]+)', re.MULTILINE)


def _requirements(text: str) -> Entries:
    """Finds `name>=1.2` wherever it stands, so this reads setup.py and conda's files too."""
    text = re.sub(r"(^|\s)#.*", "", text)
    for name, url in _NAME_AT_ADDRESS.findall(text):
        yield name, address_of(url)
    for url in _ADDRESS_ALONE.findall(text):
        yield name_in(url), address_of(url)
    yield from _REQUIREMENT.findall(re.sub(_URL, "", text))


def _manifest(text: str) -> Entries:
    """Poetry and Pipenv write `name = "^1.2"`."""
    yield from _requirements(text)
    yield from _KEY_AND_VERSION.findall(text)


def _toml_lock(text: str) -> Entries:
    lock = tomllib.loads(text)
    for package in lock.get("package") or lock.get("packages") or ():
        source = package.get("source") or {}
        is_local = "directory" in package or source.get("type") == "directory"
        if is_local or source.keys() & {"editable", "directory", "virtual"}:
            continue  # Its source is in the repository, so each commit has its own.
        yield package["name"], _locked_commit(package) or package.get("version", "*")


def _locked_commit(package: dict[str, Any]) -> Address | None:
    source = package.get("source") or {}
    if "git" in source:  # uv
        return address_of(f"git+{source['git']}")
    if "resolved_reference" in source:  # Poetry
        return address_of(source["url"], source["resolved_reference"])
    if "git" in package:  # PDM
        return address_of(package["git"], package.get("revision", ""))
    if "vcs" in package:  # pylock.toml
        return address_of(package["vcs"].get("url", ""), package["vcs"]["commit-id"])
    return None


def _pipfile_lock(text: str) -> Entries:
    lock = json.loads(text)
    for section in ("default", "develop"):
        for name, package in lock.get(section, {}).items():
            if "git" in package:
                yield name, address_of(package["git"], package.get("ref", ""))
            elif "file" in package:
                yield name, address_of(package["file"])
            elif "version" in package:
                yield name, package["version"]


def _package_json(text: str) -> Entries:
    manifest = json.loads(text)
    for section in ("dependencies", "devDependencies", "optionalDependencies"):
        for name, asked in manifest.get(section, {}).items():
            if not asked.startswith(("file:", "link:", "workspace:", "catalog:")):
                yield name, _asked_of_npm(asked)


def _asked_of_npm(asked: str) -> Asked:
    if asked.startswith("npm:"):  # Another package is installed under this name.
        asked = asked.rpartition("@")[2]
    if "/" in asked:
        return address_of(asked)
    if re.fullmatch(r"\d+(\.\d+)?", asked):
        return f"{asked}.x"
    is_tag = re.fullmatch(r"[A-Za-z-]*", asked)  # Such as `latest`.
    return "*" if is_tag else asked


def _npm_lock(text: str) -> Entries:
    lock = json.loads(text)
    if "packages" not in lock:
        yield from _nested_dependencies(lock)
        return
    for place, package in lock["packages"].items():
        if "node_modules/" not in place or "version" not in package:
            continue
        name = place.rpartition("node_modules/")[2]
        if package.get("resolved", "").startswith("git"):
            yield name, address_of(package["resolved"])
        else:
            yield name, package["version"]


def _nested_dependencies(package: dict[str, Any]) -> Entries:
    """This is how npm 6 writes its lock file."""
    for name, dependency in package.get("dependencies", {}).items():
        yield name, _asked_of_npm(dependency["version"])
        yield from _nested_dependencies(dependency)


def _yarn_lock(text: str) -> Entries:
    yield from _YARN_ENTRY.findall(text)


def _names_at_versions(text: str) -> Entries:
    yield from _NAME_AT_VERSION.findall(text)


class PinFormat(Struct, frozen=True):
    language: Language
    patterns: tuple[str, ...]
    entries: Callable[[str], Entries]

    def read(self, path: Path) -> dict[str, set[Asked]]:
        """All that the file asks of each package. A file that is missing or half typed asks nothing."""
        pins: dict[str, set[Asked]] = {}
        try:
            text = decode(read_bytes(path, path.name), path.name).replace("\r\n", "\n")
            for name, asked in self.entries(text):
                if self.language == "python":
                    name = python_name(name)
                pins.setdefault(name, set()).add(asked)
        except (InputError, ValueError, LookupError, AttributeError, TypeError):
            return {}
        return pins


_LISTS = ("*requirements*.txt", "*requirements*.in", "*requirements*.lock", "*constraints*.txt")
_FORMATS = (
    PinFormat("python", (*_LISTS, "setup.py", "setup.cfg", "environment*.y*ml"), _requirements),
    PinFormat("python", ("pyproject.toml", "Pipfile"), _manifest),
    PinFormat("python", ("uv.lock", "poetry.lock", "pdm.lock", "pylock*.toml"), _toml_lock),
    PinFormat("python", ("Pipfile.lock",), _pipfile_lock),
    PinFormat("node", ("package.json",), _package_json),
    PinFormat("node", ("package-lock.json", "npm-shrinkwrap.json"), _npm_lock),
    PinFormat("node", ("yarn.lock",), _yarn_lock),
    PinFormat("node", ("pnpm-lock.yaml", "bun.lock"), _names_at_versions),
)


def format_of(name: str) -> PinFormat | None:
    """`name` is a file's path from the top of the repository."""
    folder, _, file = name.rpartition("/")
    if folder.endswith("requirements") and file.endswith((".txt", ".in")):
        file = "requirements.txt"
    for pin_format in _FORMATS:
        if any(fnmatch(file, pattern) for pattern in pin_format.patterns):
            return pin_format
    return None


def python_name(name: str) -> str:
    """A Python package's name in the form that installers compare (PEP 503)."""
    return re.sub(r"[-_.]+", "-", name).lower()
