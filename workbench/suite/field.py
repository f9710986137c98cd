"""The `[fields]` table: what each graded field holds."""

from typing import Annotated, Literal

from msgspec import Meta

from workbench.suite.base import SuiteTable, doc

KindName = Literal["label", "set", "any", "votes", "entities", "tags"]
_KINDS = "`label` (one), `set` (all of these), `any` (one of these), `votes` (the majority), `entities` or `tags`"


class FieldTable(SuiteTable, frozen=True):
    kind: Annotated[KindName, doc(_KINDS)] = "label"
    separator: Annotated[str, Meta(min_length=1, description='Between the labels in a cell, as in "a,b"')] | None = None
    names: Annotated[tuple[str, ...], doc("The labels that the numbers 0, 1, 2… stand for")] = ()
    columns: Annotated[tuple[str, ...], doc("For a `set`: a column for each label, which holds 1 or 0")] = ()

    def __post_init__(self) -> None:
        if self.columns and self.kind != "set":
            raise ValueError('`columns` goes with kind = "set"')
        if not are_class_names(self.names):
            raise ValueError("`names` needs a different name for each number, and no name may be a number itself")

    @property
    def takes_lists(self) -> bool:
        """Whether a system may give several items. `Kind` cannot say, since systems start before Polars loads."""
        return self.kind in ("set", "entities", "tags")


def are_class_names(names: tuple[str, ...]) -> bool:
    """If a name were a number, nobody could tell whether an answer gives the name or the number of a class."""
    if len(set(names)) < len(names):
        return False
    return all(name.strip() and not name.strip().isdecimal() for name in names)


ONE_LABEL = FieldTable("label")
