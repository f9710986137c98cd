"""The command line. `main.py` picks a module of `commands/`, and the other modules hold what commands share."""
