"""Explains why removing a redundant rule changes no outcome, by finding what answers its cases instead."""

from collections.abc import Mapping
from typing import Literal

import polars as pl
from msgspec import Struct
from polars import col

from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.trials import Trials

RedundancyKind = Literal["rule", "other label", "default", "several rules", "same outcome"]


class Redundancy(Struct, frozen=True):
    kind: RedundancyKind
    rule: Rule | None = None


def explain_redundant(
    trials: Trials, redundant: list[Rule], decides: Mapping[Rule, pl.Series]
) -> dict[Rule, Redundancy]:
    """`decides` maps every rule to the cases whose answer changes without that rule."""
    if not redundant:
        return {}
    found = {rule: Redundancy("same outcome") for rule in redundant if len(decides[rule])}
    found = _by_rules(trials, redundant, decides) | found
    return found | _by_default(trials, [rule for rule in redundant if rule not in found])


def _by_rules(trials: Trials, redundant: list[Rule], decides: Mapping[Rule, pl.Series]) -> dict[Rule, Redundancy]:
    """For each rule, the other rule that answers most of its cases. There is none if more cases have no such rule.

    A rule answers the cases that it decides, and those that contain its text and get its label. A rule with no known
    label answers the cases that it shares with another rule of its own list.
    """
    rule_set, rules = trials.rule_set, list(decides)
    labels = [rule_set.label_of(rule) for rule in rules]
    lists = {series: number for number, series in enumerate({rule.series for rule in rules})}
    about = pl.DataFrame(
        [
            (label, rule_set.field_of[label].given if label else None, None if label else lists[rule.series])
            for rule, label in zip(rules, labels, strict=True)
        ],
        schema={"label": pl.String, "field": pl.String, "list": pl.UInt32},
        orient="row",
    ).with_row_index("rule")

    def table(cases: Mapping[Rule, pl.Series]) -> pl.DataFrame:
        rows = pl.Series([cases.get(rule, rule_set.cases["case"].clear()) for rule in rules])
        return about.with_columns(case=rows).explode("case").drop_nulls("case")

    own, holding = table({rule: rule_set.occurs[rule] for rule in redundant}), table(rule_set.occurs)
    giving = holding.join(trials.labels_given(own["case"].unique()), on=["case", "label"], how="semi")
    same_field = (col("field") == col("field_right")).fill_null(True)
    joins = [
        own.join(pl.concat([table(decides), giving]), on="case").filter(same_field),
        own.join(holding, on=["case", "list"]),
    ]
    pairs = pl.concat(it.select("rule", "case", other="rule_right") for it in joins)
    pairs = pairs.filter(col("rule") != col("other")).unique()
    counted = own.join(pairs, on=["rule", "case"], how="left").group_by("rule", "other").len()
    best = counted.sort("len", "other", descending=[True, False], nulls_last=True).unique("rule", keep="first")
    return {
        rules[at]: Redundancy("rule" if len({labels[at], labels[other]} - {None}) < 2 else "other label", rules[other])
        for at, other in best.drop_nulls("other").select("rule", "other").iter_rows()
    }


def _by_default(trials: Trials, rules: list[Rule]) -> dict[Rule, Redundancy]:
    """Removes all the rules that could give a case's answer. If the answer stays, it is the candidate's default."""
    rule_set = trials.rule_set
    groups, removals, found = list(rule_set.grouped(rules).values()), [], {}
    for group in groups:
        rows = pl.concat(rule_set.occurs[rule] for rule in group).unique().sort()
        given = set(trials.labels_given(rows)["label"])
        removals.append(([rule for rule in rule_set.rules if rule in group or rule_set.label_of(rule) in given], rows))
    for group, changes in zip(groups, trials.without(removals), strict=True):
        if changes is not None and not changes["unrun"].any():
            for rule in group:
                changed = rule_set.occurs[rule].is_in(changes["case"].implode()).sum()
                found[rule] = Redundancy("several rules" if 2 * changed > len(rule_set.occurs[rule]) else "default")
    return found
