"""From a failing gate to the patch that passes. Every step is counted by running it, on dev and must-pass cases."""
