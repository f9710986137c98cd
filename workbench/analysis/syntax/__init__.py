"""One syntax tree for every format. Rules are found in it, and blame compares two of them."""
