"""One run from suite to result. The Python API, the commands and the live screen all call it."""
