"""Mines the phrases that failing cases share. Its counts are estimates, which choose what is worth running."""

import polars as pl

col = pl.col

MOST_CASES, MOST_CHARACTERS = 30_000, 3_000_000
LEAST_SUPPORT = 2
"""A phrase that only one case of a label has would learn that case by heart."""

_UNSEEN = 2
"""So many cases of other labels are added to each phrase's count, since two of two is weak evidence."""
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_LETTER = rf"[\w--[{_UNSPACED}]]"
_TOKEN = rf"[{_UNSPACED}]|{_LETTER}+(?:['-]{_LETTER}+)*|[^\w ]"
_MOST_WORDS, _MOST_SIGNS, _STEM_LENGTHS = 3, 4, range(4, 10)


def phrase_table(cases: pl.DataFrame) -> pl.DataFrame:
    """One row for each `phrase` of each `case`. `stem` marks the beginning of a word, and a low `rank` reads better.

    A phrase is up to three words. In scripts without spaces it is two to four characters.
    """
    cases = cases.sample(min(cases.height, MOST_CASES), shuffle=True, seed=1).with_columns(col("text").str.head(2000))
    cases = cases.filter(col("text").str.len_chars().cum_sum() <= MOST_CHARACTERS)
    tokens = cases.select("case", token=col("text").str.extract_all(_TOKEN)).explode("token")
    tokens = tokens.with_columns(
        token=pl.when(col("token").str.contains(r"[^\W\d_]")).then("token"),
        unspaced=col("token").str.contains(f"[{_UNSPACED}]"),
    )
    words = tokens.filter(~col("unspaced")).drop_nulls()
    tables = [words.select("case", phrase="token", stem=False, rank=1).filter(col("phrase").str.len_chars() > 2)]
    for length in _STEM_LENGTHS:
        longer = words.filter(col("token").str.len_chars() > length)
        tables.append(longer.select("case", phrase=col("token").str.head(length), stem=True, rank=20 - length))
    for length in range(2, _MOST_SIGNS + 1):
        run = [col("token").shift(-step) for step in range(length)]
        same = [col(name).shift(-step) == col(name) for name in ("case", "unspaced") for step in range(1, length)]
        spaced = pl.concat_str(run, separator=" ") if length <= _MOST_WORDS else pl.lit(None)
        phrase = pl.when(pl.all_horizontal(same)).then(pl.when("unspaced").then(pl.concat_str(run)).otherwise(spaced))
        rank = pl.when("unspaced").then(-length).otherwise(length)
        tables.append(tokens.select("case", phrase=phrase, stem=False, rank=rank).drop_nulls())
    table = pl.concat(tables).filter(pl.len().over("phrase") >= LEAST_SUPPORT)
    table = table.with_columns(col("stem").all().over("phrase"), col("rank").min().over("phrase"))
    return table.unique(["case", "phrase"])


def shared_phrases(phrases: pl.DataFrame, outcomes: pl.DataFrame) -> pl.DataFrame:
    """Each phrase with each label whose failing cases have it, most promising first.

    `outcomes` has a row for each `case` and `field`, with its `label`, whether that is `right`, and whether it is `ok`.
    `failing` lists the cases, and `share` is how likely a new case with the phrase is to have this label.
    """
    counts = (
        phrases.join(outcomes, on="case")
        .group_by("phrase", "field", "label")
        .agg(
            col("stem", "rank").first(),
            support=pl.len(),
            passing=col("ok").sum(),
            failing=col("case").filter(~col("right")).sort(),
        )
        .with_columns(
            share=col("support") / (col("support").sum().over("phrase", "field") + _UNSEEN),
            at_risk=col("passing").sum().over("phrase", "field") - col("passing"),
            size=col("failing").list.len(),
        )
        .filter(col("size") > 0, col("support") >= LEAST_SUPPORT, col("share") >= 0.1)
    )
    # Many cases at risk are held by a stronger rule, which only a run can tell.
    promise = col("size") - col("at_risk") / 2 - doubt(col("size"), col("share"), col("stem"))
    ordered = counts.with_columns(promise=promise).sort(-col("promise"), "rank", "phrase", "label")
    return ordered.unique(["label", "failing", "support", "at_risk"], keep="first", maintain_order=True)


def doubt(fixes: pl.Expr, share: pl.Expr, stem: pl.Expr) -> pl.Expr:
    """How many of a phrase's fixes may be luck, and so not carry over to unseen cases."""
    return (fixes.sqrt() + 1) * (1 - share) + pl.when(stem).then(0.75).otherwise(0)
