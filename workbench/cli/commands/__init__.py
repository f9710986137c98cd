"""One module per command, each with a function named `command`, whose docstring is the command's help.

Whatever loads Polars is imported inside the function. So help is quick, and systems start while Polars loads.
"""
