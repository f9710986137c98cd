"""The `python` and `json_schema` checks, which run in worker processes and under a time limit."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.storage import decode
from workbench.cases.json_columns import as_json, json_object
from workbench.cases.load import inputs_for
from workbench.grading.check_interface import Batch, CheckFunction, CheckSetup
from workbench.suite.system import System
from workbench.systems.source import Source

BUILT_IN_SECONDS = 5
USER_SECONDS = 30
OUTPUT_JSON = as_json(pl.col("output"))


def start_built_in(setup: CheckSetup, name: str, fixed_inputs: dict[str, object]) -> Source:
    """Starts a worker for a function of `worker_checks.py`."""
    system = System(python=f"_workbench.grading.worker_checks:{name}", timeout=setup.check.timeout or BUILT_IN_SECONDS)
    return setup.start(system, "check", fixed_inputs)


def input_json(batch: Batch) -> pl.Expr:
    inputs = pl.lit(batch.of_cases(batch.cases.inputs))
    return inputs if batch.cases.structured else as_json(inputs)


def trace_json() -> pl.Expr:
    """Each trace as JSON. One that is not JSON already becomes a JSON string."""
    trace = pl.col("trace")
    is_json = trace.str.json_path_match("$").is_not_null()
    return pl.when(is_json).then(trace).otherwise(as_json(trace))


def build_python(setup: CheckSetup) -> CheckFunction:
    check = setup.check
    system = System(python=check.python, timeout=check.timeout or USER_SECONDS, interpreter=check.interpreter)
    source = setup.start(system, "check", {})

    def apply(batch: Batch) -> pl.DataFrame:
        cells = batch.cases.values
        whole_cases = inputs_for(batch.cases, cells, tuple(cells.columns))[0]
        case = pl.lit(batch.of_cases(whole_cases))
        fields = {"output": OUTPUT_JSON, "trace": trace_json(), "input": input_json(batch), "case": case}
        return batch.ask(source, json_object(fields))

    return apply


def build_json_schema(setup: CheckSetup) -> CheckFunction:
    from jsonschema import SchemaError

    from workbench.grading.worker_checks import validator_of

    schema: Any = setup.check.json_schema
    if isinstance(schema, str):
        name = schema
        inline = schema.lstrip().startswith("{")
        try:
            text = name if inline else decode(setup.tracked.read(name, limits.SUITE_BYTES), name)
            schema = json.loads(text)
        except (InputError, ValueError, RecursionError) as error:
            raise setup.error(f"The schema cannot be read: {error}") from None
    if not isinstance(schema, dict):
        raise setup.error("A schema is a JSON object.")
    text = json.dumps(schema, default=str)
    try:
        validator = validator_of(text)
        validator.check_schema(schema)
    except (SchemaError, TypeError, AttributeError) as error:
        cause = getattr(error, "message", "see its `$schema`")
        raise setup.error(f"This is not a valid JSON Schema: {cause}.") from None
    if not schema.keys() & validator.VALIDATORS.keys():
        raise setup.error("The schema has no keyword such as `type` or `required`, so any JSON would meet it.")
    for target in _references(schema):
        if not target.startswith("#"):
            raise setup.error(f"The schema refers to {target!r}. Nothing is fetched: put that part under `$defs`.")
    source = start_built_in(setup, "json_schema", {"schema": text})
    return lambda batch: batch.ask(source, json_object({"output": OUTPUT_JSON}))


def _references(part: object) -> Iterator[str]:
    if isinstance(part, dict):
        for key in ("$ref", "$dynamicRef"):
            if isinstance(part.get(key), str):
                yield part[key]
        yield from _references(list(part.values()))
    elif isinstance(part, list):
        for item in part:
            yield from _references(item)
