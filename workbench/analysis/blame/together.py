"""Finds the sets of edits that act only together: to flip a case, or to keep the gate from passing."""

from collections.abc import Mapping, Sequence

from workbench.analysis.blame.smallest import EditSet, smaller_sets, smallest, solved
from workbench.analysis.blame.trials import EditTrials


def sets_for_cases(
    trials: EditTrials, edits: Sequence[int], suspects: Mapping[int, Sequence[int]]
) -> dict[int, EditSet | None]:
    """For each case that no one edit flips back, the edits that do so together. None if not even all of them do.

    `suspects` has, for each of these cases, the edits to try first.
    """
    known: dict[tuple[EditSet, int], bool] = {}

    def flips_back(questions: dict[EditSet, list[int]]) -> dict[tuple[EditSet, int], bool]:
        # Starting the candidate is most of the cost, so a set is tried on every case that may yet ask about it.
        asked = {}
        for chosen, rows in questions.items():
            if len(chosen) > 1 and any((chosen, row) not in known for row in rows):
                may_ask_later = [row for row, own in suspects.items() if chosen.issubset(own)]
                asked[chosen] = sorted({*rows, *may_ask_later})
        results = trials.run(asked.items())
        for (chosen, rows), result in zip(asked.items(), results, strict=True):
            back = trials.changed(result) if trials.runs(result) else set()
            known.update({(chosen, row): row in back for row in rows})
        answers = {}
        for chosen, rows in questions.items():
            for row in rows:
                answers[chosen, row] = known.get((chosen, row), False)
        return answers

    found = solved({row: smallest(own, edits) for row, own in suspects.items()}, flips_back)
    if not trials.variants.suite.spec.candidate.is_paid:
        found |= smaller_sets(found, edits, flips_back)
    return found


def set_for_pass(trials: EditTrials, edits: Sequence[int]) -> list[int]:
    """Edits whose undoing makes the gate pass, of which every one is needed. Empty if undoing all would not do it.

    Each try runs the gate's cases, so this keeps the tries few. The likeliest edits must come first.
    """

    def passes(chosen: Sequence[int]) -> bool:
        return [verdict for _, verdict in trials.verdicts([chosen])] == ["pass"]

    if not passes(edits):
        return []
    too_few = 1
    enough = len(edits)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if passes(edits[:middle]):
            enough = middle
        else:
            too_few = middle
    needed = list(edits[:enough])
    # The last edit is needed, since those before it are too few. Each of the others is tried by leaving it out.
    spare = needed[:-1]
    while spare:
        tries = [[edit for edit in needed if edit != left_out] for left_out in spare]
        spare = [spare[index] for index, verdict in sorted(trials.verdicts(tries)) if verdict == "pass"]
        if spare:
            needed.remove(spare.pop())
    return needed
