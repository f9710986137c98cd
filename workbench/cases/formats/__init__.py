"""One reader for each file format, and the parts that they share. Every reader ends by calling `tidy`."""
