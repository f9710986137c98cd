"""Converts promptfoo's assertions to checks. The suite sets `match_case`, as only the `i…` types ignore case."""

import re
from typing import Any

from workbench.base.json_text import cell_text
from workbench.onboarding.other_tools.imported import CheckNames, ImportedWork, JsonRow
from workbench.onboarding.other_tools.javascript_regex import in_python

VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
COMPUTED = re.compile(r"^(file://|package:)|\{[{%#]")
"""Finds a value that promptfoo loads, runs or fills in."""
_ANY_JSON = {"type": ["object", "array", "string", "number", "boolean", "null"]}
# Each becomes a regex. Our own `contains` and `equals` forgive typography and spaces, and promptfoo's do not.
_PATTERNS = {"equals": r"^{}\Z", "contains": "{}", "icontains": "(?i){}", "starts-with": "^{}"}
_TEXT_TYPES = (*_PATTERNS, "contains-all", "contains-any", "icontains-all", "icontains-any")
_BARE_TYPES = ("cost", "latency", "perplexity", "moderation", "guardrails")
_KEYS = {"type", "value", "metric", "weight"}
# The keywords that mean the same in promptfoo's draft of JSON Schema and in ours.
_SCHEMA_KEYWORDS = {
    *("type", "required", "enum", "const", "title", "description"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
}

Converted = list[tuple[dict[str, Any], CheckNames]]
"""Assertions, each with the checks that stand for it. One that did not carry over has none."""


def carry_over(work: ImportedWork, case: JsonRow, assertion: dict[str, Any], variables: dict[str, Any]) -> Converted:
    name = str(assertion.get("type"))
    value = assertion.get("value")
    unknown = sorted(assertion.keys() - _KEYS - {"assert"})
    if assertion.get("weight") == 0:
        remark = "An assertion of weight 0 fails no test, so it was left out."
        if remark not in work.remarks:
            work.remarks.append(remark)
        return []
    if name == "assert-set" and not unknown:
        converted: Converted = []
        for inner in assertion["assert"]:
            converted += carry_over(work, case, inner, variables)
        return converted
    checks = () if unknown else _add_checks(work, case, name, value, variables)
    if not checks:
        what = f"{name} with `{unknown[0]}`" if unknown else name
        if value is None:
            value = assertion.get("threshold")
        shown = cell_text(value, str)
        if shown:
            what += f": {shown}"
        work.leave_open(what, case)
    return [(assertion, checks)]


def _add_checks(work: ImportedWork, case: JsonRow, name: str, value: Any, variables: dict[str, Any]) -> CheckNames:
    """Adds nothing unless a check means the same as the assertion."""
    negate = name.startswith("not-")
    base = name.removeprefix("not-")
    if base == "is-json" and (value is None or _is_plain_schema(value)):
        return work.require_fixed(case, name, "json_schema", value or _ANY_JSON, negate)
    if base == "equals" and isinstance(value, dict) and not COMPUTED.search(str(value)):
        return work.require_fixed(case, name, "json_schema", {"const": value}, negate)
    texts = _texts(value, variables, several=base.endswith(("-all", "-any")))
    if not texts:
        return ()
    if base == "regex":
        pattern = in_python(texts[0])
        return work.require_fixed(case, name, "regex", pattern, negate) if pattern else ()
    if base not in _TEXT_TYPES:
        return ()
    family = base.removesuffix("-all").removesuffix("-any")
    if len(texts) > 1 and base.endswith("-any") and not negate:
        return work.require_any(case, name, "regex", _PATTERNS[family], texts)
    if len(texts) > 1 and base.endswith("-all") and negate:
        return ()  # No kind of check says "not all of these".
    shared_name = f"not-{family}" if negate else family
    return work.require(case, shared_name, "regex", _PATTERNS[family], texts, negate)


def _texts(value: Any, variables: dict[str, Any], several: bool) -> list[str]:
    """The texts that an assertion looks for. There are none if any of them is not certain."""
    items = value if several and isinstance(value, list) else [value]
    if not all(isinstance(item, str | int | float) for item in items):
        return []
    texts = [_filled(cell_text(item) or "", variables) for item in items]
    if several and isinstance(value, str):
        if re.search(r'["\\]', texts[0]):  # promptfoo has its own rules for quotes and backslashes in such a list.
            return []
        texts = [text.strip() for text in texts[0].split(",")]
    if any(not text or COMPUTED.search(text) for text in texts):
        return []
    return texts


def _filled(text: str, variables: dict[str, Any]) -> str:
    """Fills in each `{{variable}}` that is a text or a number, and leaves the others."""

    def value_of(placeholder: re.Match[str]) -> str:
        value = variables.get(placeholder[1])
        if isinstance(value, str | int | float):
            return cell_text(value) or ""
        return placeholder[0]

    return VARIABLE.sub(value_of, text)


def _is_plain_schema(schema: Any) -> bool:
    if not isinstance(schema, dict) or not schema or COMPUTED.search(str(schema)):
        return False
    inner = list(schema.get("properties", {}).values())
    if "items" in schema:
        inner.append(schema["items"])
    unknown = schema.keys() - _SCHEMA_KEYWORDS - {"properties", "items"}
    if isinstance(schema.get("additionalProperties"), bool):
        unknown.discard("additionalProperties")
    return not unknown and all(map(_is_plain_schema, inner))


def from_cell(cell: str) -> dict[str, Any]:
    """An `__expected` cell of a CSV file: `type: value`, a bare type, or else the whole answer.

    promptfoo keeps adding types, so whatever has the form of one is taken for one, and is unsettled if it is unknown.
    """
    cell = cell.strip()
    found = re.fullmatch(r"(?s)([a-z][a-z0-9-]*(?:\([\d.]+\))?)(?::(.*))?", cell)
    if found:
        name, value = found.groups()
        if value is not None:
            return {"type": name, "value": value.strip()}
        if re.search(r"[-(]", name) or name in _BARE_TYPES:
            return {"type": name, "value": None}
    return {"type": "equals", "value": cell}
