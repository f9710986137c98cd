"""The calls, tokens and money that judges used. Reports show them, and no line counts them."""

from collections.abc import Iterable, Sequence

import polars as pl
from msgspec import Struct

from workbench.cases.cells import numbers
from workbench.suite.system import Price
from workbench.systems.answers import Identity
from workbench.systems.worker.answer_rows import REQUESTED


class JudgeUsage(Struct, frozen=True):
    name: str
    """Such as `judge of 'polite'`, or `calibration in polite`."""
    calls: int
    tokens: float | None = None
    cost: float | None = None
    """Both are None if unknown."""


def price_of(prices: Sequence[Price], names: Iterable[str | None]) -> Price | None:
    """The price of the first of a model's names that has one."""
    by_model = {price.model: price for price in prices}
    for name in names:
        if name and name in by_model:
            return by_model[name]
    return None


def usage_of(name: str, replies: pl.DataFrame, judge: Identity, prices: Sequence[Price]) -> JudgeUsage:
    """`replies` has one row for each call."""

    def total(column: str) -> float | None:
        if column not in replies or not replies[column].count():
            return None
        return float(numbers(replies[column]).sum())

    tokens = total("tokens")
    tokens_in = total("tokens_in")
    tokens_out = total("tokens_out")
    if tokens_in is None or tokens_out is None:
        return JudgeUsage(name, replies.height, tokens)
    requested = str(replies[REQUESTED].first()) if REQUESTED in replies else None
    price = price_of(prices, [requested, judge.model, judge.name])
    cost = (tokens_in * price.input + tokens_out * price.output) / 1e6 if price else None
    return JudgeUsage(name, replies.height, tokens or tokens_in + tokens_out, cost)


def added_up(usages: Iterable[JudgeUsage]) -> tuple[JudgeUsage, ...]:
    """One total for each name."""
    totals: dict[str, JudgeUsage] = {}
    for new in usages:
        old = totals.get(new.name)
        if old:
            new = JudgeUsage(
                new.name,
                calls=old.calls + new.calls,
                tokens=_sum(old.tokens, new.tokens),
                cost=_sum(old.cost, new.cost),
            )
        totals[new.name] = new
    return tuple(totals.values())


def _sum(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first + second
