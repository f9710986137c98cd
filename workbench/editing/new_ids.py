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
_HEX = r"^[0-9a-f]{12,}$"
_NUMBERED = r"^(\D{0,20})(\d{1,15})$"
_LETTERS = "23456789abcdefghjkmnpqrstvwxyz"
_MADE_HERE = rf"^(c|\D{{1,20}}-)(?:[{_LETTERS}]{{8}}|[0-9a-f]{{12}})$"
_RECENT = 200


def new_id(snapshot: CaseSnapshot, split: str | None) -> str:
    return new_ids(snapshot, split, [random_seed()])[0]


def random_seed() -> str:
    return "".join(secrets.choice(_LETTERS) for _ in range(8))


def new_ids(snapshot: CaseSnapshot, split: str | None, seeds: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """One id for each seed. A seed is a few letters unique to a case. `taken` are the ids of other new cases."""
    recent = _recent_ids(snapshot, split)
    # A random id from this function may end in a digit by chance, so it does not count as numbered.
    made_here = recent.str.contains(_MADE_HERE) & ~recent.str.contains(r"^(c|.*-)\d+$")
    if made_here.any() and made_here.all():
        prefix = _commonest_prefix(recent, _MADE_HERE)
        return [prefix + seed for seed in seeds]
    recent = recent.filter(~made_here)
    if _mostly(recent, _UUID):
        return [_uuid_from(seed) for seed in seeds]
    if _mostly(recent, _HEX):
        latest = recent.filter(recent.str.contains(_HEX))[-1]
        return [_hex_from(seed, len(latest)) for seed in seeds]
    numbered = recent.filter(recent.str.contains(_NUMBERED))
    if numbered.is_empty():
        return ["c" + seed for seed in seeds]
    prefix = _commonest_prefix(numbered, _NUMBERED)
    next_numbers = _next_numbers(snapshot, prefix, numbered[-1], len(seeds), taken)
    if next_numbers:
        return next_numbers
    start = f"{prefix.rstrip('-')}-" if prefix else "c"
    return [start + seed for seed in seeds]


def _recent_ids(snapshot: CaseSnapshot, split: str | None) -> pl.Series:
    """The last ids that the files give in this split or, if there are none, in any split."""
    cases = snapshot.cases
    no_ids = pl.Series(dtype=pl.String).clear(len(cases))
    ids = cases.values.get_column("id", default=no_ids)
    in_split = ids.filter(cases.meta["split"].eq_missing(split)).drop_nulls()
    if in_split.is_empty():
        return ids.drop_nulls().tail(_RECENT)
    return in_split.tail(_RECENT)


def _commonest_prefix(ids: pl.Series, pattern: str) -> str:
    prefix: str = ids.str.extract(pattern, 1).mode().sort()[0]
    return prefix


def _mostly(ids: pl.Series, pattern: str) -> bool:
    return 2 * ids.str.contains(pattern).sum() > len(ids)


def _uuid_from(seed: str) -> str:
    digest = shake_128(seed.encode()).digest(16)
    return str(uuid.UUID(bytes=digest, version=4))


def _hex_from(seed: str, length: int) -> str:
    digits = shake_128(seed.encode()).hexdigest(length)
    # A letter in front keeps a spreadsheet from reading a number.
    return "a" + digits[: length - 1]


def _next_numbers(snapshot: CaseSnapshot, prefix: str, like: str, size: int, taken: Sequence[str]) -> list[str] | None:
    """None where the next number may be taken: on another branch, by a recorded answer, or by a case that is gone."""
    suite = snapshot.suite
    systems = (suite.spec.candidate, suite.spec.baseline)
    if top_of(suite.root) or any(system and system.answers for system in systems):
        return None
    first = _highest_number(snapshot, prefix, taken) + 1
    has_leading_zeros = re.search(r"(?<!\d)0\d", like)
    digits = len(re.sub(r"\D", "", like)) if has_leading_zeros else 0
    ids = [f"{prefix}{number:0{digits}}" for number in range(first, first + size)]
    ledger = read_if_there(ledger_path(suite), suite.shown(ledger_path(suite))) or b""
    quoted_in_ledger = set(ledger.decode(errors="replace").split('"'))
    if quoted_in_ledger.intersection(ids):
        return None
    return ids


def _highest_number(snapshot: CaseSnapshot, prefix: str, taken: Sequence[str]) -> int:
    """The highest number that follows the prefix in the id of a case, a deleted case or a row of the queue."""
    logged = LabelLog(snapshot.suite).present
    queued = [item.id for item in Queue(snapshot.suite).items]
    others = pl.Series([*logged, *queued, *taken], dtype=pl.String)
    ids = pl.concat([snapshot.cases.ids, others])
    numbers = ids.str.extract(rf"^{pl.escape_regex(prefix)}([0-9]{{1,15}})$", 1)
    highest = numbers.cast(pl.Int64).max()
    return highest if isinstance(highest, int) else 0
