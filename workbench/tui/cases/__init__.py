"""The list of cases and the view of one case, which several panes use."""
