"""The actions that belong to no one view."""
