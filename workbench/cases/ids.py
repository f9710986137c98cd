"""Ids for rows that have none, and hashes of inputs. Both are stored, so neither may ever change."""

from hashlib import blake2b

import polars as pl

REPEAT_ID = r"^[0-9a-f]{12}-\d+$"
"""The derived id of a row whose input an earlier row has too."""


def digests(texts: pl.Series) -> pl.Series:
    encoded = texts.cast(pl.Binary).to_list()
    hashes = [blake2b(text, digest_size=6).hexdigest() for text in encoded]
    return pl.Series(hashes, dtype=pl.String)


def derived_ids(identity: pl.DataFrame, rest: pl.DataFrame) -> pl.Series:
    """An id from each row's `identity` columns, whatever its place in the file.

    Rows that share those get `-2`, `-3`…, in the order of their other columns, so that reordering moves no id.
    """
    joined = pl.concat_str(pl.all().fill_null(""), separator="\x1f")
    ids = digests(identity.select(joined).to_series())
    repeated = ids.is_duplicated()
    if not repeated.any():
        return ids
    other_cells = [pl.col(name).fill_null("") for name in sorted(rest.columns)]
    others = pl.concat_str(pl.lit(""), *other_cells, separator="\x1f")
    later = (
        pl.DataFrame({"id": ids.filter(repeated), "at": repeated.arg_true()})
        .with_columns(rest=rest.filter(repeated).select(others).to_series())
        .sort("rest", "at")
        .with_columns(nth=pl.int_range(1, pl.len() + 1).over("id"))
        .filter(pl.col("nth") > 1)
    )
    numbered = later["id"] + "-" + later["nth"].cast(pl.String)
    return ids.scatter(later["at"], numbered)
