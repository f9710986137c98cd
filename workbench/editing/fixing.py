"""Fixing and dismissing the audit's findings in bulk."""

from collections.abc import Sequence

import polars as pl
from msgspec import Struct, structs

from workbench.base.errors import InputError
from workbench.base.words import count
from workbench.editing import changes
from workbench.editing.editor import CaseEditor, Done
from workbench.editing.spending import judged
from workbench.gate.verdict import Gate
from workbench.hygiene.finding import KINDS, Finding, targets_of
from workbench.ledger.cases import Dismissal
from workbench.ledger.file import read_ledger
from workbench.result.result import Result


class FixPlan(Struct, frozen=True):
    """The cases that a fix would change."""

    free: list[str]
    costly: list[str]
    """Holdout cases that fail, or may. A leak can only have helped them, so each would leave a failure behind.

    While they stay they count by today's answers, and so cost nothing once the candidate passes them.
    """


def plan(desk: CaseEditor, findings: Sequence[Finding], result: Result | None) -> FixPlan:
    kind, shelf = KINDS[findings[0].kind], desk.shelf()
    if not (kind.fix and (ids := targets_of(findings))):
        raise InputError(f"These have no fix in bulk. {kind.advice}")
    costly: set[str] = set()
    # A spent case's failure is owed already, wherever the case is.
    if findings[0].kind != "spent" and (held := [row for row in shelf.rows(ids) if shelf.cases.meta["holdout"][row]]):
        spent = judged(shelf.suite, shelf.cases, read_ledger(shelf.suite), held, result)
        costly = {case.id for case in spent if case.failing}
    return FixPlan([id for id in ids if id not in costly], [id for id in ids if id in costly])


def verdict_after(result: Result, gone: list[str], owed: list[str]) -> str:
    """Once `gone` have left the holdout, and stand-ins have taken the place of `owed`."""
    evidence = result.gate.evidence.with_cases(leaked=pl.col("leaked") & ~pl.col("id").is_in(owed))
    return Gate(evidence.without(evidence.cases["id"].is_in(gone))).verdict


def fix(desk: CaseEditor, findings: Sequence[Finding], result: Result | None, *, force: bool = False) -> Done:
    """For findings of one kind. Without `force`, it leaves the cases that would count on as failures."""
    found, how = plan(desk, findings, result), KINDS[findings[0].kind].fix
    ids, left = (found.free + found.costly, 0) if force else (found.free, len(found.costly))
    if not ids:
        done = Done("Nothing was changed.")
    elif how == "delete":
        done = changes.delete(desk, ids, result)
    elif how == "relabel":
        labels = {id: finding.label or "" for finding in findings for id in finding.targets}
        done = changes.relabel(desk, {id: labels[id] for id in ids}, result)
    else:
        done = changes.move(desk, ids, "dev", result, check=False)
    note = (
        f"Left {count(left, 'holdout case')} that {'the candidate fails' if result else 'no run has judged'}. "
        "Fixed now, each would count as a failure until a fresh case replaced it."
    )
    return structs.replace(done, notes=[note] * bool(left) + done.notes)


def dismiss(desk: CaseEditor, findings: Sequence[Finding], reason: str) -> Done:
    if not reason.strip():
        raise InputError("Dismissing a finding needs a reason.")
    entry = Dismissal(findings=tuple(finding.id for finding in findings), reason=reason.strip())
    with desk.writing() as (_, _, files):
        desk.commit(files, f"dismissed {count(len(findings), 'finding')}", [entry])
    return Done(f"Dismissed {count(len(findings), 'finding')}.", notes=["No verdict changes for that."])
