"""`equals`, `contains`, `number` and `regex`, on all outputs at once."""

import json
import re
import warnings
from collections.abc import Callable

import polars as pl
from msgspec import structs

from workbench.base.json_text import cell_text
from workbench.cases.inputs import filled_template
from workbench.cases.model import Cases
from workbench.cases.spelling import folded
from workbench.cases.wrapping import as_json
from workbench.grading import prose
from workbench.grading.coded import hosted
from workbench.grading.marking import Batch, Marker, SuiteCheck
from workbench.suite import template
from workbench.suite.base import listed
from workbench.suite.model import Suite
from workbench.systems.source import Job

_OUTPUT, _WANTED = pl.col("output"), pl.col("wanted")
_JSON = r"^\s*[\[{]"
# Polars would accept these and mean something else by them than Python does.
_OTHER_DIALECT = re.compile(r"\\[<>]|\[\[|&&|--|~~|[*+?}]\+|\(\?[a-z]*x|\[[^]]*\[")


def _said(holds: pl.Expr, yes: str, no: str, text: pl.Expr) -> pl.Expr:
    return pl.concat_str(pl.when(holds).then(pl.lit(yes)).otherwise(pl.lit(no)), pl.lit(" “"), text, pl.lit("”"))


def _items(cell: str) -> list[str]:
    """The items of a cell that holds a JSON list of texts or numbers. Any other cell is its own one item."""
    try:
        found = json.loads(cell, parse_float=str)
    except (ValueError, RecursionError):
        return [cell]
    if any(isinstance(item, list | dict) for item in found):
        return [cell]
    return [text for item in found if (text := (cell_text(item) or "").strip())] or [cell]


def _wanted(batch: Batch, text: str, escape: Callable[[pl.Expr], pl.Expr]) -> pl.DataFrame:
    """The template, filled in for each `row` of the batch. A cell that holds a list gives a row for each item."""
    names = template.columns(text)
    rows = pl.select(row=pl.int_range(batch.rows.height))
    for number, name in enumerate(names):
        cells = batch.of_cases(batch.cases.column(name)).str.strip_chars().gather(rows["row"])
        if lists := cells.filter(cells.str.starts_with("[")).unique().to_list():
            items = pl.DataFrame({"cell": lists, "item": [_items(cell) for cell in lists]}).explode("item")
            rows = rows.with_columns(cell=cells).join(items, on="cell", how="left", maintain_order="left_right")
            cells, rows = rows["item"].fill_null(rows["cell"]), rows.drop("cell", "item")
        rows = rows.with_columns(cells.alias(str(number)))
    return rows.select(
        "row", wanted=filled_template(text, lambda name: rows[str(names.index(name))], rows.height, escape)
    )


def _for_each_item(
    texts: tuple[str, ...], negate: bool, mark: Marker, escape: Callable[[pl.Expr], pl.Expr] = lambda cells: cells
) -> Marker:
    """Marks each output against every item of a list. `mark` finds the item in the column `wanted`.

    The check holds if all items do. A negated check forbids each of them, so then it holds if any does.
    """

    def mark_all(batch: Batch) -> pl.DataFrame:
        wanted = pl.concat(_wanted(batch, text, escape) for text in texts)
        if wanted.height == batch.rows.height:
            return mark(structs.replace(batch, rows=batch.rows.with_columns(wanted["wanted"])))
        marks = mark(structs.replace(batch, rows=batch.rows[wanted["row"]].with_columns(wanted["wanted"])))
        passes = pl.col("holds") != negate
        deciding_first = marks.with_columns(wanted["row"]).sort(
            "row", pl.col("error").is_null(), passes, maintain_order=True
        )
        return deciding_first.unique("row", keep="first", maintain_order=True).drop("row")

    return mark_all


def equals(rule: SuiteCheck) -> Marker:
    text = rule.check.equals or ""

    def mark(batch: Batch) -> pl.DataFrame:
        holds = pl.lit(_equal(batch.rows["output"], batch.rows["wanted"], batch.cases.match_case))
        return batch.marks(holds, _said(holds, "is", "is not", _WANTED))

    def mark_whole(batch: Batch) -> pl.DataFrame:
        marks = mark(structs.replace(batch, rows=batch.rows.with_columns(wanted=batch.filled(text))))
        if not rule.check.negate:
            return marks
        items = _for_each_item((text,), True, mark)(batch)
        return pl.DataFrame([marks[name].zip_with(marks["holds"], items[name]) for name in marks.columns])

    return mark_whole


def _equal(outputs: pl.Series, wanted: pl.Series, match_case: bool) -> pl.Series:
    # Folding is slow, and no folding makes a far longer output equal.
    near = outputs.str.strip_chars().str.len_bytes() <= wanted.str.len_bytes() * 3 + 20
    given, right = (
        prose.plain_text(pl.select(pl.when(near).then(it)).to_series(), match_case) for it in (outputs, wanted)
    )
    same = pl.select(folded(pl.lit(given), match_case) == folded(pl.lit(right), match_case)).to_series()
    same = same.fill_null(False)
    rows = (~same & wanted.str.contains(_JSON) & outputs.str.contains(_JSON)).arg_true()
    pairs = zip(outputs.gather(rows), wanted.gather(rows), strict=True)
    return same.scatter(rows, [_equal_json(*pair, match_case) for pair in pairs]) if len(rows) else same


def _equal_json(output: str, wanted: str, match_case: bool) -> bool:
    def comparable(value: object) -> object:
        if isinstance(value, dict):
            return {key: comparable(item) for key, item in value.items()}
        if isinstance(value, list):
            return [comparable(item) for item in value]
        if isinstance(value, str) and not match_case:
            return value.lower()
        return isinstance(value, bool), value  # Python holds that True == 1.

    try:
        return comparable(json.loads(output)) == comparable(json.loads(wanted))
    except (ValueError, RecursionError):
        return False


def contains(rule: SuiteCheck) -> Marker:
    def mark(batch: Batch) -> pl.DataFrame:
        outputs, wanted = (prose.plain_text(batch.rows[name], batch.cases.match_case) for name in ("output", "wanted"))
        holds = pl.lit(prose.has_phrase(outputs, wanted))
        return batch.marks(holds, _said(holds, "contains", "lacks", _WANTED))

    return _for_each_item(listed(rule.check.contains), rule.check.negate, mark)


def check_number(rule: SuiteCheck) -> Marker:
    """The output's last number is its answer, and those before it are the working. A forbidden one may be anywhere."""
    check = rule.check

    def mark(batch: Batch) -> pl.DataFrame:
        given = prose.numbers_in(batch.rows["output"])
        rows = pl.DataFrame({"given": given if check.negate else given.list.tail(1)}).with_row_index("row")
        rows = rows.with_columns(wanted=_one_number(batch.rows["wanted"])).explode("given", empty_as_null=True)
        # The last term allows for rounding in the subtraction.
        slack = (check.tolerance or 0) + _WANTED.abs() * 1e-14
        near = ((pl.lit(prose.listed_values(rows["given"])) - _WANTED).abs() <= slack).fill_null(False)
        found = rows.with_columns(near=near).group_by("row", maintain_order=True).agg(pl.col("near").any())
        holds, last = pl.lit(found["near"]), pl.lit(given.list.last())
        missed = pl.format("ends on {}, not {}", last, _WANTED).fill_null("has no number")
        return batch.marks(holds, pl.when(holds).then(pl.format("gives {}", _WANTED)).otherwise(missed))

    return _for_each_item((cell_text(check.number) or "",), check.negate, mark)


def _one_number(cells: pl.Series) -> pl.Series:
    """Null for a cell with no number, or with several."""
    written = prose.numbers_in(cells)
    only = pl.select(pl.when(written.list.len() == 1).then(written.list.first())).to_series()
    return cells.cast(pl.Float64, strict=False).fill_nan(None).fill_null(prose.listed_values(only))


def check_numbers(suite: Suite, index: int, cases: Cases, applies: pl.Series) -> None:
    """Refuses a case that gives a `number` check no number to compare with."""
    check = suite.spec.check[index]
    if not isinstance(check.number, str):
        return
    rows = pl.DataFrame({"case": applies.arg_true()})
    wanted = _wanted(Batch(rows, cases, Job()), check.number, lambda cells: cells)
    unusable = _one_number(wanted["wanted"]).is_null()
    if not check.negate:
        unusable |= wanted["row"].is_duplicated()
    if unusable.any() and not check.columns:
        raise suite.error('`number` needs one number, or a column such as "{answer}".', "check", index, "number")
    if unusable.any():
        case = rows["case"][wanted["row"].filter(unusable)[0]]
        raise cases.error(f"The check {check.name!r} needs one number in this case's {check.columns[0]!r}.", case)


def check_regex(rule: SuiteCheck) -> Marker:
    """Polars matches in linear time. A pattern that it cannot take may never end, and so goes to another process."""
    patterns = listed(rule.check.regex)
    examples = ["".join(f"{text}(?:x)" if column else text for text, column in template.parse(it)) for it in patterns]
    try:
        with warnings.catch_warnings(action="ignore"):
            for example in examples:
                re.compile(example)
    except (re.error, RecursionError, OverflowError) as error:
        raise rule.error(f"This is not a valid regex: {getattr(error, 'msg', 'it is too large')}.") from None
    fixed = examples[0] if len(examples) == 1 and not rule.check.columns else None

    def in_python(batch: Batch) -> pl.DataFrame:
        return hosted(rule, "regex", {})(batch, as_json(_WANTED))

    def in_polars(batch: Batch) -> pl.DataFrame:
        try:
            found = _first_matches(batch.rows.select(_OUTPUT, pattern=_WANTED), fixed)
        except pl.exceptions.PolarsError:
            return in_python(batch)
        holds = pl.lit(found.is_not_null())
        return batch.marks(holds, _said(holds, "has", "has no match for", pl.coalesce(found, _WANTED)))

    mark = in_python if any(map(_OTHER_DIALECT.search, examples)) else in_polars
    return _for_each_item(patterns, rule.check.negate, mark, lambda cells: "(?:" + cells.str.escape_regex() + ")")


def _first_matches(rows: pl.DataFrame, fixed: str | None) -> pl.Series:
    def first(text: pl.Expr) -> pl.Expr:
        return text.str.extract(pl.col("pattern") if fixed is None else fixed, 0)

    found = first(_OUTPUT)
    if rows["pattern"].str.contains("$", literal=True).any():
        # Python's `$` also matches before a last line break.
        found = pl.coalesce(found, first(_OUTPUT.str.strip_suffix("\n")))
    # In several parts, so that every core compiles patterns.
    parts = rows.iter_slices(max(5000, rows.height // 16))
    return pl.concat(pl.collect_all([part.lazy().select(found) for part in parts])).to_series()
