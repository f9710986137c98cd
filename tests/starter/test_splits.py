import random

import polars as pl
import pytest

from workbench.cases.read import read_table
from workbench.hygiene.splitting import to_holdout


def invented(seed, size=300):
    draw = random.Random(seed)
    texts = [" ".join("".join(draw.choices("abcdefghij", k=6)) for _ in range(7)) for _ in range(size)]
    rows = [{"text": text, "label": "aaaabbc"[at % 7], "group": None, "kin": at} for at, text in enumerate(texts)]
    rows += [row | {"text": row["text"].upper() + "!"} for row in rows[:20]]
    rows += [row | {"text": "hello " + row["text"]} for row in rows[20:40]]
    for at in range(40, 100):
        rows[at] |= {"group": draw.choice("gG") + str(at // 4), "kin": -(at // 4)}
    return pl.DataFrame(rows, infer_schema_length=None)


def with_splits(frame):
    return frame.with_columns(in_holdout=to_holdout(frame["text"], frame["label"], frame["group"], 0.3))


@pytest.mark.parametrize("seed", range(4))
def test_by_label_with_related_cases_together_in_any_order(seed):
    frame = with_splits(invented(seed))
    assert frame.group_by("kin").agg(pl.col("in_holdout").n_unique())["in_holdout"].max() == 1
    assert frame.group_by("label").agg(pl.col("in_holdout").mean())["in_holdout"].is_between(0.26, 0.34).all()
    assert with_splits(frame.sample(fraction=1, shuffle=True, seed=seed)).sort("text").equals(frame.sort("text"))


def test_a_rare_label_is_on_both_sides():
    assert to_holdout(pl.Series(["one", "two"]), pl.Series(["a", "a"]), share=0.1).sum() == 1


def test_new_cases_follow_their_near_duplicates():
    texts, placed = pl.Series(["one", "two", "One!", "TWO"]), pl.Series([True, False, None, None])
    assert to_holdout(texts, pl.Series(["a"] * 4), placed=placed).to_list() == [True, False, True, False]


@pytest.mark.parametrize("name", ["food.csv", "food.jsonl"])
def test_the_copy_loses_no_row_or_cell(project, init, name):
    frame = (
        invented(0, 100)
        .rename({"kin": "Kin Number"})
        .with_columns(code=pl.lit("007"), note=pl.lit(' a "b",\nc;é'), nothing=pl.lit(None, pl.String))
    )
    nested = frame.with_columns(meta=pl.struct(tags=pl.lit([1, 2])), flag=True)
    source = project.write(name, frame.write_csv(separator=";") if name.endswith("csv") else nested.write_ndjson())
    init(name, candidate="a:b", paid=False, run=False, holdout_share="25%", input="text")
    before, after = (read_table(path.read_bytes(), name) for path in (source, project.root / "cases" / name))
    assert after.frame.drop("split").equals(before.frame)
    assert (after.typed, after.headers) == (before.typed, before.headers | {"split": "split"})
    assert set(after.frame["split"]) == {"dev", "holdout"}


def test_a_split_column_under_another_name(project, init):
    project.write("food.csv", "text,kind,Subset\napple pie,a,Train\nplum jam,a,Test\nleek soup,b,Test\n")
    project.write("rules.py", "def predict(text): return 'a'\n")
    assert "plum" not in init(paid=False)
    assert project.gate().veiled.to_list() == [False, True, True]
