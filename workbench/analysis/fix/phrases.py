"""Finds the phrases that failing cases share. The counts here are estimates, which only choose what to run."""

import polars as pl
from polars import col

_MOST_CASES = 30_000
_MOST_CHARACTERS = 3_000_000
LEAST_SUPPORT = 2
"""A phrase must be in this many failing cases. A phrase from a single case would only memorise that case."""

LEAST_SHARE = 0.05
"""A label must have this share of a phrase's cases. A word such as "with" fixes some for any label, but is no rule."""
UNSEEN = 2
"""This many cases of other labels are added to each phrase's count, since two of two is weak evidence."""
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_LETTER = rf"[\w--[{UNSPACED}]]"
_TOKEN = rf"[{UNSPACED}]|{_LETTER}+(?:['-]{_LETTER}+)*|[^\w ]"
_LONGEST_PHRASE = 200
_MOST_WORDS = 3
_MOST_SIGNS = 4
_STEM_LENGTHS = range(4, 10)


def whole_texts(cases: pl.DataFrame) -> set[str]:
    """The short inputs, without their punctuation. A phrase that is one of them would only memorise its case."""
    short = cases["text"].filter(cases["text"].str.len_chars() <= _LONGEST_PHRASE)
    return set(short.str.replace_all(r"[^\w'-]+", " ").str.strip_chars())


def phrase_table(cases: pl.DataFrame) -> pl.DataFrame:
    """One row for each `phrase` of each `case`. `stem` marks the beginning of a word, and a low `rank` reads better.

    A phrase is up to three words. In scripts without spaces it is two to four characters.
    """
    tokens = _tokens(cases)
    words = tokens.filter(~col("unspaced")).drop_nulls()
    single_words = words.select("case", phrase="token", stem=False, rank=1)
    tables = [single_words.filter(col("phrase").str.len_chars() > 2)]
    for length in _STEM_LENGTHS:
        longer = words.filter(col("token").str.len_chars() > length)
        stem = col("token").str.head(length)
        tables.append(longer.select("case", phrase=stem, stem=True, rank=20 - length))
    for length in range(2, _MOST_SIGNS + 1):
        tables.append(_runs_of(length, tokens))
    return (
        pl.concat(tables)
        .filter(pl.len().over("phrase") >= LEAST_SUPPORT)
        .with_columns(col("stem").all().over("phrase"), col("rank").min().over("phrase"))
        .unique(["case", "phrase"])
    )


def _tokens(cases: pl.DataFrame) -> pl.DataFrame:
    """One row for each `token` of a sample of the cases. A token with no letter is null, so no phrase crosses it."""
    has_letter = col("token").str.contains(r"[^\W\d_]")
    return (
        cases.sample(min(cases.height, _MOST_CASES), shuffle=True, seed=1)
        .with_columns(col("text").str.head(2000))
        .filter(col("text").str.len_chars().cum_sum() <= _MOST_CHARACTERS)
        .select("case", token=col("text").str.extract_all(_TOKEN))
        .explode("token")
        .with_columns(
            token=pl.when(has_letter).then("token"),
            unspaced=col("token").str.contains(f"[{UNSPACED}]"),
        )
    )


def _runs_of(length: int, tokens: pl.DataFrame) -> pl.DataFrame:
    """The phrases of this many tokens that lie in one case and in one kind of script."""
    run = [col("token").shift(-step) for step in range(length)]
    same = []
    for name in ("case", "unspaced"):
        same += [col(name).shift(-step) == col(name) for step in range(1, length)]
    spaced = pl.concat_str(run, separator=" ") if length <= _MOST_WORDS else pl.lit(None)
    joined = pl.when("unspaced").then(pl.concat_str(run)).otherwise(spaced)
    phrase = pl.when(pl.all_horizontal(same)).then(joined)
    rank = pl.when("unspaced").then(-length).otherwise(length)
    return tokens.select("case", phrase=phrase, stem=False, rank=rank).drop_nulls()


class Precedence:
    """How often a new phrase overrides a case's present answer, as learnt from the phrases that were run.

    That mostly depends on where the present answer's rules are in the file: before the phrase, after it, or nowhere.
    """

    def __init__(self) -> None:
        self._taken = {"before": 0.3, "after": 0.8, "nowhere": 1.0}
        self._met = dict.fromkeys(self._taken, 1.0)

    @staticmethod
    def _relation(answer: pl.Expr, label: pl.Expr) -> pl.Expr:
        stands = pl.when(answer < label).then(pl.lit("before")).otherwise(pl.lit("after"))
        return pl.when(answer.is_null()).then(pl.lit("nowhere")).otherwise(stands)

    def learn(self, met: pl.DataFrame) -> None:
        """`met` has a row for each case that held a phrase: `answer_at`, `label_at`, and whether it was `taken`."""
        relation = self._relation(col("answer_at"), col("label_at"))
        rivals = met.filter(col("answer_at").ne_missing(col("label_at")))
        counts = rivals.group_by(relation).agg(col("taken").sum(), pl.len())
        for name, taken, cases in counts.iter_rows():
            self._taken[name] += taken
            self._met[name] += cases

    def rate(self, relation: str) -> float:
        return self._taken[relation] / self._met[relation]

    def chance(self, answer: pl.Expr, label: pl.Expr) -> pl.Expr:
        """Each argument is a label's position in the file's order of rules, or null for a label with no rule."""
        rates = {name: self.rate(name) for name in self._met}
        rate = self._relation(answer, label).replace_strict(rates)
        return pl.when(label.is_null()).then(1.0).otherwise(rate)


def shared_phrases(phrases: pl.DataFrame, outcomes: pl.DataFrame, precedence: Precedence) -> pl.DataFrame:
    """Each phrase with each label whose failing cases have it, most promising first.

    `outcomes` has a row for each `case` and `field`: its `label`, whether the answer is `right`, whether the case is
    `ok`, and the places `label_at` and `answer_at`. In the result, `size` counts the failing cases, and `share` is how
    likely a new case with the phrase is to have the label.
    """
    wrong = ~col("right")
    chance = precedence.chance(col("answer_at"), col("label_at"))
    # Phrases with the same failing cases have the same sum of tags, which is far quicker to compare than a list.
    tag = col("case").hash() // 2**24
    outcomes = outcomes.with_columns(
        wrong=wrong,
        winnable=pl.when(wrong).then(chance),
        tag=pl.when(wrong).then(tag),
    )
    # A word such as "with" has every label about as often as any text does. It may fix cases, but it tells nothing.
    case_count = outcomes["case"].n_unique()
    usual = outcomes.group_by("field", "label").agg(usual=pl.len() / case_count)
    telling = pl.min_horizontal(1.5 * col("usual"), (1 + col("usual")) / 2)
    with_any_label = col("support").sum().over("phrase", "field")
    counts = (
        phrases.join(outcomes, on="case")
        .group_by("phrase", "field", "label")
        .agg(
            col("stem", "rank", "label_at").first(),
            col("winnable").sum(),
            support=pl.len(),
            passing=col("ok").sum().cast(pl.Int64),
            size=col("wrong").sum(),
            failing=col("tag").sum(),
        )
        .sort("label_at")
        .with_columns(share=col("support") / (with_any_label + UNSEEN), at_risk=_at_risk(precedence))
        .join(phrases.group_by("phrase").len("cases"), on="phrase")
        .with_columns(precision=col("support") / col("cases"))
        .join(usual, on=["field", "label"], nulls_equal=True)
        .filter(
            col("size") >= LEAST_SUPPORT,
            col("share") >= LEAST_SHARE,
            col("precision") >= telling,
        )
    )
    luck = doubt(col("winnable"), col("share"), col("stem"))
    promise = col("winnable") - col("at_risk") - luck
    return (
        counts.with_columns(promise=promise.round(6))
        .sort(-col("promise"), "rank", "phrase", "label")
        .unique(["label", "failing", "share"], keep="first", maintain_order=True)
    )


def _at_risk(precedence: Precedence) -> pl.Expr:
    """How many passing cases of other labels a phrase may break. The rows must be sorted by `label_at`."""
    of_phrase = ("phrase", "field")
    passing = col("passing")
    is_placed = col("label_at").is_not_null()
    with_rules = pl.when(is_placed).then(passing).otherwise(0)
    so_far = with_rules.cum_sum().over(of_phrase)
    # A case's own rules come before the phrase, after it, or nowhere.
    before = so_far - passing
    after = with_rules.sum().over(of_phrase) - so_far
    nowhere = (passing - with_rules).sum().over(of_phrase)
    if_placed = (
        before * precedence.rate("before") + after * precedence.rate("after") + nowhere * precedence.rate("nowhere")
    )
    all_others = passing.sum().over(of_phrase) - passing
    return pl.when(is_placed).then(if_placed).otherwise(all_others)


def doubt(fixes: pl.Expr, share: pl.Expr, stem: pl.Expr) -> pl.Expr:
    """How many of a phrase's fixes may be luck. A stem reads worse than a word, so it must do clearly better."""
    for_stem = pl.when(stem).then(0.75 + fixes / 20).otherwise(0)
    return 2.5 * (1 - share) + for_stem
