"""Reads a promptfoo configuration with its tests, or the JSON results that `promptfoo eval --output` writes."""

import json
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from workbench.base.errors import InputError
from workbench.base.secrets import masked
from workbench.base.storage import decode, read_bytes
from workbench.base.tracked_files import TrackedFiles
from workbench.base.words import column_key
from workbench.cases.formats.yaml import as_json_text
from workbench.cases.model import RESERVED
from workbench.cases.read import read_table
from workbench.onboarding.other_tools.imported import ImportedWork, JsonRow
from workbench.onboarding.other_tools.promptfoo_asserts import VARIABLE, carry_over, from_cell

_DOCUMENTS = (".yaml", ".yml", ".json")
_MOST_CASES = 100_000
_UNSUPPORTED_KEYS = ("threshold", "assertScoringFunction", "provider", "providerOutput")
_REQUEST_OPTIONS = ("temperature", "top_p", "seed", "max_tokens", "max_completion_tokens", "response_format", "stop")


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
    try:
        if "results" in document:
            _read_results(work, document["results"]["results"])
        else:
            _read_configuration(work, _resolved(document, document), path.parent)
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
        raise InputError("this looks like a file of promptfoo's, but it is in a form that is not known", name) from None
    if not work.cases or not work.inputs:
        raise InputError(f"no test with variables carries over. {' '.join(work.unsettled())}".strip(), name)
    return work


def _text(path: Path) -> str:
    return decode(read_bytes(path, str(path)), str(path))


def _document(path: Path) -> Any:
    return json.loads(_text(path) if path.suffix.lower() == ".json" else as_json_text(_text(path), str(path)))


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


def _listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _read_configuration(work: ImportedWork, config: dict[str, Any], folder: Path) -> None:
    default = config.get("defaultTest") or {}
    default = _document(folder / default.removeprefix("file://")) if isinstance(default, str) else default
    for key in ("scenarios", "redteam", "extensions"):
        if config.get(key):
            work.leave_open(f"the configuration's `{key}`")
    for test in _tests(work, config.get("tests"), folder):
        own = test.get("vars") or {}
        own = _document(folder / own.removeprefix("file://")) if isinstance(own, str) else own
        options = (default.get("options") or {}) | (test.get("options") or {})
        asserts = [
            *([] if options.get("disableDefaultAsserts") else default.get("assert") or []),
            *(test.get("assert") or []),
        ]
        for variables in _combinations((default.get("vars") or {}) | own, folder, options):
            _add_case(work, default | test | {"vars": variables, "assert": asserts, "options": options})
    _take_endpoint(
        work, _listed(config.get("prompts")), _listed(config.get("providers") or config.get("targets")), folder
    )


def _tests(work: ImportedWork, given: Any, folder: Path) -> Iterator[dict[str, Any]]:
    for entry in _listed(given):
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
                yield from map(json.loads, filter(str.strip, _text(path).split("\n")))
            else:
                yield from _table_tests(path)


def _table_tests(path: Path) -> Iterator[dict[str, Any]]:
    table = read_table(read_bytes(path, str(path)), str(path))
    for cells in table.frame.iter_rows(named=True):
        row = {table.headers[key]: cell for key, cell in cells.items()}
        yield {
            "vars": {name: cell or "" for name, cell in row.items() if not name.startswith("__")},
            "assert": [from_cell(cell) for name, cell in row.items() if cell and name.startswith("__expected")],
            "options": {key: row.get(f"__{key}") for key in ("prefix", "suffix") if row.get(f"__{key}")},
        } | {key: row[f"__{key}"] for key in ("description", "threshold") if row.get(f"__{key}")}


def _combinations(variables: dict[str, Any], folder: Path, options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """promptfoo makes a test of each item in a list of texts."""

    def choices(value: Any) -> list[Any]:
        expands = (
            isinstance(value, list) and value and isinstance(value[0], str) and not options.get("disableVarExpansion")
        )
        return [loaded(item) for item in (value if expands else [value])]

    def loaded(value: Any) -> Any:
        is_text_file = isinstance(value, str) and re.fullmatch(r"file://.*\.(txt|md)", value)
        return _text(folder / value.removeprefix("file://")).strip() if is_text_file else value

    return (dict(zip(variables, values, strict=True)) for values in product(*map(choices, variables.values())))


def _column(variable: str) -> str:
    key = column_key(variable)
    return f"var_{key}" if key in (*RESERVED, "description") or key.startswith("check_") else key


def _add_case(work: ImportedWork, test: dict[str, Any]) -> JsonRow:
    if len(work.cases) >= _MOST_CASES:
        raise InputError(f"The tests make more cases than the limit of {_MOST_CASES:,}.")
    variables = test.get("vars") or {}
    case: JsonRow = {"id": f"T{len(work.cases) + 1}"} | (
        {"description": test["description"]} if "description" in test else {}
    )
    case |= {_column(name): value for name, value in variables.items()}
    work.inputs += [key for key in map(_column, variables) if key not in work.inputs]
    work.cases.append(case)
    options = test.get("options") or {}
    unsupported = [key for key in _UNSUPPORTED_KEYS if test.get(key) is not None]
    for key in (*unsupported, *filter(options.get, ("prefix", "suffix", "transformVars"))):
        work.leave_open(f"a test's `{key}`", case)
    for name, value in variables.items():
        if isinstance(value, str) and value.startswith("file://"):
            work.leave_open(f"the variable {name}, which comes from {value}", case)
    transform = {"transform": True} if options.get("transform") or options.get("postprocess") else {}
    for assertion in test.get("assert") or []:
        carry_over(work, case, assertion | transform, variables)
    return case


def _read_results(work: ImportedWork, results: list[dict[str, Any]]) -> None:
    """The answers of the first prompt and provider. Each result has its test, with the defaults merged in."""
    systems = sorted({result.get("promptIdx", 0) for result in results})
    for result in sorted(results, key=lambda result: result.get("testIdx", 0)):
        if result.get("promptIdx", 0) == systems[0]:
            case = _add_case(work, result["testCase"] | {"vars": result["testCase"].get("vars") or result["vars"]})
            response = result.get("response") or {}
            answer = {"output": response["output"]} if response.get("output") is not None else {}
            work.answers.append({"id": case["id"]} | (answer or {"error": masked(str(result.get("error")))}))
            work.answered_by = result["provider"].get("label") or result["provider"]["id"]
    if len(systems) > 1:
        work.remarks.append(f"Of {len(systems)} prompts and providers, the answers of the first were taken.")


def _take_endpoint(work: ImportedWork, prompts: list[Any], providers: list[Any], folder: Path) -> None:
    """Takes the first prompt and provider, if they are a plain template and an OpenAI-compatible model."""
    if not prompts or not providers or not isinstance(prompt := prompts[0], str):
        return
    provider = providers[0] if isinstance(providers[0], dict) else {"id": providers[0]}
    model = re.fullmatch(r"openai:(?:chat:)?([^:]+)", str(provider.get("id")))
    config = provider.get("config") or {}
    if re.fullmatch(r"(file://)?\S+\.(txt|md)", prompt):
        prompt = _text(folder / prompt.removeprefix("file://"))
    elif prompt.startswith(("file://", "[")):
        return
    pieces = VARIABLE.split(prompt)
    texts, variables = pieces[::2], [_column(name) for name in pieces[1::2]]
    plain = not any(re.search(r"\{[{%#]|\n---\n|\\\Z", text) for text in texts) and set(variables) <= set(work.inputs)
    known = config.keys() <= {*_REQUEST_OPTIONS, "apiBaseUrl", "apiKeyEnvar", "apiKey"} and "transform" not in provider
    if not (model and variables and plain and known):
        return
    work.inputs = list(dict.fromkeys(variables))
    places = [*(f"{{{name}}}" for name in variables), ""]
    work.template = "".join(text.replace("{", r"\{") + place for text, place in zip(texts, places, strict=True))
    work.chat = {
        "url": config.get("apiBaseUrl", "https://api.openai.com/v1"),
        "model": model[1],
        "key_env": config.get("apiKeyEnvar", "OPENAI_API_KEY"),
    }
    if options := {key: config[key] for key in _REQUEST_OPTIONS if key in config}:
        work.chat["options"] = options
    if len(prompts) > 1 or len(providers) > 1:
        work.remarks.append("The candidate is the first prompt with the first provider. `compare` can try the others.")
