"""The questions about splits. New ones go into a copy of the cases: the user's own files are never written to."""

import json
from pathlib import Path

import polars as pl

from workbench.base.errors import InputError, suggest
from workbench.base.words import some
from workbench.cases.load import typed_columns
from workbench.cases.model import column_of
from workbench.cases.read import format_of, read_table
from workbench.cases.spelling import fold
from workbench.cases.table import Table
from workbench.cases.wrapping import as_json
from workbench.hygiene.assign import SHARE, to_holdout
from workbench.onboarding.columns import ColumnProfile, header_of, holdout_among
from workbench.onboarding.interview import Interview
from workbench.onboarding.prompts import NONE, optional, required_number, settle
from workbench.suite import template

_FEWEST_TO_SPLIT = 20


def ask_splits(talk: Interview, label: ColumnProfile, holdout: str | None) -> None:
    """`holdout` is its name in thresholds that are being adopted."""
    wishes, found = talk.wishes, talk.columns.split()
    given = wishes.split_column or ("split" if "split" in talk.columns.all else None)
    column = None
    if given or found:
        read = optional(talk.columns.named)
        column = settle(talk.terminal, "Split column", "--split-column", given, header_of(found), read)
    if "split" in talk.columns.all and (column is None or column.key != "split"):
        raise InputError("The cases have a `split` column, which always names the splits. Rename it first.")
    stems = [Path(table.name).stem for table in talk.tables]
    kept = holdout_among(stems) if len(set(stems)) > 1 else None
    if (column or kept) and wishes.make_splits not in (None, NONE):
        raise InputError("These cases are split already, so leave out --make-splits.")
    if column:
        _use_column(talk, column, holdout)
    elif kept or (wishes.split and len(stems) > 1):
        _use_files(talk, kept)
    elif wishes.split:
        raise InputError(f"The cases have no `split` column, so there is no split {wishes.split!r}.")
    else:
        _make_splits(talk, label)


def _use_column(talk: Interview, column: ColumnProfile, proposal: str | None) -> None:
    names = sorted(column.values)

    def read(name: str) -> str:
        if fold(name) not in names:
            raise InputError(f"No case is in the split {name!r}.{suggest(name, names)}")
        return fold(name)

    proposal = proposal or holdout_among(names)
    holdout = settle(talk.terminal, "Split to gate on", "--split", talk.wishes.split, proposal, read)
    if column.key != "split" and talk.holds_answers:
        # A copy would go on passing after the predictions in the original had changed.
        talk.where = "\"{}\" = '{}'".format(column.key.replace('"', '""'), holdout.replace("'", "''"))
        talk.remarks.append(f"Each line filters on {column.header!r}. Name it `split` to have the holdout veiled.")
        return
    talk.draft.top["split"] = holdout
    if column.key != "split":
        _copy(talk, column_of(talk.columns.frame, column.header))


def _use_files(talk: Interview, proposal: str | None) -> None:
    def read(text: str) -> list[str]:
        found = [one.name for one in talk.tables if text in (one.name, Path(one.name).name, Path(one.name).stem)]
        if not found:
            raise InputError(f"Name one of {some([table.name for table in talk.tables])}.")
        return found

    held = settle(talk.terminal, "File to gate on", "--split", talk.wishes.split, proposal, read)
    talk.parts = [(table, "holdout" if table.name in held else "dev") for table in talk.tables]
    files = {side: [table.name for table, split in talk.parts if split == side] for side in ("dev", "holdout")}
    talk.draft.top["cases"] = {side: names if len(names) > 1 else names[0] for side, names in files.items() if names}


def _make_splits(talk: Interview, label: ColumnProfile) -> None:
    frame, given, share = talk.columns.frame, talk.wishes.make_splits, None
    if talk.holds_answers and given not in (None, NONE):
        raise InputError("Splits go into a copy, which would miss the next predictions. Add a `split` column.")
    offered = not talk.holds_answers and frame.height >= _FEWEST_TO_SPLIT
    if given or (offered and talk.terminal.asks):
        # One file called test.csv is a holdout already.
        proposal = NONE if holdout_among([Path(talk.tables[0].name).stem]) else f"{SHARE:.0%}"
        question = "There are no splits. Share to hold out, in a copy (or none)"
        share = settle(talk.terminal, question, "--make-splits", given, proposal, optional(_share))
    elif offered:
        talk.remarks.append("With no splits, every case is gated and readable. --make-splits 0.3 holds some out.")
    if share is None:
        return
    wanted = talk.draft.top.get("input")
    names = template.input_columns(wanted) if isinstance(wanted, str | tuple) else frame.columns
    cells = [pl.lit(column_of(frame, name)).fill_null("") for name in names]
    texts = pl.select(pl.concat_str(cells, separator=" ")).to_series()
    prose = any(talk.columns.named(name).prose for name in names)
    groups = frame.get_column("group", default=None)
    with talk.terminal.busy(f"Dealing {frame.height:,} cases into splits, with twins kept together"):
        held = to_holdout(texts, column_of(frame, label.header), groups, share, near=prose)
    if held.all() or not held.any():
        raise InputError("Too few cases are unrelated to fill two splits: twins and groups stay together.")
    talk.draft.top["split"] = "holdout"
    _copy(talk, held.replace_strict({True: "holdout", False: "dev"}))


def _copy(talk: Interview, splits: pl.Series) -> None:
    stem = f"cases/{talk.draft.name}"
    while any((talk.project.root / f"{stem}{suffix}").exists() for suffix in (".csv", ".jsonl")):
        stem += "-split"
    with talk.terminal.busy("Copying the cases"):
        table, data = with_splits(talk.tables, splits, stem)
    talk.parts, talk.new_files[table.name], talk.draft.top["cases"] = [(table, None)], data, table.name
    talk.remarks.append(f"The suite reads {table.name}, a copy with a `split` column. Add new cases there.")


def _share(text: str) -> float:
    if not 0 < (share := required_number(text)) < 1:
        raise InputError("The holdout's share lies between 0 and 1, such as 0.3 or 30%.")
    return share


def with_splits(tables: list[Table], splits: pl.Series, stem: str) -> tuple[Table, bytes]:
    """The copy as it reads back, and its content: CSV if the files are, else JSON lines."""
    frame = pl.concat([table.frame for table in tables], how="diagonal").with_columns(split=splits)
    headers = {key: key for key in frame.columns} | {key: name for one in tables for key, name in one.headers.items()}
    if all(format_of(table.name).module == "delimited" for table in tables):
        name, text = f"{stem}.csv", frame.rename(headers, strict=False).write_csv(quote_style="non_numeric")
    else:
        name, text = f"{stem}.jsonl", _json_lines(frame, headers, typed_columns(tables) - {"split"})
    data = text.encode()
    copy = read_table(data, name)
    kept = (cells.equals(copy.frame.get_column(cells.name, default=pl.Series())) for cells in frame if cells.count())
    if not all(kept):
        raise InputError("A copy would not hold every cell as it is. Add a `split` column yourself.", tables[0].name)
    return copy, data


def _json_lines(frame: pl.DataFrame, headers: dict[str, str], typed: frozenset[str]) -> str:
    def member(key: str) -> pl.Expr:
        cell = pl.nth(frame.columns.index(key))
        return f"{json.dumps(headers[key], ensure_ascii=False)}: " + (
            cell.fill_null("null") if key in typed else as_json(cell)
        )

    rows = "{" + pl.concat_str(map(member, frame.columns), separator=", ") + "}\n"
    text: str = frame.select(rows.str.join()).item()
    return text
