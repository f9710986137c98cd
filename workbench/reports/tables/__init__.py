"""Each table is defined once, here, for both its pane and its report."""
