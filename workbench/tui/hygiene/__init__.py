"""The Hygiene pane."""
