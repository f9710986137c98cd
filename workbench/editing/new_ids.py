"""The id of a new case. It follows the pattern of the others, as far as no two cases can then get the same."""

import re
import secrets
import uuid

import polars as pl

from workbench.base.repo import top_of
from workbench.base.storage import read_if_there
from workbench.editing.label_log import LabelLog
from workbench.editing.snapshot import CaseSnapshot
from workbench.ledger.file import ledger_path

_UUID = r"^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$"
_HEX, _NUMBERED = r"^[0-9a-f]{12,}$", r"^(\D{0,20})(\d{1,15})$"
_RECENT = 200


def new_id(snapshot: CaseSnapshot, split: str | None) -> str:
    cases = snapshot.cases
    ids = cases.values.get_column("id", default=pl.Series(dtype=pl.String).clear(len(cases)))
    beside = ids.filter(cases.meta["split"].eq_missing(split)).drop_nulls()
    recent = (beside if len(beside) else ids.drop_nulls()).tail(_RECENT)
    if _mostly(recent, _UUID):
        return str(uuid.uuid4())
    if _mostly(recent, _HEX):
        size = len(recent.filter(recent.str.contains(_HEX))[-1])
        return secrets.choice("abcdf") + secrets.token_hex(size)[: size - 1]
    if not len(numbered := recent.filter(recent.str.contains(_NUMBERED))):
        return _random("c")
    prefix = numbered.str.extract(_NUMBERED, 1).mode().sort()[0]
    # A letter in front keeps a spreadsheet from reading a number.
    return _next_number(snapshot, prefix, numbered[-1]) or _random(f"{prefix.rstrip('-')}-" if prefix else "c")


def _mostly(ids: pl.Series, pattern: str) -> bool:
    return 2 * ids.str.contains(pattern).sum() > len(ids)


def _random(prefix: str) -> str:
    return prefix + "".join(secrets.choice("23456789abcdefghjkmnpqrstvwxyz") for _ in range(8))


def _next_number(snapshot: CaseSnapshot, prefix: str, like: str) -> str | None:
    """None where the next number may be taken: on another branch, by a recorded answer, or by a case that is gone."""
    suite, spec = snapshot.suite, snapshot.suite.spec
    if top_of(suite.root) or any(system and system.answers for system in (spec.candidate, spec.baseline)):
        return None
    others = [*LabelLog(suite).present, *(item.id for item in snapshot.waiting())]
    ids = pl.concat([snapshot.cases.ids, pl.Series(others, dtype=pl.String)])
    last = ids.str.extract(rf"^{pl.escape_regex(prefix)}([0-9]{{1,15}})$", 1).cast(pl.Int64).max()
    digits = len(re.sub(r"\D", "", like)) if re.search(r"(?<!\d)0\d", like) else 0
    id = f"{prefix}{(last if isinstance(last, int) else 0) + 1:0{digits}}"
    ledger = read_if_there(ledger_path(suite), suite.shown(ledger_path(suite))) or b""
    return None if f'"{id}"'.encode() in ledger else id
