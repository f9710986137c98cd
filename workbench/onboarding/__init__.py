"""`workbench init`: from a project's files to a first suite."""
