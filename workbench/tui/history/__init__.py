"""The pane that shows the ledger and the changes to the gate."""
