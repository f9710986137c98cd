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
    tracked = TrackedFiles(suite.root)
    for pattern in suite.spec.case_patterns:
        for name in tracked.matching(pattern):
            path = suite.root / name
            if path.is_file() and path.stat().st_size > limits.FILE_BYTES:
                raise InputError(f"the file is larger than the limit of {limits.size(limits.FILE_BYTES)}", name)


def parse_suite(text: str, path: Path, root: Path, overrides: Overrides = NO_OVERRIDES) -> Suite:
    reader = KeyReader(text, shown_from(root, path))
    if _is_flat(path):
        keys = reader.convert(_parsed(text, reader.file, flat=True), Flat).as_suite_keys()
        if overrides.cases is None or overrides.candidate is None:
            raise InputError(_FLAT_NEEDS_FLAGS.format(file=reader.file), reader.file)
        # A flat file has no keys for cases and systems, so flags that supply them override nothing.
        overridden = Overrides(baseline=overrides.baseline, split=overrides.split)
    else:
        keys = reader.normalised(_parsed(text, reader.file, flat=False), Spec)
        overridden = overrides
    spec = reader.convert(overrides.applied(keys, root), Spec)
    suite = Suite(path.stem, path, root, text, spec, overrides.split, overridden.described())
    _check(suite)
    return suite


def written_candidate(suite: Suite) -> System:
    """The candidate that the file names, ignoring `--candidate`. If the file names none, this is the flag's."""
    if not suite.overridden or _is_flat(suite.path):
        return suite.spec.candidate
    reader = KeyReader(suite.text, suite.file)
    table = reader.normalised(_parsed(suite.text, suite.file, flat=False), Spec).get("candidate")
    found = reader.convert(table or {}, System, ("candidate",))
    return found if found.kinds else suite.spec.candidate


def _is_flat(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def _parsed(text: str, file: str, flat: bool) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            raise InputError("A key is set twice.", file)
        return found

    text = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        return json.loads(text, object_pairs_hook=without_repeats) if flat else tomllib.loads(text)
    except RecursionError:
        raise InputError(f"Values are nested more than {limits.NESTING} deep.", file) from None
    except ValueError as error:
        language = "JSON" if flat else "TOML"
        raise _syntax_error(str(error), language, text, file) from None


def _syntax_error(message: str, language: str, text: str, file: str) -> InputError:
    """A parser's message, with its line and a hint about the likely slip."""
    lines = text.split("\n")
    place = re.search(r"line (\d+)", message)
    last_filled = len(text.rstrip().split("\n"))
    number = min(int(place[1]), len(lines)) if place else last_filled
    cause = re.sub(r" \(at .*|: line \d.*", "", message)
    line = lines[number - 1][:500]
    hint = next((hint for slip, hint in _TYPING_SLIPS.items() if re.search(slip, line)), "")
    return InputError(f"Not valid {language}: {cause}.{hint}", file, number)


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
    _check_input(suite)
    _check_score(suite)
    _check_fields(suite)
    _check_former_names(suite)
    _check_names_of_checks(suite)


def _check_input(suite: Suite) -> None:
    spec = suite.spec
    inputs = input_columns(spec.input)
    if spec.input is not None and not inputs:
        raise suite.error("`input` names no column.", "input")
    for answer in spec.graded:
        key = column_key(answer)
        if key.startswith(":"):
            raise suite.error(f"The graded column {answer!r} starts with a colon. Rename it.", "label")
        if any(_overlap(key, name) for name in inputs):
            raise suite.error(f"`input` holds {answer!r}, which is the answer that the system is graded on.", "input")


def _overlap(first: str, second: str) -> bool:
    """Whether two columns are the same, or one is nested in the other, as `meta.topic` is in `meta`."""
    return first == second or first.startswith(f"{second}.") or second.startswith(f"{first}.")


def _check_score(suite: Suite) -> None:
    score = suite.spec.score
    if score is None:
        return
    if (score.positive is None) == (score.fallback is None):
        raise suite.error("[score] needs either `positive` (two classes) or `fallback` (many).", "score")
    if not (score.positive or score.fallback or "").strip():
        raise suite.error("[score] names an empty label, so its threshold would decide nothing.", "score")
    if not suite.spec.label:
        raise suite.error("[score] needs `label`, the right answer's column.", "score")


def _check_names_of_checks(suite: Suite) -> None:
    spec = suite.spec
    checks = [check.name for check in spec.check]
    for index, name in enumerate(checks):
        if name in checks[:index]:
            raise suite.error(f"Two checks are named {name!r}.", "check", index, "name")
    for index, line in enumerate(spec.line):
        if line.check is not None and line.check not in checks:
            message = f"No check is named {line.check!r}.{suggest(line.check, checks)}"
            raise suite.error(message, "line", index, "check")


def _check_fields(suite: Suite) -> None:
    spec = suite.spec
    checked = {key for check in spec.check for key in check.columns}
    for name in spec.fields:
        key = column_key(name)
        # A column that a check reads may be declared too, to say whether it needs all of a list or any one item.
        is_list_of_check = key in checked and spec.kinds[key].kind in ("any", "set")
        if not is_list_of_check:
            _check_graded(suite, name, ("fields", name))
    for index, line in enumerate(spec.line):
        if line.field is not None:
            _check_graded(suite, line.field, ("line", index, "field"))


def _check_graded(suite: Suite, name: str, place: KeyPath) -> None:
    graded = suite.spec.graded
    if column_key(name) not in map(column_key, graded):
        message = f"{name!r} is not graded: it is neither the `label` nor in `also`."
        raise suite.error(message + suggest(name, graded), *place)


def _check_former_names(suite: Suite) -> None:
    new_names: dict[str, str] = {}
    for label, table in suite.spec.labels.items():
        for old in table.was:
            key = old.strip() if suite.spec.match_case else old.strip().lower()
            first = new_names.setdefault(key, label)
            if first != label:
                message = f"Both {first!r} and {label!r} were {old!r}. Keep one."
                raise suite.error(message, "labels", label, "was")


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
