"""`workbench init`: writes a first suite from a project's files. start.py has the steps in order."""
