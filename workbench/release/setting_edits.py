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
    was, now = (scrubbed(_text(structs.replace(spec.candidate, threshold=None)) or "") for spec in (old, new))
    edits = [Edit("candidate", was, now, kind="candidate"), *_line_edits(old.lines, new.lines, not_passing)]
    before, after = _settings(old), _settings(new)
    edits += [
        Edit(key, before.get(key), after.get(key), kind=_SETTING_KINDS.get(key, "other")) for key in before | after
    ]
    edits += former_name_edits(old.former_names, new.former_names)
    if old.candidate.threshold != new.candidate.threshold:
        thresholds = [_text(spec.threshold_of(spec.candidate)) for spec in (old, new)]
        edits.append(Edit("candidate.threshold", thresholds[0], thresholds[1], kind="candidate threshold"))
    return [edit for edit in edits if edit.before != edit.after]


def needs_entry(edit: Edit) -> bool:
    """Whether the edit needs a ledger entry whatever the verdict: it changes or removes a part of the old gate."""
    if edit.kind == "candidate threshold":
        # A candidate may set its own threshold, unless the gate was waiting for an owner to choose one.
        return edit.before == _text(NEEDS_OWNER)
    # A label's older name changes how the baseline and the old cases are read, so even adding one needs an entry.
    return edit.kind == "former name" or (edit.before is not None and edit.kind != "candidate")


def source_of(system: System) -> str:
    """Where a system's answers come from, in words."""
    if system.chat:
        return f"{system.chat.model} at {system.chat.url}"
    if system.command:
        return scrubbed(" ".join(system.command))
    columns = [f"column {name}" for name in system.columns.values() if system.is_recorded]
    return SOURCES[system.kind].wording.format(", ".join(filter(None, [getattr(system, system.kind), *columns])))


def line_name(line: Line) -> str:
    return line.title + (f" per {'/'.join(line.slices)}" if line.per and not line.name else "")


def bounds_before(line: Line, edits: Sequence[Edit]) -> Line:
    """The line with the bounds that it had before these edits, which are oldest first."""
    for edit in reversed(edits):
        if edit.before and (edit.what, edit.after) == (_name(line), _text(line)):
            was = dict(pair.partition(" = ")[::2] for pair in edit.before.split("\n"))
            line = structs.replace(line, **{key: _bound(was[key]) for key in line.bounds if key in was})
    return line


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
    whole = isinstance(value, float) and value.is_integer()
    return msgspec.json.encode(value, order="sorted").decode().removesuffix(".0" if whole else "")


def _settings(spec: Spec) -> dict[str, str | None]:
    keys = structs.asdict(spec)
    for compared_separately in ("candidate", "line", "check", "price", "score", "labels"):
        del keys[compared_separately]
    keys |= {f"score.{key}": value for key, value in (structs.asdict(spec.score) if spec.score else {}).items()}
    keys |= {f"check {check.name}": check for check in spec.check}
    keys |= {f"price of {price.model}": price for price in spec.price}
    return {key: _text(value) for key, value in keys.items()}


def _name(line: Line) -> str:
    return f"line {line_name(line)}"


def _line_edits(old: Sequence[Line], new: Sequence[Line], not_passing: Sequence[Line]) -> Iterator[Edit]:
    removed = [line for line in dict.fromkeys(old) if line not in new]
    added = [line for line in dict.fromkeys(new) if line not in old]
    replacements: dict[Line, Line] = {}
    # Two lines may share a name, so first pair those that also have the same kinds of bound.
    for key in (_name_and_bounds, _name):
        for line in (line for line in removed if line not in replacements):
            if match := next((other for other in added if key(other) == key(line)), None):
                replacements[line] = match
                added.remove(match)
    unnamed = {structs.replace(line, name=None) for line in new}
    for line in removed:
        replacement = replacements.get(line)
        eased = line in not_passing and structs.replace(line, name=None) not in unnamed and _eased(line, replacement)
        yield Edit(_name(line), _text(line), _text(replacement), eased, kind="line")
    yield from (Edit(_name(line), None, _text(line), kind="line") for line in added)


def _name_and_bounds(line: Line) -> str:
    return f"{_name(line)} {list(line.bounds)}"


def _eased(old: Line, new: Line | None) -> bool:
    unbound = dict.fromkeys((*BOUNDS, "name"))
    # A line that now measures something else counts as removed.
    if new is None or structs.replace(old, **unbound) != structs.replace(new, **unbound):
        return True
    for key, was in old.bounds.items():
        now = new.bounds.get(key)
        if now is None or (
            not isinstance(was, str) and not isinstance(now, str) and (now < was if key == "min" else now > was)
        ):
            return True
    return False
