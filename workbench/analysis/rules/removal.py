"""Checks a real removal. The rules are taken out in a copy first, and every readable case is run."""

from collections.abc import Sequence

import polars as pl
from msgspec import Struct

from workbench.analysis.rules.edit import without
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.rule_set import encoded
from workbench.analysis.rules.trials import Trials, broken, fixed
from workbench.analysis.variants import Variant
from workbench.base.errors import InputError


class CheckedRemoval(Struct, frozen=True):
    texts: dict[str, str]
    breaks: pl.Series
    fixes: pl.Series


def checked_removal(trials: Trials, rules: Sequence[Rule]) -> CheckedRemoval:
    """Two redundant rules may cover each other, so removing both can break what removing either does not."""
    texts = without(trials.rule_set.sources, rules)
    (result,) = trials.run([Variant(encoded(texts), trials.rule_set.cases["case"])])
    if result.failure:
        raise InputError("The candidate would not load after that, so nothing was removed.")
    changes = trials.compared(result, trials.base)
    if changes["crashed"].any():
        raise InputError("The candidate would crash on some cases after that, so nothing was removed.")
    return CheckedRemoval(texts, broken(changes), fixed(changes))
