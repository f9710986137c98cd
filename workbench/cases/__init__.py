"""Reading and editing case files."""
