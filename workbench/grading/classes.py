"""The labels of a suite, and the positive, negative and fallback labels that `[score]` names."""

import polars as pl
from msgspec import Struct, structs

from workbench.base.errors import InputError, suggest
from workbench.base.words import column_key, some
from workbench.cases.kinds import KINDS, Kind
from workbench.cases.model import Cases
from workbench.cases.spelling import fold_all, respelled
from workbench.suite.field import ONE_LABEL
from workbench.suite.model import Suite


class Classes(Struct, frozen=True):
    labels: list[str]
    """The labels that the cases use, in any split."""
    match_case: bool = False
    positive: str | None = None
    negative: str | None = None
    fallback: str | None = None
    kind_name: str = "label"
    also: dict[str, str] = {}
    """The name of each `also` field's kind."""
    also_labels: dict[str, list[str]] = {}
    """The labels of each `also` field. They are set only if they may include labels that the cases lack."""
    names: tuple[str, ...] = ()
    """The labels that the numbers 0, 1, 2… stand for."""

    def kind(self, field: str | None = None) -> Kind:
        """The kind of an `also` field, or else of the label."""
        if field is None:
            return KINDS[self.kind_name]
        return KINDS[self.also.get(field, "label")]

    def also_named(self, name: str | None) -> str | None:
        """An `also` field as the suite spells it. None for the label."""
        return next((field for field in self.also if column_key(field) == column_key(name or "")), None)

    @property
    def fallback_answer(self) -> str | None:
        """The fallback as a value of the label's kind."""
        if not self.fallback:
            return self.fallback
        spelled: str | None = self.kind().spelled(pl.Series([self.fallback]), True)[0]
        return spelled

    @property
    def pair(self) -> tuple[str, str] | None:
        """The two classes, where there are just two."""
        if self.positive and self.negative:
            return self.positive, self.negative
        if len(self.labels) == 2 and self.kind().single:
            return self.labels[0], self.labels[1]
        return None

    def find(self, name: str) -> str | None:
        """A label as the cases spell it."""
        name = {str(number): label for number, label in enumerate(self.names)}.get(name, name)
        *keys, wanted = fold_all([*self.labels, name], self.match_case)
        return self.labels[keys.index(wanted)] if wanted in keys else None

    def named(self, name: str) -> str:
        label = self.find(name)
        if label is None:
            raise InputError(f"No case has the label {name!r}.{suggest(name, self.labels)}")
        return label


def _with_scored_labels(plain: Classes, suite: Suite, cases: Cases) -> Classes:
    """Adds the labels that `[score]` names."""
    score = suite.spec.score
    label = suite.spec.label
    if score is None:
        return plain
    if plain.kind().quotes_input:
        raise suite.error(f"[score] turns a score into a label, and {label!r} holds entities.", "score")
    if score.positive and not plain.kind().single:
        raise suite.error(f"`positive` needs one label per case. For {label!r}, use `fallback`.", "score")
    if score.positive is None:
        name = score.fallback or ""
        # The fallback may be a label that no case has. It is then always wrong.
        as_written = name if cases.match_case else name.lower()
        return structs.replace(plain, fallback=plain.find(name) or as_written)
    with suite.at("score", "positive"):
        positive = plain.named(score.positive)
    if len(plain.labels) > 2:
        counts = cases.meta["label"].drop_nulls().value_counts()
        rarest = counts.sort("count", "label")["label"][0]
        message = f"`positive` is for two classes, and the cases have {len(plain.labels)}: {some(plain.labels)}."
        raise cases.error(message, (cases.meta["label"] == rarest).arg_true()[0])
    negative = next((other for other in plain.labels if other != positive), f"not {positive}")
    return structs.replace(plain, positive=positive, negative=negative)


def classes_of(suite: Suite, cases: Cases, others: Cases | None = None) -> Classes:
    """The labels of `others` are included, so that a line about a label that `cases` lack is undecided."""
    spec = suite.spec
    kinds = {name: spec.kinds.get(column_key(name), ONE_LABEL).kind for name in spec.graded}
    also: dict[str, str] = {name: kinds[name] for name in spec.also or ()}
    kind_name = kinds.get(spec.label or "", "label")
    names = cases.field_table(None).names
    plain = Classes(cases.labels(), cases.match_case, kind_name=kind_name, also=also, names=names)
    if others is not None:

        def of_both(field: str) -> list[str]:
            labels = pl.concat(each.kind(field).labels(each.truth(field)) for each in (cases, others))
            return respelled(labels, cases.match_case).unique().sort().to_list()

        labels = of_both(spec.label) if spec.label else []
        plain = structs.replace(plain, labels=labels, also_labels={field: of_both(field) for field in also})
    return _with_scored_labels(plain, suite, cases)
