"""A finished run of a suite's own cases, with the files that it rests on."""

from pathlib import Path

from workbench.cases.model import Cases
from workbench.ledger.file import Entry
from workbench.run.steps import Run
from workbench.run.system_pool import Setups
from workbench.suite.overrides import Overrides


class CurrentRun(Run, frozen=True):
    overrides: Overrides
    setups: Setups
    files: dict[str, dict[Path, str]]
    """The digest of each file that the `cases`, the `candidate`, the `baseline` and each `check` read."""

    @property
    def cases(self) -> Cases:
        """Unveiled."""
        return self.plan.cases

    @property
    def ledger(self) -> list[Entry]:
        return self.plan.facts.ledger
