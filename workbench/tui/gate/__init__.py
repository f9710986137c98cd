"""The parts of the Gate pane."""
