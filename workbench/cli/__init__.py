"""The commands: thin views of a run."""
