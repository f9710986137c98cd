"""Why a gate ended as it did, in as few sentences as will say it, with the real cause first."""

from collections.abc import Sequence

import polars as pl
from polars import col

from workbench.base.words import count, one_line, some
from workbench.gate.rows import LineResult
from workbench.reports.themes import theme_sentence
from workbench.result.blame import BlamedEdit
from workbench.result.change import ChangeSummary
from workbench.result.result import Result
from workbench.result.review import Review

_FEWEST_TO_MERGE = 3
_MOST_EDITS = 3


def by_cause(rows: Sequence[LineResult]) -> list[list[LineResult]]:
    """Groups the rows that fail in one line, or are undecided for one reason. The worst of a group comes first."""
    groups: dict[object, list[LineResult]] = {}
    for row in rows:
        cause = row.why if row.status == "undecided" else (row.index, row.together)
        groups.setdefault(cause, []).append(row)
    merged = []
    for group in groups.values():
        if len(group) < _FEWEST_TO_MERGE:
            merged += [[row] for row in group]
        elif group[0].status == "fail":
            merged.append(sorted(group, key=lambda row: (row.margin or 0) * row.n))
        else:
            merged.append(group)
    return merged


def group_title(group: Sequence[LineResult]) -> str:
    lines = list(dict.fromkeys(row.line.title for row in group))
    if len(lines) > 1 or group[0].group is None:
        return some(lines, 3)
    return f"{lines[0]}, for {_count_parts(group)},"


def _count_parts(group: Sequence[LineResult]) -> str:
    """How many labels, or groups of a slice, these rows of one line are about."""
    noun = "label" if group[0].slice is None else "group"
    return count(len(group), noun)


def merged_problems(problems: list[str], rows: Sequence[LineResult]) -> list[str]:
    """The problems, with one sentence for all the rows that block the gate for one cause."""
    replaced: dict[str, str] = {}
    for group in by_cause([row for row in rows if row.blocks]):
        if len(group) == 1:
            continue
        worst = group[0]
        if worst.status == "fail":
            parts = _count_parts(group)
            sentence = f"{worst.line.title} fails for {parts}. For {worst.group}, the worst, it {worst.why}"
        else:
            sentence = f"{group_title(group)} {worst.why}"
        replaced |= {f"{row.title} {row.why}": sentence for row in group}
    return list(dict.fromkeys(replaced.get(problem, problem) for problem in problems))


def plain_cause(result: Result, review: Review | None) -> str | None:
    """The cause of the verdict, where it can be told without any analysis."""
    return _changed_gate(review) if result.passed else replies_that_are_no_labels(result)


def _changed_gate(review: Review | None) -> str | None:
    if not (review and review.turned):
        return None
    guilty = [difference for difference in review.differences if difference.needs_entry] or review.differences
    changes = "; ".join(one_line(difference.edit.words, 120) for difference in guilty[:_MOST_EDITS])
    if len(guilty) > _MOST_EDITS:
        changes += f", and {len(guilty) - _MOST_EDITS:,} more"
    sentence = f"This passes only because the gate was changed: {changes}."
    reasons = []
    for difference in guilty:
        reasons += [f"{why.reason} ({why.role})" for why in difference.explained]
    if reasons:
        sentence += f" The reason given: {'; '.join(dict.fromkeys(reasons))}."
    return sentence


def _strange_replies(result: Result) -> pl.Series | None:
    """The cases whose answer is no label, if they are a fifth of all and the baseline has far fewer such."""
    gate = result.gate
    classes = gate.evidence.classes
    if not classes.labels or not classes.kind().single:
        return None
    known = [*classes.labels, classes.fallback or classes.labels[0]]
    is_strange = (~col("answer").is_in(known)).fill_null(False)
    strange = gate.cases.select(is_strange).to_series()
    before = 0
    if gate.baseline_cases is not None:
        before = gate.baseline_cases.select(is_strange.sum()).item()
    asked = int(gate.cases["asked"].sum())
    if strange.sum() < max(_FEWEST_TO_MERGE, asked / 5, 2 * before):
        return None
    answers = gate.cases["answer"].filter(strange).unique()
    # One word that is always the same is a fallback or a misspelt label, and a warning names it.
    is_prose = len(answers) >= _FEWEST_TO_MERGE or (answers.str.count_matches(" ") >= _FEWEST_TO_MERGE).any()
    return strange if is_prose else None


def replies_that_are_no_labels(result: Result) -> str | None:
    strange = _strange_replies(result)
    if strange is None:
        return None
    asked = count(int(result.gate.cases["asked"].sum()), "case")
    return f"The candidate's replies are not labels in {int(strange.sum()):,} of {asked}."


def _example_reply(result: Result, strange: pl.Series) -> str:
    readable = (strange & ~result.veiled).arg_true()
    if readable.is_empty():
        return "Those replies are veiled. `workbench try` shows the reply to an input of your own."
    case = result.gate.cases.row(readable[0], named=True)
    name = one_line(result.cases.ids[readable[0]], 40)
    reply = one_line(case["output"] or case["answer"], 160)
    expected = one_line(case["label"] or "", 60)
    return f"For {name} it replied “{reply}”, where “{expected}” was expected."


def analysed_cause(result: Result) -> str | None:
    """What the analysis found: the edits that broke cases, and what those cases have in common."""
    change = result.change or ChangeSummary()
    if (change.other_changes or change.untested) and change.candidate_is_unchanged:
        return _unchanged_candidate(change)
    if change.untested and result.gate.verdict == "pass":
        return (
            f"The baseline has the same {some(change.not_rebuilt, 2)}, so this run does not test the changes to "
            f"{some(change.untested, 3)}. If they should change it, build it again and commit it."
        )
    # An undecided gate has a cause of its own, which no edit explains.
    if result.gate.verdict != "fail":
        return None
    strange = _strange_replies(result)
    if strange is None:
        losses = [theme for theme in change.themes if theme.outcome != "fixed"]
        sentences = [_guilty_edits(change)]
        if losses:
            sentences.append(theme_sentence(losses[0]))
    else:
        sentences = [_example_reply(result, strange), _guilty_edits(change)]
    return " ".join(filter(None, sentences)) or None


def _unchanged_candidate(change: ChangeSummary) -> str:
    files = some(list(dict.fromkeys([*change.untested, *(other.file for other in change.other_changes)])), 3)
    sentence = f"The candidate is the same as the baseline, so this run does not test the changes to {files}."
    if change.built_files:
        sentence += f" If they should change {some(change.built_files, 2)}, build it again and commit it."
    return sentence


def _edits_that_broke(change: ChangeSummary) -> list[BlamedEdit]:
    if not change.blame:
        return []
    return [edit for edit in change.blame.edits if edit.flips.broke]


def is_explained_by_an_edit(change: ChangeSummary) -> bool:
    """Whether one edit that a person can read broke most of the cases that any did."""
    edits = _edits_that_broke(change)
    if not edits or edits[0].file in change.built_files:
        return False
    return edits[0].flips.broke * 2 > sum(edit.flips.broke for edit in edits)


def _other_change(change: ChangeSummary) -> str:
    if not change.other_changes:
        return ""
    other = change.other_changes[0]
    added = [line[2:] for line in other.lines if line.startswith("+")]
    code = f" to `{one_line(added[0], 120)}`" if len(added) == 1 else ""
    return f" The branch also changes {other.file}:{other.line}{code}."


def _guilty_edits(change: ChangeSummary) -> str | None:
    edits = _edits_that_broke(change)
    if edits and edits[0].file in change.built_files:
        return f"The new {edits[0].file} broke {count(edits[0].flips.broke, 'case')}.{_other_change(change)}"
    if change.blame is None and change.built_files and not change.candidate_is_unchanged:
        return f"The candidate has a new {change.built_files[0]}.{_other_change(change)}"
    if not (edits and change.blame):
        return None
    named = []
    for edit in edits:
        named.append(f"`{one_line(edit.summary, 60)}` at {edit.place} broke {count(edit.flips.broke, 'case')}")
    if len(edits) == 1:
        return f"The edit {named[0]}."
    total = len(change.blame.edits)
    return f"{len(edits):,} of the {count(total, 'edit')} broke cases: {some(named, _MOST_EDITS)}."
