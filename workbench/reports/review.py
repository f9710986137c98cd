"""How the gate differs from the one at the merge-base, for every report."""

from typing import Any

from workbench.base.words import count, one_line
from workbench.release.settings import CANDIDATE
from workbench.reports.layout import paint
from workbench.result.review import Difference, Review

MOST_DIFFERENCES, MOST_OLD_PROBLEMS = 40, 3
_OLD = {"pass": "passes", "fail": "fails", "undecided": "is undecided", "error": "could not be run"}


def review_heading(review: Review) -> str:
    if not review.commit:
        return f"Against {review.ref}: not compared."
    against = f"Against {review.ref} ({review.commit[:7]})"
    if review.is_new:
        return f"{against}: this suite is new."
    if not review.differences:
        return f"{against}: the gate is the same."
    old = f" The old gate {_OLD[review.old_verdict]}." if review.old_verdict else ""
    return f"{against}: {count(len(review.differences), 'difference')}.{old}"


def standing(difference: Difference) -> tuple[str, str | None, str]:
    """A sign, a tone, and what the ledger says."""
    if difference.explained:
        said = "; ".join(f"{why.reason} ({why.role}, {why.at[:10]})" for why in difference.explained)
        return "!", "warn", ("eased while failing: " if difference.edit.eased_while_failing else "") + said
    if difference.needs_entry:
        return "✗", "fail", "no ledger entry"
    if difference.edit.what == CANDIDATE:
        return "!", "warn", "needs no entry, but check that this is what will ship"
    return "·", None, "needs no entry"


def ordered(review: Review) -> list[Difference]:
    """What is being judged comes first, and then what fails the run."""
    return sorted(
        review.differences, key=lambda found: (found.edit.what != CANDIDATE, not found.unexplained, not found.explained)
    )


def remedy(review: Review) -> str:
    from shlex import join

    command = join(["workbench", "explain", review.suite, "--against", review.ref])
    return f"{command} --reason … --role …"


def review_lines(review: Review | None) -> list[str]:
    """The block of a text report."""
    if review is None:
        return []
    lines = [f"  {one_line(review_heading(review))}"]
    lines += [paint(f"      {one_line(text, 200)}", "dim") for text in review.old_problems[:MOST_OLD_PROBLEMS]]
    for difference in ordered(review)[:MOST_DIFFERENCES]:
        sign, tone, said = standing(difference)
        lines.append(paint(f"  {sign} {one_line(difference.edit.words, 200)} · {one_line(said, 400)}", tone))
    if (more := len(review.differences) - MOST_DIFFERENCES) > 0:
        lines.append(f"  and {more:,} more: --json lists them")
    lines += [paint(f"  ! {one_line(warning)}", "warn") for warning in review.warnings]
    return lines + ([f"  Undo each ✗, or record why: {one_line(remedy(review))}"] if review.unexplained else [])


def review_data(review: Review | None) -> dict[str, Any] | None:
    if review is None:
        return None
    differences = [
        {
            **{key: getattr(found.edit, key) for key in ("what", "how", "before", "after", "eased_while_failing")},
            "needs_entry": found.needs_entry,
            "explained": [{"reason": why.reason, "role": why.role, "at": why.at} for why in found.explained],
        }
        for found in review.differences
    ]
    keys = ("ref", "commit", "is_new", "switched_to", "old_verdict", "old_problems", "warnings")
    return {key: getattr(review, key) for key in keys} | {"differences": differences}
