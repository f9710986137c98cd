"""Keeps the picker's text models up to date, off the screen's thread."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from workbench.editing.suggestions import fitted_models
from workbench.hygiene.draft_check import Cells
from workbench.systems.source import Job
from workbench.tui.labelling.form_dialog import FormDialog

if TYPE_CHECKING:
    from workbench.hygiene.text_model import TextModel

_GROWTH = 0.01
_GOOD_PLACES = 3


class LabelSuggester:
    def __init__(self, dialog: FormDialog, fitted: Callable[[], object]) -> None:
        """`fitted` is called whenever there are new models."""
        self._dialog, self._fitted = dialog, fitted
        self._models: dict[str, TextModel] | None = None
        self._unlearned = 0
        self._due: Collection[str] | None = None
        """The cases to leave out of a fit that waits for the present one to end."""

    @property
    def ready(self) -> bool:
        return self._models is not None

    def ranked(self, field: str, cells: Cells) -> list[str] | None:
        """The field's labels, likeliest first. None until the first models are there."""
        if self._models is None:
            return None
        text = " ".join(cells.get(key) or "" for key in self._dialog.snapshot.checker.texts.columns)
        return self._models[field].ranked(text) if field in self._models else []

    def fit(self, without: Collection[str] = ()) -> None:
        def work(job: Job) -> dict[str, TextModel]:
            return fitted_models(dialog.editor.blocking.snapshot(), without)

        def take(models: dict[str, TextModel]) -> None:
            self._models = models
            self._fitted()
            if self._due is not None:
                self.fit(self._due)

        dialog, self._unlearned, self._due = self._dialog, 0, None
        dialog.background.start(self, work, take, dialog.complain)

    def learn(self, places: Collection[int | None], without: Collection[str] = ()) -> None:
        """Notes that a case was given the labels at these places in the ranking.

        Fitting takes a second on a large set, so it waits until a ranking was poor or the set has grown.
        """
        self._unlearned += 1
        poor = any(place is None or place >= _GOOD_PLACES for place in places)
        grown = self._unlearned > _GROWTH * len(self._dialog.snapshot.cases)
        if poor or grown:
            self._due = without
            if not self._dialog.background.busy(self):
                self.fit(without)
