"""The suite file as typed, frozen values. It avoids Polars, so that systems can start while Polars loads."""
