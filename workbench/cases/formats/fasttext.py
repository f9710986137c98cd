"""fastText's training files: one text a line, with words such as `__label__billing` for its labels."""

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.cases.formats.tidy import text_lines, tidy
from workbench.cases.json_columns import as_json
from workbench.cases.table import Table
from workbench.suite.reading import ReadOptions

_LABEL = r"(?:^|\s)__label__\S+"


def read(data: bytes, name: str, options: ReadOptions) -> Table:
    rows = _split_lines(data)
    _refuse_other_text(rows, name)
    has_label = pl.col("labels").list.len() > 0
    filled = rows.filter((pl.col("text") != "") | has_label)
    rows = filled if options.unlabelled else filled.filter(has_label)
    if (rows["labels"].list.len() > 1).any():
        label = as_json(pl.col("labels"))
        typed = {1}
    else:
        label = pl.col("labels").list.first()
        typed = set()
    labels = rows.select(pl.when(has_label).then(label)).to_series()
    table = tidy(name, ["text", "label"], [rows["text"], labels], rows["line"].item, typed)
    return structs.replace(table, export="fastText", answers=("label",), left_out=filled.height - rows.height)


def _split_lines(data: bytes) -> pl.DataFrame:
    """Each `line`'s number, with its `text` and its list of `labels`."""
    line = pl.first()
    # The labels of fastText's own examples are followed by a comma that stands alone.
    text = line.str.replace_all(_LABEL, "").str.strip_chars().str.strip_prefix(", ")
    without_prefix = pl.element().str.strip_chars().str.strip_prefix("__label__")
    labels = line.str.extract_all(_LABEL).list.eval(without_prefix)
    return text_lines(data).select(text=text, labels=labels).with_row_index("line", 1)


def _refuse_other_text(rows: pl.DataFrame, name: str) -> None:
    if not rows["labels"].list.len().sum():
        message = "no line has a `__label__`, so this is not a fastText file. If it is a table, name it .csv."
        raise InputError(message, name)
    glued = rows.filter(pl.col("text").str.contains("__label__", literal=True))
    if glued.height:
        raise InputError("`__label__` needs a space before it, and a label after it", name, glued["line"][0])
