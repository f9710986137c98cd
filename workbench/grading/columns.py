"""The names of the outcome columns that exist once for each check, `also` field or extra key of an answer."""

from collections.abc import Iterable


def expected(field: str) -> str:
    """The right answer for an `also` field."""
    return f"also_truth:{field}"


def given(field: str) -> str:
    """The system's answer for an `also` field."""
    return f"also:{field}"


def right(field: str) -> str:
    """Whether that answer is right. Null where the case is not graded on the field."""
    return f"also_ok:{field}"


def holds(check: str) -> str:
    """Whether a check holds. Null where it does not apply."""
    return f"check:{check}"


def why(check: str) -> str:
    """What a check found."""
    return f"why:{check}"


def extra(key: str) -> str:
    """An extra key of the answers, which is kept and shown but not graded."""
    return f"extra:{key}"


def named(columns: Iterable[str], *prefixes: str) -> dict[str, str]:
    """Maps each column with one of the prefixes to its field or check. `why("")` is the prefix of all reasons."""
    return {name: name.partition(":")[2] for name in columns if name.startswith(prefixes)}


def graded(columns: Iterable[str]) -> dict[str, str]:
    """The columns that, like the label, must be right for a case to pass."""
    return named(columns, right(""), holds(""))


def skipped(check: str) -> str:
    """Whether a judge was not asked, since another check had already failed."""
    return f"skipped:{check}"
