"""Fills in workflow.yml, a GitHub Actions workflow that runs the gate on each pull request."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

from workbench.base.errors import InputError

WORKFLOW_FILE = ".github/workflows/workbench.yml"


def origin() -> str | None:
    """The address that this workbench was installed from, if another machine can install from there too."""
    try:
        record = metadata.distribution("gate-workbench").read_text("direct_url.json")
        return source_from(json.loads(record or "{}"))
    except (metadata.PackageNotFoundError, ValueError):
        return None


def source_from(record: dict[str, object]) -> str | None:
    """`record` is a direct_url.json (PEP 610)."""
    url = urlsplit(str(record.get("url", "")))
    vcs = record.get("vcs_info")
    archive = record.get("archive_info")
    # A query is most often a signature or a token.
    if url.scheme not in ("https", "ssh") or url.query or url.hostname in (None, "localhost", "127.0.0.1", "::1"):
        return None
    user = "git@" if url.scheme == "ssh" else ""
    host = url.netloc.rpartition("@")[2]  # This leaves out any user name and password.
    place = f"{url.scheme}://{user}{host}{url.path}"
    pins = {"subdirectory": record.get("subdirectory")}
    if isinstance(vcs, dict):
        place = f"{vcs.get('vcs')}+{place}@{vcs.get('commit_id')}"
    elif isinstance(archive, dict):
        pins["sha256"] = archive.get("hashes", {}).get("sha256")
    fragment = "&".join(f"{key}={value}" for key, value in pins.items() if value)
    return f"{place}#{fragment}" if fragment else place


def checked_source(place: str, root: Path, top: Path) -> str:
    """The argument for `pip install`. A bare name is refused, since it would install a stranger's package."""
    if re.match(r"(git\+)?https://|git\+ssh://", place) and not re.search(r"\s", place):
        url = urlsplit(place)
        if url.query or url.password or (url.username and url.scheme != "git+ssh"):
            raise InputError("That address may hold a credential, and the workflow is committed. Give it without.")
        return place
    path = Path(os.path.abspath(place))
    if path.is_relative_to(top) and (path.suffix in (".whl", ".gz") or (path / "pyproject.toml").is_file()):
        if not path.exists():
            raise InputError("no such file", place)
        return f"./{os.path.relpath(path, root)}"
    raise InputError(
        "The workbench is on no package index. Give a git+https:// address, the https:// address of a wheel, "
        "or a wheel inside this repository."
    )


def workflow_text(source: str, root: Path, top: Path, interpreters: Iterable[str | None]) -> str:
    """`interpreters` are those of the suites' Python systems, with None for the workbench's own."""
    own = f"{sys.version_info.major}.{sys.version_info.minor}"
    versions = set()
    install = ['python -m pip install "$WORKBENCH"']
    for given in sorted(set(interpreters), key=str):
        if given is None:
            install += _requirements("python", root, root)
            continue
        place = Path(os.path.normpath(root / re.sub(r"/bin/python[\d.]*$", "", given)))
        if not place.is_relative_to(top) or not (place / "pyvenv.cfg").is_file():
            install.append(f"# Set up the interpreter {json.dumps(given)} here.")
            continue
        version = _python_version(place) or own
        versions.add(version)
        environment = shlex.quote(f"./{os.path.relpath(place, root)}")
        install.append(f"python{version} -m venv {environment}")
        install += _requirements(f"{environment}/bin/python", place.parent, root)
    folder = os.path.relpath(root, top)
    if any("${{" in text or not text.isprintable() for text in (source, folder, *install)):
        raise InputError("A path or address holds `${{` or a control character, which a workflow would misread.")
    values = {
        "FOLDER": json.dumps(folder, ensure_ascii=False),
        # The last version becomes `python`.
        "VERSIONS": "\n            ".join([*sorted(versions - {own}), own]),
        "SOURCE": json.dumps(source, ensure_ascii=False),
        "INSTALL": "\n          ".join(install),
    }
    template = Path(__file__).with_suffix(".yml").read_text()
    return re.sub(r"__([A-Z]+)__", lambda name: values[name[1]], template)


def _python_version(environment: Path) -> str | None:
    settings = (environment / "pyvenv.cfg").read_text(errors="replace")
    found = re.search(r"(?m)^version(?:_info)? *= *(\d+\.\d+)", settings)
    return found[1] if found else None


def _requirements(python: str, folder: Path, root: Path) -> list[str]:
    for home in (folder, root):
        here = os.path.relpath(home, root)
        if (home / "requirements.txt").is_file():
            requirements = os.path.normpath(f"{here}/requirements.txt")
            return [f"{python} -m pip install -r {shlex.quote(requirements)}"]
        project = home / "pyproject.toml"
        if (home / "setup.py").is_file() or (project.is_file() and b"[project]" in project.read_bytes()):
            package = here if here == "." else f"./{here}"
            return [f"{python} -m pip install {shlex.quote(package)}"]
    return [f"# Install what the candidate imports here: {python} -m pip install ..."]
