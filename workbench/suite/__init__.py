"""The suite file as typed, frozen values. Imports no Polars, so that systems can start while that loads."""
