"""Unlabelled texts as the text model sees them: their groups, and how likely each label is for each.

scikit-learn takes a second to import, so import this module only when it is needed.
"""

import re
import warnings
from collections import Counter
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.preprocessing import normalize

from workbench.hygiene.text_model import Scores, beginnings, fitted, numbered, sampled, vectorizer_for

Rows = NDArray[np.intp]

MOST_GROUPS = 30
_ROWS_PER_GROUP = 8
_DIMENSIONS = 40
_TELLING_WORDS = 4
_COMMON_WORD_WEIGHT = 0.25
_WORDS = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|[^\W\d_]{2,}(?:['’][^\W\d_]+)?")


class Group(Struct, frozen=True):
    words: list[str]
    """The words that tell it from the other texts."""
    rows: list[int]
    """Its texts, the most typical first."""


class Guesses(Struct, frozen=True):
    labels: list[str]
    examples: Rows
    """How many texts each label was learned from."""
    likelihood: Scores
    """For each text and label, the logarithm of the label's probability."""
    likeness: Scores
    """For each text and label, how near the text is to the label's cases, from 0 to 1."""


class TextSpace:
    def __init__(self, texts: pl.Series) -> None:
        self._texts = beginnings(texts)
        self._vectorizer = vectorizer_for(len(texts))
        self._words = self._vectorizer.fit_transform(self._texts)

    def guesses(self, texts: pl.Series, labels: pl.Series) -> Guesses:
        """Learns from labelled texts, and scores each of its own."""
        names, classes = numbered(labels)
        rows = sampled(np.arange(len(classes)), classes)
        words = self._vectorizer.transform(beginnings(texts.gather(rows)))
        classes = classes[rows]
        means = [np.asarray(words[classes == number].mean(axis=0)) for number in range(len(names))]
        centres = normalize(np.vstack(means))
        likeness = np.asarray(normalize(self._words) @ centres.T)
        scores_of = fitted(words, classes, len(names))
        return Guesses(names.to_list(), np.bincount(classes), scores_of(self._words), likeness)

    def groups(self, rows: Rows) -> list[Group]:
        """Groups these texts by their words. Close-knit groups come first, and so do those unlike the ones before."""
        if not len(rows):
            return []
        points = self._points(rows)
        size = min(MOST_GROUPS, max(1, len(rows) // _ROWS_PER_GROUP))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # It warns if there are fewer distinct points than groups.
            found = KMeans(size, n_init=4, random_state=0).fit_predict(points)
        members = [np.flatnonzero(found == group) for group in np.unique(found)]
        means = np.array([points[own].mean(axis=0) for own in members])
        # The points have length 1, so their mean is the longer, the closer they lie together.
        closeness = np.linalg.norm(means, axis=1)
        centres = normalize(means)
        worth = closeness**2 * np.array([len(own) for own in members]) ** 0.25
        word_sets = [set(_WORDS.findall(self._texts[row].casefold())) for row in rows]
        everywhere = Counter(word for words in word_sets for word in words)
        groups = []
        for at in _most_different_first(centres, worth):
            own = members[at]
            typical_first = own[np.argsort(-(points[own] @ centres[at]), kind="stable")]
            words = _telling_words([word_sets[member] for member in own], everywhere)
            groups.append(Group(words, rows[typical_first].tolist()))
        return groups

    def _points(self, rows: Rows) -> Any:
        """The texts in a few dimensions, in which words that occur together count as alike."""
        words = self._words[rows]
        shared = np.asarray((words > 0).sum(axis=0)).ravel() > 1
        if not shared.any():
            return np.zeros((len(rows), 1))
        if min(len(rows), shared.sum()) <= _DIMENSIONS:
            return normalize(words[:, shared].toarray())
        reduction = TruncatedSVD(_DIMENSIONS, n_iter=3, random_state=0)
        return normalize(reduction.fit_transform(normalize(words[:, shared])))


def _most_different_first(centres: Scores, worth: Scores) -> list[int]:
    order = [int(worth.argmax())]
    while len(order) < len(worth):
        novelty = (1 - (centres @ centres[order].T).max(axis=1)) * worth
        novelty[order] = -np.inf
        order.append(int(novelty.argmax()))
    return order


def _telling_words(texts: list[set[str]], everywhere: Counter[str]) -> list[str]:
    """The words that many of these texts have, and few others."""
    inside = Counter(word for words in texts for word in words)

    def weight(word: str) -> float:
        is_common = word in ENGLISH_STOP_WORDS or "'" in word or "’" in word
        factor = _COMMON_WORD_WEIGHT if is_common else 1
        return inside[word] ** 2 / everywhere[word] * factor

    shared = [word for word in inside if inside[word] > 1] or list(inside)
    ranked = sorted(shared, key=lambda word: (-weight(word), word))
    by_stem = {word[:5]: word for word in reversed(ranked[: 3 * _TELLING_WORDS])}
    return [word for word in ranked if by_stem.get(word[:5]) == word][:_TELLING_WORDS]
