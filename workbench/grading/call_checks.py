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
_Result = tuple[bool | None, str | None, str | None]
"""Whether the check holds for one trace, what it found, and the error if there is one."""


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
        listed = _listed_in_cell(check, values)
        if listed is not None:
            return listed
        return [_filled_call(call, values) for call in given]

    def apply(batch: Batch) -> pl.DataFrame:
        @cache
        def result_of(trace: str, *cells: str) -> _Result:
            return _result(check, expected(cells), trace, batch.cases.match_case)

        columns = [batch.of_cases(batch.cases.column(name)) for name in names]
        found = pl.DataFrame(
            [result_of(*row) for row in zip(batch.rows["trace"], *columns, strict=True)],
            schema={"holds": pl.Boolean, "why": pl.String, "error": pl.String},
            orient="row",
        )
        return batch.results(*map(pl.lit, found))

    return apply


def _as_calls(given: str | Call | tuple[str | Call, ...]) -> list[Call]:
    calls = []
    several = given if isinstance(given, tuple) else (given,)
    for call in several:
        if isinstance(call, str):
            call = Call(call)
        calls.append(call)
    return calls


def _listed_in_cell(check: Check, values: dict[str, str]) -> list[Call] | None:
    """With `calls = "{column}"`, the calls that the cell lists as JSON. None if it holds one tool's name."""
    if not isinstance(check.calls, str):
        return None
    text = _filled(check.calls, values)
    if text[0] not in "[{":
        return None
    return _as_calls(msgspec.json.decode(text, type=Call | tuple[str | Call, ...]))


def refuse_unusable_lists(check: Check, cases: Cases, applies: pl.Series) -> None:
    """Refuses a case whose own list of calls cannot be read, or would check nothing."""
    if not isinstance(check.calls, str) or len(check.columns) != 1:
        return
    name = check.columns[0]
    cells = cases.column(name)
    for cell in cells.filter(applies).unique(maintain_order=True):
        fault = _list_fault(check, name, cell)
        if fault:
            case = (applies & (cells == cell)).arg_true()[0]
            raise cases.error(f"The check {check.name!r} cannot use this case's {name!r}. {fault}", case)


def _list_fault(check: Check, name: str, cell: str) -> str | None:
    try:
        listed = _listed_in_cell(check, {name: cell})
    except msgspec.DecodeError:
        return 'It must list calls: ["search", {"tool": "refund", "arguments": {…}}].'
    if listed == [] and not check.only:
        return "It lists no call. To forbid all, give the check only = true."
    if check.negate and not check.in_order and len(listed or ()) > 1:
        return _NO_NEGATE
    return None


def _filled_call(call: Call, cells: dict[str, str]) -> Call:
    return Call(_filled(call.tool, cells), _filled(call.arguments, cells), call.times, call.at_most)


def _filled(value: Any, cells: dict[str, str]) -> Any:
    if isinstance(value, str):
        filled = ""
        for text, name in _parsed(value):
            filled += text
            if name:
                filled += cells[name].strip()
        return filled
    if isinstance(value, dict):
        return {key: _filled(item, cells) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, cells) for item in value]
    return value


def _matches(call: Call, made: ToolCall, match_case: bool) -> bool:
    return made.tool == call.tool and (not call.arguments or _same(call.arguments, made.arguments, match_case))


def _same(wanted: Any, given: Any, match_case: bool) -> bool:
    """Whether an argument matches. It may have further keys. Cells are text, so "40" is 40, but "007" is not 7."""
    if isinstance(wanted, str) != isinstance(given, str):
        try:
            if isinstance(wanted, str):
                wanted = json.loads(wanted)
            else:
                given = json.loads(given)
        except (ValueError, RecursionError):
            return False
    if isinstance(wanted, dict) and isinstance(given, dict):
        return all(key in given and _same(item, given[key], match_case) for key, item in wanted.items())
    if isinstance(wanted, list) and isinstance(given, list):
        if len(wanted) != len(given):
            return False
        return all(_same(*pair, match_case) for pair in zip(wanted, given, strict=True))
    if isinstance(wanted, str) and isinstance(given, str) and not match_case:
        return wanted.strip().lower() == given.strip().lower()
    return bool(wanted == given) and isinstance(wanted, bool) == isinstance(given, bool)


def _result(check: Check, expected: list[Call], trace: str, match_case: bool) -> _Result:
    made = calls_in(trace)
    if made is None:
        return None, None, "found no tool calls that it can read in the trace"
    unreadable = {call.tool for call in made if not isinstance(call.arguments, dict)}
    if any(call.arguments and call.tool in unreadable for call in expected):
        return None, None, "found a call whose arguments are not a JSON object"
    positions = [_positions_of(call, made, match_case) for call in expected]
    matched: set[int] = set().union(*positions)
    fault = _count_fault(expected, positions, made)
    if not fault and check.in_order:
        fault = _order_fault(expected, positions)
    if not fault and check.only and len(matched) < len(made):
        others = [str(call) for position, call in enumerate(made) if position not in matched]
        fault = f"also calls {some(others, 3)}"
    if fault:
        return False, one_line(fault, 600), None
    if not matched:
        return True, "makes no such call", None
    shown = [str(made[position]) for position in sorted(matched)]
    return True, one_line(f"calls {some(shown, 3)}", 600), None


def _positions_of(call: Call, made: Sequence[ToolCall], match_case: bool) -> list[int]:
    return [position for position, other in enumerate(made) if _matches(call, other, match_case)]


def _shown(call: Call) -> str:
    return str(ToolCall(call.tool, call.arguments)) if call.arguments else call.tool


def _allowed_times(call: Call, expected: list[Call]) -> tuple[int, int | None]:
    """The least and the most times that a call may be made."""
    if call.times is not None:
        return call.times, call.times
    if call.at_most is not None:
        return 0, call.at_most
    # A call that is listed twice is wanted twice.
    return expected.count(call), None


def _count_fault(expected: list[Call], positions: list[list[int]], made: Sequence[ToolCall]) -> str | None:
    for call, found in zip(expected, positions, strict=True):
        least, most = _allowed_times(call, expected)
        if least and not found:
            near = [str(other) for other in made if other.tool == call.tool]
            instead = f", only {some(near, 2)}" if near else ""
            return f"never calls {_shown(call)}{instead}"
        if len(found) < least or (most is not None and len(found) > most):
            bound = f"over the limit of {most}" if call.at_most is not None else f"not {least}"
            return f"calls {_shown(call)} {count(len(found), 'time')}, {bound}"
    return None


def _order_fault(expected: list[Call], positions: list[list[int]]) -> str | None:
    """No call may come before an earlier one in the list. If a lookup is first, refund, lookup, refund fails."""
    last = -1
    before = None
    for number, (call, found) in enumerate(zip(expected, positions, strict=True)):
        taken = {at for earlier in positions[:number] for at in earlier}
        later = [at for at in found if at > last]
        comes_early = not later or any(at < last and at not in taken for at in found)
        if before and found and comes_early:
            return f"calls {_shown(call)} before {_shown(before)}"
        if later:
            last = later[0]
            before = call
    return None
