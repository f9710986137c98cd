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

# Dev counts as overfitted if its pass rate is above the holdout's by this much, and by this many standard errors.
_OVERFIT_GAP = 0.1
_OVERFIT_SIGMAS = 2.5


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
    texts = Texts(suite, cases)
    balance = Balance(cases)
    rows = comparable(texts, cases.meta, cases.values)
    found = [
        *exact_repeats(rows),
        *near_repeats(rows, texts.all_prose),
        *spelling_findings(cases, balance),
        *_former_names_in_use(suite, cases, balance),
        *_holdout_origins(cases, balance),
    ]
    if cases.has_splits:
        found.extend(balance_findings(suite, balance))
    return found


def _former_names_in_use(suite: Suite, cases: Cases, balance: Balance) -> Iterator[Finding]:
    for old, new in suite.spec.former_names.items():
        if old not in balance.counts:
            continue
        has_old_name = cases.kind().having(cases.meta["label"], [old])
        ids = cases.ids.filter(has_old_name).to_list()
        message = f"{old!r} ({count(len(ids), 'case')}) is now {new!r}"
        yield Finding("similar_label", ids, message, ids, new, typo=old)


def _holdout_origins(cases: Cases, balance: Balance) -> Iterator[Finding]:
    """The holdout cases that were written with an answer in view, or labelled by a model or a vendor."""
    holdout = cases.meta["holdout"]
    ids = cases.ids.filter(holdout & _starts_with(cases, ORIGIN, "answer")).to_list()
    if ids:
        yield Finding("seen_answer", ids, f"in the holdout: {some(ids)}", ids)
    for who in ("model", "vendor"):
        ids = cases.ids.filter(holdout & _starts_with(cases, "labelled_by", who)).to_list()
        if ids:
            message = f"{len(ids):,} of {count(balance.holdout, 'holdout case')} labelled by a {who}"
            yield Finding("outside_labels", ids, message)


def audit(
    suite: Suite, cases: Cases, ledger: list[Entry], result: Result | None, known: list[Finding] | None = None
) -> Audit:
    """`known` is what `set_findings` gave for these cases. Some findings also need a `result`."""
    log = LabelLog(suite)
    if known is None:
        known = set_findings(suite, cases)
    found = [
        *_with_who_and_where(suite, log, known),
        *_from_ledger(suite, cases, ledger, log),
        *_from_label_log(cases, log),
    ]
    if result and result.provenance.cases == cases.fingerprint:
        found += _from_run(cases, result)
    found = _with_case_names(cases, found)
    order = {kind: at for at, kind in enumerate(FINDING_KINDS)}
    found.sort(key=lambda finding: order[finding.kind])
    kept, dismissed = _kept_and_dismissed(found, ledger)
    return Audit(
        findings=kept,
        dismissed=dismissed,
        candidates=len(scored(suite)),
        holdout_size=int(cases.meta["holdout"].sum()),
        agreement=_agreement(cases, ledger),
    )


def _with_case_names(cases: Cases, findings: list[Finding]) -> list[Finding]:
    messages = with_names(cases, [finding.message for finding in findings])
    named = []
    for finding, message in zip(findings, messages, strict=True):
        if message == finding.message:
            named.append(finding)
        else:
            named.append(structs.replace(finding, message=message))
    return named


def _kept_and_dismissed(
    findings: list[Finding], ledger: list[Entry]
) -> tuple[list[Finding], list[tuple[Finding, str]]]:
    reasons: dict[str, str] = {}
    for entry in of_kind(not_undone(ledger), Dismissal):
        reasons |= dict.fromkeys(entry.findings, entry.reason)
    if not reasons:  # This saves working out the id of every finding.
        return findings, []
    kept = []
    dismissed = []
    for finding in findings:
        if finding.id in reasons:
            dismissed.append((finding, reasons[finding.id]))
        else:
            kept.append(finding)
    return kept, dismissed


def _with_who_and_where(suite: Suite, log: LabelLog, findings: list[Finding]) -> Iterator[Finding]:
    """Says who gave the labels that disagree, and where the cases that a label lacks can come from."""
    has_thin_label = any(finding.kind == "thin_label" for finding in findings)
    has_drawn_rows = has_thin_label and _has_drawn_rows(suite)
    for finding in findings:
        more = ""
        if finding.kind in ("conflict", "near_conflict"):
            more = _who_labelled(log, finding.cases)
        elif finding.kind == "thin_label" and has_drawn_rows:
            more = ", from the queue's rows that are drawn for the holdout"
        if more:
            yield structs.replace(finding, message=finding.message + more)
        else:
            yield finding


def _who_labelled(log: LabelLog, ids: list[str]) -> str:
    people = [f"{id} by {log.labellers[id]}" for id in ids if id in log.labellers]
    if not people:
        return ""
    return f"; labelled: {some(people, 4)}"


def _has_drawn_rows(suite: Suite) -> bool:
    splits = {item.split or "" for item in Queue(suite).items}
    return any(fold(split) == fold(suite.spec.split) for split in splits)


def _starts_with(cases: Cases, column: str, word: str) -> pl.Series:
    """Whether each case's cell in this column starts with the word."""
    cells = cases.values.get_column(column, default=pl.repeat("", len(cases), eager=True))
    return cells.str.contains(rf"(?i)^\s*{word}\b").fill_null(False)


def _from_ledger(suite: Suite, cases: Cases, ledger: list[Entry], log: LabelLog) -> Iterator[Finding]:
    for id in cases.ids.filter(leaked_by_ledger(suite, cases, ledger)):
        yield Finding("leak", [id], f"holdout {id}: was read for tuning, or had a copy in dev", [id])
    entries = not_undone(ledger)
    yield from _fresh_cases(cases, of_kind(entries, CaseChange))
    yield from _disputed(cases, ledger, log)
    yield from _moved_in(cases, entries)


def _disputed(cases: Cases, ledger: list[Entry], log: LabelLog) -> Iterator[Finding]:
    for row, opinion in disputes(cases, ledger).items():
        first, second = _named(cases, [cases.meta["label"][row], opinion.label])
        first = given_by(first, log.labellers.get(opinion.case))
        second = given_by(second, opinion.by)
        message = f"{opinion.case} is {first}, and its second label is {second}"
        yield Finding("disputed", [opinion.case], message, label=opinion.label)


def _moved_in(cases: Cases, entries: list[Entry]) -> Iterator[Finding]:
    moved: list[str] = []
    for transfer in of_kind(entries, Transfer):
        if transfer.how == "moved in":
            moved.extend(transfer.cases)
    for change in of_kind(entries, CaseChange):
        moved.extend(change.moved_in)
    ids = cases.ids.filter(cases.meta["holdout"] & cases.ids.is_in(moved)).to_list()
    if ids:
        yield Finding("moved_in", ids, f"now in the holdout: {some(ids)}", ids)


def _named(cases: Cases, labels: list[str]) -> pl.Series:
    return cases.kind().named(pl.Series(labels, dtype=pl.String))


def _agreement(cases: Cases, ledger: list[Entry]) -> Agreement | None:
    """Counts each case's first blind second label. People record a label that they can see only to disagree."""
    newest_first = reversed(of_kind(not_undone(ledger), Opinion))
    earliest = {opinion.case: opinion for opinion in newest_first if opinion.blind}
    firsts = _named(cases, [opinion.first for opinion in earliest.values()])
    seconds = _named(cases, [opinion.label for opinion in earliest.values()])
    return agreement_of(list(zip(firsts, seconds, strict=True)))


def _from_label_log(cases: Cases, log: LabelLog) -> Iterator[Finding]:
    in_files = rows_of(cases, log.present)
    vanished = [id for id, was_added in log.present.items() if was_added and id not in in_files]
    if vanished:
        message = f"added with the workbench, and in no case file now: {some(vanished)}"
        yield Finding("vanished", vanished, message)
    returned = [id for id in in_files if not log.present[id]]
    if returned:
        message = f"deleted with the workbench, and in a case file again: {some(returned)}"
        yield Finding("returned", returned, message, returned)


def _fresh_cases(cases: Cases, changes: list[CaseChange]) -> Iterator[Finding]:
    """One finding for all the labels whose failing cases left the holdout. It ends once they are replaced."""
    wanted: Counter[str] = Counter()
    for change in changes:
        wanted |= Counter(change.refill)
    if not wanted:
        return
    named = cases.kind().named(cases.meta["label"]).fill_null("")
    in_holdout = named.filter(cases.meta["holdout"]).value_counts()
    lacking = wanted - Counter(dict(in_holdout.rows()))
    # A label that was renamed or dropped since needs no cases.
    labels = {"", *named.unique()}
    parts = []
    for label, size in sorted(lacking.items()):
        if label in labels:
            parts.append(f"{label or 'the set'} ({size:,})")
    if parts:
        latest = [change.id for change in changes if change.refill][-1]
        yield Finding("fresh_cases", [], f"could use fresh holdout cases: {some(parts, 12)}", since=latest)


def _from_run(cases: Cases, result: Result) -> Iterator[Finding]:
    gate = result.gate
    outcomes = gate.cases
    if not result.provenance.candidate.traits.recorded:
        yield from _holdout_in_source(cases, result)
    is_failing = outcomes["asked"] & ~outcomes["all_ok"]
    for id in cases.ids.filter(cases.meta["must_pass"] & is_failing):
        yield Finding("must_pass_failing", [id], f"the candidate fails {id}")
    if gate.baseline_cases is not None:
        is_real_failure = _starts_with(cases, ORIGIN, "failure")
        for id in cases.ids.filter(is_real_failure & gate.baseline_cases["ok"]):
            yield Finding("not_reproduced", [id], f"{id} is from a real failure, yet the baseline passes it")
    yield from _overfit(cases, outcomes)


def _holdout_in_source(cases: Cases, result: Result) -> Iterator[Finding]:
    for name, ids in result.gate.evidence.in_files.items():
        message = f"{name} holds the text of {count(len(ids), 'case')}: {some(ids, 4)}"
        yield Finding("in_source", ids, message, ids)
    places = cases.meta["file"].filter(cases.meta["holdout"]).unique()
    holdout_files = {cases.tables[at].name for at in places}
    read = sorted(holdout_files & result.provenance.candidate.files.keys())
    if read:
        yield Finding("in_source", [], f"the candidate reads {some(read)}, which holds the holdout itself")


def _overfit(cases: Cases, outcomes: pl.DataFrame) -> Iterator[Finding]:
    counted = outcomes["asked"] & ~cases.meta["must_pass"]
    holdout = outcomes["ok"].filter(counted & cases.meta["holdout"])
    dev = outcomes["ok"].filter(counted & ~cases.meta["holdout"])
    dev_right = int(dev.sum())
    holdout_right = int(holdout.sum())
    if not far_apart(dev_right, len(dev), holdout_right, len(holdout), _OVERFIT_GAP, _OVERFIT_SIGMAS):
        return
    dev_rate = dev_right / len(dev)
    holdout_rate = holdout_right / len(holdout)
    if dev_rate - holdout_rate >= _OVERFIT_GAP:
        yield Finding("overfit", [], f"{dev_rate:.0%} of dev passes, and {holdout_rate:.0%} of the holdout")
