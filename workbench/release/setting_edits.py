"""The differences between two suite files, whatever their layout, order and comments."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec import structs

from workbench.base.secrets import scrubbed
from workbench.ledger.gate_entries import FORMER_NAME, Edit, former_name_edits
from workbench.suite.base import NEEDS_OWNER, SuiteTable
from workbench.suite.line import BOUNDS, Line
from workbench.suite.model import Spec
from workbench.suite.system import SOURCES, System

CANDIDATE_SETTING, THRESHOLD_SETTING = "candidate", "candidate.threshold"


def setting_edits(old: Spec, new: Spec, not_passing: Sequence[Line] = ()) -> list[Edit]:
    """`not_passing` are the old lines that failed or were undecided."""
    tables = [scrubbed(_text(structs.replace(spec.candidate, threshold=None)) or "") for spec in (old, new)]
    edits = [Edit(CANDIDATE_SETTING, tables[0], tables[1]), *_line_edits(old.lines, new.lines, not_passing)]
    before, after = _settings(old), _settings(new)
    edits += [Edit(key, before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key)]
    edits += former_name_edits(old.former_names, new.former_names)
    if old.candidate.threshold != new.candidate.threshold:
        edits.append(
            Edit(THRESHOLD_SETTING, _text(old.threshold_of(old.candidate)), _text(new.threshold_of(new.candidate)))
        )
    return [edit for edit in edits if edit.before != edit.after]


def needs_entry(edit: Edit) -> bool:
    """The first rule: what existed was changed or removed."""
    if edit.what == THRESHOLD_SETTING:
        # The candidate's threshold is its own business, unless the gate was waiting for an owner to choose one.
        return edit.before == _text(NEEDS_OWNER)
    # An older name changes how the baseline and the old cases are read, so even adding one needs an entry.
    return edit.what.startswith(FORMER_NAME) or (edit.before is not None and edit.what != CANDIDATE_SETTING)


def source_of(system: System) -> str:
    """Where its answers come from, in words."""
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
    for apart in ("candidate", "line", "check", "price", "score", "labels"):
        del keys[apart]
    keys |= {f"score.{key}": value for key, value in (structs.asdict(spec.score) if spec.score else {}).items()}
    keys |= {f"check {check.name}": check for check in spec.check}
    keys |= {f"price of {price.model}": price for price in spec.price}
    return {key: _text(value) for key, value in keys.items()}


def _name(line: Line) -> str:
    return f"line {line_name(line)}"


def _line_edits(old: Sequence[Line], new: Sequence[Line], not_passing: Sequence[Line]) -> Iterator[Edit]:
    gone, come = ([line for line in dict.fromkeys(one) if line not in other] for one, other in ((old, new), (new, old)))
    heirs: dict[Line, Line] = {}
    # Of two lines with one name, each goes with the one that has its kinds of bound.
    for key in (_shape, _name):
        for line in (line for line in gone if line not in heirs):
            if heir := next((other for other in come if key(other) == key(line)), None):
                heirs[line] = heir
                come.remove(heir)
    unnamed = {structs.replace(line, name=None) for line in new}
    for line in gone:
        heir = heirs.get(line)
        eased = line in not_passing and structs.replace(line, name=None) not in unnamed and _eased(line, heir)
        yield Edit(_name(line), _text(line), _text(heir), eased)
    yield from (Edit(_name(line), None, _text(line)) for line in come)


def _shape(line: Line) -> str:
    return f"{_name(line)} {list(line.bounds)}"


def _eased(old: Line, new: Line | None) -> bool:
    unbound = dict.fromkeys((*BOUNDS, "name"))
    # A line that now measures something else is as good as removed.
    if new is None or structs.replace(old, **unbound) != structs.replace(new, **unbound):
        return True
    for key, was in old.bounds.items():
        now = new.bounds.get(key)
        if now is None or (
            not isinstance(was, str) and not isinstance(now, str) and (now < was if key == "min" else now > was)
        ):
            return True
    return False
