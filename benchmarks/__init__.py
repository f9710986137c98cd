"""Timings, as ratios within one run. `make bench` runs them all; docs/performance.md has the method."""
