"""A small text classifier that suggests labels. It learns from the cases alone, so it favours no system.

scikit-learn takes a second to import, so import this module only when a model is needed.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

MOST_EXAMPLES = 20_000
"""One fit learns from a sample of this size. More would slow it, and change few suggestions."""
_CHARACTERS = 1_000
_FOLDS = 5
_BLOCK = 5_000
# A word counts by its first five letters, which joins most of its forms. Scripts without spaces count by character.
_WORD = r"(?:(?=([\u0e00-\u0eff\u3040-\u9fff]|\w{1,5}))(?:[\u0e00-\u0eff\u3040-\u9fff]|\w+))"
_MARGIN_WEIGHT = 14
"""The weight of the SVM's margins, relative to the log-probabilities of naive Bayes."""

Scores = NDArray[np.float64]


def vectorizer_for(examples: int) -> Any:
    """Whole words count beside the stems and their pairs, which would otherwise drown a rare and telling word."""
    least = 2 if examples > 2_000 else 1
    stems = TfidfVectorizer(token_pattern=_WORD, ngram_range=(1, 2), min_df=least, sublinear_tf=True)
    return make_union(stems, TfidfVectorizer(token_pattern=r"\w+", sublinear_tf=True))


def beginnings(texts: pl.Series) -> list[str]:
    """The added word keeps the vocabulary from being empty."""
    return (texts.fill_null("").str.head(_CHARACTERS) + " _").to_list()


def fitted(words: Any, classes: NDArray[np.intp], size: int) -> Callable[[Any], Scores]:
    """Fits a scorer of each class's log-probability. It combines an SVM and naive Bayes, which err differently."""
    seen = np.unique(classes)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A new set has nearly as many labels as cases, and scikit-learn warns of that.
        bayes = MultinomialNB(alpha=0.03).fit(words, classes)
        svm = None
        if len(seen) > 1:
            svm = LinearSVC(C=0.3, tol=1, dual=True, random_state=0).fit(words, classes)

    def scores(rows: Any) -> Scores:
        margins = svm.decision_function(rows) if svm else np.zeros((rows.shape[0], 1))
        if margins.ndim == 1:  # With two classes, the SVM scores only the second.
            margins = np.stack([-margins, margins], axis=1)
        joint = bayes.predict_log_proba(rows) + _MARGIN_WEIGHT * margins
        found = np.full((rows.shape[0], size), -np.inf)
        found[:, seen] = joint - np.logaddexp.reduce(joint, axis=1, keepdims=True)
        return found

    return scores


def sampled(rows: NDArray[np.intp], classes: NDArray[np.intp]) -> NDArray[np.intp]:
    """At most `MOST_EXAMPLES` of the rows. Common labels are thinned first, so that no rare one is lost."""
    if len(rows) <= MOST_EXAMPLES:
        return rows
    frame = pl.DataFrame({"row": rows, "class": classes[rows]}).sample(fraction=1, shuffle=True, seed=0)
    place_in_class = pl.int_range(pl.len()).over("class")
    in_turns = frame.sort(place_in_class, maintain_order=True)
    return in_turns["row"].head(MOST_EXAMPLES).to_numpy()


def numbered(labels: pl.Series) -> tuple[pl.Series, NDArray[np.intp]]:
    names = labels.unique().sort()
    return names, labels.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.intp)


class TextModel:
    def __init__(self, texts: pl.Series, labels: pl.Series) -> None:
        self._names, classes = numbered(labels)
        rows = sampled(np.arange(len(classes)), classes)
        self._vectorizer = vectorizer_for(len(rows))
        words = self._vectorizer.fit_transform(beginnings(texts.gather(rows)))
        self._scores = fitted(words, classes[rows], len(self._names))

    def ranked(self, text: str) -> list[str]:
        """The labels, likeliest first."""
        scores = self._scores(self._vectorizer.transform(beginnings(pl.Series([text]))))[0]
        return self._names.gather(np.argsort(-scores, kind="stable")).to_list()


def cross_validated(texts: pl.Series, labels: pl.Series, step: Callable[[int, int], object]) -> pl.DataFrame:
    """Cross-validates the labels. Each text gets the best other label, `suggested`, and its `lead` over the given one.

    The lead is null if the fold's model saw no case of the given label. `step(fold, folds)` reports progress.
    """
    names, classes = numbered(labels)
    every = np.arange(len(classes))
    vectorizer = vectorizer_for(len(classes))
    if len(every) > MOST_EXAMPLES:
        sample = texts.gather(sampled(every, classes))
        words = vectorizer.fit(beginnings(sample)).transform(beginnings(texts))
    else:
        words = vectorizer.fit_transform(beginnings(texts))
    # Each label's cases are spread over the folds, so that every fold can learn it.
    folds = np.argsort(np.argsort(classes, kind="stable")) % _FOLDS
    suggested = np.zeros(len(every), np.intp)
    lead = np.zeros(len(every))
    for fold in range(min(_FOLDS, len(every))):
        step(fold, _FOLDS)
        known = sampled(every[folds != fold], classes)
        unseen = every[folds == fold]
        scores_of = fitted(words[known], classes[known], len(names))
        for start in range(0, len(unseen), _BLOCK):
            rows = unseen[start : start + _BLOCK]
            scores = scores_of(words[rows])
            given = (np.arange(len(rows)), classes[rows])
            own = scores[given]
            scores[given] = -np.inf
            suggested[rows] = scores.argmax(axis=1)
            lead[rows] = scores.max(axis=1) - own
    frame = pl.DataFrame({"suggested": names.gather(suggested), "lead": lead})
    return frame.with_columns(pl.when(pl.col("lead").is_finite()).then("lead"))
