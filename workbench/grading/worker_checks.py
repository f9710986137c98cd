"""Built-in checks whose regexes may never finish. They run in a worker process, which is ended after a time limit."""

import json
import re
from functools import cache
from typing import Any


def regex(output: str, case: str) -> tuple[bool, str]:
    """`case` is the pattern, as filled in for this case."""
    found = re.search(case, output)
    return (True, f"has “{found[0]}”") if found else (False, f"has no match for “{case}”")


@cache
def validator_of(schema: str) -> Any:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    document = json.loads(schema)
    kind = validators.validator_for(document, Draft202012Validator)
    # Left to itself, the library fetches a `$ref` that is a URL. An empty registry fetches nothing.
    return kind(document, registry=Registry(), format_checker=kind.FORMAT_CHECKER)


def json_schema(output: str, schema: str) -> tuple[bool, str]:
    from jsonschema.exceptions import best_match

    def refuse(word: str) -> None:
        raise ValueError(f"{word} is not a JSON value")

    try:
        value = json.loads(output, parse_constant=refuse)
    except ValueError as error:
        return False, f"is not JSON: {error}"
    fault = best_match(validator_of(schema).iter_errors(value))
    return (True, "meets the schema") if fault is None else (False, f"{fault.json_path}: {fault.message[:500]}")
