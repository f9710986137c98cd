"""The audit of a whole set: hygiene's findings, with those that need the ledger or a run."""

from collections import Counter
from collections.abc import Iterator

import polars as pl
from msgspec import Struct

from workbench.base.words import count, some
from workbench.cases.model import Cases
from workbench.editing.debts import Account, account_of
from workbench.editing.stand_ins import StandIns
from workbench.hygiene.finding import KINDS, Finding, size_of
from workbench.hygiene.guard import ORIGIN
from workbench.hygiene.labels import Balance, far_apart, spelling_findings, spread_findings
from workbench.hygiene.pairs import comparable, exact_repeats, near_repeats
from workbench.hygiene.quoted import quoted
from workbench.hygiene.texts import Texts, leaked
from workbench.ledger.case_history import disputes, standing, tainted
from workbench.ledger.cases import Dismissal, Spending, Transfer
from workbench.ledger.file import Entry, of_kind
from workbench.ledger.scored import scored
from workbench.result.result import Result
from workbench.suite.model import Suite

_OVERFIT, _SIGMAS = 0.1, 2.5


class Audit(Struct, frozen=True):
    findings: list[Finding]
    """Worst kind first."""
    dismissed: list[tuple[Finding, str]]
    """Each with its reason."""
    candidates: int
    """How many different ones were scored on the holdout, in this checkout."""
    held: int
    """The holdout's cases that the gate counts as they are."""
    stand_ins: int
    """The rows that it counts beside them, for spent failures that were moved, changed or deleted."""

    @property
    def grave(self) -> int:
        """The cases that are leaked or in conflict."""
        return size_of([finding for finding in self.findings if KINDS[finding.kind].grave])

    def by_kind(self) -> dict[str, list[Finding]]:
        groups: dict[str, list[Finding]] = {}
        for finding in self.findings:
            groups.setdefault(finding.kind, []).append(finding)
        return groups


def set_findings(suite: Suite, cases: Cases) -> list[Finding]:
    """Those that depend on the cases alone. They take nearly all of an audit's time, so a caller may keep them."""
    texts, balance = Texts(suite, cases), Balance(cases)
    rows = comparable(texts, cases.meta, cases.values)
    found = [*exact_repeats(rows), *near_repeats(rows, texts.all_prose), *spelling_findings(cases, balance)]
    holdout = cases.meta["holdout"]
    if ids := cases.ids.filter(holdout & _says(cases, ORIGIN, "answer")).to_list():
        found.append(Finding("seen_answer", ids, f"in the holdout: {some(ids)}", ids))
    for who in ("model", "vendor"):
        if ids := cases.ids.filter(holdout & _says(cases, "labelled_by", who)).to_list():
            message = f"{len(ids):,} of {count(balance.held, 'holdout case')} labelled by a {who}"
            found.append(Finding("outside_labels", ids, message))
    return found + list(spread_findings(suite, balance) if cases.has_splits else ())


def audit(
    suite: Suite, cases: Cases, ledger: list[Entry], result: Result | None, known: list[Finding] | None = None
) -> Audit:
    """`known` is what `set_findings` gave for these cases. Without `result`, what needs a run is not looked for."""
    account = account_of(suite, cases, ledger, leaked(suite, cases)) if of_kind(ledger, Spending) else Account()
    found = [*(set_findings(suite, cases) if known is None else known), *_from_ledger(cases, ledger, account)]
    if result and result.provenance.cases == cases.fingerprint:
        found += _from_run(cases, result)
    order = {kind: at for at, kind in enumerate(KINDS)}
    found.sort(key=lambda finding: order[finding.kind])
    reasons = {id: entry.reason for entry in of_kind(standing(ledger), Dismissal) for id in entry.findings}
    dismissed = [(finding, reasons[finding.id]) for finding in found if reasons and finding.id in reasons]
    kept = [finding for finding in found if finding.id not in reasons] if dismissed else found
    stand_ins = StandIns(suite, cases, account.debts)
    held = int(cases.meta["holdout"].sum()) - len(stand_ins.displaced)
    return Audit(kept, dismissed, len(scored(suite)), held, len(stand_ins.absent))


def _says(cases: Cases, column: str, word: str) -> pl.Series:
    cells = cases.values.get_column(column, default=pl.repeat("", len(cases), eager=True))
    return cells.str.contains(rf"(?i)^\s*{word}\b").fill_null(False)


def _from_ledger(cases: Cases, ledger: list[Entry], account: Account) -> Iterator[Finding]:
    for id in cases.ids.filter(tainted(cases, ledger)):
        yield Finding("leak", [id], f"holdout {id}: had a twin in dev, which is gone", [id])
    if ids := cases.ids.gather(account.spent).to_list() if account.spent else []:
        yield Finding("spent", ids, f"read for tuning: {some(ids)}", ids)
    for label, number in sorted(Counter(debt.label or "" for debt in account.debts).items()):
        ids = [debt.case.id for debt in account.debts if (debt.label or "") == label]
        needs = f"needs {count(number, 'fresh holdout case')}, for {some(ids, 4)}"
        yield Finding("owed", ids, f"{label or 'the set'} {needs}", label=label or None)
    for row, opinion in disputes(cases, ledger).items():
        message = f"{opinion.case} is {cases.meta['label'][row]}, and its second label is {opinion.label}"
        yield Finding("disputed", [opinion.case], message, label=opinion.label)
    moved = [id for entry in of_kind(standing(ledger), Transfer) if entry.how == "moved in" for id in entry.cases]
    if ids := cases.ids.filter(cases.meta["holdout"] & cases.ids.is_in(moved)).to_list():
        yield Finding("moved_in", ids, f"now in the holdout: {some(ids)}", ids)


def _from_run(cases: Cases, result: Result) -> Iterator[Finding]:
    gate, holdout = result.gate, cases.meta["holdout"]
    new = gate.cases.head(len(cases))
    if result.provenance.candidate.kind != "answers":
        own = {cases.tables[at].name for at in cases.meta["file"].filter(holdout).unique()}
        # A candidate may learn from dev's file, and what that shares with the holdout is reported as a leak.
        files, listed = result.provenance.candidate.files, {table.name for table in cases.tables}
        yield from quoted(
            cases, Texts(result.suite, cases), result.suite.root, (name for name in files if name not in listed)
        )
        if read := sorted(own & files.keys()):
            yield Finding("in_source", [], f"the candidate reads {some(read)}, which holds the holdout itself")
    for id in cases.ids.filter(cases.meta["must_pass"] & new["asked"] & ~new["all_ok"]):
        yield Finding("must_pass_failing", [id], f"the candidate fails {id}")
    if gate.baseline_cases is not None:
        for id in cases.ids.filter(_says(cases, ORIGIN, "failure") & gate.baseline_cases["ok"].head(len(cases))):
            yield Finding("not_reproduced", [id], f"{id} is from a real failure, yet the baseline passes it")
    held, dev = (new["ok"].filter(side & new["asked"] & ~cases.meta["must_pass"]) for side in (holdout, ~holdout))
    sums = int(dev.sum()), len(dev), int(held.sum()), len(held)
    if far_apart(*sums, _OVERFIT, _SIGMAS) and sums[0] / sums[1] - sums[2] / sums[3] >= _OVERFIT:
        yield Finding(
            "overfit", [], f"{sums[0] / sums[1]:.0%} of dev passes, and {sums[2] / sums[3]:.0%} of the holdout"
        )
