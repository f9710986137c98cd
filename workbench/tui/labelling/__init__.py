"""Writing cases on the screen: the form, the queue, and `workbench label`."""
