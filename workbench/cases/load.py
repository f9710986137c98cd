"""Loads a suite's case files as `Cases`, and refuses whatever would quietly weaken the gate."""

import glob
import os
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import product
from unicodedata import normalize

import polars as pl
from msgspec import structs

from workbench.base.changeset import recover
from workbench.base.errors import InputError, NoCases, closest, suggest
from workbench.base.tracked_files import TrackedFiles
from workbench.base.words import column_key, one_line
from workbench.cases.cells import flags
from workbench.cases.checked_spans import with_spans_checked
from workbench.cases.class_names import with_stored_names
from workbench.cases.former_names import names_in_force
from workbench.cases.graded import graded_columns, with_token_lists
from workbench.cases.ids import derived_ids
from workbench.cases.inputs import inputs_of
from workbench.cases.model import RESERVED, Cases, column_of
from workbench.cases.read import TableCache, read_path
from workbench.cases.spelling import fold, respelled, tidied
from workbench.cases.table import Table
from workbench.suite.base import listed
from workbench.suite.model import Suite
from workbench.suite.template import input_columns

CaseFile = tuple[Table, str | None]
"""A file's rows, and the split that the suite gives the whole file."""
_ROLE_KEY = r"""["'](?:role|group)["']\s*:"""


class RepeatedId(InputError):
    def __init__(self, message: str, cases: Cases, case: int) -> None:
        place = cases.error("", case)
        super().__init__(message, place.file, place.line)
        self.cases = cases
        """The cases as they were read, in which an id is used twice."""


def case_files(suite: Suite, tracked: TrackedFiles) -> list[tuple[str, str | None]]:
    """Each case file's path from the root, with the split that the suite gives it."""
    given = suite.spec.cases
    patterns = given.items() if isinstance(given, dict) else [(None, given)]
    found: dict[str, str | None] = {}
    for split, names in patterns:
        for pattern in listed(names):
            files = tracked.matching(pattern)
            if not files:
                raise suite.error(f"No file matches {pattern!r}.", "cases")
            for name in files:
                if found.setdefault(name, split) != split:
                    raise suite.error(f"{name} is listed under two splits.", "cases")
    if not found:
        raise suite.error("`cases` lists no file.", "cases")
    for name, split in list(found.items()):
        for side in tracked.matching(glob.escape(side_file(name))):
            found.setdefault(side, split)
    return list(found.items())


def side_file(name: str) -> str:
    """The JSONL file for cases that `name` cannot hold. Every suite that reads `name` reads it too."""
    if name.endswith(".added.jsonl"):
        return name
    return os.path.splitext(name)[0] + ".added.jsonl"


def load_cases(suite: Suite, tracked: TrackedFiles | None = None, cache: TableCache | None = None) -> Cases:
    tracked = tracked or TrackedFiles(suite.root)
    parts = read_parts(suite, tracked, cache)
    if cache is not None:
        cache.keep_only({table.name for table, _ in parts})
    return build_cases(suite, parts, tracked.fingerprint())


def read_parts(suite: Suite, tracked: TrackedFiles, cache: TableCache | None = None) -> list[CaseFile]:
    recover(suite.root)
    old_journal = suite.path.with_name(".workbench-pending")
    if old_journal.exists():
        from workbench.cases.old_journal import finish_old_change

        finish_old_change(suite, suite.shown(old_journal))
    return [(read_path(tracked, name, suite.spec.reading, cache), split) for name, split in case_files(suite, tracked)]


def build_cases(suite: Suite, parts: list[CaseFile], fingerprint: str = "") -> Cases:
    spec = suite.spec
    tables = tuple(_as_suite_reads_it(suite, table) for table, _ in parts)
    values = _joined_values(suite, tables)
    inputs, structured = _inputs(suite, values, tables)
    blank = pl.repeat(None, values.height, dtype=pl.String, eager=True)
    with suite.at("label"):
        labels = column_of(values, spec.label) if spec.label else blank
    label_column = column_key(spec.label) if spec.label else None
    cases = Cases(
        values=values,
        meta=_places(tables).with_columns(label=labels),
        inputs=inputs,
        structured=structured,
        tables=tables,
        label_column=label_column,
        match_case=bool(spec.match_case),
        fingerprint=fingerprint,
        fields=with_stored_names(spec.kinds, tables),
    )

    meta = cases.meta.with_columns(**graded_columns(suite, cases))
    splits_of_files = [split for _, split in parts]
    splits, holdout = _splits(suite, cases, values.get_column("split", default=blank), splits_of_files)
    meta = meta.with_columns(split=splits, holdout=holdout, must_pass=_must_pass(cases))
    # A missing id is derived from the label and the split, so the ids come last.
    ids = _ids(suite, structs.replace(cases, meta=meta), values.get_column("id", default=blank))
    cases = with_spans_checked(suite, structs.replace(cases, meta=meta.with_columns(id=ids)))
    return structs.replace(cases, former_names=names_in_force(spec, cases))


def _as_suite_reads_it(suite: Suite, table: Table) -> Table:
    spec = suite.spec
    table = _with_known_names(table)
    has_tags = any(field.kind == "tags" for field in spec.kinds.values())
    if has_tags and isinstance(spec.input, str):
        return with_token_lists(table, column_key(spec.input))
    return table


def _joined_values(suite: Suite, tables: Sequence[Table]) -> pl.DataFrame:
    """The rows of all the files, once their columns have been checked."""
    with_rows = [table for table in tables if table.frame.height]
    if not with_rows:
        message = f"There are no cases, so there is nothing to judge. `workbench label {suite.name}` adds some."
        if any(table.left_out for table in tables):
            message += " No record of this export has a settled label for its whole text."
        raise NoCases(message, tables[0].name)
    for table in with_rows:
        _refuse_misspelled_columns(suite, table)
        _refuse_header_in_second_row(suite, table)
        _require_input_column(suite, table)
    return pl.concat([table.frame for table in with_rows], how="diagonal").rechunk()


def _inputs(suite: Suite, values: pl.DataFrame, tables: Sequence[Table]) -> tuple[pl.Series, bool]:
    """Each case's input, and whether those are JSON text."""
    with_rows = [table for table in tables if table.frame.height]
    with suite.at("input"):
        inputs, structured = inputs_of(values, suite.spec.input, typed_columns(with_rows))
    keys = input_columns(suite.spec.input)
    if keys and all(key in values and not values[key].count() for key in keys):
        raise suite.error(f"No case has anything in {keys[0]!r}, which is the input.", "input")
    return inputs, structured


def _places(tables: Sequence[Table]) -> pl.DataFrame:
    """For each case, the index of its `file`, and its `row` there."""
    places = []
    for index, table in enumerate(tables):
        if table.frame.height:
            rows = pl.int_range(table.frame.height, dtype=pl.UInt32)
            places.append(pl.select(file=pl.lit(index, pl.UInt32), row=rows))
    return pl.concat(places)


def as_cases(suite: Suite, like: Cases, values: pl.DataFrame) -> Cases:
    """Rows of text as cases with no split, typed and spelled like the suite's own. They need no label."""
    spec = suite.spec
    unwanted = ("id", "split", "must_pass")
    values = values.drop(*unwanted, strict=False)
    missing = [name for name in like.values.columns if name not in values and name not in unwanted]
    values = values.with_columns(pl.lit(None, pl.String).alias(name) for name in missing)
    given = pl.repeat(None, values.height, dtype=pl.String, eager=True)
    if spec.label and column_key(spec.label) not in missing:
        given = column_of(values, spec.label)
    labels = like.spelled(given, known=like.meta["label"].unique())
    meta = labels.to_frame("label").with_columns(
        id=pl.int_range(1, pl.len() + 1).cast(pl.String),
        split=pl.lit(None, pl.String),
        holdout=False,
        must_pass=False,
    )
    inputs, _ = inputs_for(like, values, spec.input)
    return structs.replace(like, values=values, meta=meta, inputs=inputs, tables=())


def with_input(cases: Cases, given: str | tuple[str, ...] | None) -> Cases:
    """The same cases, as a system with another `input` is given them."""
    inputs, structured = inputs_for(cases, cases.values, given)
    return structs.replace(cases, inputs=inputs, structured=structured)


def inputs_for(cases: Cases, values: pl.DataFrame, given: str | tuple[str, ...] | None) -> tuple[pl.Series, bool]:
    """The inputs of any rows, with columns typed as they are in these cases."""
    return inputs_of(values, given, typed_columns(cases.tables))


def input_roots(suite: Suite, values: pl.DataFrame) -> list[str]:
    """The columns that hold the suite's input. A nested input, such as `meta.topic`, is held by its parent."""
    roots = []
    for name in input_columns(suite.spec.input):
        root = name if name in values else name.split(".")[0]
        if root not in roots:
            roots.append(root)
    return roots


def typed_columns(tables: Sequence[Table]) -> frozenset[str]:
    """The columns that hold JSON values in every file."""
    typed: set[str] = set()
    text: set[str] = set()
    for table in tables:
        filled = {cells.name for cells in table.frame if cells.count()}
        typed |= table.typed
        text |= filled - table.typed
    return frozenset(typed - text)


def _nearly_spells(word: str, name: str) -> bool:
    word = _letters(word)
    name = _letters(name)
    return abs(len(word) - len(name)) <= 2 and SequenceMatcher(None, word, name).ratio() >= 0.75


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", normalize("NFKC", text).lower())


def _with_known_names(table: Table) -> Table:
    """`mustPass` is `must_pass`."""
    if "mustpass" not in table.frame or "must_pass" in table.frame:
        return table
    return structs.replace(table, frame=table.frame.rename({"mustpass": "must_pass"}))


def _named_columns(suite: Suite) -> set[str]:
    """The columns that the suite gives as its input or as right answers."""
    return {*input_columns(suite.spec.input), *map(column_key, suite.spec.graded)}


def _refuse_misspelled_columns(suite: Suite, table: Table) -> None:
    columns = table.frame.columns
    named = _named_columns(suite)
    # Beside a real `split`, a similar name is some other column.
    reserved_names = ["must_pass"] if "split" in columns else ["must_pass", "split"]
    for key, reserved in product(columns, reserved_names):
        if key not in named and key != reserved and _nearly_spells(key, reserved):
            message = f"The column {key!r} nearly spells `{reserved}`, and would be ignored. Rename it."
            first_filled = table.frame[key].is_not_null().arg_max() or 0
            raise InputError(message, table.name, table.line_of(first_filled))


def _refuse_header_in_second_row(suite: Suite, table: Table) -> None:
    """The reader knows only the usual names of columns, while the suite says which ones this file must have."""
    named = _named_columns(suite)
    missing = named - set(table.frame.columns)
    if not missing:
        return
    first_row = {column_key(cell) for cell in table.frame.row(0) if cell}
    if named <= first_row:
        message = f"This row names the column {min(missing)!r}, but the row above it is read as the header."
        raise InputError(f"{message} Delete the row above.", table.name, table.line_of(0))


def _require_input_column(suite: Suite, table: Table) -> None:
    columns = table.frame.columns
    wanted = input_columns(suite.spec.input)
    if not wanted or any(key in columns or key.split(".")[0] in columns for key in wanted):
        return
    hint = suggest(wanted[0], columns)
    # If no column has a known name, the header may be missing. Listing the names would then show a case's text.
    known_names = {*_named_columns(suite), *RESERVED}
    if known_names.isdisjoint(columns) and not closest(wanted[0], columns):
        hint = " If its first row is a case, name the columns with `columns`."
    raise suite.error(f"{table.name} has no column {wanted[0]!r}.{hint}", "input")


def _splits(suite: Suite, cases: Cases, cells: pl.Series, by_file: list[str | None]) -> tuple[pl.Series, pl.Series]:
    """Each case's split, and whether that is the holdout. `by_file` has the split that the suite gives each file."""
    no_holdout = pl.repeat(False, len(cases), eager=True)
    if any(by_file):
        cells = _splits_of_files(cases, cells, by_file)
    elif "split" not in cases.values:
        return cells, no_holdout
    splits = respelled(cells, False)
    if splits.has_nulls():
        case = splits.is_null().arg_true()[0]
        raise cases.error("This case has no split, so the gate would skip it. Give it one.", case)
    wanted = fold(suite.spec.split)
    names = splits.unique(maintain_order=True).to_list()
    holdout = next((name for name in names if name.lower() == wanted), None)
    for name in names[:1000]:
        if name != holdout and _nearly_spells(name, wanted):
            message = f"The split {name!r} nearly spells {suite.spec.split!r}, so this case would not be gated."
            raise cases.error(message, (splits == name).arg_true()[0])
    if holdout is None:
        return splits, no_holdout
    return splits, splits == holdout


def _splits_of_files(cases: Cases, cells: pl.Series, by_file: list[str | None]) -> pl.Series:
    """The split of each case's file. A case that names a split of its own must agree."""
    given = pl.Series(by_file, dtype=pl.String).gather(cases.meta["file"])
    given = respelled(given, False)
    differs = respelled(cells, False, given.unique()) != given
    if differs.any():
        case = differs.arg_true()[0]
        raise cases.error(f"This case says split {cells[case]!r}, but its file is listed as {given[case]!r}.", case)
    return given


def _must_pass(cases: Cases) -> pl.Series:
    if "must_pass" not in cases.values:
        return pl.repeat(False, len(cases), eager=True)
    found = flags(cases.values["must_pass"])
    if found.has_nulls():
        case = found.is_null().arg_true()[0]
        cell = one_line(cases.values["must_pass"][case], 12)
        raise cases.error(f"`must_pass` is {cell!r}, which is neither yes nor no.", case)
    return found


def _label_in_ids(suite: Suite, cases: Cases) -> pl.Series:
    """Ids are stored in ledgers and may never change. They are made from a class's number, and without roles."""
    field = cases.field_table(None)
    if suite.spec.label is None or field.kind == "tags":
        return cases.meta["label"]
    cells = column_of(cases.values, suite.spec.label)
    if field.kind == "entities" and cells.str.contains(_ROLE_KEY).any():
        is_list = cells.str.starts_with("[").fill_null(False)
        cells = cells.str.replace_all(_ROLE_KEY, '"ignored":').zip_with(is_list, cells)
    elif not field.names:
        return cases.meta["label"]
    return cases.kind().spelled(cells, cases.match_case, field.separator)


def _ids(suite: Suite, cases: Cases, cells: pl.Series) -> pl.Series:
    ids = tidied(cells)
    if ids.has_nulls():
        missing = ids.is_null()
        derived = derived_ids(_identity(suite, cases).filter(missing), cases.values.filter(missing))
        ids = ids.scatter(missing.arg_true(), derived)
    _refuse_repeated_ids(suite, cases, ids)
    return ids


def _identity(suite: Suite, cases: Cases) -> pl.DataFrame:
    """The columns from which a missing id is derived."""
    if cases.inputs.has_nulls():
        return cases.values.select(sorted(cases.values.columns))
    return cases.meta.with_columns(label=_label_in_ids(suite, cases)).select(
        pl.col("label", "split").str.to_lowercase(),
        input=cases.inputs.str.replace_all("\r\n", "\n", literal=True),
    )


def _refuse_repeated_ids(suite: Suite, cases: Cases, ids: pl.Series) -> None:
    # Equal hashes are rare and cheap to rule out, so the text is compared only if there are some.
    if ids.hash().n_unique() == len(ids):
        return
    repeats = (~ids.is_first_distinct()).arg_true()
    if repeats.is_empty():
        return
    case = repeats[0]
    earlier = cases.error("", (ids == ids[case]).arg_true()[0])
    message = f"The id {ids[case]!r} is also used at {earlier.file}:{earlier.line}."
    message += f" `workbench hygiene {suite.name} --fix ids` repairs that."
    raise RepeatedId(message, structs.replace(cases, meta=cases.meta.with_columns(id=ids)), case)
