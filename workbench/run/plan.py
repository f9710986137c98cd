"""What a run will grade and judge. It is made before any system is asked, so that a faulty suite costs no call."""

import polars as pl
from msgspec import Struct, structs

from workbench.base.errors import InputError, NoCases
from workbench.cases.model import Cases
from workbench.gate.evidence import Scope, planned
from workbench.gate.scopes import scopes_of
from workbench.grading import guards
from workbench.grading.checks import applying
from workbench.grading.classes import Classes, classes_of
from workbench.run.facts import Facts
from workbench.suite.model import Suite


class Plan(Struct, frozen=True):
    suite: Suite
    cases: Cases
    """These include the holdout's text."""
    facts: Facts
    classes: Classes
    applies: dict[str, pl.Series]
    """For each check, the cases that it applies to."""
    scopes: tuple[Scope, ...]
    gated: pl.Series
    needed: pl.Series
    """The cases that the verdict needs answered."""
    own_cases: Cases | None = None
    """The suite's own cases, if `cases` are something else. An answer may quote their holdout."""
    earlier: tuple[str, ...] = ("baseline",)
    """The roles of the systems that may give labels by their former names."""
    reproducible: bool = True
    """Whether code that keeps state must be asked about the needed cases in a fresh process, as `gate` asks it."""

    @property
    def split(self) -> str | None:
        """The name of the split that is gated. None if the cases have no splits."""
        if not self.cases.has_splits:
            return None
        return (self.suite.split or self.suite.spec.split).strip().lower()


def plan_gate(suite: Suite, cases: Cases, facts: Facts | None = None, others: Cases | None = None) -> Plan:
    """Refuses cases that cannot be graded. A line for each label also covers the labels of `others`."""
    classes = classes_of(suite, cases, others)
    applies = guards.gradable_checks(suite, cases)
    scopes = scopes_of(suite, cases, classes, applies)
    holdout = suite.spec.split if cases.has_splits else None
    try:
        with suite.at("split"):
            gated = cases.in_split(suite.split or holdout)
    except InputError as error:
        # The split may be waiting in the queue, which the screen then offers.
        raise NoCases(error.message, error.file, error.line) from None
    needed = planned(cases.meta.select("must_pass", gated=gated), scopes)
    return Plan(suite, cases, facts or Facts(suite, cases, []), classes, applies, scopes, gated, needed)


def plan_only(plan: Plan, chosen: pl.Series) -> Plan:
    """A plan that asks about some of the cases and judges no line, since the others would cost money."""
    bare = plan_trial(plan.suite, plan.cases, plan.classes)
    return structs.replace(bare, facts=plan.facts, gated=chosen, needed=chosen)


def plan_trial(suite: Suite, cases: Cases, classes: Classes, own_cases: Cases | None = None) -> Plan:
    """A plan with no lines, for inputs that are only being tried. They are graded as far as they can be."""
    suite = structs.replace(suite, spec=structs.replace(suite.spec, line=()), split=None)
    applies = applying(suite, cases)
    everything = pl.repeat(True, len(cases), eager=True)
    scopes = scopes_of(suite, cases, classes, applies)
    facts = Facts(suite, cases, [])
    return Plan(suite, cases, facts, classes, applies, scopes, everything, everything, own_cases, reproducible=False)
