"""The questions about splits. New splits go into a copy of the cases: the user's own files are never changed."""

from pathlib import Path

import msgspec
import polars as pl

from workbench.base.errors import InputError, suggest
from workbench.base.words import some
from workbench.cases.class_names import by_name
from workbench.cases.json_columns import as_json, json_object
from workbench.cases.kinds import KINDS
from workbench.cases.load import typed_columns
from workbench.cases.model import column_of
from workbench.cases.read import GZIP, format_of, read_table
from workbench.cases.spelling import fold
from workbench.cases.table import Table
from workbench.hygiene.splitting import SHARE, to_holdout
from workbench.onboarding.columns import ColumnProfile, holdout_among
from workbench.onboarding.draft import one_or_list
from workbench.onboarding.fields import stored_names
from workbench.onboarding.interview import Interview
from workbench.onboarding.prompts import DECLINED, optional, share_of
from workbench.suite import template
from workbench.suite.field import FieldTable
from workbench.suite.reading import ReadOptions

_FEWEST_TO_SPLIT = 20
_FIXTURES = "fixtures"


def ask_splits(interview: Interview, label: ColumnProfile | None, holdout: str | None) -> None:
    """`holdout` is the holdout's name in the thresholds file that is being adopted, if there is one."""
    options = interview.options
    column = _ask_split_column(interview)
    stems = [_stem(table) for table in interview.tables]
    holdout_file = holdout_among(stems) if len(set(stems)) > 1 else None
    wants_new_splits = options.holdout_share not in (None, DECLINED)
    if interview.fixtures:
        if "split" in interview.columns.all or options.split or wants_new_splits:
            raise InputError("Fixtures have no splits. Leave out --fixtures, or the `split` column and its options.")
        return
    if (column or holdout_file) and wants_new_splits:
        raise InputError("These cases are split already, so leave out --holdout-share.")
    if column:
        _use_column(interview, column, holdout)
    elif holdout_file or (options.split and len(stems) > 1):
        _use_files(interview, holdout_file or stems[-1])
    elif options.split:
        raise InputError(f"The cases have no `split` column, so there is no split {options.split!r}.")
    else:
        _make_splits(interview, label)


def _ask_split_column(interview: Interview) -> ColumnProfile | None:
    column = interview.columns.split()
    has_split = "split" in interview.columns.all
    if interview.options.split_column or (column and not has_split):
        proposal = column.header if column else None
        column = interview.ask("--split-column", "Split column", proposal, optional(interview.columns.named), sure=True)
    if has_split and (column is None or column.key != "split"):
        raise InputError("The cases have a `split` column, which always names the splits. Rename it first.")
    return column


def _stem(table: Table) -> str:
    return Path(table.name.removesuffix(GZIP)).stem


def _use_column(interview: Interview, column: ColumnProfile, proposal: str | None) -> None:
    names = sorted(column.values)

    def read(name: str) -> str:
        if fold(name) not in names:
            raise InputError(f"No case is in the split {name!r}.{suggest(name, names)}")
        return fold(name)

    known = proposal or holdout_among(names)
    proposal = known
    if not known:
        proposal = names[-1] if interview.terminal.interactive else None
    question = f"Split to gate on ({some(names, 5)})"
    holdout = interview.ask("--split", question, proposal, read, sure=known is not None)
    if column.key != "split" and interview.holds_answers:
        # A copy would go on passing after the predictions in the original had changed.
        quoted_column = column.key.replace('"', '""')
        quoted_holdout = holdout.replace("'", "''")
        interview.where = f"\"{quoted_column}\" = '{quoted_holdout}'"
        interview.remarks.append(f"Each line filters on {column.header!r}. Name it `split` to have the holdout veiled.")
        return
    interview.draft.top["split"] = holdout
    if column.key != "split":
        _copy(interview, column_of(interview.columns.frame, column.header))


def _use_files(interview: Interview, proposal: str | None) -> None:
    def read(text: str) -> list[str]:
        found = []
        for table in interview.tables:
            if text in (table.name, Path(table.name).name, _stem(table)):
                found.append(table.name)
        if not found:
            raise InputError(f"Name one of {some([table.name for table in interview.tables])}.")
        return found

    gated = interview.ask("--split", "File to gate on", proposal, read, sure=True)
    interview.parts = []
    files: dict[str, list[str]] = {"dev": [], "holdout": []}
    for table in interview.tables:
        split = "holdout" if table.name in gated else "dev"
        interview.parts.append((table, split))
        files[split].append(table.name)
    interview.draft.top["cases"] = {split: one_or_list(names) for split, names in files.items() if names}


def _ask_share(interview: Interview) -> float | None:
    """The share of the cases to hold out, or None if they are not to be split."""
    given = interview.options.holdout_share
    if interview.holds_answers and given not in (None, DECLINED):
        raise InputError("Splits go into a copy, which would miss the next predictions. Add a `split` column.")
    can_be_split = not interview.holds_answers and interview.columns.frame.height >= _FEWEST_TO_SPLIT
    if given or (can_be_split and interview.terminal.interactive):
        # One file called test.csv is a holdout already.
        proposal = DECLINED if holdout_among([Path(interview.tables[0].name).stem]) else f"{SHARE:.0%}"
        question = f"Share to hold out, in a copy (or none, or {_FIXTURES} if all must pass)"
        answer = interview.ask("--holdout-share", question, proposal, optional(_share_or_fixtures))
        interview.fixtures = answer == _FIXTURES
        return answer if isinstance(answer, float) else None
    if can_be_split:
        interview.remarks.append(
            "With no splits, every case is gated and readable. --holdout-share 0.3 holds some out."
        )
    return None


def _make_splits(interview: Interview, label: ColumnProfile | None) -> None:
    share = _ask_share(interview)
    if share is None:
        return
    frame = interview.columns.frame
    wanted = interview.draft.top.get("input")
    names = template.input_columns(wanted) if isinstance(wanted, str | tuple) else frame.columns
    cells = [pl.lit(column_of(frame, name)).fill_null("") for name in names]
    texts = pl.select(pl.concat_str(cells, separator=" ")).to_series()
    prose = any(interview.columns.named(name).prose for name in names)
    groups = frame.get_column("group", default=None)
    with interview.terminal.busy(f"Splitting {frame.height:,} cases, with near-duplicates kept together"):
        labels = _balanced_by(interview, label) if label else pl.repeat("", frame.height, eager=True)
        chosen = to_holdout(texts, labels, groups, share, near=prose)
    if chosen.all() or not chosen.any():
        raise InputError("The cases cannot be split, because near-duplicates and groups must stay together.")
    interview.draft.top["split"] = "holdout"
    _copy(interview, chosen.replace_strict({True: "holdout", False: "dev"}))


def _share_or_fixtures(text: str) -> float | str:
    return _FIXTURES if text.lower() == _FIXTURES else share_of(text)


def _balanced_by(interview: Interview, label: ColumnProfile) -> pl.Series:
    """One label for each case to stratify by. For a case with several, that is the rarest."""
    field = msgspec.convert(interview.draft.fields[label.header], FieldTable)
    names = field.names or stored_names(interview, label)
    cells = by_name(column_of(interview.columns.frame, label.header), names)
    kind = KINDS[field.kind]
    return kind.rarest(kind.spelled(cells, False, field.separator))


def _copy(interview: Interview, splits: pl.Series) -> None:
    stem = interview.new_case_file("")
    reading = interview.draft.reading
    interview.draft.reading = ReadOptions(graded=reading.graded, lists=reading.lists)
    with interview.terminal.busy("Copying the cases"):
        table, data = _with_splits(interview.tables, splits, stem)
    interview.parts = [(table, None)]
    interview.new_files[table.name] = data
    interview.draft.top["cases"] = table.name
    interview.copied = True
    interview.remarks.append(f"The suite reads {table.name}, a copy with a `split` column. Add new cases there.")


def _with_splits(tables: list[Table], splits: pl.Series, stem: str) -> tuple[Table, bytes]:
    """A copy of the tables with a `split` column, parsed and as bytes. It is CSV if they are, else JSON lines."""
    frame = pl.concat([table.frame for table in tables], how="diagonal").with_columns(split=splits)
    headers = {key: key for key in frame.columns}
    for table in tables:
        headers |= table.headers
    if all(not table.export and format_of(table.name).has_code_page for table in tables):
        name = f"{stem}.csv"
        text = frame.rename(headers, strict=False).write_csv(quote_style="non_numeric")
    else:
        name = f"{stem}.jsonl"
        text = _json_lines(frame, headers, typed_columns(tables) - {"split"})
    data = text.encode()
    copy = read_table(data, name, ReadOptions(graded=()))
    for cells in frame:
        copied = copy.frame.get_column(cells.name, default=pl.Series())
        if cells.count() and not cells.equals(copied):
            message = "A copy would not hold every cell as it is. Add a `split` column yourself."
            raise InputError(message, tables[0].name)
    return copy, data


def _json_lines(frame: pl.DataFrame, headers: dict[str, str], typed: frozenset[str]) -> str:
    """The cells of the `typed` columns are JSON already."""
    cells = {}
    for at, key in enumerate(frame.columns):
        cell = pl.nth(at)
        cells[headers[key]] = cell if key in typed else as_json(cell)
    return str(frame.select((json_object(cells) + "\n").str.join()).item())
