"""The questions about the cases: which files, and which columns."""

import re
import shlex
from pathlib import Path

import polars as pl

from workbench.base.errors import InputError
from workbench.base.storage import read_bytes
from workbench.base.words import column_key, count, some
from workbench.cases.inputs import inputs_of
from workbench.cases.load import Part
from workbench.cases.read import read_table
from workbench.onboarding.columns import ColumnProfile, Columns, header_of
from workbench.onboarding.draft import SuiteDraft
from workbench.onboarding.project import Project, is_table
from workbench.onboarding.prompts import NONE, InitOptions, Terminal, optional, settle
from workbench.suite import template
from workbench.suite.find import FOLDER

_GENERIC = r"(train|test|dev|val|valid|validation|eval|holdout|cases|data|datasets?|raw|labels|[\W\d_])*"
_MOST_COLUMNS = 20


class Interview:
    """Reads the case files, and then fills in a draft one topic at a time."""

    def __init__(self, project: Project, wishes: InitOptions, terminal: Terminal) -> None:
        self.project, self.wishes, self.terminal = project, wishes, terminal
        self.draft = SuiteDraft()
        self.new_files: dict[str, bytes] = {}
        self.remarks: list[str] = []
        """What to tell the user at the end."""
        self.where: str | None = None
        """The filter that picks the gated cases, where no `split` column can."""
        names = self._files(list(wishes.cases)) if wishes.cases else self._ask_files()
        self.tables = [read_table(read_bytes(project.root / name, name), name) for name in names]
        if empty := [table.name for table in self.tables if table.frame.is_empty()]:
            raise InputError("There are no cases in this file.", empty[0])
        self.parts: list[Part] = [(table, None) for table in self.tables]
        self.columns = Columns(self.tables)
        self.draft.top["cases"] = names if len(names) > 1 else names[0]

    def _ask_files(self) -> list[str]:
        found = self.project.tables()
        likely = found[:1]
        if found and re.search(r"train|test|dev|holdout", Path(found[0]).stem):
            kin = [name for name in found if Path(name).parent == Path(found[0]).parent]
            likely = [name for name in kin if re.search(r"train|test|dev|holdout|val", Path(name).stem)]
        if not self.terminal.asks and (not found or likely != found):
            seen = f" Here are {some(found, 5)}." if found else ""
            raise InputError(f"Name the file of labelled cases: `workbench init FILE`.{seen}")
        if len(found) > len(likely):
            self.terminal.say(f"Tables here: {some(found, 6)}", "dim")
        proposal = " ".join(shlex.quote(self.project.from_here(name)) for name in likely) or None
        return settle(self.terminal, "File of labelled cases", "FILE", None, proposal, self._typed_files)

    def _typed_files(self, text: str) -> list[str]:
        try:
            return self._files([text] if Path(text).exists() else shlex.split(text))
        except ValueError:
            raise InputError("no such file", text) from None

    def _files(self, given: list[str]) -> list[str]:
        paths: list[Path] = []
        for path in (Path(name).expanduser() for name in given):
            if not path.exists():
                raise InputError("no such file", str(path))
            paths += sorted(filter(is_table, path.glob("[!.~]*"))) if path.is_dir() else [path]
        if not paths:
            raise InputError("There is no CSV, TSV, JSONL, Parquet or xlsx file in this folder.", " ".join(given))
        return list(dict.fromkeys(map(self.project.from_root, paths)))

    def show_files(self) -> None:
        for table in self.tables:
            self.terminal.say(f"{table.name}: {count(table.frame.height, 'row')}", "bold")
        rows = [[column.header, column.shape] for column in self.columns.all.values()]
        rest = [[f"and {len(rows) - _MOST_COLUMNS:,} more", ""]] * (len(rows) > _MOST_COLUMNS)
        self.terminal.table(["column", "holds"], rows[:_MOST_COLUMNS] + rest)

    def ask_name(self) -> None:
        def free(name: str) -> str:
            name = name.removesuffix(".toml")
            if not re.fullmatch(r"\w[\w.-]{0,99}", name):
                raise InputError("A suite's name is made of letters, digits, `-` and `_`.")
            if (self.project.root / FOLDER / f"{name}.toml").exists():
                raise InputError(f"{FOLDER}/{name}.toml exists, and stays as it is. Give another --name.")
            return name

        file = (self.project.root / self.tables[0].name).resolve()
        words = (re.sub(r"[\W_]+", "-", word.lower()).strip("-") for word in (file.stem, *file.parts[-2:0:-1]))
        proposal = next((word for word in words if not re.fullmatch(_GENERIC, word)), "cases")
        self.draft.name = settle(self.terminal, "Name of the suite", "--name", self.wishes.name, proposal, free)

    def ask_label(self) -> ColumnProfile:
        wishes = self.wishes
        said = (wishes.prediction, wishes.score, wishes.split_column, *(wishes.also or "").split(","))
        taken = {column_key(name) for name in said if name} | set(template.input_columns(wishes.input))
        found = self.columns.label(taken)
        question = "Column with the right answer"
        label = settle(self.terminal, question, "--label", wishes.label, header_of(found), self.columns.named)
        for table in self.tables if label.key in self.columns.all else ():
            cells = table.frame.get_column(label.key, default=pl.Series([""]))
            if (blank := cells.fill_null("").str.strip_chars() == "").any():
                message = f"This case has no {label.header!r}, so there is nothing to grade it by."
                raise InputError(message, table.name, table.line_of(blank.arg_true()[0]))
        self.draft.top["label"] = label.header
        return label

    def ask_input(self, label: ColumnProfile) -> None:
        live, mapped = "python" in self.draft.candidate, self.draft.candidate.get("columns")
        answers = [*(mapped.values() if isinstance(mapped, dict) else ()), *(self.wishes.also or "").split(",")]
        found = self.columns.inputs(set(map(column_key, answers)), label)
        proposal: str | None = ",".join(column.header for column in found) or None
        if not any(column.prose for column in found):
            # Recorded answers need no input, and rows that share a few features are no twins.
            proposal = proposal if live else NONE
        elif len(found) > 1 and all(template.columns(f"{{{column.header}}}") for column in found):
            proposal = "\\n".join(f"{{{column.header}}}" for column in found)

        def read(text: str) -> str | tuple[str, ...]:
            given: str | tuple[str, ...] = text.replace("\\n", "\n")
            if "{" not in text and "," in text and column_key(text) not in self.columns.all:
                given = tuple(name.strip() for name in text.split(",") if name.strip())
            inputs_of(self.columns.frame.head(1000), given, frozenset())
            if label.key in template.input_columns(given):
                raise InputError(f"{label.header!r} is the answer, so a system cannot be given it.")
            return given

        question = "Input (a column, columns a,b or a {column} template)"
        reader = read if live else optional(read)
        if given := settle(self.terminal, question, "--input", self.wishes.input, proposal, reader):
            self.draft.top["input"] = given

    @property
    def holds_answers(self) -> bool:
        return "columns" in self.draft.candidate and "answers" not in self.draft.candidate
