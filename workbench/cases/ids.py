"""Ids for rows that have none, and hashes of inputs. Both are stored, so neither may ever change."""

from hashlib import blake2b

import polars as pl


def digests(texts: pl.Series) -> pl.Series:
    return pl.Series(
        [blake2b(text, digest_size=6).hexdigest() for text in texts.cast(pl.Binary).to_list()], dtype=pl.String
    )


def derived_ids(identity: pl.DataFrame, rest: pl.DataFrame) -> pl.Series:
    """An id from each row's `identity` columns, whatever its place in the file.

    Rows that share those get `-2`, `-3`…, in the order of their other columns, so that reordering moves no id.
    """
    ids = digests(identity.select(pl.concat_str(pl.all().fill_null(""), separator="\x1f")).to_series())
    repeated = ids.is_duplicated()
    if not repeated.any():
        return ids
    others = pl.concat_str(pl.lit(""), *(pl.col(name).fill_null("") for name in sorted(rest.columns)), separator="\x1f")
    later = (
        pl.DataFrame({"id": ids.filter(repeated), "at": repeated.arg_true()})
        .with_columns(rest=rest.filter(repeated).select(others).to_series())
        .sort("rest", "at")
        .with_columns(nth=pl.int_range(1, pl.len() + 1).over("id"))
        .filter(pl.col("nth") > 1)
    )
    return ids.scatter(later["at"], later["id"] + "-" + later["nth"].cast(pl.String))
