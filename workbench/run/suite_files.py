"""Caches a suite's cases, ledger and traffic, and what is computed from them, until their files change."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from workbench.base.tracked_files import TrackedFiles
from workbench.cases.kept_rows import KeptRows
from workbench.cases.load import load_cases
from workbench.cases.model import Cases
from workbench.cases.read import TableCache
from workbench.ledger.file import Entry, read_ledger
from workbench.run.facts import Facts
from workbench.run.plan import Plan, plan_gate
from workbench.run.publish import Veil
from workbench.suite.model import Suite

if TYPE_CHECKING:
    from workbench.run.traffic import Traffic


class SuiteFiles:
    def __init__(self) -> None:
        self.tracked: dict[str, TrackedFiles] = {}
        """The files that were read for the `cases`, the `ledger` and the `traffic`, even if they did not load."""
        self._cases: Cases | None = None
        self._case_settings: object = None
        """The suite's settings under which `_cases` were loaded."""
        self._ledger: list[Entry] | None = None
        self._tables = TableCache()
        self._kept_rows = KeptRows()
        """This and `_tables` outlast a change to the cases, since they compare the content before reusing anything."""
        self._facts: Facts | None = None
        self._plan: Plan | None = None
        self._veil: Veil | None = None
        self._traffic: Traffic | None = None
        self._traffic_cases: Cases | None = None
        self._traffic_settings: object = None
        """The suite's cases and the settings with which `_traffic` was read."""

    def drop_stale(self) -> None:
        stale = [name for name, files in self.tracked.items() if files.changed()]
        self.tracked = {name: files for name, files in self.tracked.items() if name not in stale}
        if "cases" in stale:
            self._cases = None
        if "traffic" in stale:
            self._traffic = None
        if "ledger" in stale:
            self._ledger = None

    def cases(self, suite: Suite) -> Cases:
        settings = suite.spec.case_settings
        if self._cases is None or self._case_settings != settings:
            self._cases = None  # If loading fails, the old cases must not be used again.
            self.tracked["cases"] = TrackedFiles(suite.root)
            self._cases = load_cases(suite, self.tracked["cases"], self._tables)
            self._case_settings = settings
        return self._cases

    def ledger(self, suite: Suite) -> list[Entry]:
        if self._ledger is None:
            self.tracked["ledger"] = TrackedFiles(suite.root)
            self._ledger = read_ledger(suite, self.tracked["ledger"])
        return self._ledger

    def facts(self, suite: Suite) -> Facts:
        cases = self.cases(suite)
        ledger = self.ledger(suite)
        sealed = suite.spec.sealed
        if sealed and sealed.sha256.strip().lower() in self.tracked["cases"].digests().values():
            raise suite.error("These cases are the sealed set, which runs only with `gate --sealed`.", "cases")
        if self._facts is None or self._facts.cases is not cases or self._facts.ledger is not ledger:
            self._facts = Facts(suite, cases, ledger, kept=self._kept_rows)
        return self._facts

    def plan(self, suite: Suite) -> Plan:
        facts = self.facts(suite)
        if self._plan is None or self._plan.facts is not facts or self._plan.suite != suite:
            self._plan = plan_gate(suite, facts.cases, facts)
        return self._plan

    def traffic(self, plan: Plan, file: str | None = None, most: int | None = None) -> Traffic:
        """`file` replaces the suite's traffic, and `most` the default size of a sample."""
        from workbench.run.traffic import read_traffic

        settings = (plan.suite, file, most)
        if self._traffic is None or self._traffic_cases is not plan.cases or self._traffic_settings != settings:
            self._traffic = None
            self.tracked["traffic"] = TrackedFiles(plan.suite.root)
            self._traffic = read_traffic(plan, self.tracked["traffic"], file, most)
            self._traffic_cases = plan.cases
            self._traffic_settings = settings
        return self._traffic

    def veil(self, plan: Plan, revealed: Collection[str]) -> Veil:
        if self._veil is None or self._veil.revealed != frozenset(revealed):
            self._veil = Veil(plan, frozenset(revealed))
        elif self._veil.plan is not plan:
            self._veil = self._veil.for_plan(plan)
        return self._veil
