"""Finds holdout text in the files that make up the candidate: its source, prompt and data."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from workbench.base import limits, storage
from workbench.base.errors import InputError
from workbench.base.words import count, some
from workbench.cases.model import Cases
from workbench.hygiene.finding import Finding
from workbench.hygiene.texts import Texts, batches, normalised

_SHORTEST = 20  # characters; a shorter text, such as a keyword, may be in a rule by chance
_LONGEST = 80  # characters; of a longer text, only the beginning is searched for
_LARGEST = 64 * limits.MB


def holdout_in_source(cases: Cases, texts: Texts, root: Path, files: Iterable[str]) -> Iterator[Finding]:
    """Must-pass cases are requirements that everybody may read, so quoting one is no finding."""
    files, secret = list(files), cases.meta["holdout"] & ~cases.meta["must_pass"]
    if not (files and texts.prose and secret.any()):
        return
    cells = pl.concat(
        pl.DataFrame({"id": cases.ids, "text": cases.column(name), "secret": secret, "dev": ~cases.meta["holdout"]})
        for name in texts.prose
    ).drop_nulls()
    cells = cells.with_columns(text=pl.concat(normalised(part).str.head(_LONGEST) for part in batches(cells["text"])))
    # Skip texts that dev has too, such as a stock subject line: the file may have taken them from dev.
    wanted = cells.filter(
        "secret",
        pl.col("text").str.len_bytes() >= _SHORTEST,
        ~pl.col("text").is_in(pl.col("text").filter("dev").implode()),
    )
    # A quotation may start or end inside a word of the file, so only its inner words are sure to be whole.
    words = pl.col("text").str.split(" ")
    inner = wanted.select(words.list.slice(1).list.reverse().list.slice(1)).to_series()
    for name in files if wanted.height else ():
        try:
            source = storage.decode(storage.read_bytes(root / name, name, _LARGEST), name)
        except InputError:
            continue  # A model's weights, or a file that is gone.
        content = normalised(pl.Series([source]).str.replace_all(r"\\[nrt]", " "))
        # Building the search takes long for many texts, so first drop those with a word that the file lacks.
        known = content.str.split(" ").explode().unique().implode()
        possible = wanted["text"].filter(inner.list.eval(pl.element().is_in(known)).list.all())
        hits = content.str.extract_many(possible.unique().implode(), overlapping=True).explode()
        if ids := wanted.filter(pl.col("text").is_in(hits.implode()))["id"].unique(maintain_order=True).to_list():
            yield Finding("in_source", ids, f"{name} holds the text of {count(len(ids), 'case')}: {some(ids, 4)}", ids)
