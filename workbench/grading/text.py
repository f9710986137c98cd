"""`equals`, `contains` and `regex`, on all outputs at once."""

import re
import warnings

import polars as pl

from workbench.cases.spelling import folded
from workbench.cases.wrapping import as_json
from workbench.grading.coded import hosted
from workbench.grading.marking import Batch, Marker, SuiteCheck
from workbench.suite import template

_OUTPUT = pl.col("output")
_COMPOSABLE = r"[\p{M}\u0374-\u0387\u0958-\u0fb9\u1100-\u11ff\u1f71-\u2001\u2126-\u212b\u2329\u232a\uf900-\ufb4e]"
# Polars would accept these and mean something else by them than Python does.
_OTHER_DIALECT = re.compile(r"\\[<>]|\[\[|&&|--|~~|[*+?}]\+|\(\?[a-z]*x|\[[^]]*\[")


def _said(holds: pl.Expr, yes: str, no: str, text: pl.Expr) -> pl.Expr:
    return pl.concat_str(pl.when(holds).then(pl.lit(yes)).otherwise(pl.lit(no)), pl.lit(" “"), text, pl.lit("”"))


def equals(rule: SuiteCheck) -> Marker:
    def mark(batch: Batch) -> pl.DataFrame:
        wanted, exact = pl.lit(batch.filled(rule.check.equals or "")), batch.cases.match_case
        # Folding is slow, and no folding makes a far longer output equal.
        near = _OUTPUT.str.strip_chars().str.len_bytes() <= wanted.str.len_bytes() * 3 + 20
        rows = batch.rows.select(output=pl.when(near).then(_OUTPUT), wanted=pl.when(near).then(wanted))
        same = (folded(_OUTPUT, exact) == folded(pl.col("wanted"), exact)).fill_null(False)
        holds = pl.lit(rows.select(same).to_series())
        return batch.marks(holds, _said(holds, "is", "is not", wanted))

    return mark


def contains(rule: SuiteCheck) -> Marker:
    def mark(batch: Batch) -> pl.DataFrame:
        wanted = pl.lit(batch.filled(rule.check.contains or ""))
        output, text = _composed(batch.rows["output"]), wanted.str.normalize("NFC")
        if not batch.cases.match_case:
            # A Greek sigma has two small forms, chosen by what follows it.
            output, text = (it.str.to_lowercase().str.replace_all("ς", "σ", literal=True) for it in (output, text))
        holds = pl.lit(batch.rows.select(output.str.contains(text, literal=True)).to_series())
        return batch.marks(holds, _said(holds, "contains", "lacks", wanted))

    return mark


def _composed(texts: pl.Series) -> pl.Expr:
    """Accents joined to their letters. Few texts need that, and finding those is far quicker than doing it to all."""
    loose = pl.select(pl.when(texts.str.contains(_COMPOSABLE)).then(texts)).to_series()
    return pl.coalesce(loose.str.normalize("NFC"), texts)


def regex(rule: SuiteCheck) -> Marker:
    """Polars matches in linear time. A pattern that it cannot take may never end, and so goes to another process."""
    pattern = rule.check.regex or ""
    parts = template.parse(pattern)
    example = "".join(text + "(?:x)" * bool(column) for text, column in parts)
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(example)
    except (re.error, RecursionError, OverflowError) as error:
        raise rule.error(f"This is no valid regex: {getattr(error, 'msg', 'it is too large')}.") from None

    def patterns(batch: Batch) -> pl.Expr:
        if len(parts) == 1:
            return pl.lit(example)
        return pl.lit(batch.filled(pattern, lambda cells: "(?:" + cells.str.escape_regex() + ")"))

    def elsewhere(batch: Batch) -> pl.DataFrame:
        return hosted(rule, "regex", {})(batch, as_json(patterns(batch)))

    def mark(batch: Batch) -> pl.DataFrame:
        each = patterns(batch)
        try:
            found = _first_matches(batch.rows.select(_OUTPUT, pattern=each), example if len(parts) == 1 else None)
        except pl.exceptions.PolarsError:
            return elsewhere(batch)
        holds = pl.lit(found.is_not_null())
        return batch.marks(holds, _said(holds, "has", "has no match for", pl.coalesce(found, each)))

    return elsewhere if _OTHER_DIALECT.search(example) else mark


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
