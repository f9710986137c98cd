"""Steps that undo the change's own edits, wholly or in part. These work on any file: rules, a prompt or code."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from workbench.analysis.blame.changes import Splice
from workbench.analysis.blame.edits import first_edits
from workbench.analysis.blame.parts import EditPart
from workbench.analysis.blame.shown import ShownTexts
from workbench.analysis.blame.smallest import EditSet, smallest, solved
from workbench.analysis.fix.draft import Draft
from workbench.analysis.fix.steps import Proposal, Step
from workbench.analysis.rules.model import Needle
from workbench.analysis.rules.occurrences import occurrences
from workbench.analysis.variants import Variant

MOST_TARGETS = 30
"""The edits to undo are sought for this many cases at a time."""
MOST_BLIND = 30
"""Up to this many edits are each tried for a line that no case explains."""
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")
_WAYS_BACK = (Decimal("0.25"), Decimal("0.5"), Decimal("0.75"))


class Undoer:
    def __init__(self, start: Draft, parts: Sequence[EditPart], maybe_broken: set[int]) -> None:
        """`maybe_broken` are the failing cases that may have passed before the edits."""
        shown = ShownTexts(parts, start.original.rule_set.run.holdout)
        self.steps: list[Step] = []
        for at, members in first_edits(parts).items():
            main = parts[at]
            own = tuple(parts[member] for member in sorted(members))
            needles: tuple[Needle, ...] = ()
            if main.needles:
                for part in own:
                    needles += part.needles
            summary = shown.summary(main)
            self.steps.append(Step("undo", main.file, main.line, summary, parts=own, needles=needles))
        self._unsearched = set(maybe_broken)
        self._sets: dict[int, EditSet | None] = {}
        """For each case that was searched, the edits to undo."""

    def proposals(self, draft: Draft, targets: set[int]) -> list[Proposal]:
        """For each of some failing cases, the fewest edits that must be undone for it to pass."""
        left = self._not_undone(draft)
        cases = sorted(targets & self._unsearched)[:MOST_TARGETS]
        if left and cases:
            self._search(draft, left, cases)
        sets = set()
        for case, edits in self._sets.items():
            if edits and case in targets and not edits.isdisjoint(left):
                sets.add(tuple(sorted(edits.intersection(left))))
        found = []
        for indexes in sorted(sets):
            steps = tuple(self.steps[at] for at in indexes)
            found.append(steps)
            if len(steps) == 1:
                found += [(step,) for step in _partly_undone(steps[0])]
        return found

    def _search(self, draft: Draft, edits: list[int], cases: list[int]) -> None:
        """Notes, for each case, the fewest of these edits that must be undone."""
        self._unsearched.difference_update(cases)
        steps = {at: self.steps[at] for at in edits}
        matches = occurrences(list(steps.values()), draft.original.rule_set.among(cases))
        searches = {}
        for case in cases:
            likely = [at for at, step in steps.items() if not step.needles or case in matches[step]]
            searches[case] = smallest(likely, edits)
        self._sets.update(solved(searches, lambda asked: self._passes(draft, asked)))

    def each_edit(self, draft: Draft) -> list[Proposal]:
        """For a line that no case explains, such as one on cost: each edit alone, and then all of them."""
        left = [self.steps[at] for at in self._not_undone(draft)]
        left = [step for step in left if not step.parts[0].is_layout]
        if not 0 < len(left) <= MOST_BLIND:
            return []
        proposals: list[Proposal] = [(step,) for step in left]
        if len(left) > 1:
            proposals.append(tuple(left))
        return proposals

    def _not_undone(self, draft: Draft) -> list[int]:
        done = {(step.file, part.wording) for step in draft.steps for part in step.parts}
        left = []
        for at, step in enumerate(self.steps):
            if (step.file, step.parts[0].wording) not in done:
                left.append(at)
        return left

    def _passes(self, draft: Draft, asked: dict[EditSet, list[int]]) -> dict[tuple[EditSet, int], bool]:
        answers = {(edits, case): False for edits, cases in asked.items() for case in cases}
        variants = {}
        for edits, cases in asked.items():
            if not edits:
                continue
            files = draft.files_with([self.steps[at] for at in sorted(edits)])
            if files:
                variants[edits] = Variant(files, cases)
        results = draft.original.run(list(variants.values()))
        for edits, result in zip(variants, results, strict=True):
            if not result.failure:
                for case, ok in result.cases.select("case", "ok").iter_rows():
                    answers[edits, case] = ok
        return answers


def _partly_undone(undo: Step) -> Iterator[Step]:
    """If the edit changes one number, the steps that take it a part of the way back."""
    if len(undo.parts) != 1 or len(undo.parts[0].changes) != 1:
        return
    (part,) = undo.parts
    (change,) = part.changes
    splice = change.steps[0] if len(change.steps) == 1 else None
    if not isinstance(splice, Splice):
        return
    if not _NUMBER.fullmatch(splice.old) or not _NUMBER.fullmatch(part.after):
        return
    for number in numbers_between(part.after, splice.old):
        partial_change = replace(change, steps=(Splice(splice.span, number),))
        yield replace(
            undo,
            kind="number",
            before=part.after,
            after=(number,),
            label=part.wording.subject,
            parts=(replace(part, changes=(partial_change,)),),
        )


def numbers_between(now: str, old: str) -> list[str]:
    """Whole numbers stay whole, since they may count something. Others get at most one more digit."""
    start = Decimal(now)
    end = Decimal(old)
    places = max(len(text.partition(".")[2]) for text in (now, old))
    found = []
    for share in _WAYS_BACK:
        exact = start + (end - start) * share
        rounded = round(exact, places)
        if places and rounded in (start, end):
            rounded = round(exact, places + 1)
        if rounded not in (start, end):
            found.append(f"{rounded:f}")
    return list(dict.fromkeys(found))
