"""The what-if's dialogs: costs, narrowing and saving."""

import asyncio

from msgspec import structs
from textual.content import Content

from workbench.base.errors import InputError
from workbench.base.words import count, one_line, some
from workbench.cases.cells import number
from workbench.ledger.gate_entries import EASED
from workbench.release.what_if import COSTS, SavePlan, WhatIfSettings, plan_save
from workbench.release.write_ledger import signed
from workbench.result.result import Result
from workbench.result.slices import slice_sizes, slice_words
from workbench.tui.dialogs import Choice, Form, Option, TextField
from workbench.tui.history.actions import decide, ledger_fields, result_to_record
from workbench.tui.shell import Shell
from workbench.tui.text import TONES, toned, verdict_word
from workbench.tui.whatif.state import WhatIfState

_COST_NAMES = ("a miss", "a false alarm")


def _costs(typed: dict[str, str]) -> dict[str, float]:
    costs = {}
    for key, name in zip(COSTS, _COST_NAMES, strict=True):
        cost = number(typed[name] or "0")
        if cost is None or cost < 0:
            raise InputError(f"The cost of {name} needs a plain number, 0 or more, such as 2.5.")
        costs[key] = cost
    return costs


async def set_costs(shell: Shell, state: WhatIfState) -> None:
    prices = state.draft.prices(state.result) or (0, 0)
    entries = []
    for name, cost in zip(_COST_NAMES, prices, strict=True):
        shown = f"{cost:.12g}" if cost else ""
        entries.append(TextField(name, shown, "0"))
    message = "In any one unit. With costs, the recommended threshold is the cheapest that passes."
    typed = await shell.ask(Form("What does an error cost?", entries, message, _costs))
    if typed:
        state.change(structs.replace(state.draft, costs=_costs(typed)))


async def narrow(shell: Shell, state: WhatIfState) -> None:
    result = state.result
    if not result.slices:
        raise InputError("No column sorts these cases into slices, so there is none to leave out.")
    sizes = await asyncio.to_thread(slice_sizes, result)
    options = {cut: Option(f"✗ {slice_words(cut)}", "left out: Enter puts it back") for cut in state.without}
    total = result.counts["gated"]
    for cut, size in sizes.items():
        options.setdefault(cut, Option(f"  {slice_words(cut)}", f"{count(size, 'case')}, {size / total:.0%}"))
    message = "Leave out a slice, whose cases would go to a person instead. Ctrl+S records a narrowed release."
    chosen = await shell.ask(Choice("Narrow the feature", options, message))
    if not chosen:
        return
    if chosen in state.without:
        state.narrow([other for other in state.without if other != chosen])
    else:
        state.narrow([*state.without, chosen])


def _described(plan: SavePlan, cautions: list[str]) -> Content:
    """The consequences of the save come first, since the diff may be long."""
    heading = toned("The gate: ") + verdict_word(plan.result.verdict) + " → " + verdict_word(plan.verdict)
    lines = [heading]
    if plan.eased:
        lines = [heading + toned(f", {EASED}", "warn")]
        lines.append(toned("This candidate's verdict will say so from now on.", "warn"))
    lines += [toned(caution, "warn") for caution in cautions]
    for line in plan.diff:
        sign = line[:1]
        is_blank_or_comment = line.strip()[:1] in ("", "#")
        if sign == " " and is_blank_or_comment:
            continue
        text = "" if line.startswith("@@") else f"{sign} {line[1:]}"
        lines.append(toned(text, TONES.get(sign, "muted")).truncate(70, ellipsis=True))
    return Content("\n").join(lines)


async def save(shell: Shell, state: WhatIfState) -> None:
    result = result_to_record(shell, state.result)
    if state.without and not state.draft.pruned(result):
        await decide(shell, state.without)
        return
    cautions = []
    if state.draft.threshold is not None and state.exploration and state.exploration.tuning:
        cautions.append("This threshold was chosen on the gated cases, which is tuning on them.")
    if state.without:
        left_out = one_line(some([*map(slice_words, state.without)], 3))
        cautions.append(f"Save once more to record a narrowed release without {left_out}.")
    await _save(shell, result, state.draft, cautions)


async def edit_bounds(shell: Shell, seen: Result, index: int) -> None:
    """Asks for one line's new bounds, and saves them as a what-if would."""
    result = result_to_record(shell, seen)
    line = result.suite.spec.line[index]

    def settings(typed: dict[str, str]) -> WhatIfSettings:
        bounds = {}
        for key, text in typed.items():
            value = number(text)
            if value is None:
                raise InputError(f"{key} needs a plain number, such as 0.9.")
            bounds[index, key] = value
        return WhatIfSettings(bounds=bounds)

    entries = []
    for key, bound in line.bounds.items():
        shown = "" if isinstance(bound, str) else f"{bound:.12g}"
        entries.append(TextField(key, shown))
    form = Form(f"Bounds of {line.title}", entries, check=lambda typed: plan_save(result, settings(typed)))
    typed = await shell.ask(form)
    if typed:
        await _save(shell, result, settings(typed), [])


async def _save(shell: Shell, result: Result, settings: WhatIfSettings, cautions: list[str]) -> None:
    assert shell.suite.session
    plan = await asyncio.to_thread(plan_save, result, settings)
    title = f"Save to {result.suite.file}"
    form = Form(title, ledger_fields(result), _described(plan, cautions), lambda typed: signed(**typed))
    typed = await shell.ask(form)
    if typed:
        result_to_record(shell, result)  # A file may have changed while the form was open.
        await asyncio.to_thread(plan.save, **typed)
        shell.suite.session.look()
        shell.notify(f"Saved {result.suite.file}, and noted why in the ledger.")
