"""The explanation of the line under the cursor."""

from collections.abc import Iterator

from textual.content import Content

from workbench.base.words import count, one_line
from workbench.gate.advice import flips_needed
from workbench.gate.rows import LineResult
from workbench.reports import headline
from workbench.reports.content.cases import can_list_cases
from workbench.reports.layout import SIGNS
from workbench.reports.tables.cases import input_column, wrong_words
from workbench.reports.tables.lines import change_of, plain_title
from workbench.reports.usage import usage_sentences
from workbench.result.case_table import CaseTable
from workbench.result.result import Result
from workbench.tui.cases.selection import FigureCases
from workbench.tui.gate.case_selections import of_line
from workbench.tui.text import TONES, fit, hanging, plain_words, sections, toned, widest

_MOST_PROBLEMS = 5
_MOST_CASES = 3
_LONGEST = 600


def first_cases(result: Result, row: LineResult) -> list[tuple[str, str]]:
    """The first readable cases that count against a failing row, each as its input and what is wrong."""
    if row.status != "fail" or not can_list_cases(row):
        return []
    table = CaseTable(result)
    selected = of_line(row, result)
    assert isinstance(selected, FigureCases)
    readable = table.readable_first(selected.against & ~result.veiled)
    views = table.views(readable.head(_MOST_CASES))
    # Where the answers are columns of the cases, there may be no input to show.
    return [(input_column(result).text(view) or f"case {view.id}", wrong_words(view.candidate)) for view in views]


def case_lines(cases: list[tuple[str, str]], width: int) -> list[Content]:
    fault_width = widest((fault for _, fault in cases), width // 3)
    text_width = widest((text for text, _ in cases), width - fault_width - 4)
    lines = []
    for text, fault in cases:
        line = toned("✗ ", "bad") + toned(fit(text, text_width))
        lines.append(line + toned(f"  {fit(fault, fault_width)}", "muted"))
    return lines


def about_row(result: Result, row: LineResult) -> list[Content]:
    """This is slow for some failing lines, where it counts the cases to fix by fixing them one by one."""
    lines = []
    if not row.blocks:
        # A doubt can stop a gate whose lines all hold. It belongs to no line, so it is shown first.
        lines += [toned(one_line(doubt, _LONGEST), "warn") for doubt in result.gate.doubts[:_MOST_PROBLEMS]]
    lines.append(toned(_shortened(_status_words(result, row)), TONES[row.status]))
    facts = list(_facts(result, row))
    if facts:
        lines.append(toned(" ".join(facts)))
    return lines


def _shortened(words: str) -> str:
    return plain_words(one_line(words, _LONGEST))


def _status_words(result: Result, row: LineResult) -> str:
    if row.why:
        return result.gate.explain(row)
    outcome = "meets its bounds" if row.status == "pass" else "is only reported"
    return f"{plain_title(row)} is {row.figure(row.value)}, and {outcome}."


def _facts(result: Result, row: LineResult) -> Iterator[str]:
    gate = result.gate
    if row.metric.hint and row.value:
        yield row.metric.hint
    needed = flips_needed(gate, row)
    if needed:
        yield f"Fix {count(needed, 'case')} to meet this."
    if row.interval:
        level = f"{(row.line.confidence or 0.95) * 100:g}%"
        groups = ""
        if gate.evidence.groups is not None and row.per_group > 1:
            groups = f", which count as {count(round(row.n / row.per_group), 'group')}"
        yield f"It is a share of {row.n:,}{groups}, and its {level} interval is {headline.interval(row)}."
    [row] = gate.changes.with_intervals([row])
    if row.change_interval:
        change = row.figure(change_of(row), signed=True)
        yield f"It changed by {change} since the baseline (95% interval {headline.change_interval(row)})."
    if (gate.evidence.in_files or gate.gain_needs_reason) and result.verdict == "undecided":
        yield "If nothing was fitted to the holdout, the . menu lets you say why."


def about_run(result: Result, above: list[Content], splits: list[Content], width: int) -> list[Content]:
    """The run's flips, problems, usage and warnings. Problems that are already shown `above` are left out."""
    lines_above = {line.plain for line in above}
    first_problems = result.problems[: _MOST_PROBLEMS + len(above)]
    not_shown = [problem for problem in first_problems if _shortened(problem) not in lines_above]
    shown_above = len(first_problems) - len(not_shown)

    sign = toned(f"{SIGNS[result.verdict]} ", TONES[result.verdict])
    problems = _listed(sign, not_shown[:_MOST_PROBLEMS], width)
    more = len(result.problems) - shown_above - _MOST_PROBLEMS
    if more > 0:
        problems.append(toned(f"  and {more:,} more, which the . menu lists", "muted"))
    title = "Other problems" if shown_above else "Problems"
    usage = _listed(toned(""), usage_sentences(result), width)
    warnings = _listed(toned("! ", "warn"), result.warnings[:_MOST_PROBLEMS], width)
    return sections({"": splits, title: problems, "Usage": usage, "Warnings": warnings})


def _listed(sign: Content, texts: list[str], width: int) -> list[Content]:
    lines: list[Content] = []
    for text in texts:
        lines += hanging(sign, toned(plain_words(one_line(text, 300))), width)
    return lines
