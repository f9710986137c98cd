"""`workbench seal`: pins a sealed set by its hash, and reports who holds it and which systems have seen it."""

import re
from datetime import UTC, date, datetime, timedelta

from msgspec import Struct

from workbench.base.errors import InputError
from workbench.base.words import count
from workbench.cases.load import load_cases
from workbench.ledger.file import Entry, of_kind, read_ledger, write_with_entries
from workbench.ledger.gate_entries import Exposure, Seal, SealedRun
from workbench.release.sealed_run import VENDOR, also_open, read_sealed, sealed_cases
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.edit import suite_write
from workbench.suite.model import Suite
from workbench.suite.places import KeyPath


class Custody(Struct, frozen=True):
    sha256: str
    custodian: str
    seals: list[Seal]
    exposures: list[Exposure]
    runs: list[SealedRun]
    retest: date | int | None
    """A day, or the most days that may pass between runs."""

    @property
    def retest_words(self) -> str:
        """The retest date and its state. A sealed run on or after the date counts as the retest."""
        if self.retest is None:
            return "no date is set"
        if isinstance(self.retest, int):
            return self._next_retest(self.retest)
        for run in self.runs:
            day = run.at[:10]
            if day >= self.retest.isoformat():
                return f"{self.retest}, done on {day}"
        return _due_words(self.retest)

    def _next_retest(self, days: int) -> str:
        """The days count from the last run, or before any run from the day on which the set was first pinned."""
        every = f"every {count(days, 'day')}"
        starts = [entry.at for entry in self.runs or self.seals[:1]]
        if not starts:
            return f"{every}, OVERDUE"
        start = date.fromisoformat(max(starts)[:10])
        return f"{every}, next by {_due_words(start + timedelta(days))}"


def _due_words(day: date) -> str:
    return f"{day}, OVERDUE" if day < datetime.now(UTC).date() else str(day)


def custody_of(suite: Suite, ledger: list[Entry]) -> Custody | None:
    pin = suite.spec.sealed
    if pin is None:
        return None
    digest = pin.sha256.strip().lower()
    entries = [entry for entry in ledger if getattr(entry, "sha256", None) == digest]
    return Custody(
        sha256=digest,
        custodian=pin.custodian,
        seals=of_kind(entries, Seal),
        exposures=of_kind(entries, Exposure),
        runs=of_kind(entries, SealedRun),
        retest=pin.retest,
    )


def pin(suite: Suite, name: str, custodian: str, labelled_by: str) -> Seal:
    """`name` is written to the suite as given: from the project root, or with `~` or `$VARIABLE`."""
    custodian = _checked_custodian(custodian)
    labelled_by = labelled_by.strip()
    if not labelled_by:
        raise InputError("Say who wrote the labels with --labelled-by. Labels that a vendor wrote cannot be sealed.")
    if re.search(VENDOR, labelled_by):
        raise InputError("Labels that a vendor wrote cannot be sealed: the vendor has seen the cases and the answers.")
    data, digest = read_sealed(suite, name)
    cases = sealed_cases(suite, name, data, digest)
    open_cases = load_cases(suite)
    size = len(cases)
    already_open = int(also_open(suite, cases, open_cases).sum())
    is_mostly_open = already_open * 2 > size
    is_copy = cases.values.equals(open_cases.values.drop("split", strict=False))
    if is_mostly_open or is_copy:
        raise InputError("Most of these cases are among the suite's own, so sealing them would hide nothing.", name)
    table = {"cases": name, "sha256": digest, "custodian": custodian}
    changes: dict[KeyPath, object] = {("sealed",): table}
    if suite.spec.sealed:
        changes = {("sealed", key): text for key, text in table.items()}
    seal = Seal(sha256=digest, custodian=custodian, labelled_by=labelled_by, size=size)
    write_with_entries(suite, "pinned a sealed set", [suite_write(suite, changes)], [seal], undoable=False)
    return seal


def hand_over(suite: Suite, custodian: str) -> None:
    custody = custody_of(suite, read_ledger(suite))
    custodian = _checked_custodian(custodian)
    if not (custody and custody.seals):
        raise suite.error("No set has been pinned, so there is none to hand over. Give --cases and --labelled-by too.")
    write = suite_write(suite, {("sealed", "custodian"): custodian})
    last = custody.seals[-1]
    seal = Seal(sha256=last.sha256, custodian=custodian, labelled_by=last.labelled_by, size=last.size)
    write_with_entries(suite, "handed over the sealed set", [write], [seal], undoable=False)


def retest_from(typed: str) -> date | int:
    if re.fullmatch(r"[0-9]{1,4}", typed) and 1 <= int(typed) <= 3650:
        return int(typed)
    try:
        return datetime.strptime(typed, "%Y-%m-%d").date()
    except ValueError:
        raise InputError("--retest takes a date such as 2030-06-01, or a number of days from 1 to 3650.") from None


def set_retest(suite: Suite, when: date | int) -> None:
    if suite.spec.sealed is None:
        raise suite.error("No set has been pinned, so there is none to retest. Give --cases too.")
    write_with_entries(suite, "set the date of the retest", [suite_write(suite, {("sealed", "retest"): when})], [])


def _checked_custodian(custodian: str) -> str:
    if custodian.strip() in ("", NEEDS_OWNER):
        raise InputError("A sealed set needs a custodian: give --custodian.")
    return custodian.strip()
