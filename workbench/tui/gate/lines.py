"""The explanation of the line under the cursor."""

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

_MOST_PROBLEMS, _MOST_CASES, _LONGEST = 5, 3, 600


def _has_groups(result: Result, row: LineResult) -> bool:
    return result.gate.evidence.groups is not None and row.per_group > 1


def first_cases(result: Result, row: LineResult) -> list[tuple[str, str]]:
    """The first readable cases that count against a failing row, each as its input and what is wrong."""
    if row.status != "fail" or not can_list_cases(row):
        return []
    table, selected = CaseTable(result), of_line(row, result)
    assert isinstance(selected, FigureCases)
    views = table.views(table.readable_first(selected.against & ~result.veiled).head(_MOST_CASES))
    return [(input_column(result).text(view), wrong_words(view.candidate)) for view in views]


def case_lines(cases: list[tuple[str, str]], width: int) -> list[Content]:
    faults = widest((wrong for _, wrong in cases), width // 3)
    room = widest((text for text, _ in cases), width - faults - 4)
    return [
        toned("✗ ", "bad") + toned(fit(text, room)) + toned(f"  {fit(wrong, faults)}", "muted") for text, wrong in cases
    ]


def about_row(result: Result, row: LineResult) -> list[Content]:
    """This is slow for some failing lines, where it counts the cases to fix by fixing them one by one."""
    outcome = f"is {row.figure(row.value)}, and " + ("meets its bounds" if row.status == "pass" else "is only reported")
    words = result.gate.explain(row) if row.why else f"{plain_title(row)} {outcome}."
    facts = [row.metric.hint] if row.metric.hint and row.value else []
    if needed := flips_needed(result.gate, row):
        facts.append(f"Fix {count(needed, 'case')} to meet this.")
    if row.interval:
        level = f"{(row.line.confidence or 0.95) * 100:g}%"
        groups = f", which count as {count(round(row.n / row.per_group), 'group')}" if _has_groups(result, row) else ""
        facts.append(f"It is a share of {row.n:,}{groups}, and its {level} interval is {headline.interval(row)}.")
    [row] = result.gate.changes.with_intervals([row])
    if row.change_interval:
        change = row.figure(change_of(row), signed=True)
        facts.append(f"It changed by {change} since the baseline (95% interval {headline.change_interval(row)}).")
    # A doubt can stop a gate whose lines all hold. It belongs to no line, so it is shown first.
    doubts = [] if row.blocks else result.gate.doubts[:_MOST_PROBLEMS]
    if (result.gate.evidence.in_files or result.gate.gain_needs_reason) and result.verdict == "undecided":
        facts.append("If nothing was fitted to the holdout, the . menu lets you say why.")
    return [
        *(toned(one_line(doubt, _LONGEST), "warn") for doubt in doubts),
        toned(plain_words(one_line(words, _LONGEST)), TONES[row.status]),
        *([toned(" ".join(facts))] if facts else []),
    ]


def about_run(result: Result, above: list[Content], splits: list[Content], width: int) -> list[Content]:
    """The run's flips, problems, usage and warnings. Problems that are already shown `above` are left out."""
    shown, first = {line.plain for line in above}, result.problems[: _MOST_PROBLEMS + len(above)]
    others = [problem for problem in first if plain_words(one_line(problem, _LONGEST)) not in shown]
    tone, shown_above = TONES[result.verdict], len(first) - len(others)
    more = len(result.problems) - shown_above - _MOST_PROBLEMS

    def listed(sign: Content, texts: list[str]) -> list[Content]:
        return [line for text in texts for line in hanging(sign, toned(plain_words(one_line(text, 300))), width)]

    problems = listed(toned(f"{SIGNS[result.verdict]} ", tone), others[:_MOST_PROBLEMS])
    return sections(
        {
            "": splits,
            "Other problems" if shown_above else "Problems": problems
            + ([toned(f"  and {more:,} more, which the . menu lists", "muted")] if more > 0 else []),
            "Usage": listed(toned(""), usage_sentences(result)),
            "Warnings": listed(toned("! ", "warn"), result.warnings[:_MOST_PROBLEMS]),
        }
    )
