"""What the Hygiene pane's actions do. Each function returns what was done, for the pane to show."""

from collections.abc import Callable

from workbench.base.errors import InputError
from workbench.base.words import count, one_line
from workbench.cases.model import Cases
from workbench.editing import changes, fixing, second_labels
from workbench.editing.editor import Done
from workbench.editing.proposal import Proposal
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.draft_check import CaseDraft
from workbench.hygiene.finding import FINDING_KINDS, FIX_WORDS, Finding, targets_of
from workbench.hygiene.finding_filter import FindingFilter
from workbench.tui.dialogs import Choice, Form, Option, TextField
from workbench.tui.hygiene.pair_view import Pair, PairedCase
from workbench.tui.labelling.actions import read_case
from workbench.tui.labelling.confirm import apply, may_show_holdout, preview_and_apply
from workbench.tui.labelling.forms import AddForm
from workbench.tui.shell import Shell


async def fix_findings(shell: Shell, findings: list[Finding]) -> Done | None:
    """The findings are all of one kind."""
    kind = findings[0].kind
    if kind == "disputed":
        return await _settle_each(shell, findings)
    remedy = FINDING_KINDS[kind].fix
    if remedy is None:
        return await _add_holdout_case(shell, findings[0].label)

    def fix(now: CaseSnapshot) -> Proposal:
        return fixing.fix(now, findings)

    editor = shell.suite.case_editor
    targets = targets_of(findings)
    if len(targets) == 1:
        return await apply(shell, editor, fix)
    title = f"{FIX_WORDS[remedy].capitalize()}: {count(len(targets), 'case')}"
    return await preview_and_apply(shell, editor, fix, title)


async def _add_holdout_case(shell: Shell, label: str | None) -> Done | None:
    editor = shell.suite.case_editor
    snapshot = await editor.snapshot()
    cells = {snapshot.cases.label_column or "label": label, "labelled_by": editor.labeller(snapshot)}
    draft = CaseDraft(cells, snapshot.split_named("holdout"))
    return await shell.ask(AddForm(editor, snapshot, draft))


async def _settle_each(shell: Shell, findings: list[Finding]) -> Done | None:
    """Goes on until the user cancels, and returns the last that was done."""
    done = None
    for finding in findings:
        settled = await _settle(shell, finding)
        if settled is None:
            break
        done = settled
    return done


async def _settle(shell: Shell, finding: Finding) -> Done | None:
    """Nobody can judge a label without the text, so the case is shown."""
    editor = shell.suite.case_editor
    id = finding.cases[0]
    snapshot = await editor.snapshot()
    case = await read_case(shell, editor, id, "dispute")
    if case is None:
        return None
    first = snapshot.checker.label_of(case.cells) or ""
    inputs = [case.cells.get(column) or "" for column in snapshot.checker.texts.columns]
    text = "\n".join(cell[:2000] for cell in inputs)
    second = finding.label or ""
    options = {first: Option(first, "the first label"), second: Option(second, "the second")}
    label = await shell.ask(Choice(f"Which label is right for {one_line(id, 40)}?", options, text))
    if label is None:
        return None
    given = await shell.ask(Form(f"Why is it {label}?", [TextField("reason", required=True)]))
    if given is None:
        return None
    reason = given["reason"]
    return await editor.apply(lambda now: second_labels.settle(now, id, label, reason), reason)


async def dismiss_findings(shell: Shell, findings: list[Finding]) -> Done | None:
    title = f"Dismiss {count(len(findings), 'finding')}"
    message = "The ledger keeps your reason. No verdict changes."
    given = await shell.ask(Form(title, [TextField("reason", required=True)], message))
    if given:
        return await shell.suite.case_editor.apply(lambda now: fixing.dismiss(now, findings, given["reason"]))
    return None


async def ask_second(shell: Shell) -> Done | None:
    def check(values: dict[str, str]) -> None:
        if not (values["drawn by lot"] or "0").isdecimal():
            raise InputError("Give the number of cases to draw.")

    entries = [
        TextField("drawn by lot", "10", "how many holdout cases"),
        TextField("or these ids", hint="with commas between"),
    ]
    message = "They wait under Unlabelled, in Cases, for somebody who has not seen their first label."
    given = await shell.ask(Form("Ask for second labels", entries, message, check))
    if given:
        ids = [id.strip() for id in given["or these ids"].split(",") if id.strip()]
        draw = 0 if ids else int(given["drawn by lot"] or 0)
        return await shell.suite.case_editor.apply(lambda now: second_labels.ask_for(now, ids, draw))
    return None


async def differ(shell: Shell, findings: list[Finding]) -> Done:
    return await shell.suite.case_editor.apply(lambda now: fixing.dismiss(now, findings, "The cases only look alike."))


async def _choose_side(shell: Shell, title: str, pair: Pair, name: Callable[[PairedCase], str]) -> int | None:
    options = {at: Option(name(case), one_line(case.text or "", 200)) for at, case in enumerate(pair)}
    return await shell.ask(Choice(title, options))


async def take_label(shell: Shell, pair: Pair) -> Done | None:
    side = await _choose_side(shell, "Which label is right for both?", pair, lambda case: case.label_name)
    if side is None:
        return None

    right = pair[side]
    wrong = pair[1 - side]

    def relabel(now: CaseSnapshot) -> Proposal:
        [row] = now.rows([right.id])
        label = now.cases.meta["label"][row]
        return changes.relabel(now, {wrong.id: label})

    return await apply(shell, shell.suite.case_editor, relabel)


async def delete_side(shell: Shell, pair: Pair) -> Done | None:
    side = await _choose_side(shell, "Delete which case?", pair, lambda case: case.name)
    if side is None:
        return None
    ids = [pair[side].id]
    return await apply(shell, shell.suite.case_editor, lambda now: changes.delete(now, ids))


async def unveil(shell: Shell) -> bool:
    return await may_show_holdout(shell, shell.suite.case_editor, "pairs")


async def choose_filter(shell: Shell, cases: Cases, now: FindingFilter) -> FindingFilter | None:
    def parsed(values: dict[str, str]) -> FindingFilter:
        chosen = FindingFilter(values["label"], values["% alike"])
        chosen.kept(cases, [])
        return chosen

    entries = [
        TextField("label", now.label, "any", suggestions=cases.labels()),
        TextField("% alike", now.alike, "at least 90, or a range: 80-90"),
    ]
    given = await shell.ask(Form("Filter the findings", entries, check=parsed))
    return parsed(given) if given else None
