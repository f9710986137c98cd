"""The `[[check]]` tables."""

from typing import Annotated

from workbench.suite.base import Keys, doc


class Check(Keys, frozen=True):
    name: Annotated[str, doc("What lines and reports call this check")]
    where: Annotated[str | None, doc("SQL over the cases' columns: the cases that it applies to")] = None
    negate: Annotated[bool, doc("Pass when the check does not hold")] = False
    contains: Annotated[str | None, doc("Text that the output holds. {column} is the case's value")] = None
