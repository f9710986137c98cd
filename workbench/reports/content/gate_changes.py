"""The section of `gate --against` that lists the changes to the gate."""

from workbench.base.words import one_line
from workbench.reports.layout import Block, Note, ReportTable, Section, left_out
from workbench.reports.review import difference_state, explain_command, review_heading, sorted_differences
from workbench.result.review import MovedLine, Review

_MOST_OLD_PROBLEMS = 3


def gate_section(review: Review, most: int) -> Section | None:
    if not review.differences:
        return None
    blocks: list[Block] = []
    for difference in sorted_differences(review)[: 3 * most]:
        _, tone, reason = difference_state(difference)
        edit = difference.edit
        quoted = edit.how if edit.words.endswith(edit.how) else ""
        blocks.append(Note(f"{one_line(edit.words, 400)} · {reason}", tone, difference.details[:most], quoted))
    blocks += left_out(len(review.differences) - 3 * most, "difference")
    blocks.append(Note(review_heading(review), details=review.old_problems[: min(most, _MOST_OLD_PROBLEMS)]))
    if review.moved:
        rows = [_moved_cells(line) for line in review.moved[:most]]
        blocks.append(ReportTable(("the same candidate", "old gate", "new gate"), rows, numbers=(1, 2)))
        blocks += left_out(len(review.moved) - most, "row", "")
    if review.unexplained:
        command = explain_command(review)
        blocks.append(Note(f"Undo each ✗, or record why and commit the ledger: {command}", quoted=command))
    return Section("Changes to the gate", blocks)


def _moved_cells(line: MovedLine) -> list[str]:
    if line.old_status == line.new_status:
        return [line.title, line.old_value, line.new_value]
    return [line.title, f"{line.old_value} {line.old_status}", f"{line.new_value} {line.new_status}"]
