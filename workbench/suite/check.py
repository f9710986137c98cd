"""The `[[check]]` tables."""

from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta, field

from workbench.suite import template
from workbench.suite.base import SuiteTable, doc
from workbench.suite.system import System

CHECK_KINDS = ("equals", "contains", "number", "regex", "json_schema", "calls", "python", "judge")
"""Checks are applied in this order, which puts the cheapest first."""


class Call(SuiteTable, frozen=True):
    tool: Annotated[str, Meta(min_length=1, description="The tool's name")]
    arguments: Annotated[dict[str, Any], doc("Arguments that the call has. It may have others")] = field(
        default_factory=dict
    )
    times: Annotated[int, Meta(ge=0, description="Exactly how often. By default, once or more")] | None = None
    at_most: Annotated[int, Meta(ge=0, description="At most how often, which may be never")] | None = None

    def __post_init__(self) -> None:
        if self.times is not None and self.at_most is not None:
            raise ValueError("give `times` or `at_most`, not both")


class Check(SuiteTable, frozen=True):
    name: Annotated[str, doc("What lines and reports call this check")]
    where: Annotated[str | None, doc("SQL over the cases' columns: the cases that it applies to")] = None
    negate: Annotated[bool, doc("Pass when the check does not hold")] = False
    equals: Annotated[str | None, doc("The whole output. {column} is the case's value")] = None
    contains: Annotated[
        str | tuple[str, ...] | None, doc("Text that the output holds, or a list. {column} is the case's value")
    ] = None
    number: Annotated[float | str | None, doc("The last number in the output. {column} is the case's value")] = None
    tolerance: Annotated[float, Meta(ge=0, description="With `number`: how far off it may be")] | None = None
    regex: Annotated[
        str | tuple[str, ...] | None, doc("A pattern found in the output, with regard to letter case, or a list")
    ] = None
    json_schema: Annotated[str | dict[str, Any] | None, doc("A JSON Schema that the output meets, or its file")] = None
    calls: Annotated[
        str | Call | tuple[str | Call, ...] | None, doc("Tool calls in the trace, or a {column} that lists them")
    ] = None
    in_order: Annotated[bool, doc("With `calls`: they come in the order given")] = False
    only: Annotated[bool, doc("With `calls`: there is no other call")] = False
    python: Annotated[str | None, doc('A function of the output that returns true or false: "file.py:name"')] = None
    judge: Annotated[str | System | None, doc("The suite that calibrates the judge, or an uncalibrated judge")] = None
    timeout: Annotated[float, Meta(gt=0, description="Seconds allowed per output")] | None = None
    interpreter: Annotated[str | None, doc("With `python`: the Python that runs it")] = None

    def __post_init__(self) -> None:
        given = [kind for kind in CHECK_KINDS if getattr(self, kind) is not None]
        if len(given) != 1:
            found = f"has {' and '.join(given)}" if given else "checks nothing"
            raise ValueError(f"{self.name!r} {found}. Give one of: {', '.join(CHECK_KINDS)}")
        if self._is_empty():
            raise ValueError(f"`{given[0]}` is empty, so {self.name!r} would check nothing")
        if (self.in_order or self.only) and self.calls is None:
            raise ValueError("`in_order` and `only` go with `calls`")
        if self.tolerance is not None and self.number is None:
            raise ValueError("`tolerance` goes with `number`")
        if self.interpreter and not self.python:
            raise ValueError("`interpreter` goes with `python`")
        if self.timeout and self.judge:
            raise ValueError("a judge's `timeout` goes in its own table, beside its `rubric`")
        if isinstance(self.judge, System) and not self.judge.is_judge:
            raise ValueError("a judge needs a `rubric`, and one of `chat`, `python` and `command`")

    def _is_empty(self) -> bool:
        value = getattr(self, self.kind)
        if value in ({}, ()):
            return not self.only  # With `only`, an empty list of calls means that none is allowed.
        items = value if isinstance(value, tuple) else [value]
        return any(isinstance(item, str) and not item.strip() for item in items)

    @property
    def kind(self) -> str:
        return next(kind for kind in CHECK_KINDS if getattr(self, kind) is not None)

    @property
    def columns(self) -> list[str]:
        """The keys of the columns that the check refers to as {column}."""
        names = []
        for text in _texts([self.equals, self.contains, self.number, self.regex, self.calls]):
            names += template.columns(text)
        return list(dict.fromkeys(names))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Call):
        yield from _texts([value.tool, value.arguments])
    elif isinstance(value, dict):
        yield from _texts(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
