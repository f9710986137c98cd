"""A job that is cancelled when its time runs out."""

from workbench.run.time_limit import with_time_limit

__all__ = ["with_time_limit"]
