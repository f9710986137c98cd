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
        self._cases: tuple[object, Cases] | None = None
        self._ledger: list[Entry] | None = None
        self._tables = TableCache()
        self._kept_rows = KeptRows()
        """This and `_tables` outlast a change to the cases, since they compare the content before reusing anything."""
        self._facts: Facts | None = None
        self._plan: Plan | None = None
        self._veil: Veil | None = None
        self._traffic: tuple[Cases, object, Traffic] | None = None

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
        if self._cases is None or self._cases[0] != suite.spec.case_settings:
            self._cases, self.tracked["cases"] = None, TrackedFiles(suite.root)
            cases = load_cases(suite, self.tracked["cases"], self._tables)
            self._cases = suite.spec.case_settings, cases
        return self._cases[1]

    def ledger(self, suite: Suite) -> list[Entry]:
        if self._ledger is None:
            self.tracked["ledger"] = TrackedFiles(suite.root)
            self._ledger = read_ledger(suite, self.tracked["ledger"])
        return self._ledger

    def facts(self, suite: Suite) -> Facts:
        cases, ledger = self.cases(suite), self.ledger(suite)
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

        key = plan.suite, file, most
        if self._traffic is None or self._traffic[0] is not plan.cases or self._traffic[1] != key:
            self._traffic, self.tracked["traffic"] = None, TrackedFiles(plan.suite.root)
            self._traffic = plan.cases, key, read_traffic(plan, self.tracked["traffic"], file, most)
        return self._traffic[2]

    def veil(self, plan: Plan, revealed: Collection[str]) -> Veil:
        if self._veil is None or self._veil.revealed != frozenset(revealed):
            self._veil = Veil(plan, frozenset(revealed))
        elif self._veil.plan is not plan:
            self._veil = self._veil.for_plan(plan)
        return self._veil
