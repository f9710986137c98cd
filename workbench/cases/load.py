"""Loads a suite's case files as `Cases`, and refuses whatever would quietly weaken the gate."""

import glob
import os
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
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
            if not (files := tracked.matching(pattern)):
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
    return name if name.endswith(".added.jsonl") else os.path.splitext(name)[0] + ".added.jsonl"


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
    spec, match_case = suite.spec, bool(suite.spec.match_case)
    parts = [(_with_known_names(table), split) for table, split in parts]
    if isinstance(spec.input, str) and any(field.kind == "tags" for field in spec.kinds.values()):
        parts = [(with_token_lists(table, column_key(spec.input)), split) for table, split in parts]
    full = [table for table, _ in parts if table.frame.height]
    if not full:
        message = f"There are no cases, so there is nothing to judge. `workbench label {suite.name}` adds some."
        if any(table.left_out for table, _ in parts):
            message += " No record of this export has a settled label for its whole text."
        raise NoCases(message, parts[0][0].name)
    for table in full:
        _check_columns(suite, table)
    values = pl.concat([table.frame for table in full], how="diagonal").rechunk()
    with suite.at("input"):
        inputs, structured = inputs_of(values, spec.input, typed_columns(full))
    if (wanted := input_columns(spec.input)) and all(key in values and not values[key].count() for key in wanted):
        raise suite.error(f"No case has anything in {wanted[0]!r}, which is the input.", "input")
    blank = pl.repeat(None, values.height, dtype=pl.String, eager=True)
    with suite.at("label"):
        labels = column_of(values, spec.label) if spec.label else blank
    meta = pl.concat(
        pl.select(file=pl.lit(index, pl.UInt32), row=pl.int_range(table.frame.height, dtype=pl.UInt32))
        for index, (table, _) in enumerate(parts)
        if table.frame.height
    ).with_columns(label=labels)
    label_column = column_key(spec.label) if spec.label else None
    tables = tuple(table for table, _ in parts)
    fields = with_stored_names(spec.kinds, tables)
    cases = Cases(values, meta, inputs, structured, tables, label_column, match_case, fingerprint, fields)
    meta = meta.with_columns(**graded_columns(suite, cases))
    splits, holdout = _splits(suite, cases, values.get_column("split", default=blank), [split for _, split in parts])
    meta = meta.with_columns(split=splits, holdout=holdout, must_pass=_must_pass(cases))
    meta = meta.with_columns(id=_ids(suite, structs.replace(cases, meta=meta), values.get_column("id", default=blank)))
    cases = with_spans_checked(suite, structs.replace(cases, meta=meta))
    return structs.replace(cases, former_names=names_in_force(spec, cases))


def as_cases(suite: Suite, like: Cases, values: pl.DataFrame) -> Cases:
    """Rows of text as cases with no split, typed and spelled like the suite's own. They need no label."""
    spec, values = suite.spec, values.drop("id", "split", "must_pass", strict=False)
    missing = [name for name in like.values.columns if name not in (*values.columns, "id", "split", "must_pass")]
    values = values.with_columns(pl.lit(None, pl.String).alias(name) for name in missing)
    given = pl.repeat(None, values.height, dtype=pl.String, eager=True)
    if spec.label and column_key(spec.label) not in missing:
        given = column_of(values, spec.label)
    labels = like.spelled(given, known=like.meta["label"].unique())
    meta = pl.DataFrame({"label": labels}).with_columns(
        id=pl.int_range(1, pl.len() + 1).cast(pl.String), split=pl.lit(None, pl.String), holdout=False, must_pass=False
    )
    return structs.replace(like, values=values, meta=meta, inputs=inputs_for(like, values, spec.input)[0], tables=())


def with_input(cases: Cases, given: str | tuple[str, ...] | None) -> Cases:
    """The same cases, as a system with another `input` is given them."""
    inputs, structured = inputs_for(cases, cases.values, given)
    return structs.replace(cases, inputs=inputs, structured=structured)


def inputs_for(cases: Cases, values: pl.DataFrame, given: str | tuple[str, ...] | None) -> tuple[pl.Series, bool]:
    """The inputs of any rows, with columns typed as they are in these cases."""
    return inputs_of(values, given, typed_columns(cases.tables))


def input_roots(suite: Suite, values: pl.DataFrame) -> list[str]:
    """The columns that hold the suite's input. A nested input, such as `meta.topic`, is held by its parent."""
    return list(
        dict.fromkeys(name if name in values else name.split(".")[0] for name in input_columns(suite.spec.input))
    )


def typed_columns(tables: Sequence[Table]) -> frozenset[str]:
    """The columns that hold JSON values in every file."""
    text = {cells.name for table in tables for cells in table.frame if cells.name not in table.typed and cells.count()}
    return frozenset(key for table in tables for key in table.typed) - text


def _nearly_spells(word: str, name: str) -> bool:
    word, name = (re.sub(r"[\W_]", "", normalize("NFKC", text).lower()) for text in (word, name))
    return abs(len(word) - len(name)) <= 2 and SequenceMatcher(None, word, name).ratio() >= 0.75


def _with_known_names(table: Table) -> Table:
    """`mustPass` is `must_pass`."""
    if "mustpass" not in table.frame or "must_pass" in table.frame:
        return table
    return structs.replace(table, frame=table.frame.rename({"mustpass": "must_pass"}))


def _check_columns(suite: Suite, table: Table) -> None:
    spec, columns = suite.spec, table.frame.columns
    named = {*input_columns(spec.input), *map(column_key, spec.graded)}
    for key in set(columns) - named:
        for reserved in ("must_pass", "split"):
            if (
                key != reserved
                and _nearly_spells(key, reserved)
                and (reserved == "must_pass" or reserved not in columns)
            ):
                message = f"The column {key!r} nearly spells `{reserved}`, and would be ignored. Rename it."
                raise InputError(message, table.name, table.line_of(table.frame[key].is_not_null().arg_max() or 0))
    wanted = input_columns(spec.input)
    if wanted and not any(key in columns or key.split(".")[0] in columns for key in wanted):
        hint = suggest(wanted[0], columns)
        # If no column has a known name, the header may be missing. Listing the names would then show a case's text.
        if not closest(wanted[0], columns) and not {*named, *RESERVED} & set(columns):
            hint = " If its first row is a case, name the columns with `columns`."
        message = f"{table.name} has no column {wanted[0]!r}.{hint}"
        raise suite.error(message, "input")


def _splits(suite: Suite, cases: Cases, cells: pl.Series, by_file: list[str | None]) -> tuple[pl.Series, pl.Series]:
    if any(by_file):
        given = pl.Series(by_file, dtype=pl.String).gather(cases.meta["file"])
        given = respelled(given, False)
        differs = respelled(cells, False, given.unique()) != given
        if differs.any():
            case = differs.arg_true()[0]
            raise cases.error(f"This case says split {cells[case]!r}, but its file is listed as {given[case]!r}.", case)
        cells = given
    elif "split" not in cases.values:
        return cells, pl.repeat(False, len(cases), eager=True)
    splits = respelled(cells, False)
    if splits.has_nulls():
        raise cases.error(
            "This case has no split, so the gate would skip it. Give it one.", splits.is_null().arg_true()[0]
        )
    wanted, names = fold(suite.spec.split), splits.unique(maintain_order=True).to_list()
    holdout = next((name for name in names if name.lower() == wanted), None)
    for name in names[:1000]:
        if name != holdout and _nearly_spells(name, wanted):
            message = f"The split {name!r} nearly spells {suite.spec.split!r}, so this case would not be gated."
            raise cases.error(message, (splits == name).arg_true()[0])
    return splits, splits == holdout if holdout else pl.repeat(False, len(cases), eager=True)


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
        identity = cases.meta.with_columns(label=_label_in_ids(suite, cases)).select(
            pl.col("label", "split").str.to_lowercase(), input=cases.inputs.str.replace_all("\r\n", "\n", literal=True)
        )
        if cases.inputs.has_nulls():
            identity = cases.values.select(sorted(cases.values.columns))
        ids = ids.scatter(missing.arg_true(), derived_ids(identity.filter(missing), cases.values.filter(missing)))
    # Equal hashes are rare and cheap to rule out, so the text is compared only if there are some.
    if ids.hash().n_unique() < len(ids) and not (first := ids.is_first_distinct()).all():
        case = (~first).arg_true()[0]
        earlier = cases.error("", (ids == ids[case]).arg_true()[0])
        message = f"The id {ids[case]!r} is also used at {earlier.file}:{earlier.line}."
        message += f" `workbench hygiene {suite.name} --fix ids` repairs that."
        raise RepeatedId(message, structs.replace(cases, meta=cases.meta.with_columns(id=ids)), case)
    return ids
