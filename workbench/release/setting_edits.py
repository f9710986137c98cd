"""Lists the differences between two suite files, ignoring layout, order and comments."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec import structs

from workbench.base.secrets import scrubbed
from workbench.ledger.gate_entries import Edit, EditKind, former_name_edits
from workbench.suite.base import NEEDS_OWNER, SuiteTable
from workbench.suite.line import BOUNDS, Line
from workbench.suite.model import Spec
from workbench.suite.system import SOURCES, System

_SETTING_KINDS: dict[str, EditKind] = {"cases": "case files", "score.threshold": "suite threshold"}


def setting_edits(old: Spec, new: Spec, not_passing: Sequence[Line] = ()) -> list[Edit]:
    """`not_passing` are the old lines that failed or were undecided."""
    edits = [Edit("candidate", _candidate_text(old), _candidate_text(new), kind="candidate")]
    edits += _line_edits(old.lines, new.lines, not_passing)
    before = _settings(old)
    after = _settings(new)
    for key in before | after:
        kind = _SETTING_KINDS.get(key, "other")
        edits.append(Edit(key, before.get(key), after.get(key), kind=kind))
    edits += former_name_edits(old.former_names, new.former_names)
    if old.candidate.threshold != new.candidate.threshold:
        was = _text(old.threshold_of(old.candidate))
        now = _text(new.threshold_of(new.candidate))
        edits.append(Edit("candidate.threshold", was, now, kind="candidate threshold"))
    return [edit for edit in edits if edit.before != edit.after]


def _candidate_text(spec: Spec) -> str:
    """The candidate's settings without its threshold, which is an edit of its own."""
    candidate = structs.replace(spec.candidate, threshold=None)
    return scrubbed(_text(candidate) or "")


def needs_entry(edit: Edit) -> bool:
    """Whether the edit needs a ledger entry whatever the verdict: it changes or removes a part of the old gate."""
    if edit.kind == "candidate threshold":
        # A candidate may set its own threshold, unless the gate was waiting for an owner to choose one.
        return edit.before == _text(NEEDS_OWNER)
    if edit.kind == "former name":
        # A label's older name changes how the baseline and the old cases are read, so even adding one needs an entry.
        return True
    if edit.kind == "candidate":
        return False
    return edit.before is not None


def source_of(system: System) -> str:
    """Where a system's answers come from, in words."""
    if system.chat:
        return f"{system.chat.model} at {system.chat.url}"
    if system.command:
        return scrubbed(" ".join(system.command))
    places = [getattr(system, system.kind)]
    if system.is_recorded:
        places += [f"column {name}" for name in system.columns.values()]
    where = ", ".join(filter(None, places))
    return SOURCES[system.kind].wording.format(where)


def line_name(line: Line) -> str:
    if line.per and not line.name:
        return f"{line.title} per {'/'.join(line.slices)}"
    return line.title


def bounds_before(line: Line, edits: Sequence[Edit]) -> Line:
    """The line with the bounds that it had before these edits, which are oldest first."""
    for edit in reversed(edits):
        if not edit.before:
            continue
        made_this_line = edit.what == _name(line) and edit.after == _text(line)
        if made_this_line:
            old_values = _values_in(edit.before)
            old_bounds = {key: _bound(old_values[key]) for key in line.bounds if key in old_values}
            line = structs.replace(line, **old_bounds)
    return line


def _values_in(text: str) -> dict[str, str]:
    """Reads back the keys and values of a table that `_text` wrote."""
    values = {}
    for row in text.split("\n"):
        key, _, value = row.partition(" = ")
        values[key] = value
    return values


def _bound(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return NEEDS_OWNER


def _text(value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, SuiteTable):
        return "\n".join(f"{key} = {_text(item)}" for key, item in msgspec.to_builtins(value).items())
    text = msgspec.json.encode(value, order="sorted").decode()
    if isinstance(value, float) and value.is_integer():
        return text.removesuffix(".0")
    return text


def _settings(spec: Spec) -> dict[str, str | None]:
    keys = structs.asdict(spec)
    for compared_separately in ("candidate", "line", "check", "price", "score", "labels"):
        del keys[compared_separately]
    if spec.score:
        keys |= {f"score.{key}": value for key, value in structs.asdict(spec.score).items()}
    keys |= {f"check {check.name}": check for check in spec.check}
    keys |= {f"price of {price.model}": price for price in spec.price}
    return {key: _text(value) for key, value in keys.items()}


def _name(line: Line) -> str:
    return f"line {line_name(line)}"


def _line_edits(old: Sequence[Line], new: Sequence[Line], not_passing: Sequence[Line]) -> Iterator[Edit]:
    removed = [line for line in dict.fromkeys(old) if line not in new]
    added = [line for line in dict.fromkeys(new) if line not in old]
    replacements = _replacements(removed, added)
    new_without_names = {structs.replace(line, name=None) for line in new}
    for line in removed:
        replacement = replacements.get(line)
        is_only_renamed = structs.replace(line, name=None) in new_without_names
        eased = line in not_passing and not is_only_renamed and _eased(line, replacement)
        yield Edit(_name(line), _text(line), _text(replacement), eased, kind="line")
    for line in added:
        if line not in replacements.values():
            yield Edit(_name(line), None, _text(line), kind="line")


def _replacements(removed: Sequence[Line], added: Sequence[Line]) -> dict[Line, Line]:
    """Pairs each removed line with the added line that took its place, if there is one."""
    replacements: dict[Line, Line] = {}
    unpaired = list(added)
    # Two lines may share a name, so first pair those that also have the same kinds of bound.
    for key in (_name_and_bounds, _name):
        for line in removed:
            if line in replacements:
                continue
            match = next((other for other in unpaired if key(other) == key(line)), None)
            if match:
                replacements[line] = match
                unpaired.remove(match)
    return replacements


def _name_and_bounds(line: Line) -> str:
    return f"{_name(line)} {list(line.bounds)}"


def _eased(old: Line, new: Line | None) -> bool:
    if new is None:
        return True
    without_bounds = dict.fromkeys((*BOUNDS, "name"))
    if structs.replace(old, **without_bounds) != structs.replace(new, **without_bounds):
        # A line that now measures something else counts as removed.
        return True
    return any(_is_easier(key, was, new.bounds.get(key)) for key, was in old.bounds.items())


def _is_easier(key: str, was: float | str, now: float | str | None) -> bool:
    """Whether a bound was removed, or now asks for less."""
    if now is None:
        return True
    if isinstance(was, str) or isinstance(now, str):
        # A bound that waits for an owner has no number to compare.
        return False
    if key == "min":
        return now < was
    return now > was
