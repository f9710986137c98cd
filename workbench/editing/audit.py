"""The audit of a whole set: hygiene's findings, with those that need the ledger or a run."""

from collections import Counter
from collections.abc import Iterator

import polars as pl
from msgspec import Struct, structs

from workbench.base.words import count, some
from workbench.cases.model import Cases
from workbench.cases.spelling import fold
from workbench.editing.label_log import LabelLog, given_by
from workbench.editing.queue import Queue
from workbench.hygiene.agreement import Agreement, agreement_of
from workbench.hygiene.case_names import with_names
from workbench.hygiene.draft_check import ORIGIN
from workbench.hygiene.finding import FINDING_KINDS, Finding, size_of
from workbench.hygiene.labels import Balance, balance_findings, far_apart, spelling_findings
from workbench.hygiene.repeats import comparable, exact_repeats, near_repeats
from workbench.hygiene.texts import Texts
from workbench.ledger.case_entries import CaseChange, Dismissal, Opinion, Transfer
from workbench.ledger.case_history import disputes, leaked_by_ledger, not_undone, rows_of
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
    """How many different candidates were scored on the holdout, in this checkout."""
    holdout_size: int
    agreement: Agreement | None

    @property
    def serious(self) -> int:
        """The cases that are leaked or in conflict."""
        return size_of([finding for finding in self.findings if FINDING_KINDS[finding.kind].serious])

    def by_kind(self) -> dict[str, list[Finding]]:
        groups: dict[str, list[Finding]] = {}
        for finding in self.findings:
            groups.setdefault(finding.kind, []).append(finding)
        return groups


def set_findings(suite: Suite, cases: Cases) -> list[Finding]:
    """The findings that depend on the cases alone. They take most of an audit's time, so a caller may cache them."""
    texts, balance = Texts(suite, cases), Balance(cases)
    rows = comparable(texts, cases.meta, cases.values)
    found = [*exact_repeats(rows), *near_repeats(rows, texts.all_prose), *spelling_findings(cases, balance)]
    for old, new in (pair for pair in suite.spec.former_names.items() if pair[0] in balance.counts):
        ids = cases.ids.filter(cases.kind().having(cases.meta["label"], [old])).to_list()
        found.append(
            Finding("similar_label", ids, f"{old!r} ({count(len(ids), 'case')}) is now {new!r}", ids, new, typo=old)
        )
    holdout = cases.meta["holdout"]
    if ids := cases.ids.filter(holdout & _says(cases, ORIGIN, "answer")).to_list():
        found.append(Finding("seen_answer", ids, f"in the holdout: {some(ids)}", ids))
    for who in ("model", "vendor"):
        if ids := cases.ids.filter(holdout & _says(cases, "labelled_by", who)).to_list():
            message = f"{len(ids):,} of {count(balance.holdout, 'holdout case')} labelled by a {who}"
            found.append(Finding("outside_labels", ids, message))
    return found + list(balance_findings(suite, balance) if cases.has_splits else ())


def audit(
    suite: Suite, cases: Cases, ledger: list[Entry], result: Result | None, known: list[Finding] | None = None
) -> Audit:
    """`known` is what `set_findings` gave for these cases. Some findings also need a `result`."""
    log = LabelLog(suite)
    found = [
        *_with_who_and_where(suite, log, set_findings(suite, cases) if known is None else known),
        *_from_ledger(suite, cases, ledger, log),
        *_from_label_log(cases, log),
    ]
    if result and result.provenance.cases == cases.fingerprint:
        found += _from_run(cases, result)
    messages = with_names(cases, [finding.message for finding in found])
    found = [
        it if it.message == named else structs.replace(it, message=named)
        for it, named in zip(found, messages, strict=True)
    ]
    order = {kind: at for at, kind in enumerate(FINDING_KINDS)}
    found.sort(key=lambda finding: order[finding.kind])
    reasons = {id: entry.reason for entry in of_kind(not_undone(ledger), Dismissal) for id in entry.findings}
    dismissed = [(finding, reasons[finding.id]) for finding in found if reasons and finding.id in reasons]
    kept = [finding for finding in found if finding.id not in reasons] if dismissed else found
    return Audit(kept, dismissed, len(scored(suite)), int(cases.meta["holdout"].sum()), _agreement(cases, ledger))


def _with_who_and_where(suite: Suite, log: LabelLog, findings: list[Finding]) -> Iterator[Finding]:
    """Says who gave the labels that disagree, and where the cases that a label lacks can come from."""
    has_drawn_rows = any(finding.kind == "thin_label" for finding in findings) and _has_drawn_rows(suite)
    for finding in findings:
        more = ""
        if finding.kind in ("conflict", "near_conflict"):
            people = [f"{id} by {log.labellers[id]}" for id in finding.cases if id in log.labellers]
            more = f"; labelled: {some(people, 4)}" if people else ""
        elif finding.kind == "thin_label" and has_drawn_rows:
            more = ", from the queue's rows that are drawn for the holdout"
        yield structs.replace(finding, message=finding.message + more) if more else finding


def _has_drawn_rows(suite: Suite) -> bool:
    return any(fold(split) == fold(suite.spec.split) for split in {item.split or "" for item in Queue(suite).items})


def _says(cases: Cases, column: str, word: str) -> pl.Series:
    cells = cases.values.get_column(column, default=pl.repeat("", len(cases), eager=True))
    return cells.str.contains(rf"(?i)^\s*{word}\b").fill_null(False)


def _from_ledger(suite: Suite, cases: Cases, ledger: list[Entry], log: LabelLog) -> Iterator[Finding]:
    for id in cases.ids.filter(leaked_by_ledger(suite, cases, ledger)):
        yield Finding("leak", [id], f"holdout {id}: was read for tuning, or had a copy in dev", [id])
    entries = not_undone(ledger)
    yield from _fresh_cases(cases, of_kind(entries, CaseChange))
    for row, opinion in disputes(cases, ledger).items():
        first, second = cases.kind().named(pl.Series([cases.meta["label"][row], opinion.label], dtype=pl.String))
        first, second = given_by(first, log.labellers.get(opinion.case)), given_by(second, opinion.by)
        message = f"{opinion.case} is {first}, and its second label is {second}"
        yield Finding("disputed", [opinion.case], message, label=opinion.label)
    moved = [id for entry in of_kind(entries, Transfer) if entry.how == "moved in" for id in entry.cases]
    moved += [id for change in of_kind(entries, CaseChange) for id in change.moved_in]
    if ids := cases.ids.filter(cases.meta["holdout"] & cases.ids.is_in(moved)).to_list():
        yield Finding("moved_in", ids, f"now in the holdout: {some(ids)}", ids)


def _agreement(cases: Cases, ledger: list[Entry]) -> Agreement | None:
    """Counts each case's first blind second label. People record a label that they can see only to disagree."""
    opinions = {it.case: it for it in reversed(of_kind(not_undone(ledger), Opinion)) if it.blind}.values()
    sides = ([it.first for it in opinions], [it.label for it in opinions])
    firsts, seconds = (cases.kind().named(pl.Series(side, dtype=pl.String)) for side in sides)
    return agreement_of(list(zip(firsts, seconds, strict=True)))


def _from_label_log(cases: Cases, log: LabelLog) -> Iterator[Finding]:
    present = log.present
    known = rows_of(cases, present)
    if ids := [id for id, added in present.items() if added and id not in known]:
        yield Finding("vanished", ids, f"added with the workbench, and in no case file now: {some(ids)}")
    if ids := [id for id in known if not present[id]]:
        yield Finding("returned", ids, f"deleted with the workbench, and in a case file again: {some(ids)}", ids)


def _fresh_cases(cases: Cases, changes: list[CaseChange]) -> Iterator[Finding]:
    """One finding for all the labels whose failing cases left the holdout. It ends once they are replaced."""
    wanted: Counter[str] = Counter()
    for change in changes:
        wanted |= Counter(change.refill)
    if not wanted:
        return
    named = cases.kind().named(cases.meta["label"]).fill_null("")
    wanted -= Counter(dict(named.filter(cases.meta["holdout"]).value_counts().rows()))
    # A label that was renamed or dropped since needs no cases.
    labels = {"", *named.unique()}
    if parts := [f"{label or 'the set'} ({size:,})" for label, size in sorted(wanted.items()) if label in labels]:
        latest = [change.id for change in changes if change.refill][-1]
        yield Finding("fresh_cases", [], f"could use fresh holdout cases: {some(parts, 12)}", since=latest)


def _from_run(cases: Cases, result: Result) -> Iterator[Finding]:
    gate, holdout = result.gate, cases.meta["holdout"]
    new = gate.cases
    if not result.provenance.candidate.traits.recorded:
        own = {cases.tables[at].name for at in cases.meta["file"].filter(holdout).unique()}
        for name, ids in gate.evidence.in_files.items():
            yield Finding("in_source", ids, f"{name} holds the text of {count(len(ids), 'case')}: {some(ids, 4)}", ids)
        if read := sorted(own & result.provenance.candidate.files.keys()):
            yield Finding("in_source", [], f"the candidate reads {some(read)}, which holds the holdout itself")
    for id in cases.ids.filter(cases.meta["must_pass"] & new["asked"] & ~new["all_ok"]):
        yield Finding("must_pass_failing", [id], f"the candidate fails {id}")
    if gate.baseline_cases is not None:
        for id in cases.ids.filter(_says(cases, ORIGIN, "failure") & gate.baseline_cases["ok"]):
            yield Finding("not_reproduced", [id], f"{id} is from a real failure, yet the baseline passes it")
    counted = new["asked"] & ~cases.meta["must_pass"]
    in_holdout, in_dev = (new["ok"].filter(side & counted) for side in (holdout, ~holdout))
    if far_apart(int(in_dev.sum()), len(in_dev), int(in_holdout.sum()), len(in_holdout), _OVERFIT, _SIGMAS):
        dev_rate, holdout_rate = int(in_dev.sum()) / len(in_dev), int(in_holdout.sum()) / len(in_holdout)
        if dev_rate - holdout_rate >= _OVERFIT:
            yield Finding("overfit", [], f"{dev_rate:.0%} of dev passes, and {holdout_rate:.0%} of the holdout")
