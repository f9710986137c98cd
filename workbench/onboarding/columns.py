"""Guesses what each column is for, from its name and the shape of its cells."""

import re
from typing import Literal

import polars as pl
from msgspec import Struct

from workbench.base.words import column_key, count
from workbench.cases.cells import numbers
from workbench.cases.formats.grid import may_be_data
from workbench.cases.kinds.items import decoded, entities_in
from workbench.cases.model import RESERVED, column_of
from workbench.cases.spelling import folded
from workbench.cases.table import Table

CellForm = Literal["single", "lists", "some lists", "entities", "tables"]
"""How a column's cells are written. What a list means is a further question: see `fields`."""

_TRUTH = r"gold|truth|expected|(^|_)true(_|$)|(^|_)correct_|^actual(_label|_class)?$"
_LABEL_TEXT = r"^label_(text|name)$"
_USUAL_LABEL = r"^(labels?|target|y|ner_tags|ideal)$"
_LIKELY_LABEL = r"label|^(class|category|intent|outcome|sentiment|answers?)$"
_POSSIBLE_LABEL = r"class|category|intent|topic|tag|queue|kind|type"
_SURE_LABELS = (_TRUTH, _LABEL_TEXT, _USUAL_LABEL)
_LABELS = (*_SURE_LABELS, _LIKELY_LABEL, _POSSIBLE_LABEL)
"""The names that a column of right answers may have, in order of preference."""
_PREDICTION = r"(^|_)pred(s|icted\w*|iction\w*)?(_|$)|^y_?hat$|^(model|actual)_(output|answer)$|^model_label$|^guess$"
_SCORE = r"score|prob|confidence|risk|logit|^p(_|$)"
_TEXT = r"^(text|input|query|prompt|question|utterance|sentence|message|body|content|review|description)$"
_TITLE = r"^(subject|title|headline)$"
_IDS = r"(^|_)(id|uuid|idx|index)$"
_COMMENTARY = r"rationale|reason|explanation|^notes?$"
_OUTPUT = r"^(output|response)$"
_NOTES = f"{_COMMENTARY}|{_IDS}|{_OUTPUT}"
_BOOKKEEPING = (
    r"annotator|labell?er|reviewer|author|^comments?$|_(by|at|on|hash)$|agreement|^(project|version|batch|user)(_|$)"
    r"|(^|_)(date|time|timestamp|source)$"
)
_ANNOTATIONS = r"^(annotations?|entities|ents|spans|slots|cats|(\w+_)?tags|relations|accept)$|(^|_)parse$"
# Such a column says where a row came from. It has few values, as a label has, but is seldom the right answer.
_ORIGIN = r"(^|_)(channel|medium|platform|device|lang|language|locale|country|region|market|plan|tier|site|domain)$"
_DATE = r"^\d{4}[-/.]\d\d?[-/.]\d|^\d\d?[-/.]\d\d?[-/.]\d{4}"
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
    """The number of words in an average cell."""
    form: CellForm = "single"
    dates: bool = False

    @property
    def is_nested(self) -> bool:
        return self.form in ("lists", "entities")

    @property
    def is_flag(self) -> bool:
        return self.values in ({"0", "1"}, {"true", "false"})

    @property
    def repeats(self) -> bool:
        return 0 < len(self.values) <= max(2, self.filled * 0.6)

    @property
    def prose(self) -> bool:
        if self.is_nested:
            return False
        if re.search(_TEXT, self.key) and not self.numeric:
            return True
        # Labels may have several words too, so cells that repeat need more to count as prose.
        fewest_words = 6 if self.repeats else 2
        return self.words >= fewest_words

    @property
    def shape(self) -> str:
        """Describes the cells without quoting any, since nobody knows yet which rows are the holdout."""
        if not self.filled:
            return "empty"
        if self.is_nested:
            return self.form
        is_many_numbers = self.numeric and len(self.values) > 100
        if self.repeats and not self.prose and not is_many_numbers:
            return count(len(self.values), "value")
        return "numbers" if self.numeric else "text"


class Columns:
    def __init__(self, tables: list[Table]) -> None:
        self.frame = pl.concat([table.frame for table in tables], how="diagonal")
        headers: dict[str, str] = {}
        for table in reversed(tables):  # The first file's spelling of a header wins.
            headers |= table.headers
        self.sample = self.frame.sample(min(_SAMPLE, self.frame.height), seed=0)
        self.all = {cells.name: _column(cells, headers.get(cells.name, cells.name)) for cells in self.sample}
        reserved = (*RESERVED, "mustpass")
        self.free = [column for key, column in self.all.items() if key not in reserved and column.filled]
        """The columns that have cells, and no fixed meaning in a case file."""
        self.annotated = list(dict.fromkeys(key for table in tables for key in table.answers))
        """The columns that hold a labelling tool's annotations."""

    def header_may_be_a_case(self) -> bool:
        headers = [column.header for column in self.all.values()]
        known = self._matching(*_LABELS, _TEXT, _TITLE, _SCORE, _PREDICTION)
        has_known_name = any(len(column.header.split()) <= 2 for column in known)
        recurs_as_cell = any(column.header.lower() in column.values for column in self.free)
        if has_known_name and not recurs_as_cell:
            return False
        return may_be_data(headers, self.sample.head(2000).rows())

    def likely_names(self) -> list[str]:
        """Names for the columns of a file that has no header, by what they hold."""
        columns = list(self.all.values())
        text = max(columns, key=lambda column: column.words)
        others = [column for column in columns if column is not text]
        label = min(others, key=lambda column: len(column.values), default=None)
        names = []
        for number, column in enumerate(columns, 1):
            if column is text:
                names.append("text")
            elif column is label:
                names.append("label")
            else:
                names.append(f"column_{number}")
        return names

    def named(self, name: str) -> ColumnProfile:
        """`name` may also be a field inside a JSON column, such as `meta.topic`."""
        return self.all.get(column_key(name)) or _column(column_of(self.frame, name), name)

    def _matching(self, *patterns: str) -> list[ColumnProfile]:
        """The free columns whose name has any of these patterns."""
        return _with_name(self.free, "|".join(patterns))

    def _without(self, taken: set[str], *patterns: str) -> list[ColumnProfile]:
        """The free columns that are not taken, and whose name has none of these patterns."""
        left_out = taken | {column.key for column in self._matching(*patterns)}
        return [column for column in self.free if column.key not in left_out]

    def labels(self, taken: set[str]) -> tuple[list[ColumnProfile], bool]:
        """The columns that may hold the right answer, likeliest first, and whether the first is a safe choice."""
        others = self._without(taken, _PREDICTION, _SPLIT, _BOOKKEEPING)
        possible = [column for column in others if self._can_hold_labels(column)]
        if self.annotated:
            annotations = [column for column in possible if column.key in self.annotated]
            found = [column for column in annotations if column.form != "entities"] or annotations
            return found, len(found) == 1

        by_name: list[ColumnProfile] = []
        best_named: list[ColumnProfile] = []
        for pattern in _LABELS:
            named = _with_name(possible, pattern)
            by_name += named
            best_named = best_named or named
        by_shape = _shaped_like_labels(possible)
        found = list(dict.fromkeys(by_name + by_shape))
        if not found:
            found = [column for column in possible if column.is_nested]
        if best_named and by_shape:
            best = best_named[0]
            if best.prose and not re.search(_USUAL_LABEL, best.key):
                # A column such as `gold_notes` has a label's name but holds prose, so another may be the label.
                return sorted(found, key=lambda column: column.prose), False
        is_the_other_column = len(found) == 1 and len(self.free) == 2 and not is_origin(found[0])
        return found, len(best_named) == 1 or is_the_other_column

    def _can_hold_labels(self, column: ColumnProfile) -> bool:
        is_score = column.numeric and re.search(_SCORE, column.key)
        if column.dates or is_score:
            return False
        return len(column.values) > 1 or column.is_nested or column.key in self.annotated

    def flags(self, taken: set[str]) -> list[ColumnProfile]:
        """The 0/1 columns beside a text, if there are several and no other column has a label's name."""
        rest = self._without(taken, _PREDICTION, _BOOKKEEPING, _NOTES)
        # A rare label may have no case in this file.
        found = [column for column in rest if column.is_flag or column.values in ({"0"}, {"false"})]
        named = _with_name(rest, "|".join((*_SURE_LABELS, _LIKELY_LABEL)))
        has_one_label = any(column.key in ("label", "target", "y") or column not in found for column in named)
        has_several = sum(column.is_flag for column in found) > 1
        has_text = any(column.prose for column in rest)
        if has_several and has_text and not has_one_label:
            return found
        return []

    def reference(self) -> ColumnProfile | None:
        """The column that holds each case's right answer as free text."""
        found = self._matching(_TRUTH, r"^(answer|reference|ideal|target|fact)s?$")
        return self.answers_in(found[0]) if found else None

    def answers_in(self, column: ColumnProfile) -> ColumnProfile:
        """The column itself, or its list of texts if it stores each answer's place beside it, as SQuAD does."""
        has_places = column.form == "tables" and self.sample[column.key].str.contains('"answer_start":').all()
        return self.named(f"{column.header}.text") if has_places else column

    def not_answers(self, taken: set[str], label: ColumnProfile | None) -> list[ColumnProfile]:
        """The columns that neither hold an answer nor give it away, and are no id or split."""
        rest = self._without({*taken, *self.annotated}, _PREDICTION, _IDS, _ANNOTATIONS, _SPLIT, *_SURE_LABELS)
        rest = [column for column in rest if column.form != "entities"]
        if label is None:
            return rest
        return [column for column in rest if column.key != label.key and not self._mirrors_label(column, label)]

    def spare(self, taken: set[str]) -> list[ColumnProfile]:
        """The columns that hold no answers, wordiest first, for when no name suggests an input."""
        spare = [column for column in self.free if column.key not in {*taken, *self.annotated}]
        spare = [column for column in spare if column.form != "entities"]
        return sorted(spare, key=lambda column: -column.words)

    def _mirrors_label(self, column: ColumnProfile, label: ColumnProfile) -> bool:
        """Whether the column is the label under other names, such as a class's number."""
        if label.key not in self.all or not label.repeats or len(column.values) != len(label.values):
            return False
        return self.sample.select(column.key, label.key).n_unique() == len(label.values)

    def predictions(self, truth: ColumnProfile) -> list[ColumnProfile]:
        """The columns that may hold a system's predictions of `truth`."""
        alike = []
        for column in self.free:
            shared = len(column.values & truth.values)
            if column.key != truth.key and shared * 2 >= len(column.values):
                alike.append(column)
        named = _with_name(alike, _PREDICTION)
        named_after_truth = [column for column in named if truth.key in column.key]
        return named_after_truth or named or _with_name(alike, _LIKELY_LABEL)

    def further_fields(self, answers: "Columns", taken: set[str]) -> dict[str, str]:
        """Pairs such as `priority` and `predicted_priority`. A separate file of answers may just say `priority`."""
        answer_for: dict[str, ColumnProfile] = {}
        if answers is not self:
            for column in self.free:
                if column.repeats and not column.prose and column.key in answers.all:
                    answer_for[column.key] = answers.all[column.key]
        for column in answers._matching(_PREDICTION):
            answer_for[re.sub(r"_?pred(icted|iction)?_?", "", column.key)] = column
        pairs = {}
        for truth in self.free:
            answer = answer_for.get(truth.key)
            if answer and answer is not truth and taken.isdisjoint((truth.key, answer.key)):
                pairs[truth.header] = answer.header
        return pairs

    def score(self, taken: set[str]) -> ColumnProfile | None:
        for column in (*self._matching(_SCORE), *self._matching(_PREDICTION)):
            if column.numeric and column.key not in taken:
                return column
        return None

    def split(self) -> ColumnProfile | None:
        if "split" in self.all:
            return self.all["split"]
        for column in self._matching(_SPLIT):
            if holdout_among(sorted(column.values)):
                return column
        return None

    def positive(self, label: ColumnProfile, score: ColumnProfile) -> str | None:
        """The class that a high score most likely stands for."""
        for name in sorted(label.values):
            if name in _POSITIVE or name in score.key.split("_"):
                return name
        if score.key not in self.all:
            return None
        labels = column_of(self.frame, label.header)
        scores = numbers(self.frame[score.key])
        rows = pl.DataFrame({"label": labels, "score": scores})
        means = rows.group_by(folded(pl.col("label"), False)).mean().drop_nulls()
        if means.is_empty():
            return None
        highest: str = means.sort("score", "label")["label"][-1]
        return highest


def _with_name(columns: list[ColumnProfile], pattern: str) -> list[ColumnProfile]:
    return [column for column in columns if re.search(pattern, column.key)]


def _shaped_like_labels(columns: list[ColumnProfile]) -> list[ColumnProfile]:
    """The columns with a few short values, likeliest first. Of two that are alike, the later one is likelier."""
    found = []
    for column in reversed(columns):
        if column.repeats and not column.prose and not re.search(_NOTES, column.key):
            found.append(column)
    return sorted(found, key=lambda column: (is_origin(column), column.numeric and len(column.values) > 2))


def _column(cells: pl.Series, header: str) -> ColumnProfile:
    present = pl.select(folded(pl.lit(cells).str.head(300), False)).to_series().drop_nulls()
    # Scripts without spaces take about two characters a word.
    words = present.str.count_matches(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{1,2}|[^\s\p{Han}]*\p{L}")
    numeric = len(present) > 0 and numbers(present).count() >= 0.9 * len(present)
    dates = len(present) > 0 and bool(present.str.contains(_DATE).all())
    return ColumnProfile(
        key=cells.name,
        header=header,
        filled=len(present),
        values=frozenset(present.unique()),
        numeric=numeric,
        words=float(words.sum()) / (len(present) or 1),
        form=_form(cells),
        dates=dates,
    )


def _form(cells: pl.Series) -> CellForm:
    bracketed = cells.filter(cells.str.contains(r"^[\[{]"))
    texts = bracketed.unique(maintain_order=True).head(200).to_list()
    values = [decoded(text) for text in texts]
    if not values or not all(isinstance(value, list | dict) for value in values):
        return "single"
    has_bare_labels = len(bracketed) < cells.count()
    if texts == ["[]"] and cells.name == "entities":
        return "entities"
    if all(map(_is_flat_list, values)):
        return "some lists" if has_bare_labels else "lists"
    if has_bare_labels or any(entities_in(text, None) is None for text in texts):
        return "single"
    # A table such as {"city": "Rome"} holds entities only if it is graded. An input may look the same.
    return "entities" if cells.str.starts_with("[").all() else "tables"


def _is_flat_list(value: object) -> bool:
    return isinstance(value, list) and not any(isinstance(item, list | dict) for item in value)


def usual_positive(label: ColumnProfile) -> str | None:
    return next((name for name in sorted(label.values) if name in _POSITIVE), None)


def is_origin(column: ColumnProfile) -> bool:
    return bool(re.search(_ORIGIN, column.key))


def is_named_as_text(column: ColumnProfile) -> bool:
    return bool(re.search(_TEXT, column.key))


def is_title(column: ColumnProfile) -> bool:
    return bool(re.search(_TITLE, column.key))


def is_about_labelling(column: ColumnProfile) -> bool:
    """Whether the column says who labelled a case, when or why. No system has that in real use."""
    return bool(re.search(f"{_COMMENTARY}|{_BOOKKEEPING}", column.key))


def may_be_misnamed_text(column: ColumnProfile, rows: int) -> bool:
    """A name such as `user_message`, `comment` or `source` suggests bookkeeping, but every row has a sentence there."""
    has_sentences = column.prose and column.words >= 4 and column.filled == rows
    return has_sentences and bool(re.search(_BOOKKEEPING, column.key))


def is_output(column: ColumnProfile) -> bool:
    """It may be an earlier system's reply, or the very text that a judge is to be given."""
    return bool(re.search(_OUTPUT, column.key))


def holdout_among(names: list[str]) -> str | None:
    """Of several split or file names, the one that most clearly means a holdout."""
    for pattern in (r"hold.?out|held.?out", r"test(ing|set)?", r"eval(uation)?", r"val(id|idation)?"):
        for name in names:
            if re.search(rf"(^|[\W_])({pattern})([\W\d_]|$)", name.lower()):
                return name
    return None
