"""The script that most teams start with."""

import runpy

import pandas as pd
from sklearn.metrics import accuracy_score, recall_score

predict = runpy.run_path("candidates/rules.py")["predict"]
cases = pd.read_json("cases/queries.jsonl", lines=True)
given = cases["text"].map(predict)
print(accuracy_score(cases["intent"], given), recall_score(cases["intent"], given, average=None, zero_division=0).min())
