"""The questions that come before a change to the cases, or before holdout text is shown."""

import asyncio

from workbench.editing.editor import Done, NeedsReason, Propose
from workbench.editing.impact import Impact
from workbench.editing.proposal import Refused
from workbench.hygiene.case_names import with_names
from workbench.tui.async_editor import AsyncCaseEditor
from workbench.tui.dialogs import Confirm, Form, TextField
from workbench.tui.shell import Prompter

HOLDOUT_NOTICE = (
    "This shows holdout text, and no system's answers. One ledger entry covers all that you label until you quit."
)


async def may_show_holdout(app: Prompter, editor: AsyncCaseEditor, how: str) -> bool:
    """Asks once, and the answer holds until the user quits. `how` names the work for the ledger."""
    if editor.blocking.shows_holdout:
        return True
    agreed = await app.ask(Confirm("Label the holdout", HOLDOUT_NOTICE, "shows it"))
    if agreed:
        await asyncio.to_thread(editor.blocking.begin_showing_holdout, how)
    return bool(agreed)


async def apply(app: Prompter, editor: AsyncCaseEditor, propose: Propose) -> Done | None:
    """Writes a change at once, unless it needs a reason. None if the user then cancels."""
    try:
        return await editor.apply(propose)
    except NeedsReason as needs:
        return await apply_with_reason(app, editor, propose, needs.impact)


async def apply_with_reason(
    app: Prompter, editor: AsyncCaseEditor, propose: Propose, impact: Impact, title: str = "Give a reason"
) -> Done | None:
    message = "\n".join([*impact.summary_lines, "", "The ledger keeps your reason, and it stands beside the verdict."])
    # Where no run can tell, as before there is a candidate, every correction needs a reason. It is mostly the same.
    proposed = editor.last_reason if impact.after is None else ""
    given = await app.ask(Form(title, [TextField("reason", proposed, required=True)], message))
    if not given:
        return None
    editor.last_reason = given["reason"]
    return await editor.apply(propose, given["reason"])


async def preview_and_apply(app: Prompter, editor: AsyncCaseEditor, propose: Propose, title: str) -> Done | None:
    """Shows what a change would do to the verdict, and writes it if the user agrees."""
    preview = await editor.apply(propose, dry_run=True)
    [title] = with_names((await editor.snapshot()).cases, [title])
    if preview.impact and preview.impact.needs_reason:
        return await apply_with_reason(app, editor, propose, preview.impact, title)
    lines = preview.details if preview.impact else ["The verdict does not rest on this.", *preview.notes]
    agreed = await app.ask(Confirm(title, "\n".join(lines), "does it"))
    if not agreed:
        return None
    return await apply(app, editor, propose)


async def may_override(app: Prompter, refused: Refused) -> bool:
    lines = [*(caution.message for caution in refused.cautions[:20]), "The ledger will note an override."]
    return bool(await app.ask(Confirm("This would leak", "\n".join(lines), "goes on anyway")))
