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
    if not _is_promptfoos(document):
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


def _is_promptfoos(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    is_configuration = any(key in document for key in ("providers", "targets", "defaultTest", "tests"))
    return is_configuration or ("results" in document and "config" in document)


def _document(path: Path) -> Any:
    text = text_of(path)
    if path.suffix.lower() != ".json":
        text = as_json_text(text, str(path))
    return json.loads(text)


def _table_or_file(given: Any, folder: Path) -> Any:
    """A table of the configuration, which may be given as the name of a file that holds it."""
    if not given:
        return {}
    if isinstance(given, str):
        return _document(folder / given.removeprefix("file://"))
    return given


def _resolved(part: Any, whole: Any) -> Any:
    """Replaces each `$ref` within the same file by the value that it points to."""
    if isinstance(part, list):
        return [_resolved(item, whole) for item in part]
    if not isinstance(part, dict) or "type" in part:
        return part
    if str(part.get("$ref")).startswith("#/"):
        found = whole
        for step in part["$ref"][2:].split("/"):
            key = int(step) if isinstance(found, list) else step
            found = found[key]
        return _resolved(found, whole)
    return {key: _resolved(value, whole) for key, value in part.items()}


def _read_configuration(work: ImportedWork, config: dict[str, Any], folder: Path) -> None:
    default = _table_or_file(config.get("defaultTest"), folder)
    unknown = _others(config, _CONFIGURATION_KEYS) + _others(config.get("evaluateOptions") or {}, _EVALUATE_OPTIONS)
    for key in unknown:
        work.leave_open(f"the configuration's `{key}`")
    tests: list[dict[str, Any]] = []
    for given in _tests(work, config.get("tests"), folder):
        for test in _with_defaults(given, default, folder):
            tests.append(test)
            _add_case(work, test)
    columns = {name: _column(name) for test in tests for name in test["vars"]}
    if len(set(columns.values())) < len(columns):
        work.leave_open("variables whose names differ only in letter case or in `-` and `_`")
    if any(map(_has_own_provider, tests)):
        work.why_no_endpoint = "some tests name their own provider or address"
        return
    try:
        work.endpoint = endpoint_of(config, folder, _request_options(work, tests), work.cases, columns)
    except NotCarriedOver as reason:
        work.why_no_endpoint = str(reason)


def _with_defaults(test: dict[str, Any], default: dict[str, Any], folder: Path) -> Iterator[dict[str, Any]]:
    """The test with `defaultTest` merged in, once for each combination of its variables."""
    variables = (default.get("vars") or {}) | _table_or_file(test.get("vars"), folder)
    options = (default.get("options") or {}) | (test.get("options") or {})
    asserts: list[Any] = []
    if not options.get("disableDefaultAsserts"):
        asserts += default.get("assert") or []
    asserts += test.get("assert") or []
    for combination in _combinations(variables, folder, options):
        yield default | test | {"vars": combination, "assert": asserts, "options": options}


def _has_own_provider(test: dict[str, Any]) -> bool:
    return "provider" in test or "providers" in test or not _ADDRESS_OPTIONS.isdisjoint(test["options"])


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
        given_path = entry["path"] if isinstance(entry, dict) else entry
        pattern = str(given_path).removeprefix("file://")
        if "://" in pattern or not pattern.lower().endswith((*_DOCUMENTS, ".jsonl", ".csv", ".xlsx", "*")):
            work.leave_open(f"the tests in {pattern}")
            continue
        names = TrackedFiles(folder).matching(pattern)
        if not names:
            raise InputError("no such file", str(folder / pattern))
        for name in names:
            path = folder / name
            if path.suffix.lower() in _DOCUMENTS:
                yield from _tests(work, _document(path), path.parent)
            elif path.suffix.lower() == ".jsonl":
                yield from map(json.loads, filter(str.strip, text_of(path).split("\n")))
            else:
                yield from _table_tests(path)


def _table_tests(path: Path) -> Iterator[dict[str, Any]]:
    table = read_table(read_bytes(path, str(path)), str(path))
    for cells in table.frame.iter_rows(named=True):
        yield _test_of_row({table.headers[key]: cell for key, cell in cells.items()})


def _test_of_row(row: dict[str, str | None]) -> dict[str, Any]:
    """A column is a variable, unless its name starts with two underscores."""
    variables = {}
    asserts = []
    other_keys = {}
    for name, cell in row.items():
        if not name.startswith("__"):
            variables[name] = cell or ""
        elif name.startswith("__expected"):
            if cell and cell.strip():
                asserts.append(from_cell(cell))
        elif cell and not name.startswith("__metadata"):
            other_keys[name.removeprefix("__")] = cell
    return {"vars": variables, "assert": asserts, **other_keys}


def _combinations(variables: dict[str, Any], folder: Path, options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """promptfoo makes a test of each item in a list of texts."""
    choices = []
    for value in variables.values():
        is_list_of_texts = isinstance(value, list) and value and isinstance(value[0], str)
        expands = is_list_of_texts and not options.get("disableVarExpansion")
        items = value if expands else [value]
        choices.append([_loaded(item, folder) for item in items])
    for values in product(*choices):
        yield dict(zip(variables, values, strict=True))


def _loaded(value: Any, folder: Path) -> Any:
    """A variable's value as promptfoo fills it in."""
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"file://[^*]*\.(txt|md)", value):
        return text_of(folder / value.removeprefix("file://")).strip()
    return value.removesuffix("\n")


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
    converted: Converted = []
    for assertion in test.get("assert") or []:
        converted += carry_over(work, case, assertion, variables)
    return converted


def _read_results(work: ImportedWork, results: list[dict[str, Any]]) -> None:
    """The answers of the first prompt and provider. Each result has its test, with the defaults merged in."""
    systems = sorted({result.get("promptIdx", 0) for result in results})
    for result in sorted(results, key=lambda result: result.get("testIdx", 0)):
        if result.get("promptIdx", 0) != systems[0]:
            continue
        test = result["testCase"]
        converted = _add_case(work, test | {"vars": test.get("vars") or result["vars"]})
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
    verdicts = []
    for assertion, checks in converted:
        for component in graded:
            if component.get("assertion") == assertion:
                verdicts.append((checks, component["pass"]))
    all_carried_over = all(checks for _, checks in converted)
    if not verdicts and all_carried_over and isinstance(result.get("success"), bool):
        names = dict.fromkeys(name for _, checks in converted for name in checks)
        verdicts.append((tuple(names), result["success"]))
    for checks, passed in verdicts:
        if checks:
            work.note_verdict(checks, passed)
