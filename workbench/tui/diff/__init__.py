"""The Diff pane."""
