"""Calls scikit-learn estimators with inputs in their fitted form, and reads the rankings of Hugging Face pipelines."""

from __future__ import annotations

import importlib
import importlib.util
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Optional

from ...base.json_text import cell_text
from ...base.words import column_key

TextColumns = dict[str, Optional[list[Any]]]  # noqa: UP045
FrameMaker = Callable[[dict[str, list[Any]], TextColumns], Any]

_FLAGS = {"true": 1.0, "false": 0.0, "": float("nan")}


def _same_label(one: object, other: object) -> bool:
    """Whether two names stand for one class, as `Spam` and `spam` do, or `1.0` and `1`."""

    def key(name: object) -> str:
        return str(name).strip().lower().removesuffix(".0")

    return key(one) == key(other)


def top_ranked(answer: Any, positive: str | None) -> Any:
    """Reduces a list of scored labels to its best one, or to `positive`. Any other answer is returned as it is."""
    ranking = answer
    if type(answer) is dict and answer.keys() == {"sequence", "labels", "scores"}:  # Zero-shot classification.
        ranking = [{"label": label, "score": answer["scores"][at]} for at, label in enumerate(answer["labels"])]
    # A pipeline that is given one text wraps its answer in a list, also where that answer is itself a list.
    while type(ranking) is list and len(ranking) == 1 and type(ranking[0]) is list:
        ranking = ranking[0]
    if type(ranking) is not list or not ranking:
        return answer
    if not all(type(item) is dict and item.keys() == {"label", "score"} for item in ranking):
        return answer
    if positive is not None:
        for item in ranking:
            if _same_label(item["label"], positive):
                return item
    return max(ranking, key=lambda item: item["score"])


def is_estimator(found: Any) -> bool:
    """An estimator's `predict` takes only lists, so it gets batches without `batch = true`."""
    return hasattr(found, "get_params") and hasattr(found, "predict")


def estimator_function(estimator: Any, scored: bool, positive: str | None) -> Callable[[list[Any]], Any]:
    fitted = _Fitted(estimator)

    def predict(inputs: list[Any]) -> Any:
        try:
            return answers(fitted.rows(inputs))
        except Exception:
            # An estimator does not record which library's frame it was fitted on, and some take only that one.
            if len(fitted.frame_makers) < 2 or not fitted.names:
                raise
            with suppress(Exception):
                found = answers(fitted.rows(inputs, fitted.frame_makers[1]))
                fitted.frame_makers.reverse()
                return found
            raise

    def answers(rows: Any) -> Any:
        if not scored:
            return estimator.predict(rows)
        classes = list(estimator.classes_)
        scores = _class_scores(estimator, rows)
        if positive is None:
            # The label is not always the class with the best score, as when the estimator has its own threshold.
            pairs = zip(estimator.predict(rows), scores)  # noqa: B905
            return [{"label": label, "score": row[classes.index(label)]} for label, row in pairs]
        for place, name in enumerate(classes):
            if _same_label(name, positive):
                return scores[:, place]
        raise ValueError(f"`positive` is {positive!r}, and the estimator's classes are {', '.join(map(str, classes))}")

    return predict


def _class_scores(estimator: Any, rows: Any) -> Any:
    """One column for each class: its probability, or else its margin."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(rows)
    margins = estimator.decision_function(rows)
    # With two classes there is one margin, which is that of the second.
    return margins if margins.ndim == 2 else margins[:, None] * [-1, 1]


class _Fitted:
    """What an estimator was fitted on. A CSV file's cells arrive as text, also where it was fitted on numbers."""

    def __init__(self, estimator: Any) -> None:
        parts = list(_parts(estimator))
        self.names = list(getattr(estimator, "feature_names_in_", ()))
        self.takes_numbers = hasattr(estimator, "n_features_in_")
        # A DictVectorizer lists a numeric feature under its own name, and any other as `name=value`.
        self.numeric = {name for part in parts for name in getattr(part, "feature_names_", ())}
        self.texts = dict(_text_columns(parts))
        installed = [make for name, make in _FRAME_MAKERS.items() if importlib.util.find_spec(name)]
        self.frame_makers = installed or [_pandas_frame]

    def rows(self, inputs: list[Any], make_frame: FrameMaker | None = None) -> Any:
        """The inputs in the form that the estimator had in fitting."""
        if isinstance(inputs[0], str) and len(self.names) == 1:
            inputs = [{self.names[0]: text} for text in inputs]
        if not isinstance(inputs[0], dict):
            return inputs
        if self.names:
            given = {column_key(name): name for name in inputs[0]}
            keys = {name: given[column_key(name)] for name in self.names if column_key(name) in given}
            columns = {name: [row[key] for row in inputs] for name, key in keys.items()}
            return (make_frame or self.frame_makers[0])(columns, self.texts)
        if self.takes_numbers:
            return [[_number(cell) for cell in row.values()] for row in inputs]
        return [self._with_numbers(row) for row in inputs]

    def _with_numbers(self, row: dict[str, Any]) -> dict[str, Any]:
        typed = dict(row)
        for name in self.numeric.intersection(row):
            typed[name] = _number(row[name])
        return typed


def _number(cell: Any) -> Any:
    if not isinstance(cell, str):
        return _FLAGS[""] if cell is None else cell
    try:
        return float(cell)
    except ValueError:
        return _FLAGS.get(cell.strip().lower(), cell)


def _stays_as_it_is(name: str, values: list[Any], texts: TextColumns) -> bool:
    is_free_text = name in texts and texts[name] is None
    return is_free_text or any(isinstance(cell, (list, dict)) for cell in values)


def _pandas_frame(columns: dict[str, list[Any]], texts: TextColumns) -> Any:
    """The columns, typed as `pandas.read_csv` types them."""
    pandas = importlib.import_module("pandas")
    typed = {}
    for name, values in columns.items():
        cells = pandas.Series(values, dtype=object)
        if _stays_as_it_is(name, values, texts):
            typed[name] = cells
            continue
        written = io.StringIO(cells.to_csv(index=False))
        dtype = object if name in texts else None
        read = pandas.read_csv(written, skip_blank_lines=False, dtype=dtype).iloc[:, 0]
        # A category that the estimator knows, such as "NA", is no missing value.
        typed[name] = read.mask(cells.isin(texts[name]), cells) if name in texts else read
    return pandas.DataFrame(typed)


def _polars_frame(columns: dict[str, list[Any]], texts: TextColumns) -> Any:
    """The columns, typed as `polars.read_csv` types them."""
    polars = importlib.import_module("polars")
    typed = []
    for name, values in columns.items():
        if _stays_as_it_is(name, values, texts):
            typed.append(polars.Series(name, values, strict=False))
            continue
        cells = polars.Series(name, [cell_text(cell) or None for cell in values], polars.String)
        if name in texts:
            typed.append(cells)
        elif cells.null_count() == len(cells):
            typed.append(cells.cast(polars.Float64))
        else:
            written = cells.to_frame().with_row_index(":row").write_csv()
            typed.append(polars.read_csv(io.StringIO(written), infer_schema_length=None)[name])
    return polars.DataFrame(typed)


_FRAME_MAKERS: dict[str, FrameMaker] = {"pandas": _pandas_frame, "polars": _polars_frame}


def _text_columns(parts: list[Any]) -> Iterator[tuple[str, list[Any] | None]]:
    """The columns that were text in fitting, each with its categories, or with None if it is free text."""
    for part in parts:
        names = list(getattr(part, "feature_names_in_", ()))
        whole = [("", part, names)] if hasattr(part, "categories_") else []
        for _, transformer, columns in getattr(part, "transformers_", whole):
            if isinstance(columns, str):
                yield columns, None
                continue
            # Columns may be chosen by number or by a mask. The transformer knows the names that it was given.
            for step in _parts(transformer):
                chosen = getattr(transformer, "feature_names_in_", columns)
                for name, categories in zip(chosen, getattr(step, "categories_", ())):  # noqa: B905
                    if any(isinstance(category, str) for category in categories):
                        yield name, list(categories)


def _parts(found: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """An estimator and all those inside it, under whichever attribute a pipeline or a wrapper keeps them."""
    seen = set() if seen is None else seen
    if isinstance(found, (list, tuple)):
        inner = list(found)
    elif id(found) not in seen and _is_part(found):
        seen.add(id(found))
        yield found
        inner = list(getattr(found, "__dict__", {}).values())
    else:
        return
    for each in inner:
        yield from _parts(each, seen)


def _is_part(found: Any) -> bool:
    """A calibrated classifier keeps its estimators in objects that are none themselves."""
    return not isinstance(found, type) and (hasattr(found, "get_params") or hasattr(found, "predict_proba"))
