"""The table of field kinds: how each one reads, compares, counts and shows a value.

Every value is kept as text in one canonical form, so the rest of the package can store, group and veil it like a label.
That form is itself a valid cell: `bill`, `["bill","late"]`, `[{"type":"to","value":"home"}]` or `["B-PER","O"]`.
"""

from workbench.cases.kinds.entities import EntitiesKind
from workbench.cases.kinds.label import NONE, Kind, first_list
from workbench.cases.kinds.lists import AnyKind, SetKind, VotesKind
from workbench.cases.kinds.tags import TagsKind

__all__ = ["KINDS", "NONE", "EntitiesKind", "Kind", "TagsKind", "first_list"]

KINDS: dict[str, Kind] = {
    "label": Kind(),
    "set": SetKind(),
    "any": AnyKind(),
    "votes": VotesKind(),
    "entities": EntitiesKind(),
    "tags": TagsKind(),
}
