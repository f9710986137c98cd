"""The process that hosts user code. It runs under the user's own Python (3.9 or later), and needs no library."""
