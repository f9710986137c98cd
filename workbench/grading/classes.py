"""The labels of a suite, and what `[score]` makes of them."""

import polars as pl
from msgspec import Struct

from workbench.base.errors import InputError, suggest
from workbench.base.words import some
from workbench.cases.model import Cases
from workbench.cases.spelling import folded
from workbench.suite.model import Suite


class Classes(Struct, frozen=True):
    labels: list[str]
    """Those that the cases use, in any split."""
    match_case: bool = False
    positive: str | None = None
    negative: str | None = None
    fallback: str | None = None

    @property
    def pair(self) -> tuple[str, str] | None:
        """The two classes, where there are just two."""
        if self.positive and self.negative:
            return self.positive, self.negative
        return (self.labels[0], self.labels[1]) if len(self.labels) == 2 else None

    def find(self, name: str) -> str | None:
        """A label as the cases spell it."""
        *keys, wanted = pl.select(folded(pl.lit(pl.Series([*self.labels, name])), self.match_case)).to_series()
        return self.labels[keys.index(wanted)] if wanted in keys else None

    def named(self, name: str) -> str:
        if (label := self.find(name)) is None:
            raise InputError(f"No case has the label {name!r}.{suggest(name, self.labels)}")
        return label


def classes_of(suite: Suite, cases: Cases, labels: list[str] | None = None) -> Classes:
    plain, score = Classes(labels or cases.labels(), cases.match_case), suite.spec.score
    if score is None:
        return plain
    if score.positive is None:
        name = score.fallback or ""
        # No case need have the fallback label, which is then always wrong.
        fallback = plain.find(name) or (name if cases.match_case else name.lower())
        return Classes(plain.labels, cases.match_case, fallback=fallback)
    with suite.at("score", "positive"):
        positive = plain.named(score.positive)
    if len(plain.labels) > 2:
        rarest = cases.meta["label"].drop_nulls().value_counts().sort("count", "label")["label"][0]
        message = f"`positive` is for two classes, and the cases have {len(plain.labels)}: {some(plain.labels)}."
        raise cases.error(message, (cases.meta["label"] == rarest).arg_true()[0])
    negative = next((label for label in plain.labels if label != positive), f"not {positive}")
    return Classes(plain.labels, cases.match_case, positive, negative)
