"""What `init` has learnt so far, and its first questions: the suite's name, its label and its input."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.base.words import column_key, count, some
from workbench.cases.inputs import inputs_of
from workbench.cases.load import CaseFile
from workbench.cases.table import Table
from workbench.onboarding.columns import ColumnProfile, Columns
from workbench.onboarding.draft import SuiteDraft
from workbench.onboarding.options import InitOptions
from workbench.onboarding.project import Project
from workbench.onboarding.prompts import DECLINED, Parsed, Terminal, answer_to, optional
from workbench.onboarding.reading import read_files
from workbench.suite import template
from workbench.suite.find import FOLDER
from workbench.suite.reading import ReadOptions

_GENERIC = (
    r"(train|test|dev|val|valid|validation|eval|holdout|cases|data|datasets?|raw|labels|promptfoo(config)?|[\W\d_])*"
)
_MOST_COLUMNS = 20


class Interview:
    """Fills in a draft of the suite. The other modules of this package each add one topic."""

    def __init__(
        self, project: Project, options: InitOptions, terminal: Terminal, tables: list[Table], reading: ReadOptions
    ) -> None:
        self.project, self.options, self.terminal = project, options, terminal
        self.draft = SuiteDraft(reading=reading)
        self.new_files: dict[str, bytes] = {}
        self.remarks: list[str] = []
        """Warnings to print at the end."""
        self.where: str | None = None
        """A filter that picks the gated cases, if the split column has another name than `split`."""
        self._use(tables)
        self.draft.top["cases"] = [table.name for table in tables] if len(tables) > 1 else tables[0].name

    def _use(self, tables: list[Table]) -> None:
        self.tables, self.columns = tables, Columns(tables)
        self.parts: list[CaseFile] = [(table, None) for table in tables]

    def given(self, flag: str) -> str | None:
        """A flag's value as text. The values of a repeated flag are joined by commas."""
        value = getattr(self.options, flag.removeprefix("--").replace("-", "_"))
        return ",".join(value) if isinstance(value, list) else None if value is None else str(value)

    def ask(self, flag: str, question: str, proposal: str | None, read: Callable[[str], Parsed]) -> Parsed:
        """Asks the question, unless `flag` has answered it."""
        return answer_to(self.terminal, question, flag, self.given(flag), proposal, read)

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
        def unused_name(name: str) -> str:
            name = name.removesuffix(".toml")
            if not re.fullmatch(r"\w[\w.-]{0,99}", name):
                raise InputError("A suite's name is made of letters, digits, `-` and `_`.")
            if (self.project.root / FOLDER / f"{name}.toml").exists():
                raise InputError(f"{FOLDER}/{name}.toml exists, and stays as it is. Give another --name.")
            return name

        file = (self.project.root / self.tables[0].name).resolve()
        words = (re.sub(r"[\W_]+", "-", word.lower()).strip("-") for word in (file.stem, *file.parts[-2:0:-1]))
        proposal = next((word for word in words if not re.fullmatch(_GENERIC, word)), "cases")
        while self.terminal.interactive and (self.project.root / FOLDER / f"{proposal}.toml").exists():
            proposal += "-2"
        self.draft.name = self.ask("--name", "Name of the suite", proposal, unused_name)

    def ask_label(self, has_candidate: bool) -> ColumnProfile | None:
        """The label's column, or None for rows that are still to be labelled."""
        options, terminal = self.options, self.terminal
        named = (options.prediction, options.score, options.split_column, *(self.given("--also") or "").split(","))
        taken = {column_key(name) for name in named if name} | set(template.input_columns(options.input))
        found, sure = self.columns.labels(taken)
        if options.label is None and not sure:
            choices = f" It could be {some([column.header for column in found], 5)}." if found else ""
            if terminal.interactive and found:
                terminal.say(f"It is unclear which column is the label.{choices}", "warn")
            elif not terminal.interactive and (found or (has_candidate and not options.labels)):
                raise InputError(
                    f"Which column has the right answer?{choices or ' None has two labels or more.'} "
                    "Say with --label, or give --label none for rows that are still to be labelled."
                )
        question = "Column with the right answer (or none, to label the rows here)"
        proposal = found[0].header if found and (sure or has_candidate) else DECLINED
        return self.ask("--label", question, proposal, optional(self.columns.named))

    def set_graded(self, label: ColumnProfile, also: Sequence[ColumnProfile] = ()) -> None:
        """Adds the graded columns to the draft, with the kind of each that holds more than one label."""
        self.draft.top["label"] = label.header
        self.draft.fields = {column.header: column.field for column in (label, *also) if column.field}
        for name in (name for name, kind in self.draft.fields.items() if kind == "any"):
            remark = f'A list in {name!r} is read as alternatives. If all its labels are needed, change "any" to "set".'
            if remark not in self.remarks:
                self.remarks.append(remark)

    def first_unlabelled(self, label: ColumnProfile) -> InputError | None:
        for table in self.tables if label.key in self.columns.all else ():
            cells = table.frame.get_column(label.key, default=pl.Series([""]))
            if (blank := cells.fill_null("").str.strip_chars() == "").any():
                message = (
                    f"This case has no {label.header!r}, so there is nothing to grade it by. "
                    "With --candidate none, such rows go to the queue for labelling."
                )
                return InputError(message, table.name, table.line_of(blank.arg_true()[0]))
        return None

    def ask_input(self, label: ColumnProfile | None, checked: Sequence[str] = ()) -> None:
        """`checked` are the columns that checks compare answers with."""
        is_asked, mapped = self.draft.is_asked, self.draft.candidate.get("columns")
        answers = [*(mapped.values() if isinstance(mapped, dict) else ()), *(self.given("--also") or "").split(",")]
        taken = {*map(column_key, answers), *checked, *([label.key] if label else [])}
        found = self.columns.inputs(taken, label)
        if not found and self.options.input is None and (is_asked or not self.draft.has_candidate):
            if not (spare := self.columns.spare(taken)):
                raise InputError("Every column is an answer, an id or empty, so none can be the input. See --input.")
            found = spare[:1] if self.terminal.interactive or (len(spare) == 1 and spare[0].prose) else []
        proposal: str | None = ",".join(column.header for column in found) or None
        if (
            is_asked
            and not self.terminal.interactive
            and self.options.input is None
            and not any(it.prose for it in found)
        ):
            self.remarks.append("No column holds text, so the input is every column that is no answer. See --input.")
        if not any(column.prose for column in found):
            # Recorded answers need no input, and rows that share a few features are not duplicates.
            proposal = proposal if is_asked else DECLINED
        elif len(found) > 1 and all(template.columns(f"{{{column.header}}}") for column in found):
            proposal = "\\n".join(f"{{{column.header}}}" for column in found)

        def read(text: str) -> str | tuple[str, ...]:
            given: str | tuple[str, ...] = text.replace("\\n", "\n")
            if "{" not in text and "," in text and column_key(text) not in self.columns.all:
                given = tuple(name.strip() for name in text.split(",") if name.strip())
            inputs_of(self.columns.frame.head(1000), given, frozenset())
            if label and label.key in template.input_columns(given):
                raise InputError(f"{label.header!r} is the answer, so a system cannot be given it.")
            return given

        question = "Input (a column, columns a,b or a {column} template)"
        reader = read if is_asked else optional(read)
        if given := self.ask("--input", question, proposal, reader):
            self.draft.top["input"] = given

    @property
    def holds_answers(self) -> bool:
        """Whether the candidate's answers are columns of the case file itself."""
        return "columns" in self.draft.candidate and "answers" not in self.draft.candidate
