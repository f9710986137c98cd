"""Calls scikit-learn estimators with inputs in their fitted form, and reads the rankings of Hugging Face pipelines."""

from __future__ import annotations

import importlib
import io
from collections.abc import Callable, Iterator
from typing import Any

from ...base.words import column_key

_FLAGS = {"true": 1.0, "false": 0.0, "": float("nan")}


def _same_label(one: object, other: object) -> bool:
    """Whether two names stand for one class, as `Spam` and `spam` do, or `1.0` and `1`."""
    first, second = (str(name).strip().lower().removesuffix(".0") for name in (one, other))
    return first == second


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
    if positive is not None and (named := [item for item in ranking if _same_label(item["label"], positive)]):
        return named[0]
    return max(ranking, key=lambda item: item["score"])


def is_estimator(found: Any) -> bool:
    """An estimator's `predict` takes only lists, so it gets batches without `batch = true`."""
    return hasattr(found, "get_params") and hasattr(found, "predict")


def estimator_function(estimator: Any, scored: bool, positive: str | None) -> Callable[[list[Any]], Any]:
    def predict(inputs: list[Any]) -> Any:
        rows = _as_fitted(estimator, inputs)
        if not scored:
            return estimator.predict(rows)
        classes, scores = list(estimator.classes_), _class_scores(estimator, rows)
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


def _as_fitted(estimator: Any, inputs: list[Any]) -> Any:
    """A CSV file's cells arrive as text, and an estimator that was fitted on numbers would misread them."""
    names, first = list(getattr(estimator, "feature_names_in_", ())), inputs[0]
    if isinstance(first, str) and len(names) == 1:
        return _frame(estimator, [{names[0]: text} for text in inputs], names)
    if not isinstance(first, dict):
        return inputs
    if names:
        return _frame(estimator, inputs, names)
    if hasattr(estimator, "n_features_in_"):
        return [[_number(cell) for cell in row.values()] for row in inputs]
    # A DictVectorizer lists a numeric feature under its own name, and any other as `name=value`.
    numeric = {name for step in _steps(estimator) for name in getattr(step, "feature_names_", ())}
    return [{name: _number(cell) if name in numeric else cell for name, cell in row.items()} for row in inputs]


def _number(cell: Any) -> Any:
    if not isinstance(cell, str):
        return _FLAGS[""] if cell is None else cell
    try:
        return float(cell)
    except ValueError:
        return _FLAGS.get(cell.strip().lower(), cell)


def _frame(estimator: Any, inputs: list[dict[str, Any]], names: list[str]) -> Any:
    """The fitted columns, in their order and spelling, and typed as `pandas.read_csv` types them."""
    pandas = importlib.import_module("pandas")
    given = {column_key(name): name for name in inputs[0]}
    texts, columns = dict(_text_columns(estimator)), {}
    for name in (name for name in names if column_key(name) in given):
        cells = pandas.Series([row[given[column_key(name)]] for row in inputs], dtype=object)
        if texts.get(name, ()) is None or any(isinstance(cell, (list, dict)) for cell in cells):
            columns[name] = cells
            continue
        written = io.StringIO(cells.to_csv(index=False))
        read = pandas.read_csv(written, skip_blank_lines=False, dtype=object if name in texts else None).iloc[:, 0]
        # A category that the estimator knows, such as "NA", is no missing value.
        columns[name] = read.mask(cells.isin(texts[name]), cells) if name in texts else read
    return pandas.DataFrame(columns)


def _text_columns(estimator: Any) -> Iterator[tuple[str, list[Any] | None]]:
    """The columns that were text in fitting, each with its categories, or with None if it is free text."""
    for step in _steps(estimator):
        whole = [("", step, list(getattr(step, "feature_names_in_", ())))] if hasattr(step, "categories_") else []
        for _, transformer, columns in getattr(step, "transformers_", whole):
            if isinstance(columns, str):
                yield columns, None
                continue
            for encoder in _steps(transformer):
                for name, categories in zip(columns, getattr(encoder, "categories_", ())):  # noqa: B905
                    if any(isinstance(category, str) for category in categories):
                        yield name, list(categories)


def _steps(estimator: Any) -> Iterator[Any]:
    """An estimator, and those inside it if it is a pipeline, a search or a wrapper."""
    yield estimator
    inner = [getattr(estimator, name, None) for name in ("best_estimator_", "estimator_")]
    for part in (*inner, *(step for _, step in getattr(estimator, "steps", ()))):
        if part is not None:
            yield from _steps(part)
