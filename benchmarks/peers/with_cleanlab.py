"""cleanlab's own recipe for text: TF-IDF and five-fold logistic regression. Prints the likeliest wrong labels' ids."""

import json
import sys

import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

cases, most = pd.read_csv(sys.argv[1], dtype=str), int(sys.argv[2])
labels = pd.factorize(cases["label"])[0]
words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit_transform(cases["text"])
chances = cross_val_predict(LogisticRegression(C=10, max_iter=1000), words, labels, cv=5, method="predict_proba")
rankings = {}
for method in ("self_confidence", "normalized_margin"):
    rankings[method] = get_label_quality_scores(labels, chances, method=method).argsort()
    rankings[f"{method}, filtered"] = find_label_issues(labels, chances, return_indices_ranked_by=method, n_jobs=1)
print(json.dumps({name: cases["id"].iloc[rows[:most]].tolist() for name, rows in rankings.items()}))
