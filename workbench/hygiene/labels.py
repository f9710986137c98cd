"""Findings about the labels: how they are spread over the splits, and how they are spelled."""

import re
from collections.abc import Iterator, Sequence
from math import sqrt

import polars as pl
from rapidfuzz import distance, process

from workbench.base.words import count
from workbench.cases.former_names import field_labels
from workbench.cases.model import Cases
from workbench.cases.spelling import fold_all
from workbench.hygiene.finding import Finding
from workbench.hygiene.splitting import SHARE
from workbench.suite.model import Suite

ENOUGH = 10
"""The holdout cases that a label needs. With fewer, one case moves its recall by over a tenth."""
MOST_LABELS = 2_000
"""With more distinct labels than this, they are free-text answers and not classes."""
_GAP = 0.02
_SIGMAS = 3.5
"""A label's shares of the two splits differ if they are this far apart, and by this many standard errors."""
_FEWEST_FOR_SHARE = 20  # cases; a smaller set does not show what share its authors want


class Balance:
    """How each label's cases are divided between the holdout and dev."""

    def __init__(self, cases: Cases, share: float | None = None) -> None:
        labels = cases.kind().items(cases.meta["label"]).select("row", "label")
        labels = labels if cases.kind().single else labels.unique()
        tally = (
            labels.with_columns(cases.meta["holdout"].gather(labels["row"]))
            .group_by("label")
            .agg(pl.col("holdout").sum(), pl.len())
            .sort("label")
        )
        self.counts: dict[str, tuple[int, int]] = {
            label: (holdout, total - holdout) for label, holdout, total in tally.rows()
        }
        """Each label's cases in the holdout, and in dev."""
        self.holdout = int(cases.meta["holdout"].sum())
        self.dev = len(cases) - self.holdout
        self.share = share or self._present_share()
        """The share of new cases that should go to the holdout."""

    def _present_share(self) -> float:
        """It is rounded to 5%, or each new case would move the target for the next."""
        total = self.holdout + self.dev
        if total < _FEWEST_FOR_SHARE or not self.holdout or not self.dev:
            return SHARE
        twentieths = round(20 * self.holdout / total)
        return min(max(twentieths, 1), 19) / 20

    def suits_holdout(self, label: str | None) -> bool:
        """Whether a new case with this label should go to the holdout, to keep the label near the target share."""
        if label:
            holdout, dev = self.counts.get(label, (0, 0))
        else:
            holdout = self.holdout
            dev = self.dev
        if holdout == 0 and dev > 0:
            return True
        # A close call goes to the side that the whole set is short of.
        shortfall = self.share * (self.holdout + self.dev) - self.holdout
        nudge = min(max(shortfall, -0.4), 0.4)
        return holdout + 0.5 < self.share * (holdout + dev + 1) + nudge


def known_labels(suite: Suite, cases: Cases) -> list[str]:
    """The labels that the cases use, and those that the suite lists before any case has them."""
    used = cases.labels()
    if not suite.spec.labels:
        return used
    # The list also holds the older names of the labels of `also` fields.
    others: list[str] = []
    if len(cases):
        for field in suite.spec.also or ():
            others += field_labels(cases, field)
    names = pl.Series([*used, *others, *suite.spec.labels], dtype=pl.String)
    first = fold_all(names, cases.match_case).is_first_distinct()
    start = len(used) + len(others)
    return sorted([*used, *names[start:].filter(first[start:])])


def enough_per_label(suite: Suite) -> int:
    """The holdout cases that every label needs."""
    lines = [line for line in suite.spec.line if "label" in line.slices or suite.spec.label in line.slices]
    return max([ENOUGH, *(line.min_cases or 0 for line in lines)])


def balance_findings(suite: Suite, balance: Balance) -> Iterator[Finding]:
    if len(balance.counts) > MOST_LABELS:
        return
    enough = enough_per_label(suite)
    for label, (holdout, dev) in balance.counts.items():
        if holdout < enough:
            has = f"only {count(holdout, 'holdout case')}" if holdout else "no holdout case"
            yield Finding("thin_label", [], f"{label} has {has}: add {enough - holdout}", label=label)
        if holdout and far_apart(holdout, balance.holdout, dev, balance.dev, _GAP, _SIGMAS):
            message = f"{label} is {holdout / balance.holdout:.1%} of the holdout and {dev / balance.dev:.1%} of dev"
            yield Finding("label_mix", [], message, label=label)


def far_apart(one: int, of_one: int, other: int, of_other: int, gap: float, sigmas: float) -> bool:
    """Whether two shares differ by more than chance would give, and by `gap` or by a factor of two."""
    if not (of_one and of_other):
        return False
    low, high = sorted((one / of_one, other / of_other))
    pooled = (one + other) / (of_one + of_other)
    noise = sqrt(pooled * (1 - pooled) * (1 / of_one + 1 / of_other))
    return high - low > sigmas * noise and (high - low >= gap or high >= 2 * low)


def likely_meant(label: str, known: Sequence[str]) -> str | None:
    """The known label of which this one may be a typo. Labels that differ in a number differ on purpose."""
    near = process.extract(
        label, known, scorer=distance.OSA.distance, processor=_without_separators, score_cutoff=2, limit=None
    )
    digits = re.findall(r"\d+", label)
    for name, typos, _ in near:
        if name != label and re.findall(r"\d+", name) == digits and typos <= _most_typos(label, name):
            return name
    return None


def _most_typos(label: str, other: str) -> int:
    """A longer name can hold more slips. Words that both labels have, such as a parent's name, do not count."""
    words, others = (re.split(r"[\s_./:>|-]+", name.casefold()) for name in (label, other))
    letters = sum(len(word) for word in words if word not in others)
    if letters < 3:
        return 0
    return 1 if letters < 9 else 2


def _without_separators(label: str) -> str:
    return re.sub(r"[\s_./-]+", "", label.casefold())


def spelling_findings(cases: Cases, balance: Balance) -> Iterator[Finding]:
    """Only a rare label counts as a typo. Two common labels, such as `valid` and `invalid`, are both meant."""
    sizes = {label: sum(sides) for label, sides in balance.counts.items()}
    if len(sizes) > MOST_LABELS:
        return
    for label, size in sizes.items():
        if size > ENOUGH:
            continue
        commoner = [other for other in sizes if sizes[other] >= 2 * size]
        meant = likely_meant(label, commoner)
        if meant:
            has_label = cases.kind().having(cases.meta["label"], [label])
            ids = cases.ids.filter(has_label).to_list()
            message = f"{label!r} ({count(size, 'case')}) resembles {meant!r} ({sizes[meant]:,})"
            yield Finding("similar_label", ids, message, ids, meant, typo=label)
