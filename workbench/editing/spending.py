"""Spending holdout cases: what the ledger keeps of them, so that reading or removing one improves no verdict."""

import base64
import struct
import zlib
from typing import Any

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.base.words import some
from workbench.cases.model import Cases
from workbench.gate.scopes import scopes_of
from workbench.gate.verdict import Gate
from workbench.grading.checks import applying
from workbench.grading.classes import classes_of
from workbench.hygiene.texts import Texts
from workbench.ledger.case_history import disputes, rows_of
from workbench.ledger.cases import Given, Spending, SpentCase
from workbench.ledger.file import Entry
from workbench.result.result import Result
from workbench.result.veil import slice_columns
from workbench.suite.line import Line
from workbench.suite.model import Suite


def marks(texts: pl.Series) -> list[int | None]:
    """Checksums that are stored, so they may never change."""
    return [None if text is None else zlib.crc32(text) for text in texts.cast(pl.Binary).to_list()]


def id_marks(ids: pl.Series) -> list[int | None]:
    return marks("\0" + ids)


def unpacked(present: str) -> set[int]:
    try:
        return {mark for (mark,) in struct.iter_unpack("<I", base64.b64decode(present, validate=True))}
    except (ValueError, struct.error):
        raise InputError("A `spending` entry of the ledger is damaged. Restore it from git.") from None


def filter_of(line: Line) -> str | None:
    return " | ".join(filter(None, (line.where, line.check))) or None


def spending(
    suite: Suite, cases: Cases, ledger: list[Entry], rows: list[int], result: Result | None, how: str
) -> Spending:
    """The entry that spends these rows. Unless they are only tuned on, they are about to leave their lines."""
    spent = judged(suite, cases, ledger, rows, result)
    if result and how != "tuning" and (passing := [case.id for case in spent if not case.failing]):
        _check_hides_nothing(result.gate, passing)
    return Spending(cases=tuple(spent), how=how, present=_present(cases, Texts(suite, cases), spent, ledger))


def _check_hides_nothing(gate: Gate, passing: list[str]) -> None:
    """A passing case leaves no stand-in, yet its going could shrink a group below `min_cases`, or close a gap."""
    if gate.judgement.verdict == "pass":
        return
    after = Gate(gate.evidence.without(gate.evidence.cases["id"].is_in(passing))).judgement
    blocking = {(row.index, row.group) for row in after.having("fail", "undecided")}
    for row in gate.judgement.having("fail", *["undecided"] * (after.verdict == "pass")):
        if (row.index, row.group) not in blocking and row.line.metric != "leaks":
            raise InputError(
                f"Nothing was written: losing {some(passing, 3)} would hide that {row.title} does not hold. "
                "Add fresh holdout cases to that group first."
            )


def judged(suite: Suite, cases: Cases, ledger: list[Entry], rows: list[int], result: Result | None) -> list[SpentCase]:
    """Where `result` does not tell a case's outcome, the worst is assumed."""
    meta, texts = cases.meta[rows], Texts(suite, cases)
    slices = {name: cases.column(name).gather(rows) for name in slice_columns(suite, cases)}
    classes = classes_of(suite, cases)
    scopes = zip(suite.spec.lines, scopes_of(suite, cases, classes, applying(suite, cases)), strict=True)
    filters = {name: scope.matches.gather(rows) for line, scope in scopes if (name := filter_of(line))}
    # A result of other cases may tell of another text or label under the same id.
    current = result is not None and result.provenance.cases == cases.fingerprint
    known = rows_of(result.cases, meta["id"]) if result and current else {}
    disputed, labels = disputes(cases, ledger), set(cases.labels())
    spent = []
    for at, (row, mark) in enumerate(zip(rows, marks(texts.keys(cases.values[rows])), strict=True)):
        id, label, must_pass = meta.select("id", "label", "must_pass").row(at)
        case = SpentCase(id, label, failing=True, on_label=label is not None, assumed=True, must_pass=must_pass)
        if result and id in known and result.gate.cases["asked"][known[id]]:
            case = _as_judged(case, result, known[id], labels, row in disputed)
        elif classes.positive:
            case = structs.replace(case, candidate=Given(score=float(label != classes.positive)))
        if case.failing:
            values = {name: cells[at] for name, cells in slices.items()}
            case = structs.replace(case, slices=values, filters=tuple(name for name in filters if filters[name][at]))
        spent.append(structs.replace(case, mark=mark))
    return spent


def _as_judged(case: SpentCase, result: Result, row: int, labels: set[str], disputed: bool) -> SpentCase:
    gate, attempts = result.gate, result.suite.spec.attempts
    new = gate.cases.row(row, named=True)
    # Under its other label a disputed case fails, and removing it must not settle that in the candidate's favour.
    if new["all_ok"] and not disputed:
        return SpentCase(case.id, case.label, failing=False)
    right = gate.measures.candidate.attempts["right"].slice(row * attempts, attempts).all()
    case = structs.replace(
        case, on_label=case.label is not None and (disputed or not right), assumed=False, candidate=_given(new, labels)
    )
    old = None if gate.baseline_cases is None else gate.baseline_cases.row(row, named=True)
    if old is None or old["unrun"]:
        return case
    return structs.replace(case, baseline_passed=old["ok"], baseline=_given(old, labels))


def _given(outcome: dict[str, Any], labels: set[str]) -> Given:
    faults = tuple(name for name, ok in outcome.items() if name.startswith(("also_ok:", "check:")) and ok is False)
    # An answer that is no label may quote the case.
    answer = outcome["answer"] if outcome["answer"] in labels else None
    return Given(answer, outcome["score"], outcome["unrun"], faults)


def _present(cases: Cases, texts: Texts, spent: list[SpentCase], ledger: list[Entry]) -> str:
    """Only what earlier entries lack, undone ones too: a case that was there then is not fresh now."""
    owed = pl.Series([case.label for case in spent if case.failing], dtype=pl.String)
    among = cases.meta["label"].is_in(owed.implode(), nulls_equal=True)
    found = {*id_marks(cases.ids.filter(among)), *marks(texts.keys(cases.values.filter(among)))}
    for entry in ledger:
        if isinstance(entry, Spending):
            found -= unpacked(entry.present)
    return base64.b64encode(b"".join(struct.pack("<I", mark) for mark in sorted(filter(None, found)))).decode()
