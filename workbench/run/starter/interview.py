"""The questions about the cases: which files, which columns, which splits."""

import re
import shlex
from pathlib import Path

import polars as pl

from workbench.cases.cells import numbers
from workbench.cases.inputs import inputs_of
from workbench.cases.load import Part
from workbench.cases.model import column_of
from workbench.cases.read import read_table
from workbench.cases.spelling import fold
from workbench.errors import InputError, suggest
from workbench.hygiene.assign import SHARE, to_holdout
from workbench.run.starter.columns import Column, Columns, header_of, holdout_among
from workbench.run.starter.draft import Draft
from workbench.run.starter.project import Project, is_table
from workbench.run.starter.splits import with_splits
from workbench.run.starter.talk import NONE, Terminal, Wishes, optional, settle
from workbench.storage import read_bytes
from workbench.suite import template
from workbench.suite.find import FOLDER
from workbench.words import column_key, count, some

_GENERIC = r"(train|test|dev|val|valid|validation|eval|holdout|cases|data|datasets?|raw|labels|[\W\d_])*"
_FEWEST_TO_SPLIT, _MOST_COLUMNS = 20, 20


class Interview:
    """Reads the case files, and then fills in a draft one topic at a time."""

    def __init__(self, project: Project, wishes: Wishes, terminal: Terminal) -> None:
        self.project, self.wishes, self.terminal = project, wishes, terminal
        self.draft = Draft()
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

    def ask_label(self) -> Column:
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

    def ask_input(self, label: Column) -> None:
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

    def ask_splits(self, label: Column, holdout: str | None) -> None:
        """`holdout` is its name in thresholds that are being adopted."""
        wishes, found = self.wishes, self.columns.split()
        given = wishes.split_column or ("split" if "split" in self.columns.all else None)
        column = None
        if given or found:
            read = optional(self.columns.named)
            column = settle(self.terminal, "Split column", "--split-column", given, header_of(found), read)
        if "split" in self.columns.all and (column is None or column.key != "split"):
            raise InputError("The cases have a `split` column, which always names the splits. Rename it first.")
        stems = [Path(table.name).stem for table in self.tables]
        kept = holdout_among(stems) if len(set(stems)) > 1 else None
        if (column or kept) and wishes.make_splits not in (None, NONE):
            raise InputError("These cases are split already, so leave out --make-splits.")
        if column:
            self._use_column(column, holdout)
        elif kept or (wishes.split and len(stems) > 1):
            self._use_files(kept)
        elif wishes.split:
            raise InputError(f"The cases have no `split` column, so there is no split {wishes.split!r}.")
        else:
            self._make_splits(label)

    def _use_column(self, column: Column, proposal: str | None) -> None:
        names = sorted(column.values)

        def read(name: str) -> str:
            if fold(name) not in names:
                raise InputError(f"No case is in the split {name!r}.{suggest(name, names)}")
            return fold(name)

        proposal = proposal or holdout_among(names)
        holdout = settle(self.terminal, "Split to gate on", "--split", self.wishes.split, proposal, read)
        if column.key != "split" and self.holds_answers:
            # A copy would go on passing after the predictions in the original had changed.
            self.where = "\"{}\" = '{}'".format(column.key.replace('"', '""'), holdout.replace("'", "''"))
            self.remarks.append(f"Each line filters on {column.header!r}. Name it `split` to have the holdout veiled.")
            return
        self.draft.top["split"] = holdout
        if column.key != "split":
            self._copy(column_of(self.columns.frame, column.header))

    def _use_files(self, proposal: str | None) -> None:
        def read(text: str) -> list[str]:
            found = [one.name for one in self.tables if text in (one.name, Path(one.name).name, Path(one.name).stem)]
            if not found:
                raise InputError(f"Name one of {some([table.name for table in self.tables])}.")
            return found

        held = settle(self.terminal, "File to gate on", "--split", self.wishes.split, proposal, read)
        self.parts = [(table, "holdout" if table.name in held else "dev") for table in self.tables]
        files = {side: [table.name for table, split in self.parts if split == side] for side in ("dev", "holdout")}
        self.draft.top["cases"] = {
            side: names if len(names) > 1 else names[0] for side, names in files.items() if names
        }

    @property
    def holds_answers(self) -> bool:
        return "columns" in self.draft.candidate and "answers" not in self.draft.candidate

    def _make_splits(self, label: Column) -> None:
        frame, given, share = self.columns.frame, self.wishes.make_splits, None
        if self.holds_answers and given not in (None, NONE):
            raise InputError("Splits go into a copy, which would miss the next predictions. Add a `split` column.")
        offered = not self.holds_answers and frame.height >= _FEWEST_TO_SPLIT
        if given or (offered and self.terminal.asks):
            # One file called test.csv is a holdout already.
            proposal = NONE if holdout_among([Path(self.tables[0].name).stem]) else f"{SHARE:.0%}"
            question = "There are no splits. Share to hold out, in a copy (or none)"
            share = settle(self.terminal, question, "--make-splits", given, proposal, optional(_share))
        elif offered:
            self.remarks.append("With no splits, every case is gated and readable. --make-splits 0.3 holds some out.")
        if share is None:
            return
        wanted = self.draft.top.get("input")
        names = template.input_columns(wanted) if isinstance(wanted, str | tuple) else frame.columns
        cells = [pl.lit(column_of(frame, name)).fill_null("") for name in names]
        texts = pl.select(pl.concat_str(cells, separator=" ")).to_series()
        prose = any(self.columns.named(name).prose for name in names)
        groups = frame.get_column("group", default=None)
        with self.terminal.busy(f"Dealing {frame.height:,} cases into splits, with twins kept together"):
            held = to_holdout(texts, column_of(frame, label.header), groups, share, near=prose)
        if held.all() or not held.any():
            raise InputError("Too few cases are unrelated to fill two splits: twins and groups stay together.")
        self.draft.top["split"] = "holdout"
        self._copy(held.replace_strict({True: "holdout", False: "dev"}))

    def _copy(self, splits: pl.Series) -> None:
        stem = f"cases/{self.draft.name}"
        while any((self.project.root / f"{stem}{suffix}").exists() for suffix in (".csv", ".jsonl")):
            stem += "-split"
        with self.terminal.busy("Copying the cases"):
            table, data = with_splits(self.tables, splits, stem)
        self.parts, self.new_files[table.name], self.draft.top["cases"] = [(table, None)], data, table.name
        self.remarks.append(f"The suite reads {table.name}, a copy with a `split` column. Add new cases there.")


def number(text: str) -> float:
    """As people type one: 0.8, 0,8 or 80%."""
    found: float | None = numbers(pl.Series([text]))[0]
    if found is None:
        raise InputError(f"{text!r} is not a number.")
    return found


def _share(text: str) -> float:
    if not 0 < (share := number(text)) < 1:
        raise InputError("The holdout's share lies between 0 and 1, such as 0.3 or 30%.")
    return share
