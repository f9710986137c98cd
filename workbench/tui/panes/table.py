"""The panes, in the order of their digits. A pane's module is imported once there is a result to show."""

from msgspec import Struct


class Tab(Struct, frozen=True):
    name: str
    title: str
    target: str
    about: str
    always: bool = False
    """Every suite has it, so its tab is drawn before the first result."""


PANES = (
    Tab("gate", "Gate", "workbench.tui.panes.gate:GatePane", "Every line, and why it holds or fails", always=True),
    Tab(
        "diff", "Diff", "workbench.tui.panes.diff:DiffPane", "The cases that broke, were fixed or changed", always=True
    ),
    Tab("must-pass", "Must-pass", "workbench.tui.panes.must_pass:MustPassPane", "The cases that may never fail"),
    Tab("whatif", "What-if", "workbench.tui.panes.whatif:WhatIfPane", "Slide a threshold and see what it costs"),
    Tab("cases", "Cases", "workbench.tui.panes.cases:CasesPane", "Browse, search and filter every split", always=True),
    Tab("hygiene", "Hygiene", "workbench.tui.panes.hygiene:HygienePane", "Leaks, conflicts and gaps in the cases"),
    Tab("ledger", "Ledger", "workbench.tui.panes.ledger:LedgerPane", "Line changes, readings and decisions"),
)
