"""How a pane says which cases to list."""

from collections.abc import Callable

import polars as pl
from msgspec import Struct

from workbench.result.result import Result


class ChosenFigure(Struct, frozen=True):
    """Masks of the cases to list, of those that count against the figure, and of those that it is measured on."""

    cases: pl.Series
    against: pl.Series
    counted: pl.Series


PickCases = Callable[[Result], ChosenFigure | pl.Series]
"""Gives the cases, anew for each result. A series is a mask, or rows in their order."""
