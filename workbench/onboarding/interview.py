"""What `init` has learnt so far, and its first questions: the suite's name and its label."""

import re
from collections.abc import Callable
from typing import Any

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.base.words import column_key, count, some
from workbench.cases.label_columns import with_label_lists
from workbench.cases.load import CaseFile
from workbench.cases.read import GZIP
from workbench.cases.table import Table
from workbench.onboarding.columns import ColumnProfile, Columns, is_origin
from workbench.onboarding.draft import SuiteDraft, one_or_list
from workbench.onboarding.options import InitOptions
from workbench.onboarding.project import Project
from workbench.onboarding.prompts import DECLINED, LimitedQuestions, Parsed, answer_to, optional
from workbench.onboarding.reading import read_files
from workbench.suite import template
from workbench.suite.find import FOLDER
from workbench.suite.reading import ReadOptions

_GENERIC = (
    r"(train|test|dev|val|valid|validation|eval|holdout|cases|data|datasets?|raw|labels|promptfoo(config)?|[\W\d_])*"
)
_INSPECT_LOG = r"^\d{4}-\d\d-\d\dT[^_]+_(.+)_[A-Za-z0-9]{22}$"  # A time, the task's name and an id.
_MOST_COLUMNS = 20


class Interview:
    """Fills in a draft of the suite. The other modules of this package each add one topic."""

    def __init__(
        self,
        project: Project,
        options: InitOptions,
        terminal: LimitedQuestions,
        tables: list[Table],
        reading: ReadOptions,
    ) -> None:
        self.project = project
        self.options = options
        self.terminal = terminal
        self.draft = SuiteDraft(reading=reading)
        self.new_files: dict[str, bytes] = {}
        self.copied = False
        """Whether the suite reads a copy of the user's files."""
        self.fixtures = options.fixtures
        self.remarks: list[str] = []
        """Warnings to print at the end."""
        self.where: str | None = None
        """A filter that picks the gated cases, for what a `split` column does not say."""
        self._use(tables)
        self.draft.top["cases"] = one_or_list([table.name for table in tables])

    def _use(self, tables: list[Table]) -> None:
        self.tables = tables
        self.columns = Columns(tables)
        self.parts: list[CaseFile] = [(table, None) for table in tables]

    def given(self, flag: str) -> str | None:
        """A flag's value as text. The values of a repeated flag are joined by commas."""
        value = getattr(self.options, flag.removeprefix("--").replace("-", "_"))
        if value is None:
            return None
        if isinstance(value, list):
            return ",".join(value)
        return str(value)

    def ask(
        self, flag: str, question: str, proposal: str | None, read: Callable[[str], Parsed], *, sure: bool = False
    ) -> Parsed:
        """Asks the question, unless `flag` has answered it or the proposal is `sure`. The summary shows each answer."""
        given = self.given(flag)
        if given is None and sure:
            given = proposal
        return answer_to(self.terminal, question, flag, given, proposal, read)

    def read_again(self, **changes: Any) -> None:
        """Changes the reading options. A labelling tool's export gives other rows once the graded fields are known."""
        self.draft.reading = structs.replace(self.draft.reading, **changes)
        if any(table.export for table in self.tables):
            self._use(read_files(self.project, [table.name for table in self.tables], self.draft.reading))

    def new_case_file(self, suffix: str) -> str:
        stem = f"cases/{self.draft.name}"
        while any((self.project.root / f"{stem}{end}").exists() for end in (".csv", ".jsonl", ".added.jsonl")):
            stem += "-split"
        return stem + suffix

    def show_files(self) -> None:
        for table in self.tables:
            source = f" from {table.export}" if table.export else ""
            self.terminal.say(f"{table.name}: {count(table.frame.height, 'row')}{source}", "bold")
            if table.left_out:
                self.terminal.say(f"  and {table.left_out:,} rejected, skipped, disputed or not annotated")
        rows = [[column.header, column.shape] for column in self.columns.all.values()]
        if len(rows) > _MOST_COLUMNS:
            rows[_MOST_COLUMNS:] = [[f"and {len(rows) - _MOST_COLUMNS:,} more", ""]]
        if rows:
            self.terminal.table(["column", "holds"], rows)

    def ask_name(self) -> None:
        self.draft.name = self.ask("--name", "Name of the suite", self._proposed_name(), self._unused_name, sure=True)

    def _proposed_name(self) -> str:
        """The name of the case file or, if that says nothing, of the nearest folder above it that does."""
        file = (self.project.root / self.tables[0].name.removesuffix(GZIP)).resolve()
        stem = re.sub(_INSPECT_LOG, r"\1", file.stem)
        folders = reversed(file.parts[1:-1])
        proposal = "cases"
        for name in (stem, *folders):
            name = re.sub(r"[\W_]+", "-", name.lower()).strip("-")
            if not re.fullmatch(_GENERIC, name):
                proposal = name
                break
        while self.terminal.interactive and self._has_suite(proposal):
            proposal += "-2"
        return proposal

    def _unused_name(self, name: str) -> str:
        name = name.removesuffix(".toml")
        if not re.fullmatch(r"\w[\w.-]{0,99}", name):
            raise InputError("A suite's name is made of letters, digits, `-` and `_`.")
        if self._has_suite(name):
            raise InputError(f"{FOLDER}/{name}.toml exists, and stays as it is. Give another --name.")
        return name

    def _has_suite(self, name: str) -> bool:
        return (self.project.root / FOLDER / f"{name}.toml").exists()

    def ask_label(self, has_candidate: bool) -> ColumnProfile | None:
        """The label's column, or None for rows that are still to be labelled."""
        options = self.options
        also = (self.given("--also") or "").split(",")
        named = (options.prediction, options.score, options.split_column, *also)
        taken = {column_key(name) for name in named if name} | set(template.input_columns(options.input))
        found, sure = self.columns.labels(taken)
        choices = [self.columns.answers_in(column).header for column in found]
        flags = ",".join(column.header for column in self.columns.flags(taken))
        proposal = DECLINED
        if flags:
            proposal = flags
            sure = False
        elif found and (sure or (has_candidate and not is_origin(found[0]))):
            proposal = choices[0]
        if options.label is None and not sure:
            self._mention_labels(choices, flags, has_candidate)
        question = "Column with the right answer (or none, to label the rows here)"
        return self.ask("--label", question, proposal, optional(self._label_named), sure=sure)

    def _mention_labels(self, choices: list[str], flags: str, has_candidate: bool) -> None:
        could_be = f" It could be {some(choices, 5)}." if choices else ""
        if flags:
            could_be += f" If each 0/1 column is a label, name them all: {flags}."
        if self.terminal.interactive:
            if choices:
                self.terminal.say(f"It is unclear which column is the label.{could_be}", "warn")
        elif choices or (has_candidate and not self.options.labels):
            raise InputError(
                f"Which column has the right answer?{could_be or ' None has two labels or more.'} "
                "Say with --label, or give --label none for rows that are still to be labelled."
            )

    def _label_named(self, text: str) -> ColumnProfile:
        """Several names are a 0/1 column for each label. They are read as one column of lists."""
        if "," not in text or column_key(text) in self.columns.all:
            return self.columns.named(text)
        headers = self.headers_named(text)
        field = "all_labels" if "labels" in self.columns.all else "labels"
        self._use([with_label_lists(table, field, tuple(headers)) for table in self.tables])
        self.draft.reading = structs.replace(self.draft.reading, label_columns=((field, tuple(headers)),))
        self.draft.fields[field] = {"kind": "set", "columns": headers}
        return self.columns.named(field)

    def headers_named(self, text: str) -> list[str]:
        """The headers of the columns that are listed with commas between them."""
        names = [name.strip() for name in text.split(",")]
        return [self.columns.named(name).header for name in names if name]

    def first_unlabelled(self, label: ColumnProfile) -> InputError | None:
        if label.key not in self.columns.all:
            return None
        for table in self.tables:
            cells = table.frame.get_column(label.key, default=pl.Series([""]))
            blank = cells.fill_null("").str.strip_chars() == ""
            if blank.any():
                message = (
                    f"This case has no {label.header!r}, so there is nothing to grade it by. "
                    "With --candidate none, such rows go to the queue for labelling."
                )
                return InputError(message, table.name, table.line_of(blank.arg_true()[0]))
        return None

    @property
    def holds_answers(self) -> bool:
        """Whether the candidate's answers are columns of the case file itself."""
        return "columns" in self.draft.candidate and "answers" not in self.draft.candidate
