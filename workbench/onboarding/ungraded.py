"""What a file holds that the proposed suite does not grade."""

from workbench.cases.model import Cases
from workbench.onboarding.columns import ColumnProfile
from workbench.onboarding.interview import Interview

_INFERENCE_LABELS = {"entailment", "neutral", "contradiction"}


def leave_out_undecided_pairs(interview: Interview, label: ColumnProfile) -> None:
    """SNLI and MultiNLI give the label `-` where the annotators had no majority, and do not score those rows."""
    if "-" not in label.values or label.values - {"-"} != _INFERENCE_LABELS:
        return
    quoted_column = label.key.replace('"', '""')
    decided = f"\"{quoted_column}\" <> '-'"
    interview.where = f"{interview.where} AND {decided}" if interview.where else decided
    interview.remarks.append("`-` marks a row on which the annotators did not agree, so each line leaves those out.")


def note_what_is_not_graded(interview: Interview, cases: Cases, has_answers: bool) -> None:
    """Lists as unsettled the annotations that a system may get wrong and still pass.

    `has_answers` says whether a run has shown which fields the systems give.
    """
    draft = interview.draft
    if "label" not in draft.top:
        return
    unsettled = []
    for column in _ungraded_annotations(interview):
        # The gate refuses an ungraded field that the candidate gives, but would miss one that it has lost.
        if draft.baseline and not has_answers:
            unsettled.append(f"{column.header!r}, which belongs in `also` if either system gives it")
        else:
            interview.remarks.append(
                f"{column.header!r} is not graded. If the system should give it, add it to `also`."
            )
    if any(table.has_relations for table in interview.tables):
        unsettled.append("the relations between entities")
    if unsettled:
        draft.top["unsettled"] = unsettled
        interview.remarks.append(
            "Nothing grades the following. The gate cannot pass until you have graded each, or deleted it from "
            "`unsettled` in the suite:\n  " + "\n  ".join(unsettled)
        )
    marks = {"-", "?"}.intersection(cases.labels())
    if marks and "'-'" not in (interview.where or ""):
        interview.remarks.append(
            "`-` and `?` count as labels. If they mark rows with no agreed label, remove those rows."
        )


def _ungraded_annotations(interview: Interview) -> list[ColumnProfile]:
    """There are none to mention if the user has chosen the further fields with --also."""
    if interview.options.also is not None:
        return []
    graded = [interview.draft.top["label"]]
    also = interview.draft.top.get("also")
    if isinstance(also, list):
        graded += also
    found = []
    for column in interview.columns.free:
        is_annotation = column.key in interview.columns.annotated or column.form == "entities"
        if is_annotation and column.header not in graded and column.values != {"[]"}:
            found.append(column)
    return found
