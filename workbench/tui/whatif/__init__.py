"""The What-if pane."""
