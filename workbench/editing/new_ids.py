"""The ids of new cases. They follow the pattern of the existing ids, wherever that cannot cause a collision."""

import re
import secrets
import uuid
from collections.abc import Sequence
from hashlib import shake_128

import polars as pl

from workbench.base.repo import top_of
from workbench.base.storage import read_if_there
from workbench.editing.label_log import LabelLog
from workbench.editing.queue import Queue
from workbench.editing.snapshot import CaseSnapshot
from workbench.ledger.file import ledger_path

_UUID = r"^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$"
_HEX, _NUMBERED = r"^[0-9a-f]{12,}$", r"^(\D{0,20})(\d{1,15})$"
_LETTERS = "23456789abcdefghjkmnpqrstvwxyz"
_MADE_HERE = rf"^(c|\D{{1,20}}-)(?:[{_LETTERS}]{{8}}|[0-9a-f]{{12}})$"
_RECENT = 200


def new_id(snapshot: CaseSnapshot, split: str | None) -> str:
    return new_ids(snapshot, split, [random_seed()])[0]


def random_seed() -> str:
    return "".join(secrets.choice(_LETTERS) for _ in range(8))


def new_ids(snapshot: CaseSnapshot, split: str | None, seeds: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """One id for each seed. A seed is a few letters unique to a case. `taken` are the ids of other new cases."""
    cases = snapshot.cases
    ids = cases.values.get_column("id", default=pl.Series(dtype=pl.String).clear(len(cases)))
    beside = ids.filter(cases.meta["split"].eq_missing(split)).drop_nulls()
    recent = (beside if len(beside) else ids.drop_nulls()).tail(_RECENT)
    # A random id from this function may end in a digit by chance, so it does not count as numbered.
    made_here = recent.str.contains(_MADE_HERE) & ~recent.str.contains(r"^(c|.*-)\d+$")
    if made_here.any() and made_here.all():
        prefix = recent.str.extract(_MADE_HERE, 1).mode().sort()[0]
        return [prefix + seed for seed in seeds]
    recent = recent.filter(~made_here)
    if _mostly(recent, _UUID):
        return [str(uuid.UUID(bytes=shake_128(seed.encode()).digest(16), version=4)) for seed in seeds]
    # A letter in front keeps a spreadsheet from reading a number.
    if _mostly(recent, _HEX):
        size = len(recent.filter(recent.str.contains(_HEX))[-1])
        return ["a" + shake_128(seed.encode()).hexdigest(size)[: size - 1] for seed in seeds]
    if not len(numbered := recent.filter(recent.str.contains(_NUMBERED))):
        return ["c" + seed for seed in seeds]
    prefix = numbered.str.extract(_NUMBERED, 1).mode().sort()[0]
    start = f"{prefix.rstrip('-')}-" if prefix else "c"
    return _next_numbers(snapshot, prefix, numbered[-1], len(seeds), taken) or [start + seed for seed in seeds]


def _mostly(ids: pl.Series, pattern: str) -> bool:
    return 2 * ids.str.contains(pattern).sum() > len(ids)


def _next_numbers(snapshot: CaseSnapshot, prefix: str, like: str, size: int, taken: Sequence[str]) -> list[str] | None:
    """None where the next number may be taken: on another branch, by a recorded answer, or by a case that is gone."""
    suite, spec = snapshot.suite, snapshot.suite.spec
    if top_of(suite.root) or any(system and system.answers for system in (spec.candidate, spec.baseline)):
        return None
    others = [*LabelLog(suite).present, *(item.id for item in Queue(suite).items), *taken]
    ids = pl.concat([snapshot.cases.ids, pl.Series(others, dtype=pl.String)])
    last = ids.str.extract(rf"^{pl.escape_regex(prefix)}([0-9]{{1,15}})$", 1).cast(pl.Int64).max()
    first = (last if isinstance(last, int) else 0) + 1
    digits = len(re.sub(r"\D", "", like)) if re.search(r"(?<!\d)0\d", like) else 0
    new = [f"{prefix}{number:0{digits}}" for number in range(first, first + size)]
    ledger = read_if_there(ledger_path(suite), suite.shown(ledger_path(suite))) or b""
    return new if set(ledger.decode(errors="replace").split('"')).isdisjoint(new) else None
