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

Language = Literal["python", "node"]
Entries = Iterator[tuple[str, str]]
"""Package names, each with what is asked of it: a version, a range or an address."""

_CLAUSE = r"(?:[=!~<>]=|===|[<>=])\s*\d[\w.*+!-]*"
_REQUIREMENT = re.compile(rf"([A-Za-z][\w.-]*)(?:\[[^\]]*\])?[ (]*({_CLAUSE}(?:\s*,\s*{_CLAUSE})*|@\s*[\w+]+://\S+)")
_KEY_AND_VERSION = re.compile(r"""^"?([\w.-]+)"? *= *(?:\{.*?version *= *)?["']([^"']+)["']""", re.MULTILINE)
_NODE_NAME = r"(?:@[\w.-]+/)?[\w.-]+"
_NAME_AT_VERSION = re.compile(rf"""(?<![\w@.-])({_NODE_NAME})[@/](\d+\.\d+\.\d+[\w.+-]*)""")
_YARN_ENTRY = re.compile(rf'^"?({_NODE_NAME})@.*:\n +version:? "?([^"\s]+)', re.MULTILINE)
_CARET_OR_TILDE = re.compile(r"([~^])(\d+(?:\.\d+)*)")


def _requirements(text: str) -> Entries:
    """Finds `name>=1.2` wherever it stands, so this reads setup.py and conda's files too."""
    without_comments = re.sub(r"(^|\s)#.*", "", text)
    yield from _REQUIREMENT.findall(without_comments)


def _manifest(text: str) -> Entries:
    """Poetry and Pipenv write `name = "^1.2"`."""
    yield from _requirements(text)
    yield from _KEY_AND_VERSION.findall(text)


def _toml_lock(text: str) -> Entries:
    lock = tomllib.loads(text)
    for package in lock.get("package") or lock.get("packages") or ():
        source = package.get("source") or package.get("vcs") or {}
        is_local = "directory" in package or source.get("type") == "directory"
        if is_local or source.keys() & {"editable", "directory", "virtual"}:
            continue  # Its source is in the repository, so each commit has its own.
        commit = source.get("git") or source.get("resolved_reference") or source.get("commit-id")
        asked = f"@{commit}" if commit else package.get("version", "*")
        yield package["name"], asked


def _pipfile_lock(text: str) -> Entries:
    lock = json.loads(text)
    for section in ("default", "develop"):
        for name, package in lock.get(section, {}).items():
            yield name, package.get("version") or f"@{package.get('ref')}"


def _package_json(text: str) -> Entries:
    manifest = json.loads(text)
    for section in ("dependencies", "devDependencies", "optionalDependencies"):
        for name, asked in manifest.get(section, {}).items():
            if not asked.startswith(("file:", "link:", "workspace:")):
                yield name, asked


def _npm_lock(text: str) -> Entries:
    lock = json.loads(text)
    if "packages" not in lock:
        yield from _nested_dependencies(lock)
        return
    for place, package in lock["packages"].items():
        if "node_modules/" in place and "version" in package:
            yield place.rpartition("node_modules/")[2], package["version"]


def _nested_dependencies(package: dict[str, Any]) -> Entries:
    """This is how npm 6 writes its lock file."""
    for name, dependency in package.get("dependencies", {}).items():
        yield name, dependency["version"]
        yield from _nested_dependencies(dependency)


def _yarn_lock(text: str) -> Entries:
    yield from _YARN_ENTRY.findall(text)


def _names_at_versions(text: str) -> Entries:
    yield from _NAME_AT_VERSION.findall(text)


class PinFormat(Struct, frozen=True):
    language: Language
    patterns: tuple[str, ...]
    entries: Callable[[str], Entries]

    def read(self, path: Path) -> dict[str, set[str]]:
        """All that the file asks of each package. A file that is missing or half typed asks nothing."""
        pins: dict[str, set[str]] = {}
        try:
            text = decode(read_bytes(path, path.name), path.name).replace("\r\n", "\n")
            for name, asked in self.entries(text):
                if self.language == "python":
                    name = python_name(name)
                pins.setdefault(name, set()).add(asked.strip())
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


def is_exactly(asked: str, version: str) -> bool:
    return asked.lstrip("= ") == version


def allows(asked: str, version: str) -> bool:
    """An address, or a range that is not understood, is not known to allow any version."""
    # Most gates change no pin, and need not wait for these.
    from packaging.specifiers import InvalidSpecifier, SpecifierSet
    from packaging.version import InvalidVersion, Version

    if is_exactly(asked, version):
        return True
    try:
        return SpecifierSet(_as_specifier(asked)).contains(Version(version), prereleases=True)
    except (InvalidSpecifier, InvalidVersion):
        return False


def _as_specifier(asked: str) -> str:
    """Translates the ranges of npm, Poetry and conda into pip's."""
    if asked == "*":
        return ""
    if asked[:1].isdigit():
        return "==" + asked.replace(".x", ".*")
    if re.fullmatch(r"= *[\d.]+", asked):
        return f"={asked}.*"
    found = _CARET_OR_TILDE.fullmatch(asked)
    if not found:
        return asked
    operator, lowest = found.groups()
    parts = lowest.split(".")
    if operator == "~":
        fixed = parts[:2]
    else:
        # A caret fixes every part up to the first that is not zero.
        first = next((index for index, part in enumerate(parts) if int(part)), len(parts))
        fixed = parts[: first + 1]
    return f">={lowest},=={'.'.join(fixed)}.*"
