"""The `equals`, `contains`, `number` and `regex` checks, which Polars applies to all outputs at once."""

import json
import re
import warnings
from collections.abc import Callable

import polars as pl
from msgspec import structs

from workbench.base.json_text import cell_text
from workbench.cases.inputs import filled_template
from workbench.cases.json_columns import as_json, json_object
from workbench.cases.kinds.items import labels_in
from workbench.cases.model import Cases
from workbench.cases.spelling import folded
from workbench.grading import prose
from workbench.grading.check_interface import Batch, CheckFunction, CheckSetup
from workbench.grading.code_checks import OUTPUT_JSON, start_built_in
from workbench.suite import template
from workbench.suite.base import listed
from workbench.suite.model import Suite

_OUTPUT = pl.col("output")
_WANTED = pl.col("wanted")
_JSON = r"^\s*[\[{]"
# Polars would accept these and mean something else by them than Python does.
_OTHER_DIALECT = re.compile(r"\\[<>]|\[\[|&&|--|~~|[*+?}]\+|\(\?[a-z]*x|\[[^]]*\[")


Escape = Callable[[pl.Expr], pl.Expr]


def _as_is(cells: pl.Expr) -> pl.Expr:
    return cells


def _why(holds: pl.Expr, yes: str, no: str, text: pl.Expr) -> pl.Expr:
    verb = pl.when(holds).then(pl.lit(yes)).otherwise(pl.lit(no))
    return pl.concat_str(verb, pl.lit(" “"), text, pl.lit("”"))


def _items(cell: str) -> list[str]:
    """The items of a cell that holds a JSON list of texts or numbers. Any other cell is its own one item."""
    try:
        found = json.loads(cell, parse_float=str)
    except (ValueError, RecursionError):
        return [cell]
    if not isinstance(found, list) or any(isinstance(item, list | dict) for item in found):
        return [cell]
    texts = [(cell_text(item) or "").strip() for item in found]
    return [text for text in texts if text] or [cell]


def _declared_items(cell: str, separator: str | None) -> list[str]:
    """The items of a cell in a column that `[fields]` says holds lists, which need not be written in JSON."""
    return [answer for answer, *_ in labels_in(cell, separator) or ()] or _items(cell)


def _one_is_enough(cases: Cases, text: str) -> bool:
    """Whether the template names columns, and each of them lists accepted answers."""
    return {cases.field_table(name).kind for name in template.columns(text)} == {"any"}


def _wanted(cases: Cases, case_rows: pl.Series, text: str, escape: Escape = _as_is) -> pl.DataFrame:
    """The template, filled in for each of `case_rows`. A cell that holds a list gives a row for each item."""
    names = template.columns(text)
    rows = pl.select(row=pl.int_range(len(case_rows)))
    for number, name in enumerate(names):
        cells = cases.column(name).gather(case_rows).str.strip_chars().gather(rows["row"])
        field = cases.field_table(name)
        may_be_list = cells.str.starts_with("[") | (field.separator is not None)
        lists = cells.filter(may_be_list).unique().drop_nulls().to_list()
        if lists:
            if field.kind == "label":
                listed_items = [_items(cell) for cell in lists]
            else:
                listed_items = [_declared_items(cell, field.separator) for cell in lists]
            items = pl.DataFrame({"cell": lists, "item": listed_items}).explode("item")
            rows = rows.with_columns(cell=cells).join(items, on="cell", how="left", maintain_order="left_right")
            cells = rows["item"].fill_null(rows["cell"])
            rows = rows.drop("cell", "item")
        rows = rows.with_columns(cells.alias(str(number)))
    filled = filled_template(text, lambda name: rows[str(names.index(name))], rows.height, escape)
    return rows.select("row", wanted=filled)


def _for_each_item(
    texts: tuple[str, ...], negate: bool, apply: CheckFunction, escape: Escape = _as_is
) -> CheckFunction:
    """Checks each output against every item of a list. `apply` gets the item in the column `wanted`.

    The check holds if all items do, or any one of a list of accepted answers. A negated check forbids each item, so
    before negation it holds if any item does.
    """

    def apply_template(batch: Batch, text: str) -> pl.DataFrame:
        wanted = _wanted(batch.cases, batch.rows["case"], text, escape)
        if wanted.height == batch.rows.height:
            return apply(structs.replace(batch, rows=batch.rows.with_columns(wanted["wanted"])))
        row_for_each_item = batch.rows[wanted["row"]].with_columns(wanted["wanted"])
        results = apply(structs.replace(batch, rows=row_for_each_item))
        return _deciding(results.with_columns(wanted["row"]), negate or _one_is_enough(batch.cases, text))

    def apply_all(batch: Batch) -> pl.DataFrame:
        if len(texts) == 1:
            return apply_template(batch, texts[0])
        return _deciding(pl.concat(apply_template(batch, text).with_row_index("row") for text in texts), negate)

    return apply_all


def _deciding(results: pl.DataFrame, one_is_enough: bool) -> pl.DataFrame:
    """Of the results for each `row`, the one that decides it. An error always does."""
    decides = pl.col("holds") == one_is_enough
    deciding_first = results.sort("row", pl.col("error").is_null(), ~decides, maintain_order=True)
    return deciding_first.unique("row", keep="first", maintain_order=True).drop("row")


def build_equals(setup: CheckSetup) -> CheckFunction:
    text = setup.check.equals or ""
    negate = setup.check.negate

    def apply(batch: Batch) -> pl.DataFrame:
        holds = pl.lit(_equal(batch.rows["output"], batch.rows["wanted"], batch.cases.match_case))
        return batch.results(holds, _why(holds, "is", "is not", _WANTED))

    # It holds if the output is any one item of the cell.
    apply_items = _for_each_item((text,), True, apply)

    def apply_whole(batch: Batch) -> pl.DataFrame:
        if _one_is_enough(batch.cases, text):
            return apply_items(batch)

        def cells_of(name: str) -> pl.Series:
            return batch.of_cases(batch.cases.column(name)).str.strip_chars()

        wanted = filled_template(text, cells_of, batch.rows.height)
        results = apply(structs.replace(batch, rows=batch.rows.with_columns(wanted=wanted)))
        if negate:
            # A negated check forbids the whole cell, and also each item if the cell is a list.
            items = apply_items(batch)
            whole_holds = results["holds"]
            return pl.DataFrame([cells.zip_with(whole_holds, items[cells.name]) for cells in results])
        missed_a_list = wanted.str.starts_with("[") & ~results["holds"]
        if not setup.check.columns or not missed_a_list.any():
            return results
        # The list may be the answer itself, or hold the accepted answers. Only the suite can say which.
        is_one_item = apply_items(batch)["holds"] & ~results["holds"]
        remedy = f'is only one item of the list. If one is enough, add {setup.check.columns[0]} = "any" under [fields]'
        why = pl.when(is_one_item).then(pl.lit(remedy)).otherwise("why")
        return results.with_columns(why=why)

    return apply_whole


def _equal(outputs: pl.Series, wanted: pl.Series, match_case: bool) -> pl.Series:
    # Normalising is slow, and it cannot make a far longer output equal.
    near = outputs.str.strip_chars().str.len_bytes() <= wanted.str.len_bytes() * 3 + 20

    def comparable(texts: pl.Series) -> pl.Expr:
        worth_comparing = pl.select(pl.when(near).then(texts)).to_series()
        return folded(pl.lit(prose.plain_text(worth_comparing, match_case)), match_case)

    same = pl.select(comparable(outputs) == comparable(wanted)).to_series().fill_null(False)
    both_json = wanted.str.contains(_JSON) & outputs.str.contains(_JSON)
    rows = (~same & both_json).arg_true()
    if rows.is_empty():
        return same
    pairs = zip(outputs.gather(rows), wanted.gather(rows), strict=True)
    return same.scatter(rows, [_equal_json(*pair, match_case) for pair in pairs])


def _equal_json(output: str, wanted: str, match_case: bool) -> bool:
    def comparable(value: object) -> object:
        if isinstance(value, dict):
            return {key: comparable(item) for key, item in value.items()}
        if isinstance(value, list):
            return [comparable(item) for item in value]
        if isinstance(value, str) and not match_case:
            return value.lower()
        return isinstance(value, bool), value  # In Python, True == 1.

    try:
        return comparable(json.loads(output)) == comparable(json.loads(wanted))
    except (ValueError, RecursionError):
        return False


def build_contains(setup: CheckSetup) -> CheckFunction:
    def apply(batch: Batch) -> pl.DataFrame:
        outputs = prose.plain_text(batch.rows["output"], batch.cases.match_case)
        wanted = prose.plain_text(batch.rows["wanted"], batch.cases.match_case)
        holds = pl.lit(prose.has_phrase(outputs, wanted))
        return batch.results(holds, _why(holds, "contains", "lacks", _WANTED))

    return _for_each_item(listed(setup.check.contains), setup.check.negate, apply)


def build_number(setup: CheckSetup) -> CheckFunction:
    """Compares the last number in the output. A negated check forbids the number anywhere in the output."""
    check = setup.check

    def apply(batch: Batch) -> pl.DataFrame:
        given = prose.numbers_in(batch.rows["output"])
        compared = given if check.negate else given.list.tail(1)
        rows = pl.DataFrame({"given": compared}).with_row_index("row")
        rows = rows.with_columns(wanted=_one_number(batch.rows["wanted"])).explode("given", empty_as_null=True)
        # The last term allows for rounding in the subtraction.
        slack = (check.tolerance or 0) + _WANTED.abs() * 1e-14
        distance = (pl.lit(prose.number_values(rows["given"])) - _WANTED).abs()
        near = (distance <= slack).fill_null(False)
        rows = rows.with_columns(near=near)
        found = rows.group_by("row", maintain_order=True).agg(pl.col("near").any())
        holds = pl.lit(found["near"])
        last = pl.lit(given.list.last())
        missed = pl.format("ends on {}, not {}", last, _WANTED).fill_null("has no number")
        why = pl.when(holds).then(pl.format("gives {}", _WANTED)).otherwise(missed)
        return batch.results(holds, why)

    return _for_each_item((cell_text(check.number) or "",), check.negate, apply)


def _one_number(cells: pl.Series) -> pl.Series:
    """Null for a cell with no number, or with several."""
    written = prose.numbers_in(cells)
    has_one = written.list.len() == 1
    only = pl.select(pl.when(has_one).then(written.list.first())).to_series()
    return cells.cast(pl.Float64, strict=False).fill_nan(None).fill_null(prose.number_values(only))


def refuse_unusable_numbers(suite: Suite, index: int, cases: Cases, applies: pl.Series) -> None:
    """Refuses a case that gives a `number` check no number to compare with."""
    check = suite.spec.check[index]
    if not isinstance(check.number, str):
        return
    case_rows = applies.arg_true()
    wanted = _wanted(cases, case_rows, check.number)
    unusable = _one_number(wanted["wanted"]).is_null()
    if not (check.negate or _one_is_enough(cases, check.number)):
        unusable |= wanted["row"].is_duplicated()
    if unusable.any() and not check.columns:
        raise suite.error('`number` needs one number, or a column such as "{answer}".', "check", index, "number")
    if unusable.any():
        case = case_rows[wanted["row"].filter(unusable)[0]]
        raise cases.error(f"The check {check.name!r} needs one number in this case's {check.columns[0]!r}.", case)


def build_regex(setup: CheckSetup) -> CheckFunction:
    """Polars matches in linear time. A pattern that only Python accepts may never finish, so it runs in a worker."""
    patterns = listed(setup.check.regex)
    examples = [_example_of(pattern) for pattern in patterns]
    try:
        with warnings.catch_warnings(action="ignore"):
            for example in examples:
                re.compile(example)
    except (re.error, RecursionError, OverflowError) as error:
        raise setup.error(f"This is not a valid regex: {getattr(error, 'msg', 'it is too large')}.") from None
    fixed = examples[0] if len(examples) == 1 and not setup.check.columns else None

    def in_python(batch: Batch) -> pl.DataFrame:
        task = json_object({"output": OUTPUT_JSON, "case": as_json(_WANTED)})
        return batch.ask(start_built_in(setup, "regex", {}), task)

    def in_polars(batch: Batch) -> pl.DataFrame:
        try:
            found = _first_matches(batch.rows.select(_OUTPUT, pattern=_WANTED), fixed)
        except pl.exceptions.PolarsError:
            return in_python(batch)
        holds = pl.lit(found.is_not_null())
        return batch.results(holds, _why(holds, "has", "has no match for", pl.coalesce(found, _WANTED)))

    apply = in_python if any(map(_OTHER_DIALECT.search, examples)) else in_polars
    return _for_each_item(patterns, setup.check.negate, apply, lambda cells: "(?:" + cells.str.escape_regex() + ")")


def _example_of(pattern: str) -> str:
    """The pattern with some text in place of each column, so that it can be checked before any case is read."""
    example = ""
    for text, column in template.parse(pattern):
        example += text
        if column:
            example += "(?:x)"
    return example


def _first_matches(rows: pl.DataFrame, fixed: str | None) -> pl.Series:
    """`fixed` is the pattern if all rows have the same one, which is forty times quicker."""

    def first(text: pl.Expr) -> pl.Expr:
        pattern = pl.col("pattern") if fixed is None else fixed
        return text.str.extract(pattern, 0)

    found = first(_OUTPUT)
    if rows["pattern"].str.contains("$", literal=True).any():
        # Python's `$` also matches before a last line break.
        found = pl.coalesce(found, first(_OUTPUT.str.strip_suffix("\n")))
    # The rows are split into parts, so that every core compiles patterns.
    parts = rows.iter_slices(max(5000, rows.height // 16))
    queries = [part.lazy().select(found) for part in parts]
    return pl.concat(pl.collect_all(queries)).to_series()
