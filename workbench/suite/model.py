"""A suite: what its file says, and where that file is."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.words import column_key
from workbench.suite.base import NEEDS_OWNER, SuiteTable, Undecided, doc, listed
from workbench.suite.check import Check
from workbench.suite.field import FieldTable, KindName
from workbench.suite.line import BUILT_IN, Line
from workbench.suite.places import line_of
from workbench.suite.reading import ReadOptions
from workbench.suite.system import Price, System

FilePatterns = str | tuple[str, ...]
SystemType = Literal["classifier", "generator", "code assistant", "agent", "provider-controlled", "judge"]


class Score(SuiteTable, frozen=True):
    threshold: Annotated[float | Undecided, doc("The decision threshold")]
    positive: Annotated[str | None, doc("Two classes: a score at or over the threshold predicts this one")] = None
    fallback: Annotated[str | None, doc("Many classes: an answer scored under the threshold becomes this")] = None
    miss_cost: Annotated[float, Meta(ge=0, description="What one miss costs, for what-ifs")] | None = None
    false_alarm_cost: Annotated[float, Meta(ge=0, description="What one false alarm costs")] | None = None


class LabelTable(SuiteTable, frozen=True):
    means: Annotated[str, doc("What the label means, for those who label cases")] = ""
    was: Annotated[tuple[str, ...], doc("Its older names, as the baseline and earlier runs give them")] = ()


class Sealed(SuiteTable, frozen=True):
    cases: Annotated[str, doc("The sealed file, outside the repository")]
    sha256: Annotated[str, doc("The hash that pins it")]
    custodian: Annotated[str, doc("Who holds it")]
    retest: Annotated[
        date | Annotated[int, Meta(ge=1, le=3650)] | None,
        doc("The day by which it should be run again, or the most days between its runs"),
    ] = None


class Spec(SuiteTable, frozen=True):
    """A suite: which cases, which systems, which lines."""

    cases: Annotated[
        FilePatterns | dict[str, FilePatterns], doc("A file, a glob, a list of them, or a table of them by split")
    ]
    candidate: Annotated[System, doc("The system under change")]
    baseline: Annotated[System | None, doc("The system that users have today")] = None
    split: Annotated[str, doc("The holdout: the split that is gated")] = "holdout"
    holdout_share: (
        Annotated[float, Meta(gt=0, lt=1, description="The share of new cases that goes to the holdout")] | None
    ) = None
    encoding: Annotated[str | None, doc("The code page of CSV, TSV and text files, such as cp1252")] = None
    columns: Annotated[tuple[str, ...] | None, doc("The names of the columns, for case files with no header")] = None
    sheet: Annotated[str | None, doc("The worksheet that holds the cases")] = None
    traffic: Annotated[str | None, doc("A file of unlabelled inputs from real use")] = None
    rules: Annotated[
        FilePatterns | None, doc("Where the rules are: files or globs, each with an optional #section")
    ] = None
    input: Annotated[str | tuple[str, ...] | None, doc("A column, a {column} template, or a list of columns")] = None
    label: Annotated[str | None, doc("The right answer's column")] = None
    also: Annotated[tuple[str, ...] | None, doc("Further fields that a case needs right to pass")] = None
    fields: Annotated[dict[str, KindName | FieldTable], doc("What each graded field holds, if not one label")] = field(
        default_factory=dict
    )
    labels: Annotated[dict[str, LabelTable], doc("The label list")] = field(default_factory=dict)
    match_case: Annotated[bool | None, doc("Compare labels and text with regard to letter case")] = None
    score: Annotated[Score | None, doc("How scores become labels")] = None
    attempts: Annotated[int, Meta(ge=1, le=limits.ATTEMPTS, description="Times that each case is asked")] = 1
    passes_when: Annotated[
        Literal["all", "any"] | Annotated[int, Meta(ge=1)],
        doc('The attempts that a case needs right: "all", "any", or at least this number'),
    ] = "all"
    check: Annotated[tuple[Check, ...], doc("What an output must do")] = ()
    line: Annotated[tuple[Line, ...], doc("What must hold for the gate to pass")] = ()
    price: Annotated[tuple[Price, ...], doc("What each model's tokens cost")] = ()
    unsettled: Annotated[
        tuple[str, ...], doc("Requirements that nothing checks yet. The gate cannot pass with one")
    ] = ()
    type: Annotated[SystemType | None, doc("What kind of system this is")] = None
    costly_error: Annotated[str | None, doc("The error that costs most, in plain words")] = None
    label_owner: Annotated[str | None, doc("Who is responsible for the labels")] = None
    release_owner: Annotated[str | None, doc("Who decides on a release")] = None
    sample: Annotated[bool, doc("The cases are sample data, and no evidence about real use")] = False
    sealed: Annotated[Sealed | None, doc("A set kept outside the repository")] = None

    @property
    def case_patterns(self) -> list[str]:
        """The names and globs of the case files, of all splits."""
        if not isinstance(self.cases, dict):
            return list(listed(self.cases))
        return [pattern for patterns in self.cases.values() for pattern in listed(patterns)]

    @property
    def reading(self) -> ReadOptions:
        lists = frozenset(key for key, table in self.kinds.items() if table.kind != "label")
        graded = tuple(map(column_key, self.graded))
        return ReadOptions(
            encoding=self.encoding,
            columns=self.columns,
            sheet=self.sheet,
            graded=graded,
            lists=lists,
            label_columns=tuple((key, table.columns) for key, table in self.kinds.items() if table.columns),
        )

    @property
    def lines(self) -> tuple[Line, ...]:
        """The file's lines, then the built-in ones that it does not replace."""
        replaced = {line.metric for line in self.line if line.unfiltered}
        return self.line + tuple(line for line in BUILT_IN if line.metric not in replaced)

    @property
    def graded(self) -> tuple[str, ...]:
        """The label, then the `also` fields."""
        return tuple(filter(None, (self.label, *(self.also or ()))))

    @property
    def kinds(self) -> dict[str, FieldTable]:
        """`fields` by `column_key`, each as a table."""
        tables = {}
        for name, given in self.fields.items():
            tables[column_key(name)] = FieldTable(given) if isinstance(given, str) else given
        return tables

    @property
    def former_names(self) -> dict[str, str]:
        """Maps each older name of a label to its current name."""
        return {old: label for label, table in self.labels.items() for old in table.was}

    @property
    def case_settings(self) -> object:
        """The settings that decide how cases are loaded. Cases need loading again only when these change."""
        labels = self.label, self.also, self.fields, self.match_case, self.former_names
        return self.cases, self.input, self.split, self.reading, labels

    @property
    def doubts(self) -> list[str]:
        """Reasons in the suite file itself why the verdict cannot be a pass."""
        found = [
            f"nothing checks this yet, so add a check or delete it from `unsettled`: {requirement}"
            for requirement in self.unsettled
        ]
        if self.type and (self.label_owner or "").strip() in ("", NEEDS_OWNER):
            found.append(f"nobody answers for this {self.type}'s labels: set `label_owner`")
        return found

    def threshold_of(self, system: System) -> float | Undecided | None:
        if self.score is None:
            return None
        return self.score.threshold if system.threshold is None else system.threshold


def shown_from(root: Path, path: Path) -> str:
    """A path as messages give it: from the project root where it is inside."""
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path)


class Suite(Struct, frozen=True):
    name: str
    path: Path
    root: Path
    text: str
    spec: Spec
    split: str | None = None
    """The split that this run gates in place of the holdout."""
    overridden: tuple[str, ...] = ()
    """The settings that this run does not take from the file, in words."""

    @property
    def file(self) -> str:
        return self.shown(self.path)

    def shown(self, path: Path) -> str:
        return shown_from(self.root, path)

    def error(self, message: str, *key: str | int) -> InputError:
        """An error at a key of the file, such as `"line", 2, "min"`."""
        return InputError(message, self.file, line_of(self.text, key))

    @contextmanager
    def at(self, *key: str | int) -> Iterator[None]:
        """An error raised in this block that names no file is reported at this key."""
        try:
            yield
        except InputError as error:
            if error.file:
                raise error from None
            raise self.error(error.message, *key) from None
