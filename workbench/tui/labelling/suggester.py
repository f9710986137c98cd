"""Keeps the picker's text models up to date, off the screen's thread."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from workbench.editing.suggestions import fitted_models
from workbench.hygiene.draft_check import Cells
from workbench.systems.job import Job
from workbench.tui.labelling.form_dialog import FormDialog

if TYPE_CHECKING:
    from workbench.hygiene.text_model import TextModel


class LabelSuggester:
    def __init__(self, dialog: FormDialog, fitted: Callable[[], object]) -> None:
        """`fitted` is called whenever there are new models."""
        self._dialog = dialog
        self._fitted = fitted
        self._models: dict[str, TextModel] | None = None
        self._due: Collection[str] | None = None
        """The cases to leave out of a fit that waits for the present one to end."""

    @property
    def ready(self) -> bool:
        return self._models is not None

    def ranked(self, field: str, cells: Cells) -> list[str]:
        """The field's labels, likeliest first. It is empty until the first models are there."""
        if self._models is None or field not in self._models:
            return []
        columns = self._dialog.snapshot.checker.texts.columns
        return self._models[field].ranked(" ".join(cells.get(key) or "" for key in columns))

    def fit(self, without: Collection[str] = ()) -> None:
        dialog = self._dialog

        def work(job: Job) -> dict[str, TextModel]:
            return fitted_models(dialog.editor.blocking.snapshot(), without)

        def take(models: dict[str, TextModel]) -> None:
            self._models = models
            self._fitted()
            if self._due is not None:
                self.fit(self._due)

        self._due = None
        dialog.background.start(self, work, take, dialog.complain)

    async def fit_now(self, without: Collection[str]) -> None:
        self._models = await asyncio.to_thread(fitted_models, self._dialog.snapshot, without)

    def learn(self, without: Collection[str] = ()) -> None:
        """Fits the models to the latest cases, once any fit that is under way has ended."""
        self._due = without
        if not self._dialog.background.busy(self):
            self.fit(without)
