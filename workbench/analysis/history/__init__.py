"""The candidate as it was at each save and commit: its source, and its outcome on each case."""
