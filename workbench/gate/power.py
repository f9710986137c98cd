"""The smallest drop that a number of cases can detect, and the number of cases that a drop needs.

To detect a drop is to tell it from chance (McNemar's test, p < 0.05) four times in five. `swapped` is the share of
cases that a change fixes while breaking as many others. Those flips hide a drop, so 0 is the best case.
"""

from math import ceil, sqrt

_Z = 1.96 + 0.84
"""The standard errors that a drop must span: for a test at 5%, and to pass that test four times in five."""


def smallest_drop(cases: float, swapped: float = 0) -> float | None:
    """None if these cases are too few to detect any drop."""
    if cases <= 0:
        return None
    drop = (_Z**2 + sqrt(_Z**4 + 8 * _Z**2 * cases * swapped)) / (2 * cases)
    return drop if drop <= 1 else None


def cases_to_detect(drop: float, swapped: float = 0) -> int:
    return ceil(_Z**2 * (2 * swapped + drop) / drop**2 - 1e-9)
