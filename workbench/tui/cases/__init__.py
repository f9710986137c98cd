"""The Cases pane, and the lists and details of cases that other panes use too."""
