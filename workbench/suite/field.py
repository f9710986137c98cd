"""The `[fields]` table: what each graded field holds."""

from typing import Annotated, Literal

from msgspec import Meta

from workbench.suite.base import SuiteTable, doc

KindName = Literal["label", "set", "any", "entities"]


class FieldTable(SuiteTable, frozen=True):
    kind: Annotated[KindName, doc("`label` (one), `set` (all of these), `any` (one of these) or `entities`")]
    separator: Annotated[str, Meta(min_length=1, description='Between the labels in a cell, as in "a,b"')] | None = None

    @property
    def takes_lists(self) -> bool:
        """Whether a system may give several items. `Kind` cannot say, since systems start before Polars loads."""
        return self.kind in ("set", "entities")


ONE_LABEL = FieldTable("label")
