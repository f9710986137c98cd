"""Keeps each system's latest outcomes, since saving a bound, or the other system's code, does not change them."""

import polars as pl
from msgspec import Struct, structs

from workbench.cases.model import Cases
from workbench.grading.classes import Classes
from workbench.grading.outcomes import read_answers
from workbench.suite.model import Suite
from workbench.systems.answers import Answers


class _Reading(Struct, frozen=True):
    frame: pl.DataFrame
    cases: Cases
    settings: object
    """All else that `read_answers` was given, except for the suite's lines."""
    outcomes: pl.DataFrame


class KeptOutcomes:
    def __init__(self) -> None:
        self._latest: dict[str, _Reading] = {}

    def read(self, answers: Answers, suite: Suite, cases: Cases, classes: Classes, earlier: bool) -> pl.DataFrame:
        """What `read_answers` gives."""
        about_answers = structs.asdict(answers)
        del about_answers["frame"]
        settings = about_answers, structs.replace(suite.spec, line=()), classes, earlier
        latest = self._latest.get(answers.role)
        if latest and latest.frame is answers.frame and latest.cases is cases and latest.settings == settings:
            return latest.outcomes
        outcomes = read_answers(answers, suite, cases, classes, earlier)
        self._latest[answers.role] = _Reading(answers.frame, cases, settings, outcomes)
        return outcomes
