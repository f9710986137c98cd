"""`python` and `json_schema`: checks that run as code, in worker processes and under a time limit."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.storage import decode
from workbench.cases.load import inputs_for
from workbench.cases.model import Cases
from workbench.cases.wrapping import as_json, json_object
from workbench.grading.marking import Batch, Marker, SuiteCheck
from workbench.suite.system import System

BUILT_IN_SECONDS, USER_SECONDS = 5, 30


def hosted(rule: SuiteCheck, name: str, given: dict[str, object]) -> Callable[[Batch, pl.Expr], pl.DataFrame]:
    """A function of `hosted.py`, which is given each output and `case`."""
    system = System(python=f"_workbench.grading.hosted:{name}", timeout=rule.check.timeout or BUILT_IN_SECONDS)
    source = rule.host.source(rule, system, "check", given)
    return lambda batch, case: batch.ask(source, json_object({"output": as_json(pl.col("output")), "case": case}))


def input_json(batch: Batch) -> pl.Expr:
    inputs = pl.lit(batch.of_cases(batch.cases.inputs))
    return inputs if batch.cases.structured else as_json(inputs)


def trace_json() -> pl.Expr:
    """A trace is JSON, or else a system's own words."""
    trace = pl.col("trace")
    return pl.when(trace.str.json_path_match("$").is_not_null()).then(trace).otherwise(as_json(trace))


def python(rule: SuiteCheck) -> Marker:
    check = rule.check
    system = System(python=check.python, timeout=check.timeout or USER_SECONDS, interpreter=check.interpreter)
    source = rule.host.source(rule, system, "check", {})

    def mark(batch: Batch) -> pl.DataFrame:
        case = pl.lit(batch.of_cases(_whole(batch.cases)))
        fields = {"output": as_json(pl.col("output")), "trace": trace_json(), "input": input_json(batch), "case": case}
        return batch.ask(source, json_object(fields))

    return mark


def _whole(cases: Cases) -> pl.Series:
    return inputs_for(cases, cases.values, tuple(cases.values.columns))[0]


def check_schema(rule: SuiteCheck) -> Marker:
    from jsonschema import SchemaError

    from workbench.grading.hosted import validator_of

    schema: Any = rule.check.json_schema
    if isinstance(schema, str):
        name, inline = schema, schema.lstrip().startswith("{")
        try:
            text = name if inline else decode(rule.host.tracked(rule.suite.root).read(name, limits.SUITE_BYTES), name)
            schema = json.loads(text)
        except (InputError, ValueError, RecursionError) as error:
            raise rule.error(f"The schema cannot be read: {error}") from None
    if not isinstance(schema, dict):
        raise rule.error("A schema is a JSON object.")
    text = json.dumps(schema, default=str)
    try:
        (validator := validator_of(text)).check_schema(schema)
    except (SchemaError, TypeError, AttributeError) as error:
        raise rule.error(
            f"This is not a valid JSON Schema: {getattr(error, 'message', 'see its `$schema`')}."
        ) from None
    if not schema.keys() & validator.VALIDATORS.keys():
        raise rule.error("The schema has no keyword such as `type` or `required`, so any JSON would meet it.")
    for target in _references(schema):
        if not target.startswith("#"):
            raise rule.error(f"The schema refers to {target!r}. Nothing is fetched: put that part under `$defs`.")
    ask = hosted(rule, "json_schema", {"schema": text})
    return lambda batch: ask(batch, pl.lit("null"))


def _references(part: object) -> Iterator[str]:
    if isinstance(part, dict):
        yield from (part[key] for key in ("$ref", "$dynamicRef") if isinstance(part.get(key), str))
    if isinstance(part, dict | list):
        for each in part.values() if isinstance(part, dict) else part:
            yield from _references(each)
