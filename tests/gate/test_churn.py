import random

import polars as pl
import pytest

from workbench.gate.churn import NOT_MEASURED, churn_of


@pytest.mark.parametrize("seed", range(5))
def test_churn_at_any_threshold_is_the_share_of_answers_that_differ(seed):
    rng = random.Random(seed)
    old, new = (
        [{"score": rng.randrange(5) / 4, "over": rng.choice("ab"), "under": rng.choice("bc")} for _ in range(30)]
        for _ in range(2)
    )
    differs = [rng.random() < 0.1 for _ in old]
    churn = churn_of(pl.DataFrame(old), pl.DataFrame(new), pl.Series(differs))

    def label(row, threshold):
        return row["over"] if row["score"] >= threshold else row["under"]

    for threshold in (-1, 0, 0.25, 0.3, 0.5, 0.75, 1, 2):
        changed = [
            other or label(was, threshold) != label(now, threshold)
            for was, now, other in zip(old, new, differs, strict=True)
        ]
        assert churn.at(threshold).collect().rows() == [(pytest.approx(sum(changed) / 30), 30)]


def test_churn_that_was_not_measured_has_no_value():
    assert NOT_MEASURED.at(0.5).collect().rows() == [(None, 0)]
