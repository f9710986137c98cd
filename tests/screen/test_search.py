import random

import polars as pl
import pytest

from workbench.result.query import Searchable

WORDS = ["Apple", "a.c", "ΟΔΟΣ", "οδος", "Straße", "ÉCOLE", "汤", "(x"]


@pytest.mark.parametrize("length", [1, 6], ids=["repetitive", "distinct"])
def test_words_are_found_in_any_letter_case_and_are_no_pattern(length):
    rng = random.Random(length)
    texts = [" ".join(rng.choices(WORDS, k=length)) if rng.random() < 0.8 else None for _ in range(200)]
    column = Searchable(pl.Series(texts))
    for query in [*WORDS, "aPP", "a.p", "σ", "STRASSE", "école", "absent"]:
        wanted = [text is not None and query.casefold() in text.casefold() for text in texts]
        assert column.having(query).to_list() == wanted, query
