"""`workbench init`: from a project's files to its first suite."""
