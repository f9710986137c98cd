"""The `[candidate]` and `[baseline]` tables."""

from typing import Annotated

from msgspec import Meta, field

from workbench import limits
from workbench.suite.base import Keys, Undecided, doc

SOURCES = ("python", "answers", "git", "summary")


class System(Keys, frozen=True):
    python: Annotated[str | None, doc('A function, or an object or class with `predict`: "file.py:name"')] = None
    answers: Annotated[str | None, doc("A file of recorded answers, joined on `id`")] = None
    git: Annotated[str | None, doc("The candidate as it was at this git ref")] = None
    summary: Annotated[str | None, doc("A JSON file of accuracy and recall. Baseline only")] = None
    columns: Annotated[dict[str, str], doc("Where an answer's fields are, if named otherwise")] = field(
        default_factory=dict
    )
    name: Annotated[str | None, doc("What reports call this system")] = None
    threshold: Annotated[float | Undecided | None, doc("This system's own decision threshold")] = None
    timeout: Annotated[float, Meta(gt=0, description="Seconds allowed per case")] = 30
    workers: Annotated[int, Meta(ge=1, le=limits.WORKERS, description="Cases asked at once")] | None = None
    paid: Annotated[bool | None, doc("Calls cost money: the screen reruns on a key, not on each save")] = None
    batch: Annotated[bool, doc("Pass lists of inputs, as scikit-learn wants")] = False
    interpreter: Annotated[str | None, doc("The Python that runs this system, or its virtual environment")] = None
    watch: Annotated[tuple[str, ...], doc("Further files or globs on which the answers depend")] = ()

    @property
    def kinds(self) -> list[str]:
        """The sources that the table names. A valid table names one. `columns` alone reads the cases file."""
        return [key for key in SOURCES if getattr(self, key) is not None] or (["answers"] if self.columns else [])

    @property
    def kind(self) -> str:
        return self.kinds[0]

    @property
    def is_paid(self) -> bool:
        return bool(self.paid)
