"""fastText's training files: one text a line, with words such as `__label__billing` for its labels."""

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.cases.formats.tidy import tidy
from workbench.cases.json_columns import as_json
from workbench.cases.table import Table
from workbench.suite.reading import ReadOptions

_LABEL = r"(?:^|\s)__label__\S+"


def read(data: bytes, name: str, options: ReadOptions) -> Table:
    line = pl.first()
    rows = pl.read_lines(data).select(
        # The labels of fastText's own examples are followed by a comma that stands alone.
        text=line.str.replace_all(_LABEL, "").str.strip_chars().str.strip_prefix(", "),
        label=line.str.extract_all(_LABEL).list.eval(pl.element().str.strip_chars().str.strip_prefix("__label__")),
    )
    rows = rows.with_row_index("line", 1).with_columns(labels=pl.col("label").list.len())
    if not rows["labels"].sum():
        raise InputError(
            "no line has a `__label__`, so this is not a fastText file. If it is a table, name it .csv.", name
        )
    if (glued := rows.filter(pl.col("text").str.contains("__label__", literal=True))).height:
        raise InputError("`__label__` needs a space before it, and a label after it", name, glued["line"][0])
    filled = rows.filter((pl.col("text") != "") | (pl.col("labels") > 0))
    rows = filled if options.unlabelled else filled.filter(pl.col("labels") > 0)
    several = bool((rows["labels"] > 1).any())
    as_list = as_json(pl.col("label"))
    labels = rows.select(pl.when(pl.col("labels") > 0).then(as_list if several else pl.col("label").list.first()))
    columns = [rows["text"], labels.to_series()]
    table = tidy(name, ["text", "label"], columns, lambda row: rows["line"][row], {1} if several else ())
    return structs.replace(table, export="fastText", answers=("label",), left_out=filled.height - rows.height)
