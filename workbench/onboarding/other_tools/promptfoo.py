"""Reads a promptfoo configuration with its tests, or the JSON results that `promptfoo eval --output` writes."""

import json
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from workbench.base.errors import InputError
from workbench.base.secrets import masked
from workbench.base.storage import read_bytes
from workbench.base.tracked_files import TrackedFiles
from workbench.base.words import column_key
from workbench.cases.formats.yaml import as_json_text
from workbench.cases.model import RESERVED
from workbench.cases.read import read_table
from workbench.onboarding.other_tools.imported import ImportedWork, JsonRow
from workbench.onboarding.other_tools.promptfoo_asserts import COMPUTED, Converted, carry_over, from_cell
from workbench.onboarding.other_tools.promptfoo_provider import (
    REQUEST_OPTIONS,
    NotCarriedOver,
    endpoint_of,
    listed,
    text_of,
)

_DOCUMENTS = (".yaml", ".yml", ".json")
_MOST_CASES = 100_000
# The keys that are carried over, or that have no bearing on a verdict. Any other key is unsettled.
_CONFIGURATION_KEYS = {
    *("prompts", "providers", "targets", "tests", "defaultTest", "env", "evaluateOptions"),
    *("$schema", "description", "tags", "metadata", "outputPath", "sharing", "assertionTemplates", "definitions"),
}
_EVALUATE_OPTIONS = {"cache", "delay", "maxConcurrency", "showProgressBar"}
_TEST_KEYS = {"vars", "assert", "options", "description", "metadata", "metric"}
# `provider` and `rubricPrompt` are for assertions that a model grades, and each of those is unsettled.
_TEST_OPTIONS = {"disableDefaultAsserts", "disableVarExpansion", "provider", "rubricPrompt", *REQUEST_OPTIONS}
_ADDRESS_OPTIONS = {"apiBaseUrl", "apiHost"}
# JavaScript would write these values as 3.5, 7 and true.
_RESPELLED = re.compile(r"\bvalue: +(-?\d+\.\d*0|0\d+|True|TRUE|False|FALSE) *(?:[,}\r\n]|$)")


def read_promptfoo(path: Path, name: str) -> ImportedWork | None:
    if path.suffix.lower() not in _DOCUMENTS or not path.is_file():
        return None
    data = read_bytes(path, name)
    if not re.search(rb'(?m)^(?:providers|prompts|targets) *:|"providers"\s*:', data):
        return None
    try:
        document = _document(path)
    except ValueError:
        return None
    if not isinstance(document, dict) or not (
        {"providers", "targets", "defaultTest", "tests"} & document.keys() or {"results", "config"} <= document.keys()
    ):
        return None
    work = ImportedWork("promptfoo")
    work.settings["match_case"] = True
    work.all_must_pass = True
    try:
        if "results" in document:
            _read_results(work, document["results"]["results"])
        else:
            _read_configuration(work, _resolved(document, document), path.parent)
            for value in _RESPELLED.findall(text_of(path)):
                work.leave_open(f"the value {value}, which promptfoo spells another way unless it is in quotes")
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
        raise InputError("this looks like a file of promptfoo's, but it is in a form that is not known", name) from None
    if not work.cases or not work.inputs:
        raise InputError(f"no test with variables carries over. {' '.join(work.unsettled())}".strip(), name)
    return work


def _document(path: Path) -> Any:
    return json.loads(text_of(path) if path.suffix.lower() == ".json" else as_json_text(text_of(path), str(path)))


def _resolved(part: Any, whole: Any) -> Any:
    """Replaces each `$ref` within the same file by the value that it points to."""
    if isinstance(part, list):
        return [_resolved(item, whole) for item in part]
    if not isinstance(part, dict) or "type" in part:
        return part
    if str(part.get("$ref")).startswith("#/"):
        found = whole
        for step in part["$ref"][2:].split("/"):
            found = found[int(step) if isinstance(found, list) else step]
        return _resolved(found, whole)
    return {key: _resolved(value, whole) for key, value in part.items()}


def _read_configuration(work: ImportedWork, config: dict[str, Any], folder: Path) -> None:
    default = config.get("defaultTest") or {}
    default = _document(folder / default.removeprefix("file://")) if isinstance(default, str) else default
    unknown = _others(config, _CONFIGURATION_KEYS) + _others(config.get("evaluateOptions") or {}, _EVALUATE_OPTIONS)
    for key in unknown:
        work.leave_open(f"the configuration's `{key}`")
    tests: list[dict[str, Any]] = []
    for test in _tests(work, config.get("tests"), folder):
        own = test.get("vars") or {}
        own = _document(folder / own.removeprefix("file://")) if isinstance(own, str) else own
        options = (default.get("options") or {}) | (test.get("options") or {})
        asserts = [
            *([] if options.get("disableDefaultAsserts") else default.get("assert") or []),
            *(test.get("assert") or []),
        ]
        for variables in _combinations((default.get("vars") or {}) | own, folder, options):
            tests.append(default | test | {"vars": variables, "assert": asserts, "options": options})
            _add_case(work, tests[-1])
    columns = {name: _column(name) for test in tests for name in test["vars"]}
    if len(set(columns.values())) < len(columns):
        work.leave_open("variables whose names differ only in letter case or in `-` and `_`")
    if any(test.keys() & {"provider", "providers"} or test["options"].keys() & _ADDRESS_OPTIONS for test in tests):
        work.why_no_endpoint = "some tests name their own provider or address"
        return
    try:
        work.endpoint = endpoint_of(config, folder, _request_options(work, tests), work.cases, columns)
    except NotCarriedOver as reason:
        work.why_no_endpoint = str(reason)


def _others(table: dict[str, Any], known: set[str]) -> list[str]:
    """The keys that are set, apart from the known ones."""
    return [key for key, value in table.items() if key not in known and value not in (None, "", [], {})]


def _request_options(work: ImportedWork, tests: list[dict[str, Any]]) -> dict[str, Any]:
    """The options that every test passes on to the provider. A suite cannot give each case its own."""
    shared = {}
    for key in REQUEST_OPTIONS:
        values = [test["options"].get(key) for test in tests]
        if any(value != values[0] for value in values):
            work.leave_open(f"the option `{key}`, which differs from test to test")
        elif values and values[0] is not None:
            shared[key] = values[0]
    return shared


def _tests(work: ImportedWork, given: Any, folder: Path) -> Iterator[dict[str, Any]]:
    for entry in listed(given):
        if isinstance(entry, dict) and "path" not in entry:
            yield entry
            continue
        pattern = str(entry["path"] if isinstance(entry, dict) else entry).removeprefix("file://")
        if "://" in pattern or not pattern.lower().endswith((*_DOCUMENTS, ".jsonl", ".csv", ".xlsx", "*")):
            work.leave_open(f"the tests in {pattern}")
            continue
        if not (names := TrackedFiles(folder).matching(pattern)):
            raise InputError("no such file", str(folder / pattern))
        for path in (folder / name for name in names):
            if path.suffix.lower() in _DOCUMENTS:
                yield from _tests(work, _document(path), path.parent)
            elif path.suffix.lower() == ".jsonl":
                yield from map(json.loads, filter(str.strip, text_of(path).split("\n")))
            else:
                yield from _table_tests(path)


def _table_tests(path: Path) -> Iterator[dict[str, Any]]:
    table = read_table(read_bytes(path, str(path)), str(path))
    for cells in table.frame.iter_rows(named=True):
        row = {table.headers[key]: cell for key, cell in cells.items()}
        yield {
            "vars": {name: cell or "" for name, cell in row.items() if not name.startswith("__")},
            "assert": [
                from_cell(cell) for name, cell in row.items() if (cell or "").strip() and name.startswith("__expected")
            ],
        } | {
            name.removeprefix("__"): cell
            for name, cell in row.items()
            if cell and name.startswith("__") and not name.startswith(("__expected", "__metadata"))
        }


def _combinations(variables: dict[str, Any], folder: Path, options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """promptfoo makes a test of each item in a list of texts."""

    def choices(value: Any) -> list[Any]:
        expands = (
            isinstance(value, list) and value and isinstance(value[0], str) and not options.get("disableVarExpansion")
        )
        return [loaded(item) for item in (value if expands else [value])]

    def loaded(value: Any) -> Any:
        is_text_file = isinstance(value, str) and re.fullmatch(r"file://[^*]*\.(txt|md)", value)
        if is_text_file:
            return text_of(folder / value.removeprefix("file://")).strip()
        return value.removesuffix("\n") if isinstance(value, str) else value

    return (dict(zip(variables, values, strict=True)) for values in product(*map(choices, variables.values())))


def _column(variable: str) -> str:
    key = column_key(variable)
    return f"var_{key}" if key in (*RESERVED, "description") or key.startswith("check_") else key


def _add_case(work: ImportedWork, test: dict[str, Any]) -> Converted:
    if len(work.cases) >= _MOST_CASES:
        raise InputError(f"The tests make more cases than the limit of {_MOST_CASES:,}.")
    variables = test.get("vars") or {}
    case: JsonRow = {"id": f"T{len(work.cases) + 1}"}
    if "description" in test:
        case["description"] = test["description"]
    case |= {_column(name): value for name, value in variables.items()}
    work.inputs += [key for key in map(_column, variables) if key not in work.inputs]
    work.cases.append(case)
    for key in _others(test, _TEST_KEYS) + _others(test.get("options") or {}, _TEST_OPTIONS):
        work.leave_open(f"a test's `{key}`", case)
    for name, value in variables.items():
        if isinstance(value, str) and COMPUTED.search(value):
            work.leave_open(f"the variable {name}, which promptfoo loads or fills in", case)
    return [pair for assertion in test.get("assert") or [] for pair in carry_over(work, case, assertion, variables)]


def _read_results(work: ImportedWork, results: list[dict[str, Any]]) -> None:
    """The answers of the first prompt and provider. Each result has its test, with the defaults merged in."""
    systems = sorted({result.get("promptIdx", 0) for result in results})
    for result in sorted(results, key=lambda result: result.get("testIdx", 0)):
        if result.get("promptIdx", 0) != systems[0]:
            continue
        converted = _add_case(work, result["testCase"] | {"vars": result["testCase"].get("vars") or result["vars"]})
        output = (result.get("response") or {}).get("output")
        answer = {"error": masked(str(result.get("error")))} if output is None else {"output": output}
        work.answers.append({"id": work.cases[-1]["id"]} | answer)
        work.answered_by = result["provider"].get("label") or result["provider"]["id"]
        if output is not None:
            _note_verdicts(work, result, converted)
    if len(systems) > 1:
        work.remarks.append(f"Of {len(systems)} prompts and providers, the answers of the first were taken.")


def _note_verdicts(work: ImportedWork, result: dict[str, Any], converted: Converted) -> None:
    """Each assertion's verdict. A file that lacks those has the test's, which counts if all of it carried over."""
    graded = (result.get("gradingResult") or {}).get("componentResults") or []
    verdicts = [
        (checks, each["pass"])
        for assertion, checks in converted
        for each in graded
        if each.get("assertion") == assertion
    ]
    if not verdicts and isinstance(result.get("success"), bool) and all(checks for _, checks in converted):
        verdicts = [(tuple(dict.fromkeys(name for _, checks in converted for name in checks)), result["success"])]
    for checks, passed in verdicts:
        if checks:
            work.note_verdict(checks, passed)
