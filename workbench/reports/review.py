"""Words and JSON for a `Review`, which says how the gate differs from the one at the merge-base."""

from shlex import join
from typing import Any

from workbench.base.words import count
from workbench.result.review import Difference, Review

_OLD_VERDICTS = {"pass": "passes", "fail": "fails", "undecided": "is undecided", "error": "could not be run"}


def review_heading(review: Review) -> str:
    if not review.commit:
        return f"Against {review.ref}: not compared."
    against = f"Against {review.ref} ({review.commit[:7]})"
    if review.is_new:
        return f"{against}: this suite is new."
    if not review.differences:
        return f"{against}: the gate is the same."
    old = f" The old gate {_OLD_VERDICTS[review.old_verdict]}." if review.old_verdict else ""
    return f"{against}: {count(len(review.differences), 'difference')}.{old}"


def difference_state(difference: Difference) -> tuple[str, str | None, str]:
    """A sign, a tone, and the ledger's reason for the difference or a remark that there is none."""
    if difference.explained:
        reasons = "; ".join(f"{why.reason} ({why.role}, {why.at[:10]})" for why in difference.explained)
        lead = "eased while failing: " if difference.edit.eased_while_failing else ""
        return "!", "warn", lead + reasons
    if difference.needs_entry:
        return "✗", "fail", "no ledger entry"
    if difference.edit.eased_while_failing:
        return "!", "warn", "eased while failing, and nobody has said why"
    if difference.edit.kind == "candidate":
        return "!", "warn", "needs no entry, but check that this is what will ship"
    return "·", None, "needs no ledger entry"


def sorted_differences(review: Review) -> list[Difference]:
    """A change of candidate comes first, then the differences that fail the run, then the explained ones."""
    return sorted(
        review.differences,
        key=lambda found: (found.edit.kind != "candidate", not found.unexplained, not found.explained),
    )


def explain_command(review: Review) -> str:
    return join(["workbench", "explain", review.suite, "--against", review.ref]) + " --reason … --role …"


def review_data(review: Review | None) -> dict[str, Any] | None:
    if review is None:
        return None
    return {
        "ref": review.ref,
        "commit": review.commit,
        "is_new": review.is_new,
        "switched_to": review.switched_to,
        "old_verdict": review.old_verdict,
        "old_problems": review.old_problems,
        "warnings": review.warnings,
        "old_warnings": review.old_warnings,
        "differences": [_difference_data(difference) for difference in review.differences],
    }


def _difference_data(difference: Difference) -> dict[str, Any]:
    edit = difference.edit
    explained = [{"reason": why.reason, "role": why.role, "at": why.at} for why in difference.explained]
    return {
        "what": edit.what,
        "how": edit.how,
        "before": edit.before,
        "after": edit.after,
        "eased_while_failing": edit.eased_while_failing,
        "needs_entry": difference.needs_entry,
        "details": difference.details,
        "explained": explained,
    }
