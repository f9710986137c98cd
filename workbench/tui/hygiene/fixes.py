"""What the Hygiene pane's keys do. Each gives what was done, for the pane to tell."""

import asyncio

from workbench.base.errors import InputError
from workbench.base.words import count, one_line, some
from workbench.editing import fixing, second_labels
from workbench.editing.editor import Done
from workbench.hygiene.finding import FIX_WORDS, KINDS, Finding, heading
from workbench.hygiene.guard import CaseDraft
from workbench.result.result import Result
from workbench.tui.dialogs import Choice, Entry, Form, Option
from workbench.tui.labelling.actions import clerk_of, read_case
from workbench.tui.labelling.forms import AddForm
from workbench.tui.shell import Shell


async def fix(shell: Shell, findings: list[Finding]) -> Done | None:
    clerk, first = clerk_of(shell), findings[0]
    if first.kind == "disputed":
        done = None
        for finding in findings:
            if (settled := await _settle(shell, finding)) is None:
                break
            done = settled
        return done
    if KINDS[first.kind].fix is None:
        shelf = await clerk.shelf()
        cells = {shelf.cases.label_column or "label": first.label, "labelled_by": clerk.labeller(shelf)}
        return await shell.ask(AddForm(clerk, shelf, CaseDraft(cells, shelf.split_named("holdout"))))
    result = await clerk.result()
    plan = await asyncio.to_thread(fixing.plan, clerk.desk, findings, result)
    force = False
    if first.kind != "spent":
        options, message = await asyncio.to_thread(_ways, first.kind, plan, result)
        if (way := await shell.ask(Choice(heading(findings)[2:], options, message))) in (None, "wait"):
            return None
        force = way == "all"
    return await clerk.write(lambda desk: fixing.fix(desk, findings, result, force=force))


def _ways(kind: str, plan: fixing.FixPlan, result: Result | None) -> tuple[dict[str, Option], str]:
    """The choices, each with the verdict that it leads to, and what they cost. The first leaves no failure behind."""
    deed, free, costly = FIX_WORDS[KINDS[kind].fix or "delete"].capitalize(), plan.free, plan.costly

    def verdict(owed: list[str]) -> str:
        # Nobody knows how a case fares under another label.
        if result is None or KINDS[kind].fix == "relabel":
            return ""
        after = fixing.verdict_after(result, free, owed)
        return f"the verdict {'stays' if after == result.verdict else 'becomes'} {after.upper()}"

    if not costly:
        return {"free": Option(f"{deed}: {count(len(free), 'case')}", verdict([]))}, one_line(some(free), 200)
    fails = "The candidate fails" if result else "No run has judged"
    message = (
        f"{fails} {len(costly):,} of these {len(free) + len(costly):,}. Each one that goes now counts as a failure, "
        "however good the candidate gets, until you write a fresh holdout case with its label."
    ) + (" Those that stay can go for free once they pass." if KINDS[kind].fix != "relabel" else "")
    first = {"free": Option(f"{deed}: only the other {len(free):,}", verdict([]))} if free else {"wait": Option("Wait")}
    return first | {"all": Option(f"{deed}: all, leaving {count(len(costly), 'failure')}", verdict(costly))}, message


async def _settle(shell: Shell, finding: Finding) -> Done | None:
    """Nobody can judge a label without the text, so the case is shown, and that is a reading."""
    clerk, id = clerk_of(shell), finding.cases[0]
    shelf = await clerk.shelf()
    if (case := await read_case(shell, clerk, id, "dispute")) is None:
        return None
    first = shelf.guard.label_of(case.cells) or ""
    text = "\n".join((case.cells.get(key) or "")[:2000] for key in shelf.guard.texts.columns)
    options = {first: Option(first, "the first label"), finding.label or "": Option(finding.label or "", "the second")}
    if (label := await shell.ask(Choice(f"Which label is right for {one_line(id, 40)}?", options, text))) is None:
        return None
    if (given := await shell.ask(Form(f"Why is it {label}?", [Entry("reason", required=True)]))) is None:
        return None
    result = await clerk.result()
    return await clerk.write(lambda desk: second_labels.settle(desk, id, label, given["reason"], result))


async def dismiss(shell: Shell, findings: list[Finding]) -> Done | None:
    title = f"Dismiss {count(len(findings), 'finding')}"
    message = "The ledger keeps your reason. No verdict changes."
    if given := await shell.ask(Form(title, [Entry("reason", required=True)], message)):
        return await clerk_of(shell).write(lambda desk: fixing.dismiss(desk, findings, given["reason"]))
    return None


async def ask_second(shell: Shell, _: list[Finding]) -> Done | None:
    def check(values: dict[str, str]) -> None:
        if not (values["drawn by lot"] or "0").isdecimal():
            raise InputError("Give the number of cases to draw.")

    entries = [Entry("drawn by lot", "10", "how many holdout cases"), Entry("or these ids", hint="with commas between")]
    message = "They wait in the queue (w) for somebody who has not seen their first label."
    if given := await shell.ask(Form("Ask for second labels", entries, message, check)):
        ids = [id.strip() for id in given["or these ids"].split(",") if id.strip()]
        draw = 0 if ids else int(given["drawn by lot"] or 0)
        return await clerk_of(shell).write(lambda desk: second_labels.ask(desk, ids, draw))
    return None
