from workbench.tui.panes.cases import CasesPane as GatePane  # TEMPORARY

__all__ = ["GatePane"]
