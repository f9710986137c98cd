"""The parts of the What-if pane."""
