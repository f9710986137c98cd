"""What `init` shows of the cases, the bounds and the verdict."""

import polars as pl

from workbench.base.secrets import masked
from workbench.base.words import count, one_line, some
from workbench.cases.model import Cases
from workbench.gate.rows import LineResult
from workbench.onboarding.draft import Keys, SuiteDraft, as_written, line_title, toml
from workbench.onboarding.prompts import Terminal
from workbench.result.result import Result
from workbench.result.veil import veiled_cases
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.find import FOLDER
from workbench.suite.line import BOUNDS


def show_cases(draft: SuiteDraft, cases: Cases, terminal: Terminal) -> None:
    rows = [["cases", _size_words(cases)]]
    if "label" in draft.top:
        rows.append(["label", toml(draft.top["label"])])
        rows.append(["", _label_words(cases)])
    for key in ("input", "also"):
        if draft.top.get(key):
            rows.append([key, toml(draft.top[key])])
    if draft.kind != "label":
        rows.append(["kind", draft.kind])
    if draft.checks:
        rows.append(["checks", some([str(check["name"]) for check in draft.checks], 5)])
    rows += _table_rows("candidate", draft.candidate)
    rows += _table_rows("score", draft.score)
    rows += _table_rows("baseline", draft.baseline)
    terminal.say("\nWhat was read", "bold")
    terminal.table([], rows)
    _show_examples(cases, terminal)


def _size_words(cases: Cases) -> str:
    meta = cases.meta
    sizes = meta["split"].drop_nulls().value_counts().sort("split")
    parts = [f"{size:,} {name}" for name, size in sizes.rows()]
    if meta["must_pass"].any():
        parts.append(f"{meta['must_pass'].sum():,} must-pass")
    if not parts:
        return f"{len(cases):,}"
    return f"{len(cases):,} ({some(parts, 6)})"


def _label_words(cases: Cases) -> str:
    items = cases.kind().items(cases.meta["label"])
    labels = items["label"].value_counts().sort("count", "label")
    # A label that does not repeat may be a free-text answer from the holdout, so it is not shown.
    common = [one_line(name, 24) for name, size in reversed(labels.rows()) if size > 2]
    if not common:
        return count(labels.height, "value")
    most_named = 2 if labels.height > 3 else 3
    return some(common, most_named, labels.height)


def _table_rows(title: str, keys: Keys) -> list[list[str]]:
    """A row for each key of one of the suite's tables, with the title in the first."""
    flat = {key: value for key, value in keys.items() if key != "chat"}
    chat = keys.get("chat")
    if isinstance(chat, dict):
        flat = chat | flat
    rows = [["", f"{key} = {toml(value)}"] for key, value in flat.items()]
    if rows:
        rows[0][0] = title
    return rows


def _show_examples(cases: Cases, terminal: Terminal) -> None:
    """Three readable cases, with different labels where there are some."""
    rows = (
        cases.meta.select("label", input=cases.inputs)
        .filter(~veiled_cases(cases), pl.col("input").is_not_null())
        .sort(pl.col("label").is_first_distinct(), descending=True, maintain_order=True)
        .head(3)
    )
    if rows.height:
        terminal.say("\nAs the candidate will see them", "bold")
    for label, given in rows.rows():
        answer = f" → {one_line(cases.kind().shown(label) or '', 60)}" if label else ""
        terminal.say(f"  {one_line(masked(given), 200)}{answer}")


def show_bounds(draft: SuiteDraft, terminal: Terminal) -> None:
    rows = []
    for at, line in enumerate(map(as_written, draft.lines)):
        for key in (*BOUNDS, "report"):
            if key in line:
                today = draft.values.get((at, key), "")
                rows.append([line_title(line), f"{key} = {toml(line[key])}", today])
    terminal.say("")
    terminal.table(["line", "bound", f"today{draft.at_threshold.removeprefix(',')}"], rows)


def say_what_next(draft: SuiteDraft, result: Result | None, terminal: Terminal) -> None:
    no_threshold = draft.score.get("threshold") == NEEDS_OWNER
    unchosen = len(draft.open_bounds()) + int(no_threshold)
    terminal.say("")
    if result:
        terminal.say(result.verdict.upper(), result.verdict)
        for problem in _first_problems(result, no_threshold):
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


def _first_problems(result: Result, no_threshold: bool) -> list[str]:
    """Unchosen numbers get a sentence of their own, and the suite's own doubts were listed as remarks."""
    gate = result.gate
    problems = []
    for row in gate.worst_first:
        if row.blocks and not _awaits_number(row, no_threshold):
            problems.append(gate.explain(row))
    problems += [doubt for doubt in gate.doubts if doubt not in result.suite.spec.doubts]
    if len(problems) > 3:
        return [*problems[:3], f"and {len(problems) - 3:,} more"]
    return problems


def _awaits_number(row: LineResult, no_threshold: bool) -> bool:
    no_bound = NEEDS_OWNER in row.bounds.values() and row.value is not None and not row.doubt
    return row.status == "undecided" and (no_threshold or no_bound)
