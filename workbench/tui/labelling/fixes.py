"""What the Hygiene pane's keys do."""

from workbench.errors import InputError
from workbench.hygiene.finding import FIX_WORDS, KINDS, Finding
from workbench.hygiene.guard import Draft
from workbench.run.labelling import audit, changes, seconds
from workbench.tui.app import Workbench
from workbench.tui.dialogs import Choice, Confirm, Entry, Form, Option
from workbench.tui.labelling.actions import clerk_of, tell
from workbench.tui.labelling.forms import AddForm
from workbench.words import count, one_line, some


async def fix(app: Workbench, findings: list[Finding]) -> None:
    kind, clerk = KINDS[findings[0].kind], clerk_of(app)
    if findings[0].kind == "disputed":
        for finding in findings:
            if not await _settle(app, finding):
                break
    elif kind.fix is None:
        shelf = await clerk.shelf()
        cells = {shelf.cases.label_column or "label": findings[0].label, "labelled_by": clerk.labelled_by}
        tell(app, await app.ask(AddForm(clerk, shelf, Draft(cells, shelf.split_named("holdout")))))
    else:
        ids = list(dict.fromkeys(id for finding in findings for id in finding.targets))
        message = f"{FIX_WORDS[kind.fix].capitalize()}: {some(ids)}."
        message += "\nHoldout cases that are failing count on as failures until fresh ones replace them."
        if await app.ask(Confirm(f"{kind.title}: fix {count(len(ids), 'case')}", message, "does it")):
            result = await clerk.result()
            tell(app, await clerk.write(lambda desk: audit.fix(desk, findings, result)))


async def move_spent(app: Workbench, findings: list[Finding]) -> None:
    clerk = clerk_of(app)
    result = await clerk.result()
    tell(app, await clerk.write(lambda desk: audit.fix(desk, findings, result)))


async def _settle(app: Workbench, finding: Finding) -> bool:
    """Nobody can judge a label without the text, so the case is shown, and that is a reading."""
    clerk, id = clerk_of(app), finding.cases[0]
    case = await clerk.write(lambda desk: changes.opened(desk, id, "dispute"))
    shelf = await clerk.shelf()
    first = shelf.guard.label_of(case.cells) or ""
    text = "\n".join((case.cells.get(key) or "")[:2000] for key in shelf.guard.texts.columns)
    options = {first: Option(first, "the first label"), finding.label or "": Option(finding.label or "", "the second")}
    if (label := await app.ask(Choice(f"Which label is right for {one_line(id, 40)}?", options, text))) is None:
        return False
    if (given := await app.ask(Form(f"Why is it {label}?", [Entry("reason", required=True)]))) is None:
        return False
    result = await clerk.result()
    tell(app, await clerk.write(lambda desk: seconds.settle(desk, id, label, given["reason"], result)))
    return True


async def dismiss(app: Workbench, findings: list[Finding]) -> None:
    title = f"Dismiss {count(len(findings), 'finding')}"
    message = "The ledger keeps your reason. No verdict changes."
    if given := await app.ask(Form(title, [Entry("reason", required=True)], message)):
        tell(app, await clerk_of(app).write(lambda desk: audit.dismiss(desk, findings, given["reason"])))


async def ask_second(app: Workbench, _: list[Finding]) -> None:
    def check(values: dict[str, str]) -> None:
        if not (values["drawn by lot"] or "0").isdecimal():
            raise InputError("Give the number of cases to draw.")

    entries = [Entry("drawn by lot", "10", "how many holdout cases"), Entry("or these ids", hint="with commas between")]
    message = "They wait in the queue (w) for somebody who has not seen their first label."
    if given := await app.ask(Form("Ask for second labels", entries, message, check)):
        ids = [id.strip() for id in given["or these ids"].split(",") if id.strip()]
        draw = 0 if ids else int(given["drawn by lot"] or 0)
        tell(app, await clerk_of(app).write(lambda desk: seconds.ask(desk, ids, draw)))
