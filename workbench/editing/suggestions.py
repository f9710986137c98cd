"""Fits the models that rank the picker's labels."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from workbench.base.words import column_key
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.labels import MOST_LABELS

if TYPE_CHECKING:
    from workbench.hygiene.text_model import TextModel


def fitted_models(snapshot: CaseSnapshot, without: Collection[str] = ()) -> dict[str, TextModel]:
    """A model for each graded field that has labels to choose from. `without` are cases whose label is in question."""
    cases = snapshot.cases
    if not (len(cases) and snapshot.checker.texts.columns):
        return {}
    texts = snapshot.checker.texts.raw(cases.values)
    trusted = ~cases.ids.is_in(list(without))
    models = {}
    for field in snapshot.suite.spec.graded:
        kind = cases.kind(field)
        items = kind.items(cases.truth(field))
        items = items.filter(trusted.gather(items["row"]))
        if not kind.quotes_input and 2 <= items["label"].n_unique() <= MOST_LABELS:
            from workbench.hygiene.text_model import TextModel

            models[column_key(field)] = TextModel(texts.gather(items["row"]), items["label"])
    return models
