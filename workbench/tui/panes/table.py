"""The panes, in the order of their digits. A pane's module is imported once there is a result to show."""

from msgspec import Struct


class Tab(Struct, frozen=True):
    name: str
    title: str
    target: str
    about: str
    always: bool = False
    """Every suite has this pane, so its tab is drawn before the first result."""
    needs_answers: bool = True


PANES = (
    Tab("gate", "Gate", "workbench.tui.gate.pane:GatePane", "Every line, and why it holds or fails", always=True),
    Tab("diff", "Diff", "workbench.tui.diff.pane:DiffPane", "The cases that broke, were fixed or changed", always=True),
    Tab("must-pass", "Must-pass", "workbench.tui.must_pass.pane:MustPassPane", "The cases that may never fail"),
    Tab("whatif", "What-if", "workbench.tui.whatif.pane:WhatIfPane", "Slide a threshold and see what it costs"),
    Tab(
        "cases",
        "Cases",
        "workbench.tui.cases.pane:CasesPane",
        "Browse, search and filter every split",
        always=True,
        needs_answers=False,
    ),
    Tab(
        "hygiene",
        "Hygiene",
        "workbench.tui.hygiene.pane:HygienePane",
        "Leaks, conflicts and gaps in the cases",
        needs_answers=False,
    ),
    Tab("history", "History", "workbench.tui.history.pane:HistoryPane", "Saves, commits and the ledger"),
    Tab("rules", "Rules", "workbench.tui.rules.pane:RulesPane", "What each rule does, and which to write next"),
)
