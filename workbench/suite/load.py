"""Reads a suite file into a `Suite`, and makes every check that needs no cases."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from workbench.base import limits
from workbench.base.changeset import recover
from workbench.base.errors import InputError, suggest
from workbench.base.storage import decode, read_bytes
from workbench.base.tracked_files import TrackedFiles
from workbench.base.words import column_key
from workbench.suite.base import listed
from workbench.suite.find import project_root
from workbench.suite.flat import Flat
from workbench.suite.keys import KeyReader
from workbench.suite.model import Spec, Suite, shown_from
from workbench.suite.overrides import Overrides
from workbench.suite.places import KeyPath
from workbench.suite.reading import ReadOptions
from workbench.suite.system import SOURCES, System
from workbench.suite.template import input_columns

NO_OVERRIDES = Overrides()

_FLAT_NEEDS_FLAGS = (
    "A flat file names no cases and no system. Give --cases, --input, --label and --candidate. "
    "To add or label cases, make it a suite: workbench init --adopt {file}"
)
_TYPING_SLIPS = {
    "^```": " Remove the Markdown code fence around the file.",
    r"^\s*//": " JSON and TOML have no // comments.",
    "[“”‘’]": ' Use straight quotes ("), not curly ones.',
    r"=\s*\d+,\d": " Write decimals with a point.",
    r"=\s*\.\d": " Write a zero before the point.",
    r"=\s*[\d.]+\s*%": " Write a share as a fraction: 0.8, not 80%.",
    r"=\s*(True|False|TRUE|FALSE)\b": " Write true and false in lower case.",
    r'"[^"]*\\[^"nt\\]': " Put text with backslashes in single quotes.",
    r"=\s*[^\W\d]": " Put text in quotes.",
    r"^(<<<<<<<|=======|>>>>>>>)": " The file holds an unresolved merge conflict.",
    "\u00a0": " The line holds a no-break space: type a plain one.",
}


def load_suite(path: Path, overrides: Overrides = NO_OVERRIDES, root: Path | None = None) -> Suite:
    root = root or project_root(path.parent)
    recover(root)
    file = shown_from(root, path)
    suite = parse_suite(decode(read_bytes(path, file, limits.SUITE_BYTES), file), path, root, overrides)
    _refuse_oversize_cases(suite)
    return suite


def _refuse_oversize_cases(suite: Suite) -> None:
    """Systems start before the cases are read, and a baseline would first spend a long time on such a file."""
    given, tracked = suite.spec.cases, TrackedFiles(suite.root)
    groups = given.values() if isinstance(given, dict) else [given]
    for pattern in (pattern for group in groups for pattern in listed(group)):
        for name in tracked.matching(pattern):
            path = suite.root / name
            if path.is_file() and path.stat().st_size > limits.FILE_BYTES:
                raise InputError(f"the file is larger than the limit of {limits.size(limits.FILE_BYTES)}", name)


def parse_suite(text: str, path: Path, root: Path, overrides: Overrides = NO_OVERRIDES) -> Suite:
    reader = KeyReader(text, shown_from(root, path))
    flat = path.suffix.lower() == ".json"
    keys = _parsed(text, reader.file, flat)
    keys = reader.convert(keys, Flat).as_suite_keys() if flat else reader.normalised(keys, Spec)
    if flat and None in (overrides.cases, overrides.candidate):
        raise InputError(_FLAT_NEEDS_FLAGS.format(file=reader.file), reader.file)
    spec = reader.convert(overrides.applied(keys, root), Spec)
    # A flat file has no keys for cases and systems, so flags that supply them override nothing.
    overridden = Overrides(baseline=overrides.baseline, split=overrides.split) if flat else overrides
    suite = Suite(path.stem, path, root, text, spec, overrides.split, overridden.described())
    _check(suite)
    return suite


def written_candidate(suite: Suite) -> System:
    """The candidate that the file names, ignoring `--candidate`. If the file names none, this is the flag's."""
    if not suite.overridden or suite.path.suffix.lower() == ".json":
        return suite.spec.candidate
    reader = KeyReader(suite.text, suite.file)
    table = reader.normalised(_parsed(suite.text, suite.file, False), Spec).get("candidate")
    found = reader.convert(table or {}, System, ("candidate",))
    return found if found.kinds else suite.spec.candidate


def _parsed(text: str, file: str, flat: bool) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise InputError("A key is set twice.", file)
        return found

    text = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        return json.loads(text, object_pairs_hook=without_repeats) if flat else tomllib.loads(text)
    except RecursionError:
        raise InputError(f"Values are nested more than {limits.NESTING} deep.", file) from None
    except ValueError as error:
        lines = text.split("\n")
        place = re.search(r"line (\d+)", str(error))
        number = min(int(place[1]), len(lines)) if place else len(text.rstrip().split("\n"))
        cause = re.sub(r" \(at .*|: line \d.*", "", str(error))
        hint = next((hint for slip, hint in _TYPING_SLIPS.items() if re.search(slip, lines[number - 1][:500])), "")
        raise InputError(f"Not valid {'JSON' if flat else 'TOML'}: {cause}.{hint}", file, number) from None


def _check(suite: Suite) -> None:
    spec = suite.spec
    for role, system in (("candidate", spec.candidate), ("baseline", spec.baseline)):
        if system is not None:
            _check_system(suite, role, system)
    with suite.at("encoding"):
        ReadOptions(encoding=spec.encoding)
    with suite.at("columns"):
        ReadOptions(columns=spec.columns)
    if not spec.split.strip():
        raise suite.error("`split` is empty.", "split")
    if isinstance(spec.passes_when, int) and spec.passes_when > spec.attempts:
        message = f"passes_when = {spec.passes_when} is more than attempts = {spec.attempts}, so no case could pass."
        raise suite.error(message, "passes_when")
    inputs = input_columns(spec.input)
    if spec.input is not None and not inputs:
        raise suite.error("`input` names no column.", "input")
    for answer in spec.graded:
        key = column_key(answer)
        if key.startswith(":"):
            raise suite.error(f"The graded column {answer!r} starts with a colon. Rename it.", "label")
        if any(key == name or key.startswith(f"{name}.") or name.startswith(f"{key}.") for name in inputs):
            raise suite.error(f"`input` holds {answer!r}, which is the answer that the system is graded on.", "input")
    if spec.score and (spec.score.positive is None) == (spec.score.fallback is None):
        raise suite.error("[score] needs either `positive` (two classes) or `fallback` (many).", "score")
    if spec.score and not (spec.score.positive or spec.score.fallback or "").strip():
        raise suite.error("[score] names an empty label, so its threshold would decide nothing.", "score")
    if spec.score and not spec.label:
        raise suite.error("[score] needs `label`, the right answer's column.", "score")
    _check_fields(suite)
    _check_former_names(suite)
    checks = [check.name for check in spec.check]
    for index, name in enumerate(checks):
        if name in checks[:index]:
            raise suite.error(f"Two checks are named {name!r}.", "check", index, "name")
    for index, line in enumerate(spec.line):
        if line.check is not None and line.check not in checks:
            raise suite.error(f"No check is named {line.check!r}.{suggest(line.check, checks)}", "line", index, "check")


def _check_fields(suite: Suite) -> None:
    spec = suite.spec
    # A column that a check reads may be declared too, to say whether it needs all of a list or any one item.
    checked = {key for check in spec.check for key in check.columns}
    checked = {key for key, table in spec.kinds.items() if key in checked and table.kind in ("any", "set")}
    named: list[tuple[str, KeyPath]] = [
        (name, ("fields", name)) for name in spec.fields if column_key(name) not in checked
    ]
    named += [(line.field, ("line", index, "field")) for index, line in enumerate(spec.line) if line.field is not None]
    for name, place in named:
        if column_key(name) not in map(column_key, spec.graded):
            message = f"{name!r} is not graded: it is neither the `label` nor in `also`.{suggest(name, spec.graded)}"
            raise suite.error(message, *place)


def _check_former_names(suite: Suite) -> None:
    new_names: dict[str, str] = {}
    for label, table in suite.spec.labels.items():
        for old in table.was:
            if (
                new_names.setdefault(key := old.strip() if suite.spec.match_case else old.strip().lower(), label)
                != label
            ):
                raise suite.error(
                    f"Both {new_names[key]!r} and {label!r} were {old!r}. Keep one.", "labels", label, "was"
                )


def _check_system(suite: Suite, role: str, system: System) -> None:
    if len(system.kinds) != 1:
        found = f"has {' and '.join(system.kinds)}" if system.kinds else "names no source of answers"
        raise suite.error(f"[{role}] {found}. Give one of: {', '.join(SOURCES)}, columns.", role)
    if system.summary and role == "candidate":
        raise suite.error("A summary has no answers, so it can only be the baseline.", role, "summary")
    if system.threshold is not None and suite.spec.score is None:
        raise suite.error("A threshold needs a [score] table in the suite.", role, "threshold")
    if system.is_asked and suite.spec.input is None:
        raise suite.error(f"`input` is missing: name the column that the {role} is given.", role)
