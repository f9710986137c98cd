"""What `init` shows of the cases, the bounds and the verdict."""

import polars as pl

from workbench.base.secrets import masked
from workbench.base.words import count, one_line, some
from workbench.cases.model import Cases
from workbench.gate.rows import LineResult
from workbench.onboarding.draft import SuiteDraft, as_written, line_title, toml
from workbench.onboarding.prompts import Terminal
from workbench.result.result import Result
from workbench.result.veil import veiled_cases
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.find import FOLDER
from workbench.suite.line import BOUNDS


def show_cases(draft: SuiteDraft, cases: Cases, terminal: Terminal) -> None:
    meta = cases.meta
    parts = [f"{size:,} {name}" for name, size in meta["split"].drop_nulls().value_counts().sort("split").rows()]
    if meta["must_pass"].any():
        parts.append(f"{meta['must_pass'].sum():,} must-pass")
    rows = [["cases", f"{len(cases):,} ({some(parts, 6)})" if parts else f"{len(cases):,}"]]
    if "label" in draft.top:
        labels = cases.kind().items(meta["label"])["label"].value_counts().sort("count", "label")
        # A label that does not repeat may be a free-text answer from the holdout, so it is not shown.
        common = [one_line(name, 24) for name, size in reversed(labels.rows()) if size > 2]
        named = some(common, 2 if labels.height > 3 else 3, labels.height) if common else count(labels.height, "value")
        rows += [["label", toml(draft.top["label"])], ["", named]]
    rows += [[key, toml(draft.top[key])] for key in ("input", "also") if draft.top.get(key)]
    if draft.kind != "label":
        rows.append(["kind", draft.kind])
    if draft.checks:
        rows.append(["checks", some([str(check["name"]) for check in draft.checks], 5)])
    for role, keys in (("candidate", draft.candidate), ("score", draft.score), ("baseline", draft.baseline)):
        flat = {key: value for key, value in keys.items() if key != "chat"}
        flat = chat | flat if isinstance(chat := keys.get("chat"), dict) else flat
        rows += [["" if at else role, f"{key} = {toml(value)}"] for at, (key, value) in enumerate(flat.items())]
    terminal.say("\nWhat was read", "bold")
    terminal.table([], rows)
    _show_examples(cases, terminal)


def _show_examples(cases: Cases, terminal: Terminal) -> None:
    """Three readable cases, with different labels where there are some."""
    rows = cases.meta.select("label", input=cases.inputs).filter(~veiled_cases(cases), pl.col("input").is_not_null())
    rows = rows.sort(pl.col("label").is_first_distinct(), descending=True, maintain_order=True).head(3)
    if rows.height:
        terminal.say("\nAs the candidate will see them", "bold")
    for label, given in rows.rows():
        answer = f" → {one_line(cases.kind().shown(label) or '', 60)}" if label else ""
        terminal.say(f"  {one_line(masked(given), 200)}{answer}")


def show_bounds(draft: SuiteDraft, terminal: Terminal) -> None:
    rows = [
        [line_title(line), f"{key} = {toml(line[key])}", draft.values.get((at, key), "")]
        for at, line in enumerate(map(as_written, draft.lines))
        for key in (*BOUNDS, "report")
        if key in line
    ]
    terminal.say("")
    terminal.table(["line", "bound", f"today{draft.at_threshold.removeprefix(',')}"], rows)


def say_what_next(draft: SuiteDraft, result: Result | None, terminal: Terminal) -> None:
    no_threshold = draft.score.get("threshold") == NEEDS_OWNER
    unchosen = len(draft.open_bounds()) + int(no_threshold)
    terminal.say("")
    if result:
        terminal.say(result.verdict.upper(), result.verdict)
        gate = result.gate
        # Unchosen numbers get one sentence below, and the suite's own doubts were listed as remarks.
        problems = [
            gate.explain(row) for row in gate.worst_first if row.blocks and not _awaits_number(row, no_threshold)
        ]
        problems += [doubt for doubt in gate.doubts if doubt not in result.suite.spec.doubts]
        if len(problems) > 3:
            problems[3:] = [f"and {len(problems) - 3:,} more"]
        for problem in problems:
            terminal.say(f"  {problem}")
    if not draft.has_candidate:
        terminal.say(f"The gate is undecided until {FOLDER}/{draft.name}.toml names a candidate.")
    if unchosen:
        terminal.say(
            f'"{NEEDS_OWNER}" stands for {count(unchosen, "number")} that nobody has chosen, so the gate cannot pass '
            f"yet. In {FOLDER}/{draft.name}.toml, put a number in each place, or delete the bound."
        )
    if result and draft.is_no_worse_than_today:
        terminal.say(f"This gate asks only for no worse than today. To change that, edit {FOLDER}/{draft.name}.toml.")
    terminal.say(f"Explore it:  workbench open {draft.name}\nGate it:     workbench gate {draft.name}")


def _awaits_number(row: LineResult, no_threshold: bool) -> bool:
    no_bound = NEEDS_OWNER in row.bounds.values() and row.value is not None and not row.doubt
    return row.status == "undecided" and (no_threshold or no_bound)
