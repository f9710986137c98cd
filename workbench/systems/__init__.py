"""One module per source of answers."""
