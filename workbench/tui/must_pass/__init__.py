"""The Must-pass pane."""
