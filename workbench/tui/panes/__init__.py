"""The base classes of the panes, and the table that lists the panes."""
