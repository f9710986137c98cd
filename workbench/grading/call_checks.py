"""The `calls` check: which tools an agent called, with which arguments, in which order and how often."""

import json
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import msgspec
import polars as pl

from workbench.base.words import count, one_line, some
from workbench.cases.model import Cases
from workbench.grading.check_interface import Batch, CheckFunction, CheckSetup
from workbench.grading.traces import ToolCall, calls_in
from workbench.suite import template
from workbench.suite.check import Call, Check

_NO_NEGATE = 'With `negate`, this passes if just one call is missing. Forbid each call with {tool = "…", times = 0}.'
_parsed = lru_cache(1024)(template.parse)


def build_calls(setup: CheckSetup) -> CheckFunction:
    check = setup.check
    assert check.calls is not None
    given = _as_calls(check.calls)
    if check.negate and len(given) > 1 and not check.in_order:
        raise setup.error(_NO_NEGATE)

    names = check.columns

    @cache
    def expected(cells: tuple[str, ...]) -> list[Call]:
        values = dict(zip(names, cells, strict=True))
        if (listed := _listed_in_cell(check, values)) is not None:
            return listed
        return [Call(_filled(it.tool, values), _filled(it.arguments, values), it.times, it.at_most) for it in given]

    def apply(batch: Batch) -> pl.DataFrame:
        columns = [batch.of_cases(batch.cases.column(name)) for name in names]
        cached_result = cache(lambda trace, *cells: _result(check, expected(cells), trace, batch.cases.match_case))
        found = pl.DataFrame(
            [cached_result(*row) for row in zip(batch.rows["trace"], *columns, strict=True)],
            schema={"holds": pl.Boolean, "why": pl.String, "error": pl.String},
            orient="row",
        )
        return batch.results(*map(pl.lit, found))

    return apply


def _as_calls(given: str | Call | tuple[str | Call, ...]) -> list[Call]:
    return [Call(call) if isinstance(call, str) else call for call in (given if isinstance(given, tuple) else [given])]


def _listed_in_cell(check: Check, values: dict[str, str]) -> list[Call] | None:
    """With `calls = "{column}"`, the calls that the cell lists as JSON. None if it holds one tool's name."""
    if not isinstance(check.calls, str) or (text := _filled(check.calls, values))[0] not in "[{":
        return None
    return _as_calls(msgspec.json.decode(text, type=Call | tuple[str | Call, ...]))


def refuse_unusable_lists(check: Check, cases: Cases, applies: pl.Series) -> None:
    """Refuses a case whose own list of calls cannot be read, or would check nothing."""
    if not isinstance(check.calls, str) or len(check.columns) != 1:
        return
    cells = cases.column(name := check.columns[0])
    for cell in cells.filter(applies).unique(maintain_order=True):
        try:
            listed = _listed_in_cell(check, {name: cell})
        except msgspec.DecodeError:
            fault = 'It must list calls: ["search", {"tool": "refund", "arguments": {…}}].'
        else:
            if listed == [] and not check.only:
                fault = "It lists no call. To forbid all, give the check only = true."
            elif check.negate and not check.in_order and len(listed or ()) > 1:
                fault = _NO_NEGATE
            else:
                continue
        case = (applies & (cells == cell)).arg_true()[0]
        raise cases.error(f"The check {check.name!r} cannot use this case's {name!r}. {fault}", case)


def _filled(value: Any, cells: dict[str, str]) -> Any:
    if isinstance(value, str):
        return "".join(text + (cells[name].strip() if name else "") for text, name in _parsed(value))
    if isinstance(value, dict):
        return {key: _filled(item, cells) for key, item in value.items()}
    return [_filled(item, cells) for item in value] if isinstance(value, list) else value


def _matches(call: Call, made: ToolCall, match_case: bool) -> bool:
    return made.tool == call.tool and (not call.arguments or _same(call.arguments, made.arguments, match_case))


def _same(wanted: Any, given: Any, match_case: bool) -> bool:
    """Whether an argument matches. It may have further keys. Cells are text, so "40" is 40, but "007" is not 7."""
    if isinstance(wanted, str) != isinstance(given, str):
        try:
            wanted, given = (json.loads(it) if isinstance(it, str) else it for it in (wanted, given))
        except (ValueError, RecursionError):
            return False
    if isinstance(wanted, dict) and isinstance(given, dict):
        return all(key in given and _same(item, given[key], match_case) for key, item in wanted.items())
    if isinstance(wanted, list) and isinstance(given, list):
        return len(wanted) == len(given) and all(_same(*pair, match_case) for pair in zip(wanted, given, strict=True))
    if isinstance(wanted, str) and isinstance(given, str) and not match_case:
        return wanted.strip().lower() == given.strip().lower()
    return bool(wanted == given) and isinstance(wanted, bool) == isinstance(given, bool)


def _result(
    check: Check, expected: list[Call], trace: str, match_case: bool
) -> tuple[bool | None, str | None, str | None]:
    """Whether the check holds for one trace, what it found, and the error if there is one."""
    made = calls_in(trace)
    if made is None:
        return None, None, "found no tool calls that it can read in the trace"
    for call in expected:
        if call.arguments and any(it.tool == call.tool and not isinstance(it.arguments, dict) for it in made):
            return None, None, "found a call whose arguments are not a JSON object"
    positions = [[at for at, it in enumerate(made) if _matches(call, it, match_case)] for call in expected]
    fault = _count_fault(expected, positions, made) or (check.in_order and _order_fault(expected, positions))
    if not fault and check.only and (others := sorted(set(range(len(made))).difference(*positions))):
        fault = f"also calls {some([str(made[at]) for at in others], 3)}"
    shown = [str(made[at]) for at in sorted(set().union(*positions))]
    return not fault, one_line(fault or (f"calls {some(shown, 3)}" if shown else "makes no such call"), 600), None


def _shown(call: Call) -> str:
    return str(ToolCall(call.tool, call.arguments)) if call.arguments else call.tool


def _count_fault(expected: list[Call], positions: list[list[int]], made: Sequence[ToolCall]) -> str | None:
    for call, found in zip(expected, positions, strict=True):
        # A call that is listed twice is wanted twice.
        least = call.times if call.times is not None else 0 if call.at_most is not None else expected.count(call)
        most = call.times if call.times is not None else call.at_most
        if least and not found:
            near = [str(it) for it in made if it.tool == call.tool]
            return f"never calls {_shown(call)}" + (f", only {some(near, 2)}" if near else "")
        if len(found) < least or (most is not None and len(found) > most):
            bound = f"over the limit of {most}" if call.at_most is not None else f"not {least}"
            return f"calls {_shown(call)} {count(len(found), 'time')}, {bound}"
    return None


def _order_fault(expected: list[Call], positions: list[list[int]]) -> str | None:
    """No call may come before an earlier one in the list. If a lookup is first, refund, lookup, refund fails."""
    last, before = -1, None
    for number, (call, found) in enumerate(zip(expected, positions, strict=True)):
        taken = {at for earlier in positions[:number] for at in earlier}
        later = [at for at in found if at > last]
        if before and found and (not later or any(at < last and at not in taken for at in found)):
            return f"calls {_shown(call)} before {_shown(before)}"
        if later:
            last, before = later[0], call
    return None
