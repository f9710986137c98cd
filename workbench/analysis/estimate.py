"""The change in accuracy on traffic, from labels on a random sample of the inputs whose answer changed.

An input whose answer did not change cannot move accuracy, so it needs no label.
"""

from hashlib import sha256
from math import sqrt
from random import Random

import polars as pl

from workbench.gate.bounds import Z95
from workbench.result.traffic import Estimate
from workbench.run.traffic import TrafficRun

FEWEST_LABELS = 5
MOST_SKIPPED = 0.2
"""The share of a sample that may lack labels, since a labeller skips or drops some inputs."""


def sampling_order(run: TrafficRun) -> pl.Series:
    """The rows whose label changed, shuffled, so that the first N are a random sample for any N.

    The changes themselves seed the shuffle. So a candidate that was tuned on one sample is never scored on it.
    """
    if run.comparison is None or run.traffic.cases.label_column is None:
        return pl.Series(dtype=pl.UInt32)
    rows = run.comparison.rows.with_columns(key=run.traffic.keys).with_row_index("row")
    rows = rows.filter("changed", pl.col("field") == run.new.fields.columns[0]).sort("key", "old", "new", "row")
    seed = sha256(rows.select("key", "old", "new").write_csv().encode()).digest()
    order = rows["row"].to_list()
    Random(seed).shuffle(order)
    return pl.Series(order, dtype=pl.UInt32)


def estimate_of(run: TrafficRun) -> Estimate | None:
    labelled = run.traffic.cases.meta["label"].is_not_null()
    if run.old is None or not labelled.any():
        return None
    gain = run.new.facts["right"].cast(pl.Int8) - run.old.facts["right"].cast(pl.Int8)
    gains = pl.select(pl.when(labelled).then(gain)).to_series()[sampling_order(run)]
    return estimated(gains, len(labelled), run.traffic.total)


def estimated(gains: pl.Series, inputs: int, total: int) -> Estimate | None:
    """`gains` has 1, 0, -1 or null (no label) for each changed input, in random order.

    The systems were asked about `inputs` of the `total` inputs.
    """
    known, changed = gains.is_not_null(), len(gains)
    ends = (known & (known.cum_sum() >= (1 - MOST_SKIPPED) * pl.int_range(1, changed + 1, eager=True))).arg_true()
    sample = gains.head(ends[-1] + 1 if len(ends) else 0)
    n, size = sample.count(), len(sample)
    if n == 0 or n < min(FEWEST_LABELS, changed):
        return None
    wins, losses = int((sample == 1).sum()), int((sample == -1).sum())

    def end(sign: int) -> float:
        """One end of Bonett and Price's interval. Skipped inputs count as gains for the top, and as losses below."""
        won, lost = (wins + size - n, losses) if sign > 0 else (wins, losses + size - n)
        up, down, rest = (won + 1) / (size + 2), (lost + 1) / (size + 2), changed - size
        change = (won - lost + rest * (up - down)) / inputs
        variance = (up + down - (up - down) ** 2) * (rest**2 / (size + 2) + rest) / inputs**2
        # Where the inputs are themselves a sample of the file, that adds its own error.
        variance += max(0, (up + down) * changed / inputs - change**2) / inputs * (1 - inputs / total)
        most = 1 if inputs < total else (sign * (won - lost) + rest) / inputs
        return sign * min(sign * change + Z95 * sqrt(variance), most)

    return Estimate(n, (wins - losses) / n * changed / inputs, (end(-1), end(1)))
