"""The words of a case that make the candidate and the baseline disagree."""

import re

from workbench.base.errors import InputError
from workbench.cases.load import typed_columns
from workbench.result.case_table import CaseView
from workbench.run.pipeline import Pipeline
from workbench.run.try_inputs import try_inputs

MOST_WORDS = 200


def _systems_agree(view: CaseView) -> bool:
    if not view.candidate or not view.baseline or view.candidate.error:
        return False
    return view.candidate.brief == view.baseline.brief


def disagreement_words(pipeline: Pipeline, case: CaseView) -> list[str]:
    """The words without which the two systems would agree on a readable case."""
    if case.veiled:
        raise InputError("This case is veiled.")
    cases = pipeline.cases()
    found = (cases.ids == case.id).arg_true()
    if found.is_empty():
        raise InputError("This case is no longer in the set.")
    row = cases.values.row(found[0], named=True)
    typed = typed_columns(cases.tables)
    texts = {name: text for name, text in case.inputs.items() if name not in typed}
    whole_text = " ".join(texts.values())
    every_word = [word.lower() for word in re.findall(r"\w+", whole_text)]
    words = list(dict.fromkeys(every_word))[:MOST_WORDS]

    def without(gone: list[str]) -> dict[str, str | None]:
        def unless_gone(word: re.Match[str]) -> str:
            return "" if word[0].lower() in gone else word[0]

        return row | {name: re.sub(r"\w+", unless_gone, text) for name, text in texts.items()}

    def agree(removals: list[list[str]]) -> list[bool]:
        views = try_inputs(pipeline, [without(gone) for gone in removals])
        if views[0].baseline is None:
            raise InputError("This needs a baseline that can be asked again.")
        return [_systems_agree(view) for view in views]

    single_words = [[word] for word in words]
    already_agree, *agree_without_word = agree([[], *single_words])
    if already_agree:
        return []
    enough_alone = [word for word, agreed in zip(words, agree_without_word, strict=True) if agreed]
    if enough_alone:
        return enough_alone
    # No single word is enough. Remove words one by one until the systems agree: the last word removed is needed.
    needed: list[str] = []
    while words and len(needed) < 5:
        steps = agree([needed + words[:size] for size in range(len(words) + 1)])
        if steps[0] or not any(steps):
            break
        *words, last = words[: steps.index(True)]
        needed.insert(0, last)
    return needed
