"""An answer means what its library means by it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from tests.conftest import FLOOR, NOTES
from workbench.systems.worker.ml_libraries import estimator_function, top_ranked

TEXTS, KINDS = ([row[key] for row in NOTES] for key in ("text", "kind"))


def fitted(last, labels=KINDS):
    return make_pipeline(CountVectorizer(), last).fit(TEXTS, labels)


def test_the_label_is_what_predict_says():
    model = fitted(FixedThresholdClassifier(LogisticRegression(), threshold=0.99))
    answers = estimator_function(model, True, None)(TEXTS)
    assert [answer["label"] for answer in answers] == list(model.predict(TEXTS)) == ["fruit"] * 4
    assert [answer["score"] for answer in answers] == list(model.predict_proba(TEXTS)[:, 0])


@pytest.mark.parametrize("positive", ["1.0", "1"])
def test_float_classes(positive):
    model = fitted(LogisticRegression(), [1.0, 1.0, 0.0, 0.0])
    assert list(estimator_function(model, True, positive)(TEXTS)) == list(model.predict_proba(TEXTS)[:, 1])


def test_margins_stand_in_for_probabilities():
    model = fitted(LinearSVC())
    assert list(estimator_function(model, True, "veg")(TEXTS)) == list(model.decision_function(TEXTS))
    assert all(answer["score"] > 0 for answer in estimator_function(model, True, None)(TEXTS))


@pytest.mark.parametrize("decides", ["Paid", "amount", "plan", "zip"])
def test_a_frame_is_typed_and_ordered_as_in_fitting(tmp_path, decides):
    random = np.random.default_rng(0)
    choices = {"Paid": ["True", "False"], "amount": ["", "2.5"], "plan": ["", "gold"], "zip": ["01", "1"]}
    cells = pd.DataFrame({name: random.choice(values, 40) for name, values in choices.items()})
    cells.to_csv(tmp_path / "rows.csv", index=False)
    frame, labels = pd.read_csv(tmp_path / "rows.csv", dtype={"zip": str}), cells[decides] == choices[decides][0]
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["Paid", "plan", "zip"]), remainder="passthrough"
    )
    model = make_pipeline(encoder, DecisionTreeClassifier(random_state=0)).fit(frame, labels)
    inputs = cells[cells.columns[::-1]].rename(columns=str.lower).to_dict("records")
    predict = estimator_function(model, False, None)
    assert list(predict(inputs)) == list(labels)
    assert [predict([row])[0] for row in inputs[:6]] == list(labels[:6])


WRAPPERS = {
    "plain": lambda model: model,
    "calibrated": lambda model: CalibratedClassifierCV(model, cv=2),
    "voting": lambda model: VotingClassifier([("one", model)]),
    "stacking": lambda model: StackingClassifier([("one", model)], cv=2),
    "frozen": lambda model: CalibratedClassifierCV(FrozenEstimator(model.fit(SEATS, SEAT_LABELS)), cv=2),
}
SEATS = pl.DataFrame({"seat": ["10", "A9"] * 10, "bags": [1, 1, None, None] * 5, "paid": [True] * 20})
SEAT_LABELS = ["aisle", "window"] * 10


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("seat", ["seat", 0])
def test_a_category_that_looks_like_a_number_stays_text_in_any_wrapper(wrapper, seat):
    encoder = make_column_transformer((OneHotEncoder(sparse_output=False), [seat]), remainder="passthrough")
    model = WRAPPERS[wrapper](make_pipeline(encoder, DecisionTreeClassifier())).fit(SEATS, SEAT_LABELS)
    predict = estimator_function(model, False, None)
    inputs = [{"Paid": "True", "bags": "", "seat": "10"}, {"Paid": True, "bags": 1, "seat": 10}]
    assert [predict([row])[0] for row in inputs] == ["aisle", "aisle"]
    assert list(predict([*inputs, inputs[0] | {"seat": "A9"}])) == ["aisle", "aisle", "window"]


def test_an_estimator_that_uses_polars_itself_gets_a_polars_frame():
    doubled = FunctionTransformer(lambda frame: frame.select(pl.col("size") * 2))
    model = make_pipeline(doubled, DecisionTreeClassifier()).fit(pl.DataFrame({"size": [1, 9]}), ["small", "large"])
    assert list(estimator_function(model, False, None)([{"size": "9"}, {"size": "1"}])) == ["large", "small"]


def test_numbers_reach_other_estimators_as_numbers():
    inputs, labels = [{"size": "1", "ripe": "True"}, {"size": "9", "ripe": "True"}], ["small", "large"]
    rows = [{"size": 1, "ripe": True}, {"size": 9, "ripe": True}]
    by_name = make_pipeline(DictVectorizer(), DecisionTreeClassifier()).fit(rows, labels)
    by_place = DecisionTreeClassifier().fit([[1, 1], [9, 1]], labels)
    assert [list(estimator_function(model, False, None)(inputs)) for model in (by_name, by_place)] == [labels] * 2


HAM, SPAM = {"label": "ham", "score": 0.8}, {"label": "spam", "score": 0.2}


@pytest.mark.parametrize(
    "ranking", [[SPAM, HAM], [[HAM, SPAM]], {"sequence": "hi", "labels": ["ham", "spam"], "scores": [0.8, 0.2]}]
)
def test_a_ranking_gives_its_best_label_or_the_positive_one(ranking):
    assert (top_ranked(ranking, None), top_ranked(ranking, "Spam")) == (HAM, SPAM)


@pytest.mark.parametrize("other", [[], ["a", "b"], [{"label": "place", "score": 0.9, "start": 0}]])
def test_other_lists_are_not_rankings(other):
    assert top_ranked(other, None) is other


@pytest.mark.parametrize(
    ("answer", "scores"),
    [
        ("[{'label': kind, 'score': 0.9}]", [0.9, 0.9, 0.1, 0.1]),
        ("{'label': kind, 'score': 0.9 if kind == 'fruit' else 0.2}", [0.9, 0.9, 0.2, 0.2]),
    ],
)
def test_a_score_belongs_to_its_label_unless_one_is_under_a_half(project, answer, scores):
    code = f"def predict(text):\n    kind = 'fruit' if 'apple' in text else 'veg'\n    return {answer}"
    project.notes('[score]\nthreshold = 0.5\npositive = "fruit"\n' + FLOOR, code=code)
    assert project.gate().gate.cases["score"].to_list() == scores
