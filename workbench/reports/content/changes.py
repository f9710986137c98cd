"""The edits to blame, the changes to the gate, and what changes on traffic."""

from workbench.base.words import count, one_line
from workbench.reports.blame import UNEXPLAINED, cases_words, commit_words, together_words
from workbench.reports.content.cases import by_split
from workbench.reports.content.model import Block, Note, ReportTable, Section, left_out
from workbench.reports.review import difference_state, ordered, remedy, review_heading
from workbench.result.result import Result
from workbench.result.review import MovedLine, Review

_MOST_OLD_PROBLEMS = 3


def blame_section(result: Result, most: int) -> Section | None:
    if not (blame := result.change and result.change.blame):
        return None
    veiled_splits = result.cases.meta["split"].filter(result.veiled).unique()
    veiled = veiled_splits[0] if len(veiled_splits) == 1 and veiled_splits[0] else "veiled"

    def flipped(ids: list[str], holdout: int) -> str:
        readable = by_split(result, result.cases.ids.is_in(ids)) if ids else ""
        return ", ".join(filter(None, [readable, f"{holdout:,} {veiled}" if holdout else ""]))

    guilty = [edit for edit in blame.edits if edit.flips.broke]
    helpful = [edit for edit in blame.edits if edit.flips.fixed and not edit.flips.broke]
    together = [group for group in blame.together if group.broke]
    fails_anyway = bool(result.review and result.review.problems)
    is_blamed = bool(guilty or together)
    edits = guilty[:most] if is_blamed else helpful[: max(1, most // 2)]
    rows = [
        (
            "fail" if is_blamed else None,
            [
                edit.place,
                edit.summary,
                flipped(edit.broke, edit.holdout.broke),
                flipped(edit.fixed, edit.holdout.fixed),
                "" if fails_anyway else (edit.verdict_if_undone or "").upper(),
                commit_words(edit),
            ],
        )
        for edit in edits
    ]
    blocks: list[Block] = []
    if rows:
        blocks.append(ReportTable(("where", "edit", "broke", "fixed", "if undone", "commit"), rows, quoted=(0, 1)))
    blocks += [
        Note(f"{together_words(blame, group)} together broke {cases_words(group.cases, 0)}.", "fail")
        for group in together[:most]
    ]
    if blame.unexplained:
        blocks.append(Note(f"No edit explains {cases_words(blame.unexplained, 0)}: {UNEXPLAINED}.", "dim"))
    if rows and (others := len(blame.edits) - len(rows)):
        blocks.append(Note(f"`workbench blame` also lists the other {count(others, 'edit')}.", "dim"))
    if not blame.complete:
        blocks.append(Note("The time ran out before every edit was tried. --analyse SECONDS gives it longer.", "dim"))
    title = "Edits to blame" if is_blamed or not rows else "Edits that fixed cases"
    return Section(f"{title}, since {one_line(blame.since, 60)}", blocks)


def gate_section(review: Review, most: int = 10) -> Section | None:
    if not review.differences:
        return None
    blocks: list[Block] = []
    for difference in ordered(review)[: 3 * most]:
        _, tone, said = difference_state(difference)
        edit = difference.edit
        quoted = edit.how if edit.words.endswith(edit.how) else ""
        blocks.append(Note(f"{one_line(edit.words, 400)} · {said}", tone, difference.details[:most], quoted))
    blocks += left_out(len(review.differences) - 3 * most, "difference")
    blocks.append(Note(review_heading(review), details=review.old_problems[: min(most, _MOST_OLD_PROBLEMS)]))
    if review.moved:
        rows = [(None, _moved_cells(line)) for line in review.moved[:most]]
        blocks.append(ReportTable(("the same candidate", "old gate", "new gate"), rows, numbers=(1, 2)))
        blocks += left_out(len(review.moved) - most, "row", "")
    if review.unexplained:
        blocks.append(
            Note(f"Undo each ✗, or record why and commit the ledger: {remedy(review)}", quoted=remedy(review))
        )
    return Section("Changes to the gate", blocks)


def _moved_cells(line: MovedLine) -> list[str]:
    if line.old_status == line.new_status:
        return [line.title, line.old_value, line.new_value]
    return [line.title, f"{line.old_value} {line.old_status}", f"{line.new_value} {line.new_status}"]


def traffic_section(result: Result, most: int) -> Section | None:
    if not (found := result.change and result.change.traffic):
        return None
    from workbench.reports.traffic import estimate_words, flow_title, traffic_headline

    blocks: list[Block] = [Note(traffic_headline(found))]
    if found.changed == 0 and not found.doubt:
        return Section(f"No answer changes on {count(found.inputs, 'traffic input')}", blocks, folded=True)
    if found.estimate:
        blocks.append(Note(estimate_words(found.estimate)))
    if flows := found.flows[: max(1, most // 2)]:
        rows = [
            (None, [flow_title(found, it), f"{it.count:,}", it.edit or "", *(it.examples or [""])[:1]]) for it in flows
        ]
        blocks.append(
            ReportTable(("baseline → candidate", "inputs", "edit", "example"), rows, numbers=(1,), quoted=(2, 3))
        )
    if len(found.flows) > len(flows):
        blocks.append(Note("`workbench traffic` also lists the smaller moves.", "dim"))
    return Section("Traffic", blocks)
