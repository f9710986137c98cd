"""Which column is probably what, by its name and the shape of its cells."""

import re

import polars as pl
from msgspec import Struct

from workbench.base.errors import InputError
from workbench.base.words import column_key, count
from workbench.cases.cells import numbers
from workbench.cases.model import RESERVED, column_of
from workbench.cases.spelling import folded
from workbench.cases.table import Table

# Each list is in order of preference.
_LABELS = (
    r"gold|truth|expected|(^|_)true(_|$)|(^|_)correct_|^actual(_label|_class)?$",
    r"^label_(text|name)$",
    r"^(labels?|target|y)$",
    r"label|^(class|category|intent|outcome|sentiment|answer)$",
    r"class|category|intent|topic|tag|queue|kind|type",
)
_PREDICTION = r"(^|_)pred(s|icted\w*|iction\w*)?(_|$)|^y_?hat$|^(model|actual)_(output|answer)$|^model_label$|^guess$"
_SCORE = r"score|prob|confidence|risk|logit|^p(_|$)"
_TEXT = r"^(text|input|query|prompt|question|utterance|sentence|message|body|content|review|description)$"
_TITLE = r"^(subject|title|headline)$"
_ABOUT = r"rationale|reason|explanation|^notes?$|annotator|labell?er|(^|_)(id|uuid|idx|index)$|^(output|response)$"
_SPLIT = r"^(set|subset|partition|fold|dataset|usage|\w*_split|split_\w*)$"
_POSITIVE = ("1", "true", "yes", "positive", "pos")
_SAMPLE = 20_000


class ColumnProfile(Struct, frozen=True):
    key: str
    header: str
    filled: int
    values: frozenset[str]
    numeric: bool
    words: float
    """In an average cell."""

    @property
    def repeats(self) -> bool:
        return 0 < len(self.values) <= max(2, self.filled * 0.6)

    @property
    def prose(self) -> bool:
        return self.words >= (6 if self.repeats else 2) or (bool(re.search(_TEXT, self.key)) and not self.numeric)

    @property
    def shape(self) -> str:
        """What it holds, without a word of it: nobody knows yet which rows are the holdout."""
        if not self.filled:
            return "empty"
        if self.repeats and not self.prose and not (self.numeric and len(self.values) > 100):
            return count(len(self.values), "value")
        return "numbers" if self.numeric else "text"


class Columns:
    def __init__(self, tables: list[Table]) -> None:
        self.frame = pl.concat([table.frame for table in tables], how="diagonal")
        headers = {key: header for table in reversed(tables) for key, header in table.headers.items()}
        self._sample = self.frame.sample(min(_SAMPLE, self.frame.height), seed=0)
        self.all = {cells.name: _column(cells, headers.get(cells.name, cells.name)) for cells in self._sample}
        self.free = [column for key, column in self.all.items() if key not in (*RESERVED, "mustpass") and column.filled]
        wordy = any(column.prose and len(column.header.split()) > 2 for column in self.free)
        if wordy and any(column.repeats and column.header.lower() in column.values for column in self.free):
            raise InputError("The first row is a case. Put a row of column names above it.", tables[0].name)

    def named(self, name: str) -> ColumnProfile:
        """Also a field inside a JSON column, such as `meta.topic`."""
        return self.all.get(column_key(name)) or _column(column_of(self.frame, name), name)

    def _matching(self, pattern: str) -> list[ColumnProfile]:
        return [column for column in self.free if re.search(pattern, column.key)]

    def label(self, taken: set[str]) -> ColumnProfile | None:
        taken = taken | {column.key for column in (*self._matching(_PREDICTION), *self._matching(_SPLIT))}
        named = [column for pattern in _LABELS for column in self._matching(pattern)]
        shaped = [column for column in reversed(self.free) if column.repeats and not column.prose]
        shaped.sort(key=lambda column: column.numeric and len(column.values) > 2)
        fitting = (column for column in (*named, *shaped) if column.key not in taken)
        return next((column for column in fitting if not (column.numeric and re.search(_SCORE, column.key))), None)

    def inputs(self, taken: set[str], label: ColumnProfile) -> list[ColumnProfile]:
        """The prose, or failing that every column that does not give the answer away."""
        others = (*self._matching(f"{_PREDICTION}|{_ABOUT}|{_LABELS[0]}|{_SPLIT}"), label)
        rest = [column for column in self.free if column.key not in taken and column not in others]
        rest = [column for column in rest if not self._renames(column, label)]
        if prose := [column for column in rest if column.prose or re.search(_TITLE, column.key)]:
            known = [column for column in prose if re.search(f"{_TEXT}|{_TITLE}", column.key)]
            return known if any(re.search(_TEXT, column.key) for column in known) else prose
        return rest

    def _renames(self, column: ColumnProfile, label: ColumnProfile) -> bool:
        if label.key not in self.all or not label.repeats or len(column.values) != len(label.values):
            return False
        return self._sample.select(column.key, label.key).n_unique() == len(label.values)

    def predictions(self, truth: ColumnProfile) -> list[ColumnProfile]:
        """The columns that may hold a system's answers for this one."""
        alike = [
            column
            for column in self.free
            if column.key != truth.key and len(column.values & truth.values) * 2 >= len(column.values)
        ]
        named = [column for column in alike if re.search(_PREDICTION, column.key)]
        own = [column for column in named if truth.key in column.key]
        return own or named or [column for column in alike if re.search(_LABELS[3], column.key)]

    def predicted_too(self, taken: set[str]) -> dict[str, str]:
        """Further fields with a prediction of their own: `priority` and `predicted_priority`."""
        return {
            truth.header: answer.header
            for truth in self.free
            for answer in self._matching(_PREDICTION)
            if not {truth.key, answer.key} & taken and truth.key == re.sub(r"_?pred(icted|iction)?_?", "", answer.key)
        }

    def score(self, taken: set[str]) -> ColumnProfile | None:
        found = (*self._matching(_SCORE), *self._matching(_PREDICTION))
        return next((column for column in found if column.numeric and column.key not in taken), None)

    def split(self) -> ColumnProfile | None:
        found = [column for column in self._matching(_SPLIT) if holdout_among(sorted(column.values))]
        return self.all.get("split") or next(iter(found), None)

    def positive(self, label: ColumnProfile, score: ColumnProfile) -> str | None:
        """The class that a high score most likely stands for."""
        if named := [name for name in sorted(label.values) if name in _POSITIVE or name in score.key.split("_")]:
            return named[0]
        if score.key not in self.all:
            return None
        rows = pl.DataFrame({"label": column_of(self.frame, label.header), "score": numbers(self.frame[score.key])})
        means = rows.group_by(folded(pl.col("label"), False)).mean().drop_nulls().sort("score", "label")
        return means["label"][-1] if means.height else None


def _column(cells: pl.Series, header: str) -> ColumnProfile:
    present = pl.select(folded(pl.lit(cells).str.head(300), False)).to_series().drop_nulls()
    # Scripts without spaces take about two characters a word.
    words = present.str.count_matches(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{1,2}|[^\s\p{Han}]*\p{L}")
    numeric = len(present) > 0 and numbers(present).count() >= 0.9 * len(present)
    mean = float(words.sum()) / (len(present) or 1)
    return ColumnProfile(cells.name, header, len(present), frozenset(present.unique()), numeric, mean)


def header_of(column: ColumnProfile | None) -> str | None:
    return column.header if column else None


def holdout_among(names: list[str]) -> str | None:
    """Of several splits or files, the one whose name says most clearly that it is kept back."""
    for pattern in (r"hold.?out|held.?out", r"test(ing|set)?", r"eval(uation)?", r"val(id|idation)?"):
        for name in names:
            if re.search(rf"(^|[\W_])({pattern})([\W\d_]|$)", name.lower()):
                return name
    return None
