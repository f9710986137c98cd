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
    label_field = run.new.fields.columns[0]
    rows = rows.filter("changed", pl.col("field") == label_field)
    rows = rows.sort("key", "old", "new", "row")
    changes = rows.select("key", "old", "new").write_csv()
    seed = sha256(changes.encode()).digest()
    order = rows["row"].to_list()
    Random(seed).shuffle(order)
    return pl.Series(order, dtype=pl.UInt32)


def estimate_of(run: TrafficRun) -> Estimate | None:
    labelled = run.traffic.cases.meta["label"].is_not_null()
    if run.old is None or not labelled.any():
        return None
    right_now = run.new.facts["right"].cast(pl.Int8)
    right_before = run.old.facts["right"].cast(pl.Int8)
    gain = right_now - right_before
    gains = pl.select(pl.when(labelled).then(gain)).to_series()
    return estimated(gains[sampling_order(run)], len(labelled), run.traffic.total)


def estimated(gains: pl.Series, inputs: int, total: int) -> Estimate | None:
    """`gains` has 1, 0, -1 or null (no label) for each changed input, in random order.

    The systems were asked about `inputs` of the `total` inputs.
    """
    changed = len(gains)
    sample = _labelled_start(gains)
    size = len(sample)
    labelled = sample.count()
    if labelled == 0 or labelled < min(FEWEST_LABELS, changed):
        return None
    wins = int((sample == 1).sum())
    losses = int((sample == -1).sum())
    skipped = size - labelled
    unsampled = changed - size

    def end(won: int, lost: int, sign: int) -> float:
        """One end of Bonett and Price's interval: the top if `sign` is 1, and the bottom if it is -1."""
        win_rate = (won + 1) / (size + 2)
        loss_rate = (lost + 1) / (size + 2)
        net_rate = win_rate - loss_rate
        flip_rate = win_rate + loss_rate
        change = (won - lost + unsampled * net_rate) / inputs
        variance = (flip_rate - net_rate**2) * (unsampled**2 / (size + 2) + unsampled) / inputs**2
        # Where the inputs are themselves a sample of the file, that adds its own error.
        variance += max(0, flip_rate * changed / inputs - change**2) / inputs * (1 - inputs / total)
        distance = sign * change + Z95 * sqrt(variance)
        if inputs < total:
            return sign * min(distance, 1)
        # The whole file was run, so at most every unsampled input can go this way.
        farthest = (sign * (won - lost) + unsampled) / inputs
        return sign * min(distance, farthest)

    # Skipped inputs count as losses for the bottom of the interval, and as gains for its top.
    bottom = end(wins, losses + skipped, sign=-1)
    top = end(wins + skipped, losses, sign=1)
    change = (wins - losses) / labelled * changed / inputs
    return Estimate(labelled, change, (bottom, top))


def _labelled_start(gains: pl.Series) -> pl.Series:
    """The longest start of the list that ends with a labelled input, and has few enough inputs without a label."""
    has_label = gains.is_not_null()
    length = pl.int_range(1, len(gains) + 1, eager=True)
    has_enough_labels = has_label.cum_sum() >= (1 - MOST_SKIPPED) * length
    ends = (has_label & has_enough_labels).arg_true()
    if ends.is_empty():
        return gains.head(0)
    return gains.head(ends[-1] + 1)
