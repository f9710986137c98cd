"""Tells what a spreadsheet did to a cell by itself from what a person corrected."""

import re

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_PART = rf"(?:\d{{1,4}}|{_MONTH})"
_DATE = rf"{_PART}(?:[-/. ] ?{_PART}){{1,2}}\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d)?(?:\.\d+)?(?: ?[ap]m)?"
_DATE_OR_TIME = re.compile(rf"{_DATE}(?:,? {_TIME})?|{_TIME}", re.IGNORECASE)
_NUMBER = re.compile(r"(?P<currency>[$€£]?)(?P<amount>-?[\d.]+(?:e[+-]?\d+)?)(?P<percent>%?)", re.IGNORECASE)
_LONGEST_DATE = 35
_DIGITS_KEPT = 9
"""Excel saves a long decimal as it shows it, with about this many digits."""


def same_value(before: str | None, after: str | None) -> bool:
    """Whether two cells differ only in their form, as 007 and 7 do, or true and TRUE, or 03/04/2024 and 3/4/2024."""
    old = _trimmed(before)
    new = _trimmed(after)
    if old == new:
        return True
    if old.lower() in ("true", "false"):
        return old.lower() == new.lower()
    if _is_date(new):
        return _without_leading_zeros(old) == _without_leading_zeros(new)
    return _same_number(old, new)


def _trimmed(cell: str | None) -> str:
    return (cell or "").replace("\r\n", "\n").strip()


def may_be_reformatted_date(before: str | None, after: str | None) -> bool:
    """Whether a cell became a date or a time in another form than it had, as when 2024-03-04 or 3-4 becomes 3/4/2024.

    Nothing in the file says which number is the month, so such a cell cannot be told from a correction.
    """
    old = (before or "").strip()
    new = (after or "").strip()
    could_be_read_as_date = len(old) <= _LONGEST_DATE and any(letter.isdigit() for letter in old)
    return could_be_read_as_date and _is_date(new) and _form(old) != _form(new)


def _is_date(cell: str) -> bool:
    if not _DATE_OR_TIME.fullmatch(cell):
        return False
    # With one point, as in 3.4, the cell is a number. With two, as in 3.4.2024, it is a date.
    is_number = cell.count(".") <= 1 and _NUMBER.fullmatch(cell.replace(".", ""))
    return not is_number


def _form(cell: str) -> str:
    """The cell with a letter in place of each year, other number and word."""
    cell = re.sub(r"[^\W\d]+", "w", cell)
    return re.sub(r"\d+", lambda number: "y" if len(number[0]) == 4 else "n", cell)


def _without_leading_zeros(cell: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)", "", cell)


def _same_number(old: str, new: str) -> bool:
    if "." in old and new == old.replace(".", ","):
        return True
    was = _NUMBER.fullmatch(old.removeprefix("+"))
    now = _NUMBER.fullmatch(new)
    if not (was and now):
        return False
    if was["currency"] != now["currency"] or was["percent"] != now["percent"]:
        return False
    try:
        old_amount = float(was["amount"])
        new_amount = float(now["amount"])
    except ValueError:
        return False
    if "E+" in new:  # Excel saves a long whole number with six digits, as 1.23457E+15.
        return f"{old_amount:.5e}" == f"{new_amount:.5e}"
    decimals = len(now["amount"].partition(".")[2])
    may_be_rounded = decimals > 0 and sum(map(str.isdigit, new)) >= _DIGITS_KEPT
    if may_be_rounded:
        return round(old_amount, decimals) == new_amount
    return old_amount == new_amount
