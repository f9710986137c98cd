"""Lets git merge two branches that each added cases to one file."""

import re

from workbench.base.merge_rules import keep_both_sides, stop_keeping_both_sides
from workbench.base.repo import top_of
from workbench.cases.model import Cases
from workbench.cases.read import format_of
from workbench.suite.model import Suite


def allow_merges(suite: Suite, cases: Cases, written: list[str]) -> None:
    """Git merges by lines, and could join the halves of two CSV rows that span lines. Such a file gets no rule."""
    if top_of(suite.root) is None:
        return
    for table in (table for table in cases.tables if table.name in written):
        path = suite.root / table.name
        # Every character but the plainest is matched by `?`, which spares us git's rules for quoting.
        pattern = "/" + re.sub(rb"[^\w.-]", b"?", path.name.encode()).decode()
        if format_of(table.name).has_header and any(cells.str.contains("\n").any() for cells in table.frame):
            stop_keeping_both_sides(path.parent, pattern)
        else:
            keep_both_sides(path, [pattern])
