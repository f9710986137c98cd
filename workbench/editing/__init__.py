"""Changing cases: adding, correcting, moving, importing and queueing them."""
