"""Converts promptfoo's assertions to checks. The suite sets `match_case`, as only the `i…` types ignore case."""

import re
from typing import Any

from workbench.base.json_text import cell_text
from workbench.onboarding.other_tools.imported import ImportedWork, JsonRow

VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_ANY_JSON = {"type": ["object", "array", "string", "number", "boolean", "null"]}
_TEXT_TYPES = {
    # The kind of check, its template, and whether one item of a list is enough.
    "equals": ("equals", "{}", False),
    "contains": ("contains", "{}", False),
    "contains-all": ("contains", "{}", False),
    "contains-any": ("contains", "{}", True),
    "icontains": ("regex", "(?i){}", False),
    "icontains-all": ("regex", "(?i){}", False),
    "icontains-any": ("regex", "(?i){}", True),
    "starts-with": ("regex", "^{}", False),
}


def carry_over(work: ImportedWork, case: JsonRow, assertion: dict[str, Any], variables: dict[str, Any]) -> None:
    name, value = str(assertion.get("type")), assertion.get("value")
    if name == "assert-set" and "threshold" not in assertion:
        for inner in assertion["assert"]:
            carry_over(work, case, inner | ({"transform": True} if assertion.get("transform") else {}), variables)
    elif assertion.get("transform") or not _add_checks(work, case, name, value, variables):
        shown = cell_text(assertion.get("threshold") if value is None else value, str)
        what = f"{name} after a transform" if assertion.get("transform") else name
        work.leave_open(f"{what}: {shown}" if shown else what, case)


def _add_checks(work: ImportedWork, case: JsonRow, name: str, value: Any, variables: dict[str, Any]) -> bool:
    """Returns False if no check means the same as the assertion."""
    negate, base = name.startswith("not-"), name.removeprefix("not-")
    if base == "is-json" and (value is None or isinstance(value, dict)):
        work.require_fixed(case, name, "json_schema", value or _ANY_JSON, negate)
        return True
    if base.endswith(("-all", "-any")):
        items = value if isinstance(value, list) else [item.strip() for item in str(value).split(",")]
    else:
        items = [value]
    texts = [_filled(cell_text(item, str) or "", variables) for item in items]
    if (
        value is None
        or not texts
        or any(not it.strip() or re.search(r"^(file://|package:)|\{[{%]", it) for it in texts)
    ):
        return False
    if base == "regex":
        if usable := _means_the_same_in_python(texts[0]):
            work.require_fixed(case, name, "regex", texts[0], negate)
        return usable
    if base not in _TEXT_TYPES:
        return False
    kind, template, one_is_enough = _TEXT_TYPES[base]
    if negate and kind == "contains":
        kind = "regex"  # promptfoo also forbids 555 inside 5551234, which `contains` passes over.
    if len(texts) > 1 and one_is_enough != negate:
        if negate:  # No kind of check says "not all of these".
            return False
        work.require_any(case, name, template, texts)
    elif kind == "equals":
        if not negate and "check_equals" in case:
            return False
        work.require(case, name, kind, template, texts, negate)
    elif any(text != text.strip() for text in texts):
        # Spaces around a cell's value would be lost.
        for text in texts:
            work.require_any(case, name, template, [text], negate)
    else:
        work.require(case, name.removesuffix("-all").removesuffix("-any"), kind, template, texts, negate)
    return True


def _filled(text: str, variables: dict[str, Any]) -> str:
    return VARIABLE.sub(lambda found: cell_text(variables.get(found[1], found[0]), str) or "", text)


def _means_the_same_in_python(pattern: str) -> bool:
    try:
        re.compile(pattern)
    except re.error:
        return False
    return "[^]" not in pattern


def from_cell(cell: str) -> dict[str, Any]:
    """An `__expected` cell of a CSV file: `type: value`, `type(threshold): value`, a bare type, or the whole answer."""
    found = re.fullmatch(r"(?s)([a-z][a-z0-9-]*)(?:\([\d.]+\))?(?::\s*(.*))?", cell.strip())
    base = found[1].removeprefix("not-") if found else ""
    if found and (
        base in _TEXT_TYPES or base in _OTHER_TYPES or re.match(r"(is|contains|llm|model|context|rouge)-", base)
    ):
        return {"type": found[1], "value": found[2]}
    return {"type": "equals", "value": cell}


_OTHER_TYPES = (
    *("regex", "javascript", "python", "ruby", "fn", "eval", "grade", "similar", "levenshtein", "latency", "cost"),
    *("perplexity", "perplexity-score", "factuality", "answer-relevance", "classifier", "moderation", "webhook"),
    *("bleu", "gleu", "meteor", "g-eval", "select-best", "finish-reason", "word-count", "tool-call-f1"),
)
