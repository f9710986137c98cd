"""One module per kind of file. Each gives a `Table`, through `tidy`."""
