"""Shares the queue's rows among people, with no server: a row's owner follows from its id and their names alone."""

from collections.abc import Sequence
from zlib import crc32

import polars as pl

from workbench.base.errors import InputError
from workbench.base.words import count, one_line, some
from workbench.editing.labeller import user_name
from workbench.editing.proposal import Proposal
from workbench.editing.snapshot import CaseSnapshot

_HALF_WORD = 1 << 16
_WORD = 1 << 32
_MULTIPLIERS = (0x7FEB352D, 0x846CA68B)


def is_same_person(one: str, other: str) -> bool:
    return _folded(one) == _folded(other)


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


def mixed(numbers: pl.Series, salt: str) -> pl.Series:
    """Hashes 32-bit numbers with a text. Two checkouts must agree on the result, so it uses only arithmetic."""
    salt_number = pl.lit(crc32(salt.encode()), pl.UInt64)
    mix = pl.lit(numbers).cast(pl.UInt64).xor(salt_number)
    for multiplier in _MULTIPLIERS:
        mix = mix.xor(mix // _HALF_WORD) * pl.lit(multiplier, pl.UInt64) % _WORD
    return pl.select(mix.xor(mix // _HALF_WORD)).to_series()


def owners_of(numbers: pl.Series, people: Sequence[str], not_for: pl.Series) -> pl.Series:
    """Each row goes to the person with whose name it has the highest hash, other than the one in `not_for`.

    So a person who joins takes some rows from each of the others, and no row passes between those.
    """
    if not people:
        return pl.repeat(None, len(numbers), dtype=pl.String, eager=True)
    barred = not_for.drop_nulls().unique().to_list()
    best = pl.DataFrame({"barred": not_for}).with_columns(owner=pl.lit(people[0]), score=pl.lit(-1, pl.Int64))
    for person in people:
        spellings = [name for name in barred if is_same_person(name, person)]
        is_barred = pl.col("barred").is_in(spellings).fill_null(False)
        hashes = mixed(numbers, _folded(person)).cast(pl.Int64)
        score = pl.when(is_barred).then(-1).otherwise(hashes)
        owner = pl.when(score > pl.col("score")).then(pl.lit(person)).otherwise("owner")
        best = best.with_columns(owner=owner, score=pl.max_horizontal(score, "score"))
    return best["owner"]


def share(snapshot: CaseSnapshot, names: Sequence[str]) -> Proposal:
    """Shares the work among these people, by git's `user.name`. With fewer than two, it is no longer shared."""
    distinct = {_folded(name): one_line(name) for name in names if name.strip()}
    people = list(distinct.values())
    if len(people) < 2:
        return Proposal(snapshot.files(), "stopped sharing the queue", logged={"people": ()})
    me = user_name(snapshot.suite.root)
    if me is None:
        raise InputError("People are known by git's user.name, and this checkout has none. Set it with `git config`.")
    notes = ["Commit the label log, so that the others get it. Each name must be that person's git user.name."]
    if not any(is_same_person(person, me) for person in people):
        notes.insert(0, f"You are {one_line(me)}, so none of the rows is yours.")
    what = f"shared the queue among {count(len(people), 'person', 'people')}: {some(people)}"
    return Proposal(snapshot.files(), what, notes=notes, logged={"people": tuple(people)})
