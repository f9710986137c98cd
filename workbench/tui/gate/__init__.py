"""The Gate pane."""
