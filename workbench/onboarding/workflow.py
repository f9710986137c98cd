"""A GitHub Actions workflow that runs the gate on each pull request."""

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

_TEMPLATE = """\
# This blocks a merge only if the branch's ruleset requires the check `gate`, by that name.
# Rename the job, and pull requests wait for a check that never comes.
name: workbench

on:
  pull_request:
  merge_group: # without this, a merge queue would wait for the check for ever

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        working-directory: {folder}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # --against and git baselines need the history and the tags
          lfs: true
          persist-credentials: false
      - name: Fetch the base branch's LFS files
        continue-on-error: true # the gate says so if it needs one that is missing
        env:
          BASE: ${{{{ github.base_ref || github.event.merge_group.base_ref }}}}
          GH_TOKEN: ${{{{ github.token }}}}
        run: |
          BASE="origin/${{BASE#refs/heads/}}"
          if git grep -q filter=lfs "$BASE" -- ':/*.gitattributes'; then
            git -c credential.helper='!gh auth git-credential' lfs fetch origin "$BASE" "$(git merge-base HEAD "$BASE")"
          fi
      - uses: actions/setup-python@v6
        with:
          python-version: |
            {versions}
      - name: Install
        env:
          WORKBENCH: {source}
        run: |
          {install}
      - name: Gate
        # A system that needs a key gets it here, from the repository's secrets.
        env:
          BASE: ${{{{ github.base_ref || github.event.merge_group.base_ref }}}}
        run: |
          BASE="${{BASE#refs/heads/}}"
          git branch --force -- "$BASE" "origin/$BASE" # for a baseline that names the branch
          reports="$RUNNER_TEMP/workbench"
          mkdir -p "$reports"
          workbench gate --against "origin/$BASE" --analyse 60 \\
            --markdown "$reports/summary.md" --html "$reports/report.html" \\
            --junit "$reports/junit.xml" --save "$reports/run.workbench"
      - name: Summary
        if: ${{{{ !cancelled() }}}}
        run: find "$RUNNER_TEMP/workbench" -name '*.md' -exec cat {{}} + >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: ${{{{ !cancelled() }}}}
        with:
          name: workbench
          path: ${{{{ runner.temp }}}}/workbench
          overwrite: true

  # A job of its own, so that the pull request's code never runs with a token that can write.
  comment:
    needs: gate
    # A fork's token cannot comment. Its report is in the run's summary.
    if: ${{{{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}}}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v6
        continue-on-error: true
        with:
          name: workbench
      - name: Comment
        continue-on-error: true # a comment that is refused fails no check
        env:
          GH_TOKEN: ${{{{ github.token }}}}
          NUMBER: ${{{{ github.event.pull_request.number }}}}
        run: |
          marker='<!-- workbench gate -->'
          [ -f summary.md ] || printf '%s\\n\\nThe gate ended without a report.\\n' "$marker" > summary.md
          run="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          printf '\\n[The artifact of this run](%s) has report.html, with plots and every case.\\n' "$run" >> summary.md
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours=".[] | select(.user.type == \\"Bot\\" and (.body | startswith(\\"$marker\\"))) | .id"
          earlier=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours")
          if [ -n "$earlier" ]; then
            gh api --silent --method PATCH "$issues/comments/${{earlier%%[!0-9]*}}" --field body=@summary.md
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field body=@summary.md
          fi
"""


def origin() -> str | None:
    """Where pip says that this copy came from, if another machine can install from there."""
    try:
        return source_from(json.loads(metadata.distribution("gate-workbench").read_text("direct_url.json") or "{}"))
    except (metadata.PackageNotFoundError, ValueError):
        return None


def source_from(record: dict[str, object]) -> str | None:
    """`record` is a direct_url.json (PEP 610)."""
    url, vcs, archive = urlsplit(str(record.get("url", ""))), record.get("vcs_info"), record.get("archive_info")
    # A query is most often a signature or a token.
    if url.scheme not in ("https", "ssh") or url.query or url.hostname in (None, "localhost", "127.0.0.1", "::1"):
        return None
    place = f"{url.scheme}://{'git@' if url.scheme == 'ssh' else ''}{url.netloc.rpartition('@')[2]}{url.path}"
    pins = {"subdirectory": record.get("subdirectory")}
    if isinstance(vcs, dict):
        place = f"{vcs.get('vcs')}+{place}@{vcs.get('commit_id')}"
    elif isinstance(archive, dict):
        pins["sha256"] = archive.get("hashes", {}).get("sha256")
    fragment = "&".join(f"{key}={value}" for key, value in pins.items() if value)
    return f"{place}#{fragment}" if fragment else place


def checked_source(place: str, root: Path, top: Path) -> str:
    """What pip is given. A bare name would install a stranger's package of that name."""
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
    versions, install = [], ['python -m pip install "$WORKBENCH"']
    for given in sorted(set(interpreters), key=str):
        if given is None:
            install += _requirements("python", root, root)
            continue
        place = Path(os.path.normpath(root / re.sub(r"/bin/python[\d.]*$", "", given)))
        if not place.is_relative_to(top) or not (place / "pyvenv.cfg").is_file():
            install.append(f"# Set up the interpreter {json.dumps(given)} here.")
            continue
        found = re.search(r"(?m)^version(?:_info)? *= *(\d+\.\d+)", (place / "pyvenv.cfg").read_text(errors="replace"))
        versions.append(found[1] if found else own)
        folder = shlex.quote(f"./{os.path.relpath(place, root)}")
        install += [
            f"python{versions[-1]} -m venv {folder}",
            *_requirements(f"{folder}/bin/python", place.parent, root),
        ]
    folder = os.path.relpath(root, top)
    if any("${{" in text or not text.isprintable() for text in (source, folder, *install)):
        raise InputError("A path or address holds `${{` or a control character, which a workflow would misread.")
    return _TEMPLATE.format(
        folder=json.dumps(folder, ensure_ascii=False),
        # The last one becomes `python`.
        versions="\n            ".join([*sorted(set(versions) - {own}), own]),
        source=json.dumps(source, ensure_ascii=False),
        install="\n          ".join(install),
    )


def _requirements(python: str, folder: Path, root: Path) -> list[str]:
    for home in (folder, root):
        here = os.path.relpath(home, root)
        if (home / "requirements.txt").is_file():
            return [f"{python} -m pip install -r {shlex.quote(os.path.normpath(f'{here}/requirements.txt'))}"]
        project = home / "pyproject.toml"
        if (home / "setup.py").is_file() or (project.is_file() and b"[project]" in project.read_bytes()):
            return [f"{python} -m pip install {shlex.quote(here if here == '.' else f'./{here}')}"]
    return [f"# Install what the candidate imports here: {python} -m pip install ..."]
