"""The least that Python and Polars can do: no validation, no isolation, no report."""

import runpy

import polars as pl

predict = runpy.run_path("candidates/rules.py")["predict"]
cases = pl.read_ndjson("cases/queries.jsonl")
cases = cases.with_columns(right=pl.Series([predict(text) for text in cases["text"].to_list()]) == pl.col("intent"))
print(cases["right"].mean(), cases.group_by("intent").agg(pl.col("right").mean())["right"].min())
