"""What each answer took: tokens, seconds and money."""

from collections.abc import Callable

import polars as pl

from workbench.cases.cells import numbers
from workbench.suite.model import Spec
from workbench.systems.answers import Answers
from workbench.systems.completion import REQUESTED
from workbench.systems.worker.answer_rows import LATENCY


def usage_of(answers: Answers, field: Callable[[str], pl.Series], spec: Spec) -> dict[str, pl.Series]:
    """The outcome columns `latency`, `tokens`, `tokens_in`, `tokens_out` and `cost`. Null is unknown, never free."""
    tokens, tokens_in, tokens_out = (numbers(field(name)) for name in ("tokens", "tokens_in", "tokens_out"))
    cost = tokens.clear(len(tokens))
    if tokens_in.count():
        tokens = tokens.fill_null(tokens_in + tokens_out)
        prices = {price.model: price for price in spec.price}
        names = (str(field(REQUESTED).first()), answers.identity.model, answers.identity.name)
        if price := next((prices[name] for name in names if name in prices), None):
            cost = (tokens_in * price.input + tokens_out * price.output) / 1e6
    latency = numbers(field(LATENCY))
    return {"latency": latency, "tokens": tokens, "tokens_in": tokens_in, "tokens_out": tokens_out, "cost": cost}
